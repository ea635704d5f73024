/* How a call takes time, on the real clock or the virtual one. */
#include "driver.h"

#define NS_PER_S 1000000000U
/* A sleep overshoots by tens of microseconds, so the end of a wait is spun. */
#define SPIN_NS 200000U
#define BLOCKED_QUERY_POLL_NS 100000U

static unsigned threads_awaiting;

static int sleep_on(clockid_t clock, int flags, uint64_t ns) {
    struct timespec time = {(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
    return clock_nanosleep(clock, flags, &time, NULL);
}

static bool time_is_virtual(void) {
    static enum {
        UNKNOWN,
        REAL,
        VIRTUAL
    } clock;
    if (clock == UNKNOWN) {
        clock = sleep_on(GPUSIM_VIRTUAL_CLOCK, 0, 0) == 0 ? VIRTUAL : REAL;
    }
    return clock == VIRTUAL;
}

void wait_until(uint64_t time_ns) {
    if (time_ns != NEVER && time_is_virtual()) {
        sleep_on(GPUSIM_VIRTUAL_CLOCK, TIMER_ABSTIME, time_ns);
        return;
    }
    driver_unlock();
    for (uint64_t now_ns; (now_ns = gpusim_now()) < time_ns;) {
        if (time_ns - now_ns > SPIN_NS) {
            sleep_on(CLOCK_MONOTONIC, 0, earlier(time_ns - now_ns - SPIN_NS, NS_PER_S));
        }
    }
    driver_lock();
}

void pay(uint64_t cost_ns) {
    if (cost_ns == 0) {
        return;
    }
    if (time_is_virtual()) {
        sleep_on(GPUSIM_VIRTUAL_CLOCK, 0, cost_ns);
    } else {
        wait_until(after(gpusim_now(), cost_ns));
    }
}

EXPORT void gpusim_script_next(struct gpusim_script *script) {
    thread.script = script;
}

struct gpusim_script *script_take(void) {
    struct gpusim_script *script = thread.script;
    thread.script = NULL;
    return script;
}

uint64_t pay_until_handover(uint64_t cost_ns, const struct gpusim_script *script) {
    cost_ns = script ? script->cpu_ns : cost_ns;
    uint64_t rest_ns =
        earlier(later(settings.handover_ns, script ? script->handover_ns : 0), cost_ns);
    pay(cost_ns - rest_ns);
    return rest_ns;
}

/* A thread that only watches runs beside the program. Charging it on the shared virtual clock
 * would make the program's times depend on the scheduler. */
void pay_unless_watching(uint64_t cost_ns) {
    if (cost_ns > 0 && (thread.has_launched || !time_is_virtual())) {
        pay(cost_ns);
    }
}

void pay_for_query(uint64_t cost_ns) {
    while (settings.queries_block && threads_awaiting > 0) {
        driver_unlock();
        sleep_on(CLOCK_MONOTONIC, 0, BLOCKED_QUERY_POLL_NS);
        driver_lock();
    }
    pay_unless_watching(cost_ns);
}

uint64_t return_time(uint64_t end_ns, const struct gpusim_script *script) {
    if (!script) {
        return after(end_ns, settings.sync_latency_ns);
    }
    return script->return_ns < 0 ? end_ns - (uint64_t)-script->return_ns
                                 : after(end_ns, (uint64_t)script->return_ns);
}

CUresult await(CUcontext context, uint64_t time_ns, uint64_t *waited_ns) {
    uint64_t fault_ns = context->fault_ns;
    uint64_t start_ns = gpusim_now();
    uint64_t end_ns = earlier(time_ns, fault_ns);
    if (end_ns > start_ns) {
        threads_awaiting++;
        wait_until(end_ns);
        threads_awaiting--;
    }
    uint64_t now_ns = gpusim_now();
    if (waited_ns) {
        *waited_ns += now_ns - start_ns;
    }
    return now_ns >= fault_ns ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}

CUresult synchronise(CUcontext context, uint64_t time_ns) {
    ledger.syncs++;
    const struct gpusim_script *script = script_take();
    uint64_t earliest_ns = script ? after(gpusim_now(), script->cpu_ns) : 0;
    return await(context, later(earliest_ns, return_time(time_ns, script)), &ledger.sync_ns);
}
