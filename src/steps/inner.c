#include "steps/inner.h"

#define TRIES 8

/* Whether that kernel cuts at least half of the step into `count` pieces that are alike. */
static bool begins_rounds(struct piece step, uint16_t token, uint32_t count) {
    struct piece first = {0, step.from};
    if (!piece_next(&first, token, step.to) || length_of(first) < 2 ||
        2 * length_of(first) * count < length_of(step)) {
        return false;
    }
    struct piece piece = first;
    uint32_t alike = 1;
    while (piece_next(&piece, token, step.to)) {
        alike += length_of(piece) == length_of(first) || pieces_are_alike(first, piece);
    }
    /* No occurrence ends the last piece. It need be compared only if there is no other. */
    piece.to = (uint32_t)lesser(piece.from + (first.to - first.from), step.to);
    return count > 2 ? alike == count - 1 : pieces_are_alike(first, piece);
}

/* A kernel of one shape is in only some rounds, and so runs more or less often in other steps. */
static bool runs_as_usual(const struct loop *loop, const struct entry *entry, uint32_t count) {
    const struct part *total = parts_find(&loop->parts, entry->kernel);
    return loop->seen_count == 0 || (total && total->steps.count == loop->seen_count &&
                                     is_within_a_tenth(total->calls, count * loop->seen_count));
}

/* Of nested loops, the outermost has the rarest kernels. */
uint32_t inner_loop_rounds(struct loop *loop, struct piece step) {
    const struct entry *entries = pending.entries;
    uint16_t *counts = loop->pattern.seen;
    for (uint32_t i = step.from; i < step.to; i++) {
        counts[entries[i].token] += entry_is_launch(&entries[i]);
    }
    uint32_t rounds = 0;
    for (uint32_t tries = 0, tried = 1; tries < TRIES && rounds == 0; tries++) {
        uint32_t least = UINT32_MAX;
        uint16_t rarest = 0;
        for (uint32_t i = step.from; i < step.to; i++) {
            uint16_t token = entries[i].token;
            if (counts[token] > tried && counts[token] < least && !pending_has_folded(token) &&
                runs_as_usual(loop, &entries[i], counts[token])) {
                least = counts[token];
                rarest = token;
            }
        }
        rounds = least < UINT32_MAX && begins_rounds(step, rarest, least) ? least : 0;
        tried = least;
    }
    memset(counts, 0, sizeof loop->pattern.seen);
    return rounds;
}
