#include "calls/region.h"

#include "base/clock.h"
#include "base/hooks.h"
#include "base/log.h"
#include "base/settings.h"
#include "calls/running_code.h"
#include "state/region_history.h"
#include "state/trace.h"
#include <pthread.h>

#define PAGE_BYTES 4096

/* Held while frames move, and while a thread looks for a frame in another's stack. */
static pthread_mutex_t moving = PTHREAD_MUTEX_INITIALIZER;
static uint32_t forks;

static struct region *main_thread_region(const struct thread_state *state) {
    struct thread_state *main_state = LOAD(main_thread);
    if (!settings.borrow || !main_state || main_state == state) {
        return NULL;
    }
    return UNLIKELY(LOAD(running_code_finder)) ? running_code_region(main_state)
                                               : LOAD(main_state->regions.current);
}

static HOT_PATH void set_depth(struct thread_state *state, uint32_t depth, uint64_t now_ns) {
    STORE(state->regions.depth, depth);
    region_history_note(state, depth > 0 ? LOAD(state->frames[depth - 1].region) : NULL, now_ns);
}

SLOW_PATH static void drop_closed_frames(struct thread_state *state) {
    pthread_mutex_lock(&moving);
    STORE(state->regions.has_closed_frames, false);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < LOAD(state->regions.depth); i++) {
        struct frame *from = &state->frames[i];
        struct frame *to = &state->frames[kept];
        if (LOAD(from->serial) != FRAME_CLOSED) {
            STORE(to->region, LOAD(from->region));
            STORE(to->start_ns, LOAD(from->start_ns));
            STORE(to->began_ns, LOAD(from->began_ns));
            STORE(to->serial, LOAD(from->serial));
            STORE(to->flags, LOAD(from->flags));
            to->stats = from->stats;
            kept++;
        }
    }
    set_depth(state, kept, clock_now_ns());
    pthread_mutex_unlock(&moving);
}

static HOT_PATH void tidy(struct thread_state *state) {
    if (UNLIKELY(LOAD(state->regions.has_closed_frames))) {
        drop_closed_frames(state);
    }
}

static HOT_PATH bool is_orderly(const struct thread_state *state) {
    return (state->regions.skipped_depth | LOAD(state->regions.has_closed_frames)) == 0;
}

void region_follow_running_code(struct thread_state *state) {
    if (UNLIKELY(LOAD(running_code_finder)) && state) {
        tidy(state);
        running_code_follow(state);
    }
}

struct region *region_for_launch(struct thread_state *state) {
    struct region *region = NULL;
    if (LIKELY(state)) {
        tidy(state);
        region_follow_running_code(state);
        region = LOAD(state->regions.current);
    }
    if (!region && (region = main_thread_region(state)) && state) {
        state->regions.borrowing = true;
    }
    return region;
}

void region_claim_main_thread(void) {
    struct thread_state *state = thread_state();
    if (state && state != LOAD(main_thread)) {
        STORE(main_thread, state);
        region_history_provide(state);
    }
}

struct child {
    struct region *region;
    struct region_stats *stats;
};

__attribute__((noinline)) static struct child
look_up_child(struct thread_state *state, const struct region *parent, const char *name) {
    if (!LOAD(state->regions.has_regions)) {
        region_history_provide(state);
        STORE(state->regions.has_regions, true);
    }
    bool exact = false;
    struct child child = {region_child(parent, name, &exact), NULL};
    child.stats = child.region ? region_stats_for(state, child.region) : NULL;
    if (state->regions.last_begun && child.stats && exact) {
        state->regions.last_begun->successor = child.stats;
    }
    state->regions.last_begun = child.stats;
    return child;
}

