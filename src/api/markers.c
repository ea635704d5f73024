/* The functions that include/gputime.h looks up. */
#include "api/binding.h"
#include "api/nvtx.h"
#include "api/timer_lines.h"
#include "calls/marked_steps.h"
#include "calls/region.h"
#include "interpose/entry.h"
#include "process/life.h"
#include "process/reporter.h"
#include "state/reset.h"
#include "timers/timers.h"
#include "timers/tracker.h"

#define TIMER_FLAGS (GPUTIME_CPU | GPUTIME_GPU | GPUTIME_SYNC | GPUTIME_OFF)

/* The header has inline functions of the exported names, hence the assembler names. */
EXPORTED void mark_begin(const char *name) __asm__("gputime_begin");
EXPORTED void mark_end(void) __asm__("gputime_end");
EXPORTED void mark_step(void) __asm__("gputime_step");

void mark_begin(const char *name) {
    if (life_recording()) {
        region_begin(name);
    }
}

/* An end alone starts nothing: a fork's child may just be leaving its parent's regions. */
void mark_end(void) {
    if (life_enabled()) {
        region_end();
    }
}

void mark_step(void) {
    if (life_recording()) {
        step_mark();
    }
}

static void api_pause(void) {
    if (life_recording()) {
        control_pause();
    }
}

static void api_resume(void) {
    if (life_recording()) {
        control_resume();
    }
}

static void api_reset(void) {
    if (life_recording()) {
        control_reset(true);
    }
}

static int api_print(void) {
    return !life_recording() || reporter_print_now() ? GPUTIME_OK : GPUTIME_NOT_PRINTED;
}

static int api_inside(void) {
    const struct thread_state *state = this_thread.state;
    for (uint32_t depth = state ? LOAD(state->regions.depth) : 0; depth-- > 0;) {
        if (LOAD(state->frames[depth].serial) != FRAME_CLOSED) {
            return true;
        }
    }
    return life_enabled() && timer_runs_on_this_thread();
}

static const char *api_status_text(int status) {
    static const char *const texts[] = {
        [GPUTIME_OK] = "no error",
        [GPUTIME_ALREADY_RUNNING] = "it is already running",
        [GPUTIME_NOT_RUNNING] = "it is not running",
        [GPUTIME_NEVER_STARTED] = "it has not been started",
        [GPUTIME_BAD_UNIT] = "the unit must be s, ms, us or auto",
        [GPUTIME_BAD_ARGUMENT] = "an argument is out of range, or a buffer is too small",
        [GPUTIME_NO_MEMORY] = "out of memory",
        [GPUTIME_NOT_PRINTED] = "the report could not be written in time",
    };
    return status >= 0 && (size_t)status < LENGTH(texts) ? texts[status] : "unknown status";
}

static bool is_on(unsigned flags) {
    return !(flags & GPUTIME_OFF) && life_enabled();
}

static int api_timer_new(gputime_timer **timer, const char *name, unsigned flags,
                         struct gputime_heap_ heap) {
    if (!name || flags & ~TIMER_FLAGS) {
        return GPUTIME_BAD_ARGUMENT;
    }
    return !is_on(flags) || (*timer = timer_new(name, flags, heap)) ? GPUTIME_OK
                                                                    : GPUTIME_NO_MEMORY;
}

static void api_timer_free(gputime_timer *timer) {
    if (timer) {
        timer_free(timer);
    }
}

static int api_timer_start(gputime_timer *timer, void *stream, int device) {
    if (device < GPUTIME_CURRENT_DEVICE) {
        return GPUTIME_BAD_ARGUMENT;
    }
    bool used_driver = false;
    int status =
        timer && life_recording() ? timer_start(timer, stream, device, &used_driver) : GPUTIME_OK;
    if (used_driver) {
        life_driver_in_use();
    }
    return status;
}

static int api_timer_stop(gputime_timer *timer) {
    return timer ? timer_stop(timer) : GPUTIME_OK;
}

static void api_timer_reset(gputime_timer *timer) {
    if (timer) {
        timer_reset(timer);
    }
}

static int api_timer_running(gputime_timer *timer) {
    return timer && timer_running(timer);
}

