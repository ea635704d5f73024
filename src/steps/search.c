#include "steps/search.h"

#include "base/hooks.h"

#define CANDIDATE_LIMIT 12
#define LEAST_PIECES 3
#define SHARED_PERCENT 60
#define TYPICAL_AMONG 5
/* A shorter run of pieces, if as much else follows it, is one stage of a longer step. */
#define LONG_RUN 4
/* A model has fewer layers than this, and a run of them takes less time. */
#define MANY_PIECES 200
#define LONG_LOOP_NS (20 * SECOND_NS)
/* A loop this fast would be thinned away before it had run for LEAST_LOOP_NS. */
#define VERY_MANY_PIECES 1000
/* See waits_only_now_and_then. */
#define LEAST_STRETCH_NS (150 * MS_NS)
#define MORE_THAN_LAYERS 40
/* A whole model runs this many launches, and each of its kernels this often. A layer doesn't. */
#define MODEL_LAUNCHES 128
#define MODEL_REPEATS 8

/* How evenly a token recurs. That is cheap to tell for all of them, and rules out most. */
struct spacing {
    uint32_t position; /* of its latest occurrence, from 1 */
    uint32_t length;   /* from the one before, in launches */
    uint32_t even_pieces;
    uint32_t even_launches;
    uint16_t first;
    uint16_t last;
};

static struct scratch {
    struct spacing spacings[TOKEN_COUNT];
    uint16_t counts[TOKEN_COUNT]; /* both are all 0 between uses */
} * scratch;

static bool lengths_are_alike(uint64_t a, uint64_t b) {
    uint64_t shorter = lesser(a, b);
    return greater(a, b) - shorter <= (shorter > 1 ? greater(1, shorter / 4) : 0);
}

static bool is_within_a_tenth(uint64_t a, uint64_t b) {
    return 10 * lesser(a, b) >= 9 * greater(a, b);
}

bool piece_next(struct piece *piece, uint16_t anchor, size_t count) {
    const struct entry *entries = pending.entries;
    uint32_t from = piece->to;
    while (from < count && entries[from].token != anchor) {
        from++;
    }
    /* Several waits in a row are one occurrence. */
    uint32_t to = from + 1;
    while (to < count &&
           (entries[to].token != anchor || entries[to].position == entries[from].position)) {
        to++;
    }
    *piece = (struct piece){from, to};
    return to < count;
}

static uint64_t length_of(struct piece piece) {
    return pending_launches(piece.from, piece.to);
}

/* Order doesn't count: threads interleave differently each time. */
bool pieces_are_alike(struct piece a, struct piece b) {
    if (!lengths_are_alike(length_of(a), length_of(b))) {
        return false;
    }
    const struct entry *entries = pending.entries;
    uint32_t in_a = 0;
    uint32_t in_b = 0;
    uint32_t shared = 0;
    for (uint32_t i = a.from; i < a.to; i++) {
        in_a += entry_is_launch(&entries[i]);
        scratch->counts[entries[i].token]++;
    }
    for (uint32_t i = b.from; i < b.to; i++) {
        uint16_t *left = &scratch->counts[entries[i].token];
        if (entry_is_launch(&entries[i])) {
            in_b++;
            shared += *left > 0;
            *left = (uint16_t)excess(*left, 1);
        }
    }
    for (uint32_t i = a.from; i < a.to; i++) {
        scratch->counts[entries[i].token] = 0;
    }
    bool is_thinned = in_a != length_of(a) || in_b != length_of(b);
    return 100 * shared >= SHARED_PERCENT * (is_thinned ? lesser(in_a, in_b) : greater(in_a, in_b));
}

static void measure_spacings(size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct spacing *spacing = &scratch->spacings[pending.entries[i].token];
        uint32_t position = (uint32_t)pending_launches(0, i) + 1;
        uint32_t length = spacing->position ? position - spacing->position : 0;
        if (length > 0 && lengths_are_alike(length, spacing->length)) {
            spacing->first = spacing->even_pieces++ ? spacing->first : (uint16_t)i;
            spacing->last = (uint16_t)i;
            spacing->even_launches += length;
        }
        spacing->length = length > 0 ? length : spacing->length;
        spacing->position = position;
    }
}

