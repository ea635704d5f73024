// Matrix products by cuBLAS, queued back to back and timed by the program's own pair of events.
// Usage: gemm PRODUCTS

#include "workload.h"

#include <cublas_v2.h>
#include <numeric>
#include <vector>

constexpr int SIDE = 4096;

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: gemm PRODUCTS\n");
        return 2;
    }
    const long products = atol(argv[1]);

    std::vector<float> host(SIDE * SIDE);
    for (size_t i = 0; i < host.size(); i++) {
        host[i] = static_cast<float>(i % 7);
    }
    const size_t bytes = host.size() * sizeof(float);
    float *in, *out;
    CHECK(cudaMalloc(&in, bytes));
    CHECK(cudaMalloc(&out, bytes));
    CHECK(cudaMemcpy(in, host.data(), bytes, cudaMemcpyHostToDevice));

    cublasHandle_t cublas;
    cudaEvent_t start, end;
    CHECK(cublasCreate(&cublas));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    const auto square = [&] {
        const float one = 1, zero = 0;
        CHECK(cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, in, SIDE, in,
                          SIDE, &zero, out, SIDE));
    };

    square();
    CHECK(cudaDeviceSynchronize());

    measurement measured = measurement_begin();
    CHECK(cudaEventRecord(start));
    for (long i = 0; i < products; i++) {
        square();
    }
    CHECK(cudaEventRecord(end));
    WAIT(measured, cudaEventSynchronize(end));
    measurement_end(measured);

    float span_ms;
    CHECK(cudaEventElapsedTime(&span_ms, start, end));
    CHECK(cudaMemcpy(host.data(), out, bytes, cudaMemcpyDeviceToHost));
    printf("span_ns=%.0f\nsum=%.0f\n", span_ms * 1e6,
           std::accumulate(host.begin(), host.end(), 0.0));
    CHECK(cublasDestroy(cublas));
}