static int api_timer_read(gputime_timer *timer, unsigned flags, struct gputime_reading *reading) {
    if (!reading || flags & ~(GPUTIME_CPU | GPUTIME_GPU | GPUTIME_RESET)) {
        return GPUTIME_BAD_ARGUMENT;
    }
    if (timer) {
        return timer_read(timer, flags, reading);
    }
    *reading = (struct gputime_reading){.gpu = GPUTIME_UNMEASURED};
    return GPUTIME_OK;
}

static int api_group_new(gputime_group **group, unsigned flags, struct gputime_heap_ heap) {
    if (flags & ~TIMER_FLAGS) {
        return GPUTIME_BAD_ARGUMENT;
    }
    return !is_on(flags) || (*group = group_new(flags, heap)) ? GPUTIME_OK : GPUTIME_NO_MEMORY;
}

static void api_group_free(gputime_group *group) {
    if (group) {
        group_free(group);
    }
}

static gputime_timer *api_group_timer(gputime_group *group, const char *name) {
    return group ? group_find(group, name ? name : "(null)", true) : NULL;
}

/* A tracker works with GPUTIME_ENABLE=0 too: a program may steer by its count or its ETA. */
static int api_tracker_new(gputime_tracker **tracker, const char *name, int mode, uint64_t total,
                           uint64_t start, struct gputime_heap_ heap) {
    if (mode < GPUTIME_TRAIN || mode > GPUTIME_TEST || (total > 0 && start > total)) {
        return GPUTIME_BAD_ARGUMENT;
    }
    *tracker = tracker_new(name, (enum gputime_mode)mode, total, start, heap);
    return *tracker ? GPUTIME_OK : GPUTIME_NO_MEMORY;
}

static void api_tracker_free(gputime_tracker *tracker) {
    if (tracker) {
        tracker_free(tracker);
    }
}

static int api_tracker_mark(gputime_tracker *tracker, int mark, uint64_t count) {
    if (mark < GPUTIME_MARK_ITER || mark > GPUTIME_MARK_EPOCH_END) {
        return GPUTIME_BAD_ARGUMENT;
    }
    if (tracker) {
        tracker_mark(tracker, (enum gputime_mark)mark, count, life_recording());
    }
    return GPUTIME_OK;
}

static void api_tracker_read(gputime_tracker *tracker, struct gputime_progress *progress) {
    if (tracker) {
        tracker_read(tracker, progress);
    }
}

_Static_assert(sizeof(struct region_call) <= GPUTIME_CALL_WORDS_ * sizeof(uint64_t),
               "a binding keeps the handle");

static void api_call_open(uint64_t *call, const char *name, const uint64_t *parent) {
    if (life_recording()) {
        region_open_in_task((struct region_call *)call, name, (const struct region_call *)parent);
    } else {
        *(struct region_call *)call = (struct region_call){0};
    }
}

static void api_call_close(uint64_t *call) {
    region_close((struct region_call *)call);
}

EXPORTED const struct gputime_api_ *gputime_api(void) {
    static const struct gputime_api_ api = {
        .size = sizeof api,
        .begin = mark_begin,
        .end = mark_end,
        .step = mark_step,
        .pause = api_pause,
        .resume = api_resume,
        .reset = api_reset,
        .print = api_print,
        .inside = api_inside,
        .status_text = api_status_text,
        .format_time = line_of_time,
        .timer_new = api_timer_new,
        .timer_free = api_timer_free,
        .timer_start = api_timer_start,
        .timer_stop = api_timer_stop,
        .timer_reset = api_timer_reset,
        .timer_running = api_timer_running,
        .timer_read = api_timer_read,
        .timer_line = line_of_timer,
        .group_new = api_group_new,
        .group_free = api_group_free,
        .group_timer = api_group_timer,
        .group_line = line_of_group,
        .tracker_new = api_tracker_new,
        .tracker_free = api_tracker_free,
        .tracker_mark = api_tracker_mark,
        .tracker_read = api_tracker_read,
        .call_open = api_call_open,
        .call_close = api_call_close,
        .take_nvtx = nvtx_take,
        .binding = &api_binding,
    };
    return &api;
}