struct candidate {
    struct spacing spacing;
    uint16_t token;
};

/* Most of a loop's kernels cut it into the same pieces, and one of them will do. */
static bool cut_alike(const struct spacing *a, const struct spacing *b) {
    return is_within_a_tenth(a->even_pieces, b->even_pieces) &&
           is_within_a_tenth(a->even_launches, b->even_launches) &&
           a->first <= b->last + a->length && b->first <= a->last + a->length;
}

static size_t choose_candidates(size_t count, struct candidate chosen[CANDIDATE_LIMIT]) {
    size_t used = 0;
    measure_spacings(count);
    for (size_t i = 0; i < count; i++) {
        uint16_t token = pending.entries[i].token;
        struct spacing *spacing = &scratch->spacings[token];
        if (spacing->even_pieces > 0) {
            size_t place = 0;
            size_t least = 0;
            for (; place < used && !cut_alike(&chosen[place].spacing, spacing); place++) {
                bool is_less =
                    chosen[place].spacing.even_launches < chosen[least].spacing.even_launches;
                least = is_less ? place : least;
            }
            place = place == CANDIDATE_LIMIT ? least : place;
            if (place == used || spacing->even_launches > chosen[place].spacing.even_launches) {
                chosen[place] = (struct candidate){*spacing, token};
                used += place == used;
            }
        }
        *spacing = (struct spacing){0};
    }
    return used;
}

/* The piece of median length among the first few of the longest run of pieces that are each like
 * the one before. */
static bool find_typical(uint16_t anchor, size_t count, struct piece *typical) {
    struct piece best = {0};
    struct piece run = {0};
    struct piece before = {0};
    for (struct piece piece = {0}; piece_next(&piece, anchor, count); before = piece) {
        bool goes_on = before.to > 0 && pieces_are_alike(before, piece);
        run = (struct piece){goes_on ? run.from : piece.from, piece.to};
        best = goes_on && length_of(run) > length_of(best) ? run : best;
    }
    struct piece sorted[TYPICAL_AMONG];
    size_t used = 0;
    for (struct piece piece = {0, best.from};
         used < TYPICAL_AMONG && piece.to < best.to && piece_next(&piece, anchor, count);) {
        size_t at = used++;
        for (; at > 0 && length_of(sorted[at - 1]) > length_of(piece); at--) {
            sorted[at] = sorted[at - 1];
        }
        sorted[at] = piece;
    }
    if (used > 0) {
        *typical = sorted[used / 2];
    }
    return used > 0;
}

static uint64_t time_of(uint32_t index) {
    return greater(pending.entries[index].called_ns, pending.entries[index].work_end_ns);
}

static bool holds_transfer(struct piece piece) {
    uint8_t flags = 0;
    for (uint32_t i = piece.from; i < piece.to; i++) {
        flags |= pending.entries[i].flags;
    }
    return flags & ENTRY_TRANSFER;
}

static bool has_layers(struct piece piece) {
    uint64_t distinct = 0;
    uint64_t visible = 0;
    for (uint32_t i = piece.from; i < piece.to; i++) {
        bool is_launch = entry_is_launch(&pending.entries[i]);
        distinct += is_launch && scratch->counts[pending.entries[i].token]++ == 0;
        visible += is_launch;
    }
    for (uint32_t i = piece.from; i < piece.to; i++) {
        scratch->counts[pending.entries[i].token] = 0;
    }
    distinct += visible < length_of(piece) ? pending.folded.count : 0;
    return length_of(piece) >= greater(MODEL_LAUNCHES, MODEL_REPEATS * distinct);
}

