#include "timing/events/stream_tail.h"

#include <stddef.h>

static int64_t length_of(struct interval interval) {
    return interval.end_ns - interval.start_ns;
}

static struct interval overlap(struct interval a, struct interval b) {
    int64_t start_ns = larger(a.start_ns, b.start_ns);
    return (struct interval){start_ns, larger(start_ns, smaller(a.end_ns, b.end_ns))};
}

static void leave_hole(struct stream_tail *tail, struct interval hole, int64_t least_ns) {
    if (length_of(hole) > least_ns) {
        struct interval *oldest = &tail->holes[tail->holes_made++ % TAIL_HOLES];
        if (length_of(*oldest) > 0) {
            tail->forgotten_ns = larger(tail->forgotten_ns, oldest->end_ns);
        }
        *oldest = hole;
    }
}

/* The best part before the stream's end, if it is longer than `taken`. */
static struct interval claim_earlier(struct stream_tail *tail, struct interval wanted,
                                     struct interval taken, int64_t least_hole_ns) {
    struct interval *source = NULL;
    for (struct interval *hole = tail->holes; hole < tail->holes + TAIL_HOLES; hole++) {
        if (length_of(overlap(wanted, *hole)) > length_of(taken)) {
            taken = overlap(wanted, *hole);
            source = hole;
        }
    }
    struct interval forgotten = overlap(wanted, (struct interval){INT64_MIN, tail->forgotten_ns});
    if (length_of(forgotten) > length_of(taken)) {
        return forgotten;
    }
    if (source) {
        struct interval before = {source->start_ns, taken.start_ns};
        source->start_ns = taken.end_ns;
        leave_hole(tail, before, least_hole_ns);
    }
    return taken;
}

struct interval tail_claim(struct stream_tail *tail, struct interval wanted,
                           int64_t least_hole_ns) {
    if (!tail->known) {
        tail->known = true;
        tail->forgotten_ns = tail->end_ns = wanted.start_ns;
    }
    struct interval taken = overlap(wanted, (struct interval){tail->end_ns, INT64_MAX});
    if (wanted.start_ns < tail->end_ns) {
        taken = claim_earlier(tail, wanted, taken, least_hole_ns);
    }
    if (taken.start_ns >= tail->end_ns) {
        leave_hole(tail, (struct interval){tail->end_ns, taken.start_ns}, least_hole_ns);
        tail->end_ns = taken.end_ns;
    }
    return taken;
}
