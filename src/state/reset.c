#include "state/reset.h"

#include "base/clock.h"
#include "state/trace.h"
#include "state/wait_table.h"

/* The epoch rises last, so that a launch of the new one is never wiped from the counts. */
void control_reset(bool by_program) {
    pthread_mutex_lock(&control_lock);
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
    atomic_fetch_add(&control.pause_count, 1);
    atomic_fetch_add(&control.epoch, 1);
    pthread_mutex_unlock(&control_lock);
}
