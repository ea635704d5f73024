#include "collect/collector.h"

#include "base/hooks.h"
#include "base/settings.h"
#include "base/wait.h"
#include "collect/demangle.h"
#include "collect/pass.h"
#include "device/visit.h"
#include "state/thread.h"
#include "timing/source.h"

#define BUSY_PERIOD_NS (25 * MS_NS)
#define IDLE_PERIOD_NS (250 * MS_NS)
#define FLUSH_PAUSE_NS (200 * US_NS)
/* When a source shuts down at exit: the wait for kernels in flight, then for the last pass. */
#define EARLY_WORK_NS (1500 * MS_NS)
#define EARLY_STOP_NS (250 * MS_NS)

_Atomic(const struct collector_client *) collector_client;
static _Atomic bool running;
static _Atomic bool last_pass_wanted;
static _Atomic int flushers;
static wait_word passes;
static _Atomic uint32_t requests_served;

static void *collect(void *unused) {
    this_thread.in_driver = true;
    for (;;) {
        uint32_t request = atomic_load(&collector_requests);
        bool last = LOAD(last_pass_wanted);
        bool flushing = LOAD(flushers) > 0;
        bool active = false;
        if (last) {
            pass_run_last();
        } else {
            active = pass_run(flushing);
            if (LOAD(collector_client)) {
                LOAD(collector_client)->collect(flushing);
            }
        }
        /* Demangling may block for ever on the program's malloc. The first pass begins in the
         * middle of the first launch, so it would get there before any work has been read. */
        if (last || flushing || LOAD(passes) > 0) {
            demangle_new_kernels(last);
        }
        STORE(requests_served, request);
        wait_bump(&passes);
        uint64_t period_ns = active ? BUSY_PERIOD_NS : IDLE_PERIOD_NS;
        period_ns =
            settings.dir[0] && settings.interval_ns < period_ns ? settings.interval_ns : period_ns;
        wait_while_equal(&collector_requests, request, deadline_in(period_ns));
    }
    return unused;
}

static void close_early(void) {
    if (!collector_has_left_driver()) {
        collector_close(deadline_in(EARLY_WORK_NS), deadline_in(EARLY_WORK_NS + EARLY_STOP_NS));
    }
}

enum collector_state collector_start(void) {
    enum collector_state expected = COLLECTOR_ABSENT;
    if (atomic_compare_exchange_strong(&collector_state, &expected, COLLECTOR_RUNNING)) {
        STORE(running, true);
        STORE(source_exit_handler, close_early);
        if (!thread_spawn(collect, "gputime-collect")) {
            STORE(running, false);
            STORE(collector_state, COLLECTOR_FAILED);
        }
    }
    return LOAD(collector_state);
}

void collector_refuse(void) {
    enum collector_state expected = COLLECTOR_ABSENT;
    atomic_compare_exchange_strong(&collector_state, &expected, COLLECTOR_FAILED);
}

bool collector_run_pass(uint64_t deadline) {
    uint32_t request = atomic_fetch_add(&collector_requests, 1) + 1;
    collector_wake();
    for (;;) {
        uint32_t pass = atomic_load(&passes);
        if ((int32_t)(LOAD(requests_served) - request) >= 0) {
            return true;
        }
        if (!LOAD(running) || !wait_while_equal(&passes, pass, deadline)) {
            return false;
        }
    }
}

static bool has_pending(const struct context *context) {
    const struct collector_client *client = LOAD(collector_client);
    return pass_left_work(context) || (client && client->has_pending(context));
}

bool collector_flush(const struct context *context, uint64_t deadline) {
    atomic_fetch_add(&flushers, 1);
    bool flushed = false;
    while (LOAD(running) && collector_run_pass(deadline) && !(flushed = !has_pending(context)) &&
           !deadline_passed(deadline) && !collector_has_left_driver()) {
        wait_until(deadline_in(FLUSH_PAUSE_NS));
    }
    atomic_fetch_sub(&flushers, 1);
    return flushed;
}

void collector_wait_out_of(const struct context *context, uint64_t deadline) {
    while (visit_is_announced(context) && !deadline_passed(deadline)) {
        wait_until(deadline_in(FLUSH_PAUSE_NS));
    }
}

void collector_close(uint64_t work_deadline, uint64_t deadline) {
    STORE(collector_state, COLLECTOR_CLOSED);
    if (!LOAD(last_pass_wanted)) {
        collector_flush(NULL, work_deadline);
        visits_forbid();
        STORE(last_pass_wanted, true);
    } else if (visit_is_announced(NULL)) {
        return; /* it has been stuck in the driver since an earlier call's deadline */
    }
    collector_run_pass(deadline);
}

bool collector_has_left_driver(void) {
    return LOAD(last_pass_wanted);
}

static void reset_after_fork(void) {
    STORE(running, false);
    STORE(last_pass_wanted, false);
    STORE(flushers, 0);
}
AFTER_FORK(reset_after_fork);
