#include "usage/busy.h"

#include "base/clock.h"
#include "device/context.h"

/* Work that starts this long after its launch was queued behind something. */
#define QUEUED_NS (100 * US_NS)

/* Room for 16 devices. */
static struct arena memory = {.quota_bytes = 2 * MIB};
static _Atomic(struct timeline *) timelines[DEVICE_LIMIT];
static _Atomic bool short_of_memory;

bool timelines_cover_all(void) {
    return LOAD(memory.used_bytes) > 0 && !LOAD(short_of_memory);
}

const struct timeline *timeline_of(int device) {
    return LOAD(timelines[device]);
}

static void push(struct timeline *line, const struct piece *piece) {
    line->latest_end_ns = greater(line->latest_end_ns, piece->end_ns);
    size_t at = line->count++;
    for (; at > 0 && line->window[(at - 1) / 2].start_ns > piece->start_ns; at = (at - 1) / 2) {
        line->window[at] = line->window[(at - 1) / 2];
    }
    line->window[at] = *piece;
}

static struct piece pop(struct timeline *line) {
    struct piece *heap = line->window;
    struct piece first = heap[0];
    const struct piece *last = &heap[--line->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < line->count; at = child) {
        child += child + 1 < line->count && heap[child + 1].start_ns < heap[child].start_ns;
        if (heap[child].start_ns >= last->start_ns) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = *last;
    return first;
}

/* Counts the idle time up to the pause, and returns the rule for that since its end. A time later
 * than the launch belongs to a newer pause. */
static enum gap_rule cross_pause(struct timeline *line, const struct piece *piece,
                                 enum gap_rule rule) {
    uint64_t began_ns = LOAD(control.pauses[(line->stretch + 1) % PAUSES_KEPT].began_ns);
    uint64_t ended_ns = LOAD(control.pauses[piece->stretch % PAUSES_KEPT].ended_ns);
    if (began_ns > line->all.frontier_ns && began_ns <= piece->called_ns) {
        struct piece pause = {.start_ns = began_ns,
                              .kernel = piece->kernel,
                              .thread = piece->thread,
                              .called_ns = began_ns,
                              .returned_ns = began_ns,
                              .lead_in = piece->lead_in,
                              .slack_ns = piece->slack_ns};
        uint64_t gap_ns = cover_add(&line->all, began_ns, began_ns, rule);
        if (gap_ns > 0) {
            idle_explain(&line->last, &pause, gap_ns, line->idle_causes_ns);
        }
    }
    if (ended_ns > piece->called_ns || piece->start_ns > piece->returned_ns + QUEUED_NS) {
        return GAP_IGNORED;
    }
    if (ended_ns > line->all.frontier_ns) {
        cover_add(&line->all, ended_ns, ended_ns, GAP_IGNORED);
    }
    return rule;
}

static void sweep(struct timeline *line, struct piece piece, enum gap_rule rule) {
    if ((int16_t)(piece.stretch - line->stretch) > 0 || !line->all.begun) {
        rule = line->all.begun ? cross_pause(line, &piece, rule) : GAP_IGNORED;
        line->stretch = piece.stretch;
    }
    rule = piece.realigned ? GAP_IGNORED : rule;
    bool ends_last = !line->all.begun || piece.end_ns >= line->all.frontier_ns;
    uint64_t gap_ns = cover_add(&line->all, piece.start_ns, piece.end_ns, rule);
    if (gap_ns > 0) {
        idle_explain(&line->last, &piece, gap_ns, line->idle_causes_ns);
    }
    if (ends_last) {
        line->last = piece;
    }
    if (!kernel_is_copy(piece.kernel)) {
        cover_add(&line->kernels, piece.start_ns, piece.end_ns, rule);
        if (!LOAD(piece.kernel->is_collective)) {
            cover_add(&line->compute, piece.start_ns, piece.end_ns, rule);
        }
    }
}

/* Work from before a reset doesn't begin the device's time, but keeps it busy once begun. */
static void sweep_one(struct timeline *line, enum gap_rule rule) {
    struct piece piece = pop(line);
    bool is_first = !line->all.begun;
    if (is_first && piece.before_reset) {
        line->carried = piece.end_ns > line->carried.end_ns ? piece : line->carried;
        return;
    }
    sweep(line, piece, rule);
    if (is_first && line->carried.end_ns > piece.end_ns) {
        line->carried.start_ns = piece.start_ns;
        sweep(line, line->carried, rule);
    }
}

void timeline_advance(int device, uint64_t complete_until_ns) {
    struct timeline *line = LOAD(timelines[device]);
    if (!line) {
        return;
    }
    while (line->count > 0 && line->window[0].start_ns <= complete_until_ns) {
        sweep_one(line, GAP_COUNTS);
    }
    cover_settle(&line->all, complete_until_ns);
    cover_settle(&line->kernels, complete_until_ns);
    cover_settle(&line->compute, complete_until_ns);
}

void timeline_add(int device, const struct piece *piece, uint64_t complete_until_ns) {
    struct timeline *line = LOAD(timelines[device]);
    if (!line) {
        if (!(line = arena_alloc(&memory, sizeof *line))) {
            STORE(short_of_memory, true);
            return;
        }
        STORE(timelines[device], line);
    }
    /* Work on another stream has been pending for the whole window, and may have been running. */
    if (line->count == TIMELINE_WINDOW) {
        sweep_one(line, line->window[0].start_ns <= complete_until_ns ? GAP_COUNTS : GAP_IN_DOUBT);
    }
    push(line, piece);
    timeline_advance(device, complete_until_ns);
}

void timelines_clear(void) {
    for (size_t device = 0; device < DEVICE_LIMIT; device++) {
        struct timeline *line = LOAD(timelines[device]);
        if (line) {
            cover_clear(&line->all);
            cover_clear(&line->kernels);
            cover_clear(&line->compute);
            for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
                STORE(line->idle_causes_ns[cause], 0);
            }
            line->count = 0;
        }
    }
    idle_clear();
}

void timelines_reset_after_fork(void) {
    memset(timelines, 0, sizeof timelines);
    STORE(short_of_memory, false);
    arena_release(&memory);
    idle_reset_after_fork();
}