static struct repeat measure_repeat(uint16_t anchor, size_t count) {
    struct repeat repeat = {.anchor = anchor};
    if (!find_typical(anchor, count, &repeat.typical)) {
        return repeat;
    }
    uint32_t run = 0;
    uint32_t with_transfer = 0;
    uint64_t longest_ns = 0;
    for (struct piece piece = {0}; piece_next(&piece, anchor, count);) {
        run = pieces_are_alike(repeat.typical, piece) ? run + 1 : 0;
        if (run > 0) {
            uint64_t ns = excess(time_of(piece.to), time_of(piece.from));
            repeat.span = (struct piece){repeat.count++ ? repeat.span.from : piece.from, piece.to};
            repeat.longest_run = (uint32_t)greater(repeat.longest_run, run);
            repeat.launches += length_of(piece);
            repeat.ns += ns;
            longest_ns = greater(longest_ns, ns);
            with_transfer += holds_transfer(piece);
        }
    }
    repeat.length = length_of(repeat.typical);
    repeat.ns =
        repeat.count > 1 ? scaled(repeat.ns - longest_ns, repeat.count, repeat.count - 1) : 0;
    repeat.has_layers = has_layers(repeat.typical);
    repeat.has_transfers = 2 * with_transfer > repeat.count;
    return repeat;
}

static bool is_a_loop(const struct repeat *repeat) {
    return repeat->count > 1 && 2 * repeat->launches >= length_of(repeat->span);
}

/* With the piece that its last occurrence begins. */
static bool has_run_long(const struct repeat *repeat) {
    return scaled(repeat->ns, repeat->count + 1, repeat->count) >= LEAST_LOOP_NS;
}

/* Whether it is large enough for steps, were the run to end here. */
static bool is_sizeable(const struct repeat *repeat, size_t count) {
    bool is_most = 2 * repeat->launches >= pending_launches(0, count) ||
                   2 * (size_t)(repeat->span.to - repeat->span.from) >= count;
    return is_a_loop(repeat) && repeat->count >= LEAST_PIECES &&
           (has_run_long(repeat) || (is_most && repeat->has_transfers) ||
            repeat->longest_run >= VERY_MANY_PIECES);
}

/* Whether more calls are unlikely to show that it is only a part of a step. */
static bool is_plain(const struct repeat *repeat, enum search_need need) {
    if (repeat->has_transfers) {
        bool is_settled = repeat->longest_run >= LONG_RUN || repeat->count >= 4 * LONG_RUN;
        return need != SEARCH_AT_LEISURE || (is_settled && has_run_long(repeat));
    }
    bool is_long = repeat->has_layers || repeat->longest_run >= MANY_PIECES ||
                   scaled(repeat->ns, repeat->longest_run, repeat->count) >= LONG_LOOP_NS;
    return need == SEARCH_LAST || (is_long && has_run_long(repeat)) ||
           (need == SEARCH_BEFORE_THINNING && repeat->longest_run >= VERY_MANY_PIECES);
}

static bool contains(const struct repeat *outer, const struct repeat *inner) {
    bool overlaps = outer->span.from < inner->span.to && inner->span.from < outer->span.to;
    return is_a_loop(outer) && 2 * outer->length > 3 * inner->length &&
           ((overlaps && pending_occurrences(inner->anchor, outer->typical) > 1) ||
            pending_has_folded(inner->anchor));
}

/* Steps that wait only to log or evaluate look like the layers of a model. But they go on straight
 * after the wait, where a model has something before its first layer, and they take longer between
 * waits. A kernel of the outer loop's own that runs once may be a model's head, so then they must
 * also be more than most models have layers. */
