#include "steps/search.h"

#define LEAST_PIECES 3
/* A shorter run of pieces inside another loop is one stage of that loop's step. */
#define LONG_RUN 4
/* A model has fewer layers than this, and a run of them takes less time. */
#define MANY_PIECES 200
#define LONG_LOOP_NS (20 * SECOND_NS)
/* A loop this fast would be thinned away before it had run for LEAST_LOOP_NS. */
#define VERY_MANY_PIECES 1000
/* See waits_only_now_and_then. */
#define LEAST_STRETCH_NS (150 * MS_NS)
#define MORE_THAN_LAYERS 40
#define LEAST_EVALUATED 10
/* See is_a_chore. */
#define LONGEST_CHORE 8
#define CHORE_RATIO 3

static bool is_a_loop(const struct repeat *repeat) {
    return repeat->count > 1 && 2 * repeat->launches >= length_of(repeat->span);
}

/* With the piece that its last occurrence begins. */
static bool has_run_long(const struct repeat *repeat) {
    return scaled(repeat->ns, repeat->count + 1, repeat->count) >= LEAST_LOOP_NS;
}

/* An optimizer may also run in each layer of a backward pass, but then a batch is uploaded next. */
static bool trains_on_the_gpu_alone(const struct repeat *repeat, size_t count) {
    return repeat->trains && repeat->longest_run >= LONG_RUN &&
           !piece_holds_upload((struct piece){repeat->span.from, (uint32_t)count});
}

/* Whether it is large enough for steps, were the run to end here. */
static bool is_sizeable(const struct repeat *repeat, size_t count) {
    bool is_most =
        2 * repeat->launches >= pending_launches(0, count) ||
        2 * piece_gpu_ns(repeat->span) > piece_gpu_ns((struct piece){0, (uint32_t)count}) ||
        2 * (size_t)(repeat->span.to - repeat->span.from) >= count;
    return is_a_loop(repeat) && repeat->count >= LEAST_PIECES &&
           (has_run_long(repeat) ||
            (is_most && (repeat->has_transfers || trains_on_the_gpu_alone(repeat, count))) ||
            repeat->longest_run >= VERY_MANY_PIECES);
}

/* Whether more calls are unlikely to show that it is only a part of a step. Where a program uploads
 * at all, a loop that doesn't may be layers that wait. */
static bool is_plain(const struct repeat *repeat, enum search_need need, bool program_uploads) {
    if (repeat->has_transfers && (repeat->has_uploads || !program_uploads)) {
        bool is_settled = repeat->longest_run >= LONG_RUN || repeat->count >= 4 * LONG_RUN;
        return need != SEARCH_AT_LEISURE || (is_settled && has_run_long(repeat));
    }
    bool is_long = repeat->has_layers || repeat->longest_run >= MANY_PIECES ||
                   scaled(repeat->ns, repeat->longest_run, repeat->count) >= LONG_LOOP_NS;
    return need == SEARCH_LAST || (is_long && has_run_long(repeat)) ||
           (need == SEARCH_BEFORE_THINNING &&
            (repeat->trains || repeat->longest_run >= VERY_MANY_PIECES));
}

static bool contains(const struct repeat *outer, const struct repeat *inner) {
    bool overlaps = outer->span.from < inner->span.to && inner->span.from < outer->span.to;
    return is_a_loop(outer) && 2 * outer->length > 3 * inner->length &&
           ((overlaps && pending_occurrences(inner->anchor, outer->typical) > 1) ||
            pending_has_folded(inner->anchor));
}

/* What an outer loop's piece holds besides the inner loop. */
struct surroundings {
    uint64_t repeats;    /* of the inner loop */
    uint32_t own_single; /* kernels that the inner loop lacks, and that run once */
    bool resumes;        /* the inner loop goes on straight after a wait or a copy */
};

static struct surroundings surroundings_of(const struct repeat *inner, const struct repeat *outer) {
    struct piece piece = outer->typical;
    struct surroundings found = {.repeats = lesser(outer->length / inner->length,
                                                   pending_occurrences(inner->anchor, piece))};
    bool after_transfer = false;
    for (uint32_t i = piece.from; i <= piece.to; i++) {
        const struct entry *entry = &pending.entries[i];
        if (entry_is_launch(entry)) {
            bool is_inner = pending_has_folded(entry->token) ||
                            pending_occurrences(entry->token, inner->typical) > 0;
            found.resumes |= after_transfer && is_inner;
            found.own_single += i < piece.to && found.own_single < 2 && !is_inner &&
                                pending_occurrences(entry->token, piece) == 1;
            after_transfer = false;
        }
        after_transfer |= (entry->flags & ENTRY_TRANSFER) != 0;
    }
    return found;
}

/* Steps that wait only to log or evaluate look like the layers of a model. But they go on straight
 * after the wait, where a model has something before its first layer. Where an optimizer runs, it
 * tells which loop trains. Failing that, a short loop of evaluation must follow them, or they must
 * have layers of their own, or last too long for layers. A kernel that runs once after them may be
 * a model's head. */
