// The work of runtime_work.c as CUDA programmers write it, with markers.
#include <cstdint>
#include <cstdio>
#include <gputime.h>

namespace demo {
template <int Width> __global__ void spin(uint64_t ns) {
    __nanosleep(static_cast<unsigned>(ns));
}
} // namespace demo

int main() {
    cudaStream_t blocking;
    cudaStreamCreate(&blocking);
    demo::spin<50><<<1, 1, 0, blocking>>>(50000000);
    for (uint64_t ms = 1; ms <= 3; ms++) {
        gputime_step();
        GPUTIME_SCOPE("step");
        demo::spin<1><<<1, 1>>>(ms * 1000000);
        gputime_begin("wait");
        cudaStreamSynchronize(nullptr);
        gputime_end();
    }
    std::printf("%d\n", cudaDeviceSynchronize());
    return 0;
}
