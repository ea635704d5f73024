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

SCENARIO(stuck_before_reset) {
    use_device(0);
    gputime_begin("step");
    gputime_begin("reduce");
    spin(spin_kernel("spin_stuck"), NULL, GPUSIM_FOREVER);
    gputime_end();
    gputime_end();
    gputime_reset();
    CHECK(cuCtxSynchronize());
}

/* Arguments: the length of the kernel in the pause, and of the one before it; whether the wait is
 * in the pause (0), a copy in it (1), or after it (2). */
SCENARIO(paused) {
    CUdeviceptr memory;
    int value;
    use_device(0);
    CHECK(cuMemAlloc(&memory, sizeof value));
    spin(spin_kernel("spin_before"), NULL, argument(1, MS));
    gputime_pause();
    GPUTIME_SCOPE("checkpoint");
    spin(spin_kernel("spin_unseen"), NULL, argument(0, GPUSIM_FOREVER));
    if (argument(2, 0) == 2) {
        gputime_resume();
    }
    CHECK(argument(2, 0) == 1 ? cuMemcpyDtoH(&value, memory, sizeof value) : cuCtxSynchronize());
}

/* Enough short launches that the budget leaves the next ones out. */
static void use_up_budget(CUfunction kernel, uint64_t ns) {
    for (int i = 0; i < 15000; i++) {
        spin(kernel, NULL, ns);
    }
    CHECK(cuCtxSynchronize());
}

/* Arguments: the stuck kernel's length; whether it is a usual one; whether the program polls. */
SCENARIO(stuck_late) {
    use_device(0);
    CUfunction usual = spin_kernel("spin_usual");
    use_up_budget(usual, US);
    spin(usual, NULL, US);
    spin(argument(1, 0) ? usual : spin_kernel("spin_stuck"), NULL, argument(0, GPUSIM_FOREVER));
    while (argument(2, 0) && cuStreamQuery(NULL) == CUDA_ERROR_NOT_READY) {
    }
    CHECK(cuCtxSynchronize());
}

/* One wait of 2 s, in which a queue of mostly untimed work keeps moving. */
SCENARIO(deep_queue_late) {
    use_device(0);
    use_up_budget(spin_kernel("spin_usual"), US);
    CUfunction kernel = spin_kernel("spin");
    for (int i = 0; i < 2000; i++) {
        spin(kernel, NULL, MS);
    }
    CHECK(cuCtxSynchronize());
}
