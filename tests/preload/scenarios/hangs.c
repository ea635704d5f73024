/* Work that stops, and work that is only slow. For the real clock. */
#include "scenario.h"

/* Argument: the stuck kernel's length. */
SCENARIO(stuck) {
    use_device(0);
    CUfunction fine = spin_kernel("spin_fine");
    CUfunction stuck = spin_kernel("spin_stuck");
    CUstream stream = new_stream();
    printf("%p\n", (void *)stream);
    fflush(stdout);
    GPUTIME_SCOPE("step");
    spin(fine, stream, MS);
    gputime_begin("reduce");
    spin(stuck, stream, argument(0, GPUSIM_FOREVER));
    gputime_end();
    if (argument(1, 0)) {
        spin(fine, stream, MS);
    }
    GPUTIME_SCOPE("wait");
    CHECK(cuStreamSynchronize(stream));
}

/* One wait of 3 s, in which the queue keeps moving. */
SCENARIO(deep_queue) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    for (int i = 0; i < 300; i++) {
        spin(kernel, NULL, 10 * MS);
    }
    CHECK(cuCtxSynchronize());
}
