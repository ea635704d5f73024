/* The thread that reads NVML about once a second. NVML can block for good, as when a GPU has fallen
 * off the bus, so nothing waits for this thread without a deadline. */
#include "base/settings.h"
#include "base/wait.h"
#include "sensors/reading.h"
#include "sensors/series.h"
#include "state/control.h"
#include "usage/observers.h"
#include <stdlib.h>

#define PERIOD_NS SECOND_NS
/* A healthy round of readings takes some milliseconds. */
#define EXIT_WAIT_NS (100 * MS_NS)

static _Atomic bool loaded;
static _Atomic bool started;
static _Atomic bool stopped;
static counter due_ns; /* on the profile's clock */
static wait_word wakes;
static wait_word inside; /* odd while the thread may be inside NVML */

/* On the program's thread. On ours, the program could fork in the middle of the dlopen, and its
 * child would inherit a dynamic linker in disorder. */
static void load(void) {
    STORE(loaded, settings.nvml && !contexts_inherited && sensors_load());
}
AT_FIRST_USE(load);

/* NVML must not be in use while exit takes it down. */
static void stop(void) {
    atomic_store(&stopped, true);
    uint32_t seen = atomic_load(&inside);
    if (seen % 2 == 1) {
        wait_while_equal(&inside, seen, deadline_in(EXIT_WAIT_NS));
    }
}

static void read_devices(void) {
    for (int index = 0; index < DEVICE_LIMIT && !atomic_load(&stopped); index++) {
        struct profile_sensors reading;
        uint32_t epoch = LOAD(control.epoch);
        uint64_t now_ns = clock_now_ns();
        if (LOAD(devices[index].seen) && sensors_read(index, &reading)) {
            reading.latest.first_ns = reading.latest.last_ns = now_ns;
            series_add(index, &reading, epoch);
        }
    }
}

/* It never returns, since threads_spawned counts it for the life of the process. */
static void *watch(void *unused) {
    bool usable = !atomic_load(&stopped) && sensors_initialise();
    /* After NVML has registered its own handlers, so that this one runs before them. */
    usable = usable && atexit(stop) == 0;
    while (usable && !atomic_load(&stopped)) {
        uint32_t wake = atomic_load(&wakes);
        uint64_t now_ns = clock_now_ns();
        if (now_ns >= LOAD(due_ns) && !LOAD(control.paused)) {
            STORE(due_ns, now_ns + PERIOD_NS);
            wait_bump(&inside);
            read_devices();
            wait_bump(&inside);
        }
        wait_while_equal(&wakes, wake, deadline_in(PERIOD_NS));
    }
    STORE(due_ns, UINT64_MAX);
    for (;;) {
        wait_until(deadline_in(86400 * SECOND_NS));
    }
    return unused;
}

static bool any_device_seen(void) {
    for (size_t index = 0; index < DEVICE_LIMIT; index++) {
        if (LOAD(devices[index].seen)) {
            return true;
        }
    }
    return false;
}

/* The collector starts the thread, and keeps it in step with the profile's clock, which a program
 * may have replaced. While the collector is stuck in the driver, the thread's own timeout serves.
 */
static void after_pass(bool last) {
    if (last) {
        atomic_store(&stopped, true);
    } else if (LOAD(started)) {
        if (clock_now_ns() >= LOAD(due_ns)) {
            wait_bump(&wakes);
        }
    } else if (LOAD(loaded) && any_device_seen()) {
        STORE(started, true);
        thread_spawn(watch, "gputime-sensors");
    }
}

static const struct observer sensors_observer = {.pass_ended = after_pass};
OBSERVER(sensors_observer);

static void reset_after_fork(void) {
    STORE(loaded, false);
    STORE(started, false);
    STORE(stopped, false);
    STORE(due_ns, 0);
    STORE(inside, 0);
}
AFTER_FORK(reset_after_fork);
