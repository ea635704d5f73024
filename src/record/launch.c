#include "record/launch.h"

#include "base/clock.h"
#include "base/settings.h"
#include "device/capture.h"
#include "record/collector.h"
#include <errno.h>

_Atomic bool launches_block;

static struct pending_work *next_slot(struct batch *batch) {
    return &batch->slots[LOAD(batch->published)];
}

/* Records the start event and sets `batch`, or else returns why not. */
static enum untimed_reason open_bracket(struct launch_call *call) {
    /* Any other stream query would invalidate a capture, so this one comes first. */
    enum capture_state capture = capture_state_of(call->stream);
    call->captured = capture == CAPTURE_ACTIVE;
    if (UNLIKELY(capture != CAPTURE_NONE)) {
        return UNTIMED_CAPTURE_UNKNOWN;
    }
    enum collector_state collector = collector_require();
    if (UNLIKELY(collector == COLLECTOR_CLOSED)) {
        return settings.backend == BACKEND_CPU ? UNTIMED_CPU_BACKEND : UNTIMED_EXITING;
    }
    struct context *context = context_get(context_handle_of(call->stream));
    if (settings.backend == BACKEND_CPU) {
        return UNTIMED_CPU_BACKEND;
    }
    struct thread_state *state = thread_state();
    if (UNLIKELY(!context || !state || collector != COLLECTOR_RUNNING)) {
        return context ? UNTIMED_NO_RESOURCES : UNTIMED_DRIVER_ERROR;
    }
    struct batch *batch = backlog_reserve(state, context);
    if (UNLIKELY(!batch)) {
        return UNTIMED_BACKLOG;
    }
    CUevent *events = next_slot(batch)->events;
    if (UNLIKELY(!events[EVENT_START] || !events[EVENT_END]) &&
        context_create_events(context, events, 2) != CUDA_SUCCESS) {
        return UNTIMED_DRIVER_ERROR;
    }
    call->before_ns = clock_now_ns();
    if (LIKELY(DRIVER(event_record, events[EVENT_START], call->stream) == CUDA_SUCCESS)) {
        call->batch = batch;
    }
    return UNTIMED_DRIVER_ERROR;
}

bool launch_before(struct launch_call *call, const void *real, bool per_thread) {
    if (this_thread.in_driver) {
        return false;
    }
    int saved_errno = errno;
    this_thread.in_driver = true;
    call->entered_ns = this_thread.in_runtime ? clock_now_ns() : 0;
    driver_require(real);
    call->stream = driver_stream(call->config ? call->config->hStream : call->stream, per_thread);
    call->reason = open_bracket(call);
    errno = saved_errno;
    call->called_ns = clock_now_ns();
    return true;
}

static void add_launch_time(struct kernel *kernel, struct tally *share, uint64_t launch_ns) {
    counter_add(&kernel->tally.launch_ns, launch_ns);
    if (share) {
        counter_add(&share->launch_ns, launch_ns);
    }
}

/* Counts don't pass through the backlog, so they stay exact when it is full. */
static void count_launch(const void *handle, enum handle_kind kind, uint64_t launch_ns) {
    struct kernel *kernel = this_thread.launched = handle_kernel(handle, kind);
    struct tally *share = this_thread.launched_share =
        kernel_share(kernel, region_for_launch(thread_state()));
    counter_add(&kernel->tally.calls, 1);
    if (share) {
        counter_add(&share->calls, 1);
    }
    add_launch_time(kernel, share, launch_ns);
}

static void note_attributes(const CUlaunchConfig *config) {
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            config->attrs[i].value.programmaticStreamSerializationAllowed) {
            count_note(NOTE_PROGRAMMATIC);
        }
    }
}

static void close_bracket(struct launch_call *call, uint64_t returned_ns) {
    struct pending_work *work = call->batch ? next_slot(call->batch) : NULL;
    bool timed =
        work && DRIVER(event_record, work->events[EVENT_END], call->stream) == CUDA_SUCCESS;
    uint64_t after_ns = timed ? clock_now_ns() : returned_ns;
    count_launch(call->handle, call->kind, excess(returned_ns, call->called_ns));
    if (call->config) {
        note_attributes(call->config);
    }
    if (UNLIKELY(!timed)) {
        count_untimed(call->reason);
        return;
    }
    work->stream = call->stream;
    work->kernel = this_thread.launched;
    work->share = this_thread.launched_share;
    work->cpu = (struct bracket_times){call->before_ns, call->called_ns, returned_ns, after_ns};
    work->blocking = LOAD(launches_block);
    work->unfinished_at_ns = 0;
    backlog_publish(this_thread.state, call->batch);
}

void launch_after(struct launch_call *call, int result) {
    uint64_t returned_ns = clock_now_ns();
    int saved_errno = errno;
    if (LIKELY(result == CUDA_SUCCESS && !call->captured)) {
        close_bracket(call, returned_ns);
    } else {
        count_note(result == CUDA_SUCCESS ? NOTE_CAPTURED : NOTE_FAILED);
    }
    if (this_thread.in_runtime) {
        this_thread.reached_driver = true;
        this_thread.driver_ns += excess(clock_now_ns(), call->entered_ns);
    }
    this_thread.in_driver = false;
    errno = saved_errno;
}

bool runtime_launch_before(struct runtime_launch_call *call, const void *real, bool per_thread) {
    (void)real;
    (void)per_thread;
    if (this_thread.in_runtime || this_thread.in_driver) {
        return false;
    }
    this_thread.in_runtime = true;
    this_thread.reached_driver = false;
    this_thread.driver_ns = 0;
    this_thread.launched = NULL;
    call->called_ns = clock_now_ns();
    return true;
}

/* The driver wrapper has counted the launch and its own part of the time; the runtime's is left. */
void runtime_launch_after(struct runtime_launch_call *call, int result) {
    uint64_t runtime_ns = excess(excess(clock_now_ns(), call->called_ns), this_thread.driver_ns);
    this_thread.in_runtime = false;
    if (LIKELY(this_thread.launched)) {
        add_launch_time(this_thread.launched, this_thread.launched_share, runtime_ns);
    } else if (!this_thread.reached_driver && result == 0) {
        int saved_errno = errno;
        collector_require(); /* it demangles the name */
        count_launch(call->handle, call->kind, runtime_ns);
        count_untimed(UNTIMED_NO_DRIVER_CALL);
        errno = saved_errno;
    } else if (!this_thread.reached_driver) {
        count_note(NOTE_FAILED);
    }
}
