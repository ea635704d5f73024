/* Finds what repeats among the pending calls. For the collector alone. */
#ifndef STEPS_REPEATS_H
#define STEPS_REPEATS_H

#include "steps/pending.h"

#define REPEAT_LIMIT 12

/* The pieces that one token cuts the calls into, as far as they are alike. */
struct repeat {
    uint16_t anchor;
    bool has_transfers; /* most of them have */
    bool always_transfers;
    bool has_uploads;
    bool varies;          /* in length, from piece to piece */
    bool is_loose;        /* see repeats_find_loose */
    bool has_layers;      /* its pieces repeat a few kernels many times, so they are no layers */
    bool may_have_layers; /* they repeat several kernels a few times, and have others besides */
    bool trains; /* its pieces run an optimizer, and spend most of their time on other work */
    uint32_t count;
    uint32_t longest_run; /* of consecutive pieces */
    struct piece typical;
    struct piece span; /* from the first to the last */
    uint64_t length;   /* the launches in the typical one */
    uint64_t launches;
    uint64_t ns;      /* without the longest piece, which may hold a compilation */
    uint64_t bare_ns; /* the mean time of those that hold no wait and no copy with the host */
};

/* The largest among the first `count` entries. Returns how many there are. */
size_t repeats_find(size_t count, struct repeat repeats[REPEAT_LIMIT]);

/* For a loop in which most kernels change from step to step, as graphs do with the batch's size:
 * pieces of equal length, each with a wait or a copy, that draw on one small set of kernels. */
bool repeats_find_loose(size_t count, struct repeat *found);

/* A piece runs from one occurrence of the anchor up to the next. This moves to the following one
 * among the first `count` entries. Start from {0, 0}. */
bool piece_next(struct piece *piece, uint16_t anchor, size_t count);
bool pieces_are_alike(struct piece a, struct piece b);
bool piece_holds_transfer(struct piece piece);
bool piece_holds_upload(struct piece piece);

static inline uint64_t length_of(struct piece piece) {
    return pending_launches(piece.from, piece.to);
}

static inline bool is_within_a_tenth(uint64_t a, uint64_t b) {
    return 10 * lesser(a, b) >= 9 * greater(a, b);
}

#endif
