/* The iterations of a tracker that say how fast its loop runs: all but start-up and those in which
 * another loop ran. The ETA and the rate rest on them. */
#ifndef TIMERS_PACE_H
#define TIMERS_PACE_H

#include <stdint.h>

/* Start-up is looked for among this many iterations. */
#define PACE_OPENING 32

/* Whether other trackers were marked on the same thread during an iteration. */
enum company {
    COMPANY_NONE,
    COMPANY_ALIKE, /* both train, or neither does */
    COMPANY_OTHER, /* one trains and the other doesn't */
    COMPANY_COUNT
};

struct iterations {
    uint64_t count;
    uint64_t ns;
    uint64_t samples;
};

/* Zeroed at first. */
struct pace {
    struct iterations all[COMPANY_COUNT];
    struct {
        uint64_t ns;
        uint64_t samples;
        enum company company;
    } opening[PACE_OPENING];
};

void pace_add(struct pace *pace, uint64_t ns, uint64_t samples, enum company company);
struct iterations pace_steady(const struct pace *pace);

static inline struct iterations iterations_sum(struct iterations a, struct iterations b) {
    return (struct iterations){a.count + b.count, a.ns + b.ns, a.samples + b.samples};
}

#endif