static HOT_PATH struct child child_of(struct thread_state *state, const struct region *parent,
                                      const char *name) {
    struct region_stats *guess =
        state->regions.last_begun ? state->regions.last_begun->successor : NULL;
    if (LIKELY(guess && guess->parent == parent && name && strcmp(guess->name, name) == 0)) {
        state->regions.last_begun = guess;
        guess->given = (uintptr_t)name % PAGE_BYTES + guess->name_bytes <= PAGE_BYTES ? name : NULL;
        return (struct child){guess->region, guess};
    }
    return look_up_child(state, parent, name);
}

/* The parent of a new region, given the thread's own innermost one or NULL. */
static HOT_PATH struct region *parent_from(struct thread_state *state, struct region *innermost,
                                           uint32_t *flags) {
    if (innermost) {
        return innermost;
    }
    struct region *borrowed = UNLIKELY(state->regions.borrowing) ? main_thread_region(state) : NULL;
    STORE(state->regions.borrowed_parent, borrowed);
    *flags |= borrowed ? FRAME_BORROWED : 0;
    return borrowed;
}

static HOT_PATH void push(struct thread_state *state, struct child child, uint64_t serial,
                          uint32_t flags, bool paused, uint64_t now_ns) {
    uint32_t depth = LOAD(state->regions.depth);
    struct frame *frame = &state->frames[depth];
    uint64_t start_ns = paused ? LOAD(control.frozen_ns) : now_ns - LOAD(control.paused_ns);
    frame->stats = child.stats;
    STORE(frame->region, child.region);
    STORE(frame->serial, serial);
    STORE(frame->flags, flags | (paused ? FRAME_IN_PAUSE : 0));
    STORE(frame->start_ns, start_ns);
    STORE(frame->began_ns, now_ns);
    STORE(state->regions.depth, depth + 1);
    region_history_note(state, child.region, now_ns);
}

__attribute__((noinline)) static void begin_in_any_case(const char *name) {
    struct thread_state *state = thread_state();
    if (UNLIKELY(!state)) {
        this_thread.unowned_depth++;
        count_note(NOTE_DROPPED_REGIONS);
        return;
    }
    tidy(state);
    uint32_t depth = LOAD(state->regions.depth);
    if (UNLIKELY(depth == REGION_DEPTH_LIMIT || state->regions.skipped_depth > 0)) {
        state->regions.skipped_depth++;
        count_note(depth == REGION_DEPTH_LIMIT ? NOTE_DEEP_REGIONS : NOTE_FOLDED_REGIONS);
        return;
    }
    uint32_t flags = 0;
    struct child child =
        child_of(state, parent_from(state, running_code_region(state), &flags), name);
    if (LIKELY(child.region)) {
        push(state, child, FRAME_PLAIN, flags, LOAD(control.paused), clock_now_ns());
    } else {
        state->regions.skipped_depth++;
    }
}

/* strcmp costs a sixth of a region. A name at the address where it was last time can be compared a
 * word at a time instead. If the program has put a shorter one there, that reads past its end, but
 * only bytes of the earlier name, and never into another page. */
__attribute__((no_sanitize("address", "thread"))) static inline bool
is_named(const struct region_stats *stats, const char *name) {
    uint64_t ours, theirs;
    size_t last = stats->name_bytes - sizeof ours;
    if (name != stats->given || !name) {
        return false;
    }
    if (stats->name_bytes < sizeof ours) {
        size_t at = 0;
        while (name[at] == stats->name[at] && name[at]) {
            at++;
        }
        return name[at] == stats->name[at];
    }
    for (size_t at = 0; at < last; at += sizeof ours) {
        __builtin_memcpy(&ours, stats->name + at, sizeof ours);
        __builtin_memcpy(&theirs, name + at, sizeof theirs);
        if (ours != theirs) {
            return false;
        }
    }
    __builtin_memcpy(&ours, stats->name + last, sizeof ours);
    __builtin_memcpy(&theirs, name + last, sizeof theirs);
    return ours == theirs;
}

/* The usual case alone, so that it needs few registers and makes no call. The clock is read first,
 * since the checks then run while the cycle counter is still being read. */
