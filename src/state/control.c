#include "state/control.h"

#include "base/clock.h"
#include "calls/waits.h"
#include "state/kernel.h"
#include "state/trace.h"
#include <pthread.h>

struct control control;
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;

bool control_pause(void) {
    pthread_mutex_lock(&changing);
    bool changes = !LOAD(control.paused);
    if (changes) {
        uint64_t now_ns = clock_now_ns();
        STORE(control.pauses[(LOAD(control.stretch) + 1) % PAUSES_KEPT].began_ns, now_ns);
        STORE(control.frozen_ns, control_clock_ns(now_ns));
        STORE(control.paused, true);
        atomic_fetch_add(&control.stretch, 1);
    }
    pthread_mutex_unlock(&changing);
    return changes;
}

bool control_resume(void) {
    pthread_mutex_lock(&changing);
    bool changes = LOAD(control.paused);
    if (changes) {
        uint64_t now_ns = clock_now_ns();
        STORE(control.pauses[LOAD(control.stretch) % PAUSES_KEPT].ended_ns, now_ns);
        STORE(control.paused_ns, excess(now_ns, LOAD(control.frozen_ns)));
        STORE(control.paused, false);
    }
    pthread_mutex_unlock(&changing);
    return changes;
}

/* The epoch rises last, so that a launch of the new one is never wiped from the counts. */
void control_reset(bool by_program) {
    pthread_mutex_lock(&changing);
    uint64_t now_ns = clock_now_ns();
    uint64_t origin_ns = control_clock_ns(now_ns);
    STORE(control.origin_ns, origin_ns);
    STORE(control.origin_paused_ns, excess(now_ns, origin_ns));
    counter_add(&control.resets, by_program);
    counts_clear();
    regions_clear_counts();
    kernels_clear_counts();
    waits_clear();
    trace_clear();
    atomic_fetch_add(&control.stretch, 1);
    atomic_fetch_add(&control.epoch, 1);
    pthread_mutex_unlock(&changing);
}

void control_reset_after_fork(void) {
    control = (struct control){0};
    pthread_mutex_init(&changing, NULL);
}
