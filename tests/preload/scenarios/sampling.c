/* Loops that a careless choice of launches to time would misjudge. */
#include "scenario.h"
#include <stdbool.h>
#include <unistd.h>

/* The CPU's work between launches. The real pauses let the collector keep up with a clock that runs
 * far faster than life. */
static void breathe(uint64_t round) {
    gpusim_spend(argument(2, 5 * US));
    if (round % 2048 == 0) {
        usleep(300);
    }
}

/* One kernel at one size, whose length repeats with that period. */
SCENARIO(periodic) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    for (uint64_t i = 0; i < 200000; i++) {
        spin(kernel, NULL, i % argument(0, 2) == 0 ? 30 * US : 10 * US);
        breathe(i);
    }
    CHECK(cuCtxSynchronize());
}

SCENARIO(rare_long_kernel) {
    use_device(0);
    CUfunction usual = spin_kernel("spin_usual");
    CUfunction rare = spin_kernel("spin_rare");
    for (uint64_t i = 1; i <= 100000; i++) {
        spin(usual, NULL, 5 * US);
        if (i % 20000 == 0) {
            spin(rare, NULL, 100 * MS);
        }
        breathe(i);
    }
    CHECK(cuCtxSynchronize());
}

SCENARIO(grid_sizes) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    for (uint64_t i = 1; i <= 100000; i++) {
        unsigned blocks = i % 10000 == 0 ? 10000 : 1;
        uint64_t ns = 5 * US * blocks;
        void *parameters[] = {&ns};
        CHECK(cuLaunchKernel(kernel, blocks, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL));
        breathe(i);
    }
    CHECK(cuCtxSynchronize());
}

/* Arguments: launches, their length, the pause after each. Prints how long they took. */
SCENARIO(loop) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    uint64_t began_ns = gpusim_now();
    for (uint64_t i = 0; i < argument(0, 100000); i++) {
        GPUTIME_SCOPE(i % 4 ? "often" : "seldom");
        spin(kernel, NULL, argument(1, 2 * US));
        breathe(i);
    }
    CHECK(cuCtxSynchronize());
    printf("%llu\n", (unsigned long long)(gpusim_now() - began_ns));
}

/* Nothing tells the long launches from the short ones before they run. */
SCENARIO(hidden_long_launches) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    for (uint64_t i = 1; i <= 100000; i++) {
        spin(kernel, NULL, i == 50000 ? 10 * SECOND : 2 * US);
        breathe(i);
    }
    CHECK(cuCtxSynchronize());
}

/* Arguments: the least length, how much longer a launch may be, the pause after each, a seed. */
SCENARIO(uneven) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    srand48((long)argument(3, 0));
    for (uint64_t i = 0; i < 50000; i++) {
        spin(kernel, NULL, argument(0, 0) + (uint64_t)(drand48() * (double)argument(1, 0)));
        breathe(i);
    }
    CHECK(cuCtxSynchronize());
}

SCENARIO(long_first_launch) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    for (uint64_t i = 0; i < 100000; i++) {
        spin(kernel, NULL, i == 0 ? 500 * MS : 10 * US);
        breathe(i);
    }
    CHECK(cuCtxSynchronize());
}

/* Steps of 100 kernels of 50 us and a wait, and three stalls of 0.7 s. Argument: 0 if the stall
 * follows a wait, 1 if it comes between two launches. */
SCENARIO(rare_stall) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    for (uint64_t step = 0; step < 2000; step++) {
        bool stalls = step == 700 || step == 1300 || step == 1900;
        for (uint64_t i = 0; i < 100; i++) {
            if (stalls && i == 50 * argument(0, 0)) {
                GPUTIME_SCOPE("stall");
                gpusim_spend(700 * MS);
            }
            spin(kernel, NULL, 50 * US);
        }
        CHECK(cuCtxSynchronize());
        usleep(step % 16 == 0 ? 300 : 0);
    }
}

/* The same steps, in which a kernel takes 0.7 s three times. Arguments: the CPU's work after that
 * launch, and after every launch; the launches in a step. */
SCENARIO(rare_long_launch) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    for (uint64_t i = 1; i <= 200000; i++) {
        bool is_long = i % 60000 == 50;
        spin(kernel, NULL, is_long && i > 50 ? 700 * MS : 50 * US);
        gpusim_spend(is_long && i > 50 ? argument(0, 0) : argument(1, 0));
        if (i % argument(2, 100) == 0) {
            CHECK(cuCtxSynchronize());
        }
        if (i % 2048 == 0) {
            usleep(300);
        }
    }
}

/* Kernels of 1 ms that the CPU queues 1,000 at a time, and then leaves for as long as they take. */
SCENARIO(far_ahead) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    uint64_t began_ns = gpusim_now();
    for (uint64_t step = 0; step < argument(0, 20); step++) {
        for (uint64_t i = 0; i < 1000; i++) {
            spin(kernel, NULL, argument(1, 50 * US));
        }
        gpusim_spend(1000 * argument(1, 50 * US));
        CHECK(cuCtxSynchronize());
        usleep(1000);
    }
    printf("%llu\n", (unsigned long long)(gpusim_now() - began_ns));
}

/* Steps whose collective waits 30 ms for another rank in one step of 40, and else takes 1 ms. */
SCENARIO(waiting_collective) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    CUfunction collective = spin_kernel("ncclDevKernel_AllReduce_spin");
    for (uint64_t step = 1; step <= 1000; step++) {
        for (uint64_t i = 0; i < 200; i++) {
            spin(kernel, NULL, 50 * US);
        }
        spin(collective, NULL, step % 40 == 0 && step > 400 ? 30 * MS : MS);
        CHECK(cuCtxSynchronize());
    }
}

/* Steps in which the thread now and then loses its core for 4 ms, in a launch call or in a wait. */
SCENARIO(crowded_machine) {
    use_device(0);
    CUfunction kernel = spin_kernel("spin");
    for (uint64_t step = 0; step < 10000; step++) {
        for (uint64_t i = 0; i < 10; i++) {
            if (step % 50 == 10 && i == 5) {
                gpusim_next_launch_costs(4 * MS);
            }
            spin(kernel, NULL, 10 * US);
            gpusim_spend(30 * US);
        }
        struct gpusim_script late = {.cpu_ns = 4 * MS};
        gpusim_script_next(step % 50 == 35 ? &late : NULL);
        CHECK(cuCtxSynchronize());
    }
}

/* A kernel whose length doubles half way, in a loop that the CPU limits. */
SCENARIO(slows_down) {
    use_device(0);
    CUfunction kernels[] = {spin_kernel("spin_steady"), spin_kernel("spin_slowing")};
    for (uint64_t i = 0; i < 400000; i++) {
        spin(kernels[i % 2], NULL, i % 2 && i >= 200000 ? 40 * US : 20 * US);
        breathe(i);
    }
    CHECK(cuCtxSynchronize());
}