void region_begin(const char *name) {
    uint64_t now_ns = clock_now_ns();
    struct thread_state *state = this_thread.state;
    struct region_stats *guess =
        state && state->regions.last_begun ? state->regions.last_begun->successor : NULL;
    if (UNLIKELY(!guess || !is_named(guess, name) ||
                 guess->parent != LOAD(state->regions.current) || !is_orderly(state) ||
                 LOAD(state->regions.depth) == REGION_DEPTH_LIMIT || LOAD(running_code_finder) ||
                 LOAD(control.paused) || (state->regions.borrowing && !guess->parent))) {
        begin_in_any_case(name);
        return;
    }
    state->regions.last_begun = guess;
    region_stats_prefetch(guess);
    push(state, (struct child){guess->region, guess}, FRAME_PLAIN, 0, false, now_ns);
}

static HOT_PATH void count_call(struct child child, uint64_t start_ns, uint32_t flags,
                                uint64_t now_ns) {
    uint64_t wall_ns = control_span_ns(start_ns, control_clock_ns(now_ns));
    if (UNLIKELY(flags & (FRAME_IN_PAUSE | FRAME_BORROWED))) {
        if (flags & FRAME_IN_PAUSE && wall_ns == 0 && LOAD(control.paused)) {
            return;
        }
        counter_add(&child.region->borrowed_ns, flags & FRAME_BORROWED ? wall_ns : 0);
    }
    region_count(child.region, child.stats, wall_ns);
}

/* The frame leaves the stack before it is counted, so a report never has it twice. */
static HOT_PATH void close_frame(struct thread_state *state, uint32_t index) {
    uint64_t now_ns = clock_now_ns();
    struct frame *frame = &state->frames[index];
    struct child child = {LOAD(frame->region), frame->stats};
    uint64_t start_ns = LOAD(frame->start_ns);
    uint32_t flags = LOAD(frame->flags);
    bool innermost = index + 1 == LOAD(state->regions.depth);
    trace_region(child.region, innermost, LOAD(frame->began_ns), now_ns);
    if (LIKELY(innermost)) {
        set_depth(state, index, now_ns);
    } else {
        STORE(frame->serial, FRAME_CLOSED);
        drop_closed_frames(state);
    }
    count_call(child, start_ns, flags, now_ns);
}

/* One more than the index of the innermost frame with that serial, or 0. */
static HOT_PATH uint32_t find_frame(const struct thread_state *state, uint64_t serial) {
    uint32_t depth = LOAD(state->regions.depth);
    while (depth > 0 && UNLIKELY(LOAD(state->frames[depth - 1].serial) != serial)) {
        depth--;
    }
    return depth;
}

__attribute__((noinline)) static void end_in_any_case(void) {
    struct thread_state *state = this_thread.state;
    if (LIKELY(state)) {
        tidy(state);
        if (UNLIKELY(state->regions.skipped_depth > 0)) {
            state->regions.skipped_depth--;
            return;
        }
        uint32_t found = find_frame(state, FRAME_PLAIN);
        if (LIKELY(found)) {
            close_frame(state, found - 1);
            return;
        }
    }
    if (this_thread.unowned_depth > 0) {
        this_thread.unowned_depth--;
    } else {
        LOG_ONCE("gputime_end was called with no region open on its thread, and is ignored");
    }
}

void region_end(void) {
    uint64_t now_ns = clock_now_ns();
    struct thread_state *state = this_thread.state;
    uint32_t depth = state ? LOAD(state->regions.depth) : 0;
    const struct frame *frame = depth ? &state->frames[depth - 1] : NULL;
    if (UNLIKELY(!frame || LOAD(frame->serial) != FRAME_PLAIN || LOAD(frame->flags) ||
                 !frame->stats || !is_orderly(state) || LOAD(control.paused) || tracing())) {
        end_in_any_case();
        return;
    }
    struct region_stats *stats = frame->stats;
    uint64_t wall_ns = control_span_ns(LOAD(frame->start_ns), now_ns - LOAD(control.paused_ns));
    set_depth(state, depth - 1, now_ns);
    region_count(stats->region, stats, wall_ns);
}

