/* Programs that build and replay graphs. */
#include "scenario.h"

static CUstream stream;
static CUmodule module;

static void begin(void) {
    use_device(0);
    stream = new_stream();
    CHECK(cuModuleLoadData(&module, "the simulator's modules have every name"));
}

static void launch(const char *name, uint64_t ns) {
    CUfunction kernel;
    CHECK(cuModuleGetFunction(&kernel, module, name));
    spin(kernel, stream, ns);
}

static void launch_in(const char *region, const char *name, uint64_t ns) {
    gputime_begin(region);
    launch(name, ns);
    gputime_end();
}

static void begin_capture(void) {
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static CUgraph end_capture(void) {
    CUgraph graph;
    CHECK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUgraphExec instantiate(CUgraph graph) {
    CUgraphExec executable;
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    CHECK(cuGraphDestroy(graph));
    return executable;
}

static CUgraph pair(const char *name, uint64_t ns) {
    begin_capture();
    launch("spin_norm", 10 * US);
    launch(name, ns);
    return end_capture();
}

static void replay(CUgraphExec executable, uint64_t times) {
    for (uint64_t i = 0; i < times; i++) {
        CHECK(cuGraphLaunch(executable, stream));
    }
    CHECK(cuStreamSynchronize(stream));
}

/* Two graphs, each built anew for each of ROUNDS; the second argument swaps their order. */
SCENARIO(rebuilt) {
    begin();
    for (uint64_t i = argument(1, 0); i < 2 * argument(0, 0) + argument(1, 0); i++) {
        CUgraphExec executable = instantiate(pair(i % 2 ? "spin_odd" : "spin_even", 90 * US));
        replay(executable, 1);
        CHECK(cuGraphExecDestroy(executable));
    }
}

/* COUNT different graphs are tried once, and then one with the kernel NAME does the work. */
SCENARIO(many) {
    begin();
    for (uint64_t i = 0; i < argument(0, 0); i++) {
        char name[32];
        begin_capture();
        sprintf(name, "spin_norm_%lu", (unsigned long)i);
        launch(name, 10 * US);
        sprintf(name, "spin_piece_%lu", (unsigned long)i);
        launch(name, 10 * US);
        replay(instantiate(end_capture()), 1);
    }
    replay(instantiate(pair(text_argument(1), 9990 * US)), 100);
}

/* Five kernels, of which the one that is neither first nor most frequent takes the time. With the
 * argument they first run outside the graph. */
SCENARIO(main_kernel) {
    static const char *const names[] = {"spin_a", "spin_a", "spin_b",
                                        "spin_c", "spin_d", "spin_heavy"};
    begin();
    for (int captured = !argument(0, 0); captured < 2; captured++) {
        if (captured) {
            begin_capture();
        }
        for (size_t i = 0; i < 6; i++) {
            launch(names[i], i == 5 ? MS : 20 * US);
        }
    }
    replay(instantiate(end_capture()), 10);
}

/* 3 ms of compute and 1 ms of the kernel NAME, inside a child graph if the second argument says. */
SCENARIO(collective) {
    begin();
    begin_capture();
    launch("spin_gemm", 3 * MS);
    launch(text_argument(0), MS);
    CUgraph graph = end_capture();
    if (argument(1, 0)) {
        CUgraph child = graph;
        CUgraphNode node;
        CHECK(cuGraphCreate(&graph, 0));
        CHECK(cuGraphAddChildGraphNode(&node, graph, NULL, 0, child));
    }
    replay(instantiate(graph), 10);
}

/* One kernel in two regions of a graph; and the same kernels in another graph, in other regions. */
SCENARIO(regions) {
    begin();
    for (int i = 0; i < 2; i++) {
        gputime_begin(i ? "draft" : "model");
        begin_capture();
        launch_in("attention", "spin_gemm", MS);
        launch_in("mlp", "spin_gemm", 3 * MS);
        launch_in("mlp", "spin_gelu", 100 * US);
        CUgraph graph = end_capture();
        gputime_end();
        CUgraphExec executable = instantiate(graph);
        gputime_begin("replay");
        replay(executable, i ? 1 : 10);
        gputime_end();
    }
}

/* 100 updates that change an argument, and before them one that changes a kernel. */
SCENARIO(updated) {
    begin();
    CUgraphExec executable = instantiate(pair("spin_before", 90 * US));
    replay(executable, 2);
    for (uint64_t i = 0; i < 100; i++) {
        CUgraphExecUpdateResultInfo outcome;
        CUgraph graph = pair("spin_after", (90 + i) * US);
        CHECK(cuGraphExecUpdate(executable, graph, &outcome));
        CHECK(cuGraphDestroy(graph));
        replay(executable, 1);
    }
}

/* ROUNDS in which QUEUED launches of a graph of 2,000 nodes wait at once. */
SCENARIO(large) {
    begin();
    begin_capture();
    for (int i = 0; i < 2000; i++) {
        launch("spin_node", 5 * US);
    }
    CUgraphExec executable = instantiate(end_capture());
    for (uint64_t i = 0; i < argument(0, 0); i++) {
        replay(executable, argument(1, 0));
    }
}
