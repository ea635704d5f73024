/* Loops without markers that run for a set time. Usage: steady ahead|graphs|leak MILLISECONDS
 *   ahead   each step queues 1,000 kernels, and does CPU work while they run
 *   graphs  each step launches 8 graphs of 10 short kernels
 *   leak    each step also allocates memory, and keeps it
 * The first half of the time is warm-up. It prints the mean step of the second. */
#include "spin_ptx.h"

#include "../sim/gpusim.h"
#include <string.h>

/* More than the library times in any case, at the start of a run. */
#define WARM_UP_LAUNCHES 12000
#define AHEAD_LAUNCHES 1000
#define AHEAD_KERNEL_NS 30000
/* Hidden behind the kernels only if nearly all of them fit into the launch queue. */
#define AHEAD_CPU_NS 22000000
#define GRAPHS 8
#define GRAPH_KERNELS 10
#define GRAPH_KERNEL_NS 10000
#define LEAKED_BYTES (4 << 20)

static CUfunction spin;
static CUstream stream;
static CUdeviceptr kernels_run;
static CUgraphExec graph;

static void launch(int count, uint64_t ns) {
    void *arguments[] = {&ns, &kernels_run};
    for (int i = 0; i < count; i++) {
        CHECK(cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
    }
}

static void capture(void) {
    CUgraph captured;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(GRAPH_KERNELS, GRAPH_KERNEL_NS);
    CHECK(cuStreamEndCapture(stream, &captured));
    CHECK(cuGraphInstantiateWithFlags(&graph, captured, 0));
}

/* Returns its launches. */
static int step(const char *mode) {
    if (graph) {
        for (int i = 0; i < GRAPHS; i++) {
            CHECK(cuGraphLaunch(graph, stream));
        }
    } else {
        launch(AHEAD_LAUNCHES, AHEAD_KERNEL_NS);
        gpusim_spend(AHEAD_CPU_NS);
    }
    CHECK(cuStreamSynchronize(stream));
    if (strcmp(mode, "leak") == 0) {
        CUdeviceptr leaked;
        CHECK(cuMemAlloc(&leaked, LEAKED_BYTES));
    }
    return graph ? GRAPHS : AHEAD_LAUNCHES;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: steady ahead|graphs|leak MILLISECONDS\n");
        return 2;
    }
    long long half_ns = strtoll(argv[2], NULL, 10) * 500000;
    use_first_device();
    spin = load_spin();
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemAlloc(&kernels_run, sizeof(unsigned)));
    if (strcmp(argv[1], "graphs") == 0) {
        capture();
    }
    long long began_ns = now_ns();
    for (long launches = 0; launches < WARM_UP_LAUNCHES || now_ns() - began_ns < half_ns;) {
        launches += step(argv[1]);
    }
    long long steps = 0;
    began_ns = now_ns();
    do {
        step(argv[1]);
        steps++;
    } while (now_ns() - began_ns < half_ns);
    printf("step_ns=%lld\n", (now_ns() - began_ns) / steps);
    return 0;
}
