#include "calls/launch.h"

#include "base/clock.h"
#include "calls/counted.h"
#include "calls/region.h"
#include "collect/collector.h"
#include "state/call_log.h"
#include "state/trace.h"
#include <errno.h>

_Atomic bool launches_block;

__attribute__((noinline)) static bool open_in_any_case(struct submission *work, const void *real,
                                                       bool per_thread) {
    if (!submission_enter(work, real, per_thread)) {
        return false;
    }
    work->blocking = LOAD(launches_block);
    submission_open(work);
    return true;
}

bool launch_before(struct launch_call *call, const void *real, bool per_thread) {
    const CUlaunchConfig *config = call->config;
    if (config) {
        call->work.stream = config->hStream;
        call->work.size = (uint64_t)config->gridDimX * config->gridDimY * config->gridDimZ;
    }
    call->only_counted = !LOAD(launches_block) && counted_open(&call->work, per_thread);
    return call->only_counted || open_in_any_case(&call->work, real, per_thread);
}

static void note_attributes(const CUlaunchConfig *config) {
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            config->attrs[i].value.programmaticStreamSerializationAllowed) {
            count_note(NOTE_PROGRAMMATIC);
        }
    }
}

void launch_after(struct launch_call *call, int result) {
    struct submission *work = &call->work;
    this_thread.reached_driver = true;
    if (LIKELY(call->only_counted && result == CUDA_SUCCESS)) {
        counted_close(work);
    } else if (UNLIKELY(!submission_close(work, result))) {
        count_note(result == CUDA_SUCCESS ? NOTE_CAPTURED : NOTE_FAILED);
        return;
    }
    if (call->config) {
        note_attributes(call->config);
    }
    if (UNLIKELY(work->blocking)) {
        count_note(NOTE_BLOCKING);
    }
    this_thread.launched_site = work->account.site; /* marked_steps.c reads it too */
    if (this_thread.in_runtime) {
        this_thread.driver_ns += excess(work->cpu.after_ns, work->cpu.before_ns) + work->setup_ns;
        struct account account =
            work->account.site ? account_of(work->account.site) : work->account;
        this_thread.launched_kernel = account.kernel;
        this_thread.launched_region = account.region;
        this_thread.launched_epoch = work->epoch;
    }
}

bool runtime_launch_before(struct runtime_launch_call *call, const void *real, bool per_thread) {
    (void)call;
    (void)real;
    (void)per_thread;
    if (this_thread.in_runtime || this_thread.in_driver) {
        return false;
    }
    this_thread.in_runtime = true;
    this_thread.reached_driver = false;
    this_thread.driver_ns = 0;
    this_thread.launched_kernel = NULL;
    this_thread.runtime_called_ns = clock_now_ns();
    return true;
}

SLOW_PATH static void count_without_driver(const struct runtime_launch_call *call,
                                           uint64_t launch_ns) {
    int saved_errno = errno;
    collector_require(); /* it demangles the name */
    struct thread_state *state = thread_state();
    struct account account =
        account_open(state, call->handle, call->kind, region_for_launch(state), site_class(0));
    account_add(&account, LOAD(control.epoch), 1, launch_ns, 0);
    count_untimed(UNTIMED_NO_DRIVER_CALL);
    trace_launch(account.kernel, this_thread.runtime_called_ns, launch_ns);
    errno = saved_errno;
}

/* The driver wrapper has counted the launch and its own part of the time; the runtime's is left. */
void runtime_launch_after(struct runtime_launch_call *call, int result) {
    uint64_t now_ns = clock_now_ns();
    uint64_t runtime_ns =
        excess(excess(now_ns, this_thread.runtime_called_ns), this_thread.driver_ns);
    this_thread.in_runtime = false;
    struct logged_call *logged =
        this_thread.state ? call_log_unpublished(&this_thread.state->log) : NULL;
    if (logged) {
        logged->returned_ns = now_ns;
        call_log_publish(&this_thread.state->log);
    }
    if (LIKELY(this_thread.launched_kernel)) {
        struct account account = {this_thread.launched_kernel, this_thread.launched_region,
                                  this_thread.launched_site};
        account_add(&account, this_thread.launched_epoch, 0, runtime_ns, 0);
        trace_runtime_part(this_thread.runtime_called_ns, runtime_ns);
    } else if (!this_thread.reached_driver && result == 0) {
        count_without_driver(call, runtime_ns);
    } else if (!this_thread.reached_driver) {
        count_note(NOTE_FAILED);
    }
}
