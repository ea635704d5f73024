/* Looks for a loop among the pending calls. For the collector alone; docs/steps.md has the rule. */
#ifndef STEPS_SEARCH_H
#define STEPS_SEARCH_H

#include "base/clock.h"
#include "steps/pending.h"

/* A loop with no wait and no copy with the host must run this long to be taken for steps. */
#define LEAST_LOOP_NS (500 * MS_NS)

/* The pieces that one token cuts the calls into, as far as they are alike. */
struct repeat {
    uint16_t anchor;
    struct piece typical;
    uint64_t length; /* the launches in that one */
    uint32_t count;
    uint32_t longest_run; /* of consecutive pieces */
    struct piece span;    /* from the first to the last */
    uint64_t launches;
    uint64_t ns; /* without the longest piece, which may hold a compilation */
    bool has_transfers;
    bool has_layers; /* its pieces repeat a few kernels many times, so they are no layers */
};

enum search_need {
    SEARCH_AT_LEISURE, /* more calls may come, so take only what is plain already */
    SEARCH_BEFORE_THINNING,
    SEARCH_LAST,
};

/* Looks among the first `count` entries. */
bool search_for_loop(size_t count, enum search_need need, struct repeat *found);

/* A piece runs from one occurrence of the anchor up to the next. This moves to the following one
 * among the first `count` entries. Start from {0, 0}. */
bool piece_next(struct piece *piece, uint16_t anchor, size_t count);
bool pieces_are_alike(struct piece a, struct piece b);

#endif
