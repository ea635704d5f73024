#include "state/control.h"

#include "base/clock.h"
#include "base/hooks.h"
#include <pthread.h>

struct control control;
pthread_mutex_t control_lock = PTHREAD_MUTEX_INITIALIZER;

bool control_pause(void) {
    pthread_mutex_lock(&control_lock);
    bool changes = !LOAD(control.paused);
    if (changes) {
        uint64_t now_ns = clock_now_ns();
        STORE(control.pauses[(LOAD(control.pause_count) + 1) % PAUSES_KEPT].began_ns, now_ns);
        STORE(control.frozen_ns, control_clock_ns(now_ns));
        STORE(control.paused, true);
        atomic_fetch_add(&control.pause_count, 1);
    }
    pthread_mutex_unlock(&control_lock);
    return changes;
}

bool control_resume(void) {
    pthread_mutex_lock(&control_lock);
    bool changes = LOAD(control.paused);
    if (changes) {
        uint64_t now_ns = clock_now_ns();
        STORE(control.pauses[LOAD(control.pause_count) % PAUSES_KEPT].ended_ns, now_ns);
        STORE(control.paused_ns, excess(now_ns, LOAD(control.frozen_ns)));
        STORE(control.paused, false);
    }
    pthread_mutex_unlock(&control_lock);
    return changes;
}

static void reset_after_fork(void) {
    control = (struct control){0};
    pthread_mutex_init(&control_lock, NULL);
}
AFTER_FORK(reset_after_fork);
