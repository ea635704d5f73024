/* Programs for the tests of the metrics, the timeline and the page. */
#include "scenario.h"

#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

static void say_ready(void) {
    CHECK(write(STDOUT_FILENO, "ready\n", 6) != 6);
}

/* ThreadSanitizer delivers a signal during poll, but holds it back during read. */
static bool read_byte(void) {
    char byte;
    poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1);
    return read(STDIN_FILENO, &byte, 1) == 1;
}

/* Until stdin is closed. */
static void stay(void) {
    say_ready();
    while (read_byte()) {
    }
}

static void launch_in_region(const char *name) {
    CUmodule module;
    CUfunction kernel;
    CHECK(cuModuleLoadData(&module, "image"));
    CHECK(cuModuleGetFunction(&kernel, module, name));
    gputime_begin(name);
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    gpusim_spend(20 * US);
    gputime_end();
}

/* Each argument names a region, and the kernel in it. */
SCENARIO(names) {
    use_device(0);
    for (int i = 0; text_argument(i); i++) {
        gputime_step();
        launch_in_region(text_argument(i));
        CHECK(cuCtxSynchronize());
    }
    gputime_step();
    stay();
}

/* Argument: how many regions and kernels. */
SCENARIO(many_names) {
    use_device(0);
    for (uint64_t i = 0; i < argument(0, 100); i++) {
        char name[32];
        snprintf(name, sizeof name, "name%u", (unsigned)i);
        launch_in_region(name);
    }
    CHECK(cuCtxSynchronize());
    stay();
}

/* The parent and its child both have figures. */
SCENARIO(forks) {
    gputime_begin("parent");
    gputime_end();
    read_byte();
    pid_t child = fork();
    if (child == 0) {
        gputime_begin("child");
        gputime_end();
    }
    stay();
    wait(NULL);
}

/* Two steps, and then a wait for a kernel that never ends. */
SCENARIO(stuck) {
    use_device(0);
    CUfunction fine = spin_kernel("spin_fine");
    CUfunction forever = spin_kernel("spin_forever");
    CUstream stream = new_stream();
    for (int i = 0; i < 3; i++) {
        gputime_begin("step");
        gputime_begin("reduce");
        spin(i < 2 ? fine : forever, stream, i < 2 ? MS : GPUSIM_FOREVER);
        if (i == 2) {
            say_ready();
        }
        CHECK(cuStreamSynchronize(stream));
        gputime_end();
        gputime_end();
    }
}

/* One launch, and then that many polls of a kernel that lasts longer than they do. */
SCENARIO(polls) {
    use_device(0);
    CUstream stream = new_stream();
    spin(spin_kernel("spin"), stream, SECOND);
    for (uint64_t i = 0; i < argument(0, 100); i++) {
        CHECK(cuStreamQuery(stream) != CUDA_ERROR_NOT_READY);
        gpusim_spend(US);
    }
    CHECK(cuStreamSynchronize(stream));
}

static void *mark_regions(void *name) {
    for (uint64_t i = 0; i < argument(0, 1000); i++) {
        gputime_begin(name);
        gputime_end();
    }
    return NULL;
}

/* Four threads, each with that many calls of a region of its own. */
SCENARIO(threads) {
    static char names[4][2] = {"a", "b", "c", "d"};
    pthread_t threads[4];
    gputime_step();
    for (int i = 0; i < 4; i++) {
        CHECK(pthread_create(&threads[i], NULL, mark_regions, names[i]));
    }
    say_ready();
    for (int i = 0; i < 4; i++) {
        CHECK(pthread_join(threads[i], NULL));
    }
}

/* Ten steps of a job's rank. Arguments: in ns, its loading and its wait in the collective; how many
 * tiny kernels of different names it also launches. */
SCENARIO(rank) {
    use_device(0);
    CUfunction compute = spin_kernel("_Z12spin_computeILi4EEvPf");
    CUfunction reduce = spin_kernel("ncclDevKernel_spin_AllReduce");
    gputime_step();
    for (uint64_t step = 0; step < 10; step++) {
        gputime_begin("load");
        gpusim_spend(argument(0, 10 * MS));
        gputime_end();
        gputime_begin("train");
        gputime_begin("compute");
        spin(compute, NULL, 30 * MS);
        for (uint64_t i = step; i < argument(2, 0); i += 10) {
            char name[32];
            snprintf(name, sizeof name, "spin_tiny_%u", (unsigned)i);
            spin(spin_kernel(name), NULL, US);
        }
        gputime_end();
        gputime_begin("reduce");
        spin(reduce, NULL, argument(1, 10 * MS));
        gputime_end();
        CHECK(cuCtxSynchronize());
        gputime_end();
        gputime_step();
    }
}
