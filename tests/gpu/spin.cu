// Kernels of known length through the runtime API. Usage: spin queued|idle|graph|pair LAUNCHES NS
//   queued  launches them all, then waits
//   idle    waits after each, so that every kernel meets an idle stream
//   graph   each launch is a captured graph whose kernels add up to NS
//   pair    launches into two streams in turn, whose kernels run side by side

#include "workload.h"

#include <cstdint>
#include <string>

constexpr int GRAPH_KERNELS = 4;

__device__ uint64_t gpu_clock_ns() {
    uint64_t ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

__global__ void spin(uint64_t ns, unsigned *kernels_run) {
    uint64_t end = gpu_clock_ns() + ns;
    atomicAdd(kernels_run, 1);
    while (gpu_clock_ns() < end) {
    }
}

static cudaGraphExec_t capture(uint64_t ns, unsigned *kernels_run) {
    cudaStream_t stream;
    cudaGraph_t graph;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < GRAPH_KERNELS; i++) {
        spin<<<1, 1, 0, stream>>>(ns / GRAPH_KERNELS, kernels_run);
    }
    CHECK(cudaStreamEndCapture(stream, &graph));

    size_t nodes;
    CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
    printf("graph_nodes=%zu\n", nodes);

    cudaGraphExec_t executable;
    CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    return executable;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: spin queued|idle|graph|pair LAUNCHES NS\n");
        return 2;
    }
    const std::string mode = argv[1];
    const long launches = atol(argv[2]);
    const uint64_t ns = strtoull(argv[3], nullptr, 10);

    unsigned *kernels_run;
    CHECK(cudaMalloc(&kernels_run, sizeof *kernels_run));
    CHECK(cudaMemset(kernels_run, 0, sizeof *kernels_run));
    const cudaGraphExec_t graph = mode == "graph" ? capture(ns, kernels_run) : nullptr;
    cudaStream_t streams[2] = {};
    if (mode == "pair") {
        CHECK(cudaStreamCreate(&streams[0]));
        CHECK(cudaStreamCreate(&streams[1]));
    }
    const auto launch = [&](long number) {
        if (graph) {
            CHECK(cudaGraphLaunch(graph, nullptr));
        } else {
            spin<<<1, 1, 0, streams[number % 2]>>>(ns, kernels_run);
        }
    };

    launch(0);
    CHECK(cudaDeviceSynchronize());

    const bool wait_after_each = mode == "idle";
    measurement measured = measurement_begin();
    for (long i = 1; i <= launches; i++) {
        launch(i);
        if (wait_after_each || i == launches) {
            WAIT(measured, cudaStreamSynchronize(nullptr));
        }
    }
    measurement_end(measured);

    unsigned count;
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(&count, kernels_run, sizeof count, cudaMemcpyDeviceToHost));
    printf("kernels_run=%u\n", count);
}