static bool waits_only_now_and_then(const struct repeat *inner, const struct repeat *outer) {
    struct piece piece = outer->typical;
    uint64_t repeats =
        lesser(outer->length / inner->length, pending_occurrences(inner->anchor, piece));
    if (!outer->has_transfers || scaled(inner->ns, repeats, inner->count) < LEAST_STRETCH_NS) {
        return false;
    }
    bool resumes = false;
    bool has_head = false;
    bool after_transfer = false;
    for (uint32_t i = piece.from; i <= piece.to; i++) {
        const struct entry *entry = &pending.entries[i];
        if (entry_is_launch(entry)) {
            bool is_inner = pending_has_folded(entry->token) ||
                            pending_occurrences(entry->token, inner->typical) > 0;
            resumes |= after_transfer && is_inner;
            has_head = has_head || (!is_inner && pending_occurrences(entry->token, piece) == 1);
            after_transfer = false;
        }
        after_transfer |= (entry->flags & ENTRY_TRANSFER) != 0;
    }
    return resumes && (!has_head || repeats >= MORE_THAN_LAYERS);
}

static bool inner_has_the_steps(const struct repeat *inner, const struct repeat *outer) {
    bool is_a_stage =
        inner->longest_run < LONG_RUN && 4 * inner->launches < 3 * length_of(inner->span);
    return (inner->has_transfers && !is_a_stage) || (inner->has_layers && has_run_long(inner)) ||
           waits_only_now_and_then(inner, outer);
}

/* Two passes through a model are too few to be seen as a loop, but show as two runs of its layers.
 */
static bool is_layers_twice(const struct repeat *repeat, size_t count) {
    if (repeat->longest_run >= MANY_PIECES ||
        !is_within_a_tenth(repeat->count, 2 * (uint64_t)repeat->longest_run)) {
        return false;
    }
    struct piece piece = {0, repeat->span.from};
    while (piece_next(&piece, repeat->anchor, count) && pieces_are_alike(repeat->typical, piece)) {
    }
    struct repeat outer = {.typical = {repeat->span.from, (uint32_t)lesser(piece.to, count - 1)}};
    outer.length = length_of(outer.typical);
    outer.has_transfers = holds_transfer(outer.typical);
    return outer.has_transfers && !inner_has_the_steps(repeat, &outer);
}

static bool yields_to(const struct repeat *repeat, const struct repeat *other, size_t count) {
    if (contains(other, repeat)) {
        return !inner_has_the_steps(repeat, other);
    }
    return contains(repeat, other) && is_sizeable(other, count) &&
           2 * other->launches >= repeat->launches && inner_has_the_steps(other, repeat);
}

/* Two repeats that begin within a piece of each other are the same loop, cut in two places. */
static bool comes_first(const struct repeat *a, const struct repeat *b) {
    uint64_t a_start = pending_position(a->span.from);
    uint64_t b_start = pending_position(b->span.from);
    bool together = greater(a_start, b_start) - lesser(a_start, b_start) <= a->length;
    return together ? a->launches > b->launches : a_start < b_start;
}

bool search_for_loop(size_t count, enum search_need need, struct repeat *found) {
    if (!scratch && !(scratch = arena_alloc(&steps_memory, sizeof *scratch))) {
        return false;
    }
    struct candidate candidates[CANDIDATE_LIMIT];
    struct repeat repeats[CANDIDATE_LIMIT];
    size_t used = choose_candidates(count, candidates);
    bool any_is_plain = false;
    for (size_t i = 0; i < used; i++) {
        repeats[i] = measure_repeat(candidates[i].token, count);
        any_is_plain |= is_sizeable(&repeats[i], count) && is_plain(&repeats[i], need);
    }
    const struct repeat *best = NULL;
    for (size_t i = 0; any_is_plain && i < used; i++) {
        bool stands = is_sizeable(&repeats[i], count) && !is_layers_twice(&repeats[i], count);
        for (size_t j = 0; stands && j < used; j++) {
            stands = !is_a_loop(&repeats[j]) || !yields_to(&repeats[i], &repeats[j], count);
        }
        best = stands && (!best || comes_first(&repeats[i], best)) ? &repeats[i] : best;
    }
    if (best) {
        *found = *best;
    }
    return best;
}

static void reset_after_fork(void) {
    scratch = NULL;
}
AFTER_FORK(reset_after_fork);
