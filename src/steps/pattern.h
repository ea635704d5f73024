/* What a loop's step looks like, and where the next one lies among the pending calls. For the
 * collector alone. */
#ifndef STEPS_PATTERN_H
#define STEPS_PATTERN_H

#include "steps/search.h"

#define LANDMARK_LIMIT 3

/* A token that comes once in each step, late in it. Validation seldom has the last of them. */
struct landmark {
    uint16_t token;
    uint32_t to_end; /* launches from it to the step's end */
};

struct pattern {
    uint64_t length; /* in launches */
    uint64_t gpu_ns;
    uint32_t counted;  /* those of them that are in `counts`; thinning hid the rest */
    uint32_t distinct; /* kernels */
    uint32_t single;   /* kernels that run once in each step */
    uint32_t leading;  /* copies and waits before the first launch, and after the last */
    uint32_t trailing;
    uint64_t lead_ns; /* from the end of the step before to the first call */
    bool trains;
    bool has_transfers;
    bool always_transfers;
    bool has_any_length; /* its steps vary in length, and only their wait or copy ends them */
    bool has_edge;       /* a wait or a copy with the host comes between steps, and nowhere else */
    uint16_t edge;
    size_t landmark_count;
    struct landmark landmarks[LANDMARK_LIMIT]; /* the latest first */
    uint16_t counts[TOKEN_COUNT];
    bool is_single[TOKEN_COUNT];
    uint16_t seen[TOKEN_COUNT]; /* all 0 between uses */
};

/* How far the pending calls have been looked through. All 0 starts from the first. */
struct cursor {
    size_t next;
    const struct landmark *passed; /* NULL if no step is about to end */
    uint64_t end_position;
    bool found;
    struct piece step;
};

void pattern_learn(struct pattern *pattern, const struct repeat *repeat);

/* Whether both describe the same loop, whose kernels have changed a little. */
bool patterns_are_alike(const struct pattern *a, const struct pattern *b);

/* Whether it is shorter, and half of its launches are the other's too. */
bool pattern_is_part_of(const struct pattern *part, const struct pattern *whole);

/* Looks on among the first `count` entries, until `cursor->found`. With `last`, no more come. */
void pattern_follow(struct pattern *pattern, struct cursor *cursor, size_t count, bool last);

/* Whether the first `count` entries, which lie between two steps, are another loop's. If not, they
 * are something that a step does now and then. */
bool pattern_sees_another_loop(struct pattern *pattern, size_t count);

/* Whether they run a part of a step over and over, as validation does. */
bool pattern_sees_a_part_repeat(struct pattern *pattern, size_t count);

/* Whether they hold a step's kernels among others, as a first step does that tunes or sets up. */
bool pattern_sees_a_first_step(struct pattern *pattern, size_t count);

#endif