bool region_call_is_open(const struct region_call *call) {
    return call && call->region && call->process == forks;
}

static void open_call(struct region_call *call, const char *name, uint32_t flags,
                      const struct region_call *task_parent) {
    struct thread_state *state = thread_state();
    *call = (struct region_call){.owner = state, .process = forks};
    if (UNLIKELY(!state)) {
        count_note(NOTE_DROPPED_REGIONS);
        return;
    }
    tidy(state);
    struct region *innermost = flags & FRAME_IN_TASK ? running_code_region_given(state, task_parent)
                                                     : running_code_region(state);
    struct region *parent = parent_from(state, innermost, &flags);
    struct child child = child_of(state, parent, name);
    call->region = child.region;
    call->in_pause = LOAD(control.paused);
    call->began_ns = clock_now_ns();
    if (child.region && LOAD(state->regions.depth) < REGION_DEPTH_LIMIT) {
        call->serial = ++state->regions.last_serial;
        push(state, child, call->serial, flags, call->in_pause, call->began_ns);
    }
    call->start_ns = control_clock_ns(call->began_ns);
}

void region_open(struct region_call *call, const char *name) {
    open_call(call, name, 0, NULL);
}

void region_open_in_task(struct region_call *call, const char *name,
                         const struct region_call *parent) {
    open_call(call, name, FRAME_IN_TASK, parent);
}

/* Leaves the frame for its thread to drop. False if that thread has ended, and so closed it. */
static bool close_elsewhere(const struct region_call *call) {
    pthread_mutex_lock(&moving);
    uint32_t found = find_frame(call->owner, call->serial);
    if (found) {
        STORE(call->owner->frames[found - 1].serial, FRAME_CLOSED);
        STORE(call->owner->regions.has_closed_frames, true);
    }
    pthread_mutex_unlock(&moving);
    return found;
}

void region_close(struct region_call *call) {
    if (!region_call_is_open(call)) {
        return;
    }
    struct thread_state *state = thread_state();
    if (LIKELY(call->serial && call->owner == state)) {
        tidy(state);
        uint32_t found = find_frame(state, call->serial);
        if (LIKELY(found)) {
            close_frame(state, found - 1);
        }
    } else if (!call->serial || close_elsewhere(call)) {
        struct child child = {call->region, state ? region_stats_for(state, call->region) : NULL};
        uint64_t now_ns = clock_now_ns();
        trace_region(child.region, false, call->began_ns, now_ns);
        count_call(child, call->start_ns, call->in_pause ? FRAME_IN_PAUSE : 0, now_ns);
    }
    call->region = NULL;
}

void regions_warn_if_open(void) {
    const struct thread_state *state = this_thread.state;
    uint32_t found = state ? find_frame(state, FRAME_PLAIN) : 0;
    if (found) {
        LOG_ONCE("region \"%.200s\" was left open; it is counted up to the end of its thread",
                 LOAD(state->frames[found - 1].region)->key.text);
    }
}

static void close_all(void) {
    struct thread_state *state = this_thread.state;
    regions_warn_if_open();
    state->regions.skipped_depth = 0;
    if (LOAD(state->regions.depth) == 0) {
        return;
    }
    pthread_mutex_lock(&moving);
    for (uint32_t depth = LOAD(state->regions.depth); depth-- > 0;) {
        if (LOAD(state->frames[depth].serial) == FRAME_CLOSED) {
            set_depth(state, depth, clock_now_ns());
        } else {
            close_frame(state, depth);
        }
    }
    pthread_mutex_unlock(&moving);
}
AT_THREAD_EXIT(close_all);

static void reset_after_fork(void) {
    forks++;
    pthread_mutex_init(&moving, NULL);
}
AFTER_FORK(reset_after_fork);
