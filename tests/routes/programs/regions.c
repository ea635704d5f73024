/* Markers, used well and badly. */
#include "scenario.h"

#include <pthread.h>
#include <string.h>

static CUcontext context;
static CUfunction kernel;

static void start(void) {
    context = use_device(0);
    kernel = spin_kernel("spin");
}

static void run_for(const char *name, uint64_t ns) {
    GPUTIME_SCOPE(name);
    spin(kernel, NULL, ns);
    CHECK(cuCtxSynchronize());
}

static void on_a_thread(void *(*work)(void *)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL));
    CHECK(pthread_join(thread, NULL));
}

SCENARIO(stray_ends) {
    start();
    gputime_end();
    run_for("good", MS);
    gputime_end();
    run_for("good", MS);
}

SCENARIO(null_names) {
    start();
    run_for(NULL, 5 * MS);
    run_for("good", MS);
    run_for(NULL, 5 * MS);
    run_for("good", MS);
}

static void *leave_open(void *unused) {
    gputime_begin("forgotten");
    return unused;
}

SCENARIO(left_open) {
    start();
    run_for("good", MS);
    run_for("good", MS);
    on_a_thread(leave_open);
    on_a_thread(leave_open);
    leave_open(NULL);
    gpusim_spend(7 * MS);
}

/* Each argument is a region inside the one before, named from a buffer that is then overwritten. */
SCENARIO(nested) {
    static char buffer[4096];
    int depth = 0;
    for (; text_argument(depth); depth++) {
        snprintf(buffer, sizeof buffer, "%s", text_argument(depth));
        gputime_begin(buffer);
        memset(buffer, '?', sizeof buffer - 1);
        gpusim_spend(MS);
    }
    while (depth-- > 0) {
        gputime_end();
    }
}

/* The kernels run long after their regions have closed. */
SCENARIO(shares) {
    start();
    CUfunction other = spin_kernel("spin_other");
    gputime_begin("first");
    spin(kernel, NULL, MS);
    spin(other, NULL, 2 * MS);
    gputime_end();
    gputime_begin("second");
    spin(kernel, NULL, 4 * MS);
    spin(kernel, NULL, 4 * MS);
    gputime_end();
    CHECK(cuCtxSynchronize());
}

static void *backward_pass(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    spin(kernel, NULL, MS);
    CHECK(cuCtxSynchronize());
    run_for("all_reduce", 2 * MS);
    return unused;
}

static void *data_loader(void *unused) {
    GPUTIME_SCOPE("decode");
    return unused;
}

static void *train(void *unused) {
    gputime_step();
    GPUTIME_SCOPE("backward");
    on_a_thread(backward_pass);
    on_a_thread(data_loader);
    return unused;
}

SCENARIO(borrow) {
    start();
    train(NULL);
}

SCENARIO(borrow_from_stepping_thread) {
    start();
    GPUTIME_SCOPE("first_thread");
    on_a_thread(train);
}