static bool waits_only_now_and_then(const struct repeat *inner, const struct repeat *outer) {
    struct surroundings around = surroundings_of(inner, outer);
    if (!outer->has_transfers) {
        return inner->trains && around.own_single == 0;
    }
    if (!around.resumes) {
        return false;
    }
    if (inner->trains || outer->trains) {
        return inner->trains;
    }
    uint64_t others =
        excess(length_of(inner->span), inner->launches) * around.repeats / inner->count;
    bool evaluates = inner->length > 1 && around.repeats >= LEAST_EVALUATED &&
                     around.own_single == 0 && others > 1 && 3 * others < 2 * around.repeats;
    uint64_t ns = inner->bare_ns * around.repeats;
    bool is_whole_model = inner->may_have_layers && around.own_single == 0 && others == 0 &&
                          !inner->varies && !outer->has_uploads;
    return evaluates || is_whole_model ||
           (around.repeats >= MORE_THAN_LAYERS ? ns >= LEAST_STRETCH_NS
                                               : ns >= LEAST_LOOP_NS && around.own_single == 0);
}

/* A mixture of experts waits in each layer. But only the outer loop uploads a batch, and it has
 * kernels of its own before and after the layers. */
static bool is_layers_that_wait(const struct repeat *inner, const struct repeat *outer) {
    if (inner->has_uploads || !outer->has_uploads) {
        return false;
    }
    struct surroundings around = surroundings_of(inner, outer);
    return around.repeats < MANY_PIECES && around.own_single > 1;
}

/* The most GPU time between two waits or copies. The piece may have been cut in that stretch. */
static uint64_t longest_stretch_ns(struct piece piece) {
    uint64_t longest_ns = 0;
    uint64_t ns = 0;
    uint32_t size = piece.to - piece.from;
    for (uint32_t i = 0; i < 2 * size; i++) {
        const struct entry *entry = &pending.entries[piece.from + i % size];
        ns += entry->kernel_ns;
        longest_ns = greater(longest_ns, ns);
        ns = entry->flags & ENTRY_TRANSFER ? 0 : ns;
    }
    return longest_ns;
}

/* Uploading each tensor of a batch, or reading each gradient's norm, is a loop with copies too. But
 * it is a few kernels long, and all of it is short beside the model's work. */
static bool is_a_chore(const struct repeat *inner, const struct repeat *outer) {
    uint64_t ns = piece_gpu_ns(inner->typical) * pending_occurrences(inner->anchor, outer->typical);
    return inner->length <= LONGEST_CHORE && !inner->trains &&
           CHORE_RATIO * ns < longest_stretch_ns(outer->typical);
}

static bool inner_has_the_steps(const struct repeat *inner, const struct repeat *outer) {
    if (inner->has_transfers) {
        return inner->longest_run >= LONG_RUN && !is_layers_that_wait(inner, outer) &&
               !is_a_chore(inner, outer);
    }
    return (inner->has_layers && has_run_long(inner)) || waits_only_now_and_then(inner, outer);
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
    outer.has_transfers = piece_holds_transfer(outer.typical);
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

/* A first epoch may be too short to stand out, next to the validation that follows it. */
static bool trains_before(const struct repeat *repeat, const struct repeat *later) {
    return repeat->has_transfers && repeat->longest_run >= 2 * LONG_RUN &&
           repeat->length >= later->length && !contains(repeat, later) &&
           pending_launches(0, repeat->span.from) + repeat->length * 2 * LONG_RUN <=
               pending_launches(0, later->span.from) + repeat->length;
}

/* Whether a loop with the same kernels in each step accounts for most of that one. */
static bool is_explained(const struct repeat *loose, const struct repeat *repeats, size_t used) {
    for (const struct repeat *repeat = repeats; repeat < repeats + used; repeat++) {
        bool overlaps = loose->span.from < repeat->span.to && repeat->span.from < loose->span.to;
        if (overlaps &&
            (repeat->longest_run >= 4 * LONG_RUN ||
             5 * repeat->launches >= 4 * length_of(repeat->span)) &&
            4 * repeat->launches >= loose->launches) {
            return true;
        }
    }
    return false;
}

bool search_for_loop(size_t count, enum search_need need, struct repeat *found) {
    struct repeat repeats[REPEAT_LIMIT];
    size_t used = repeats_find(count, repeats);
    bool program_uploads = piece_holds_upload((struct piece){0, (uint32_t)count});
    if (repeats_find_loose(count, found) && !is_explained(found, repeats, used) &&
        is_sizeable(found, count) && is_plain(found, need, program_uploads)) {
        return true;
    }
    bool any_is_plain = false;
    for (size_t i = 0; i < used; i++) {
        any_is_plain |=
            is_sizeable(&repeats[i], count) && is_plain(&repeats[i], need, program_uploads);
    }
    const struct repeat *best = NULL;
    for (size_t i = 0; any_is_plain && i < used; i++) {
        bool stands = is_sizeable(&repeats[i], count) && !is_layers_twice(&repeats[i], count);
        for (size_t j = 0; stands && j < used; j++) {
            stands = !is_a_loop(&repeats[j]) || !yields_to(&repeats[i], &repeats[j], count);
        }
        best = stands && (!best || comes_first(&repeats[i], best)) ? &repeats[i] : best;
    }
    for (size_t i = 0; best && i < used; i++) {
        best = trains_before(&repeats[i], best) ? &repeats[i] : best;
    }
    if (best) {
        *found = *best;
    }
    return best;
}
