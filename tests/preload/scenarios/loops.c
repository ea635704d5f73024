/* Plain programs for any test that just needs some work. */
#include "scenario.h"

/* Arguments: launches, the length of each in ns. */
SCENARIO(queued) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    for (uint64_t i = 0; i < argument(0, 10); i++) {
        spin(kernel, NULL, argument(1, MS));
    }
    CHECK(cuCtxSynchronize());
}

/* Arguments: steps; in ns, the CPU's loading, and the forward and backward kernels. */
SCENARIO(training) {
    use_device(0);
    CUfunction forward = spin_kernel("spin_forward");
    CUfunction backward = spin_kernel("spin_backward");
    CUstream stream = new_stream();
    gputime_step();
    for (uint64_t i = 0; i < argument(0, 10); i++) {
        gputime_begin("step");
        gputime_begin("load");
        gpusim_spend(argument(1, 2 * MS));
        gputime_end();
        gputime_begin("forward");
        spin(forward, stream, argument(2, MS));
        gputime_end();
        gputime_begin("backward");
        spin(backward, stream, argument(3, 2 * MS));
        gputime_end();
        CHECK(cuStreamSynchronize(stream));
        gputime_end();
        gputime_step();
    }
}

/* Region N has N calls, of 1, 2... N times the argument in ns. A reset drops as many before them.
 */
SCENARIO(regions_of_each_count) {
    for (int pass = 0; pass < 2; pass++) {
        gputime_reset();
        for (int count = 1; count <= 100; count++) {
            char name[16];
            snprintf(name, sizeof name, "%d", count);
            for (int call = 1; call <= count; call++) {
                GPUTIME_SCOPE(name);
                gpusim_spend((uint64_t)call * argument(0, US));
            }
        }
    }
}
