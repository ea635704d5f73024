#include "steps/repeats.h"

#include "base/hooks.h"
#include "profile/collectives.h"

#define SHARED_PERCENT 60
/* Pieces of one length with so many launches need share only half as much: shapes change kernels.
 */
#define TELLING_LENGTH 8
#define TYPICAL_AMONG 6
#define LENGTH_RATIO 8
#define DROPPED_RATIO 4
#define LEAST_LOOSE_PIECES 16
/* Of a loose repeat: in how many pieces its mean kernel runs. */
#define LEAST_RETURNS 4
/* A whole model runs this many launches, and each of its kernels this often. A layer doesn't. */
#define MODEL_LAUNCHES 128
#define MODEL_REPEATS 8
#define FEWEST_LAYERS 4

/* How evenly a token recurs. That is cheap to tell for all of them, and rules out most. */
struct spacing {
    uint32_t position; /* of its latest occurrence, from 1 */
    uint32_t length;   /* from the one before, in launches */
    uint32_t even_pieces;
    uint32_t even_launches;
    uint16_t first;
    uint16_t last;
};

enum role {
    ROLE_UNKNOWN,
    ROLE_OPTIMIZER,
    ROLE_OTHER
};

static struct scratch {
    struct spacing spacings[TOKEN_COUNT];
    uint16_t counts[TOKEN_COUNT]; /* these three are 0 between uses */
    uint16_t other_counts[TOKEN_COUNT];
    uint8_t roles[KERNEL_LIMIT]; /* an enum role for each kernel, since names are long */
} * scratch;

static bool lengths_are_alike(uint64_t a, uint64_t b) {
    uint64_t shorter = lesser(a, b);
    return greater(a, b) - shorter <= (shorter > 1 ? greater(1, shorter / 4) : 0);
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

/* A step over a longer sequence runs the same kernels, those at its ends still once, and copies and
 * waits as often. */
static bool differ_only_in_length(struct piece a, struct piece b) {
    if (lesser(length_of(a), length_of(b)) * LENGTH_RATIO < greater(length_of(a), length_of(b))) {
        return false;
    }
    const struct entry *entries = pending.entries;
    for (uint32_t i = a.from; i < a.to; i++) {
        scratch->counts[entries[i].token]++;
    }
    for (uint32_t i = b.from; i < b.to; i++) {
        scratch->other_counts[entries[i].token]++;
    }
    bool same = true;
    uint32_t single = 0;
    for (const struct piece *piece = &a; piece; piece = piece == &a ? &b : NULL) {
        for (uint32_t i = piece->from; i < piece->to; i++) {
            uint16_t token = entries[i].token;
            uint64_t many = token_is_kernel(token) ? 2 : UINT64_MAX;
            same = same && lesser(scratch->counts[token], many) ==
                               lesser(scratch->other_counts[token], many);
            single += token_is_kernel(token) && scratch->counts[token] == 1;
            scratch->counts[token] = scratch->other_counts[token] = 0;
        }
    }
    return same && (single > 1 || piece_holds_transfer(a));
}

/* The launches of one piece that find no partner in another. */
struct unmatched {
    uint32_t visible; /* all of its launches that thinning has left */
    uint32_t count;
    uint64_t gpu_ns;
};

static struct unmatched unmatched_in(struct piece piece, struct piece other) {
    const struct entry *entries = pending.entries;
    struct unmatched found = {0};
    for (uint32_t i = other.from; i < other.to; i++) {
        scratch->counts[entries[i].token]++;
    }
    for (uint32_t i = piece.from; i < piece.to; i++) {
        uint16_t *partners = &scratch->counts[entries[i].token];
        if (entry_is_launch(&entries[i])) {
            found.visible++;
            found.count += *partners == 0;
            found.gpu_ns += *partners == 0 ? entries[i].own_gpu_ns : 0;
            *partners = (uint16_t)excess(*partners, 1);
        }
    }
    for (uint32_t i = other.from; i < other.to; i++) {
        scratch->counts[entries[i].token] = 0;
    }
    return found;
}

/* Another shape replaces kernels. Validation drops those with half of the time, and adds little. */
static bool is_mostly_dropped(struct piece piece, struct unmatched dropped,
                              struct unmatched added) {
    return dropped.count > 1 && added.gpu_ns < dropped.gpu_ns / DROPPED_RATIO &&
           2 * dropped.gpu_ns > piece_gpu_ns(piece);
}

/* Order doesn't count: threads interleave differently each time. */
bool pieces_are_alike(struct piece a, struct piece b) {
    if (!lengths_are_alike(length_of(a), length_of(b))) {
        return differ_only_in_length(a, b);
    }
    struct unmatched in_a = unmatched_in(a, b);
    struct unmatched in_b = unmatched_in(b, a);
    bool is_thinned = in_a.visible != length_of(a) || in_b.visible != length_of(b);
    uint64_t whole =
        is_thinned ? lesser(in_a.visible, in_b.visible) : greater(in_a.visible, in_b.visible);
    uint64_t shorter = lesser(length_of(a), length_of(b));
    bool is_same_length =
        shorter >= TELLING_LENGTH && greater(length_of(a), length_of(b)) - shorter <= shorter / 50;
    uint64_t percent = is_same_length ? SHARED_PERCENT / 2 : SHARED_PERCENT;
    return 100 * (uint64_t)(in_a.visible - in_a.count) >= percent * whole &&
           !is_mostly_dropped(a, in_a, in_b) && !is_mostly_dropped(b, in_b, in_a);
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

static size_t choose_candidates(size_t count, struct candidate chosen[REPEAT_LIMIT]) {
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
            place = place == REPEAT_LIMIT ? least : place;
            if (place == used || spacing->even_launches > chosen[place].spacing.even_launches) {
                chosen[place] = (struct candidate){*spacing, token};
                used += place == used;
            }
        }
        *spacing = (struct spacing){0};
    }
    return used;
}

static bool is_larger(struct piece a, struct piece b) {
    return length_of(a) != length_of(b) ? length_of(a) > length_of(b)
                                        : piece_gpu_ns(a) > piece_gpu_ns(b);
}

/* The median piece among the first few of the longest run of pieces that are each like the one
 * before. The very first is left out, since no step leads up to it. */
static bool find_typical(uint16_t anchor, size_t count, struct piece *typical) {
    struct piece best = {0};
    struct piece run = {0};
    struct piece before = {0};
    struct piece piece = {0};
    for (; piece_next(&piece, anchor, count); before = piece) {
        bool goes_on = before.to > 0 && pieces_are_alike(before, piece);
        run = (struct piece){goes_on ? run.from : piece.from, piece.to};
        best = goes_on && length_of(run) > length_of(best) ? run : best;
    }
    struct piece sorted[TYPICAL_AMONG];
    size_t used = 0;
    piece = (struct piece){0, best.from};
    piece_next(&piece, anchor, count);
    while (used < TYPICAL_AMONG && piece.to < best.to && piece_next(&piece, anchor, count)) {
        size_t at = used++;
        for (; at > 0 && is_larger(sorted[at - 1], piece); at--) {
            sorted[at] = sorted[at - 1];
        }
        sorted[at] = piece;
    }
    if (used > 0) {
        *typical = sorted[(used - 1) / 2];
    }
    return used > 0;
}

static uint64_t time_of(uint32_t index) {
    return greater(pending.entries[index].called_ns, pending.entries[index].work_end_ns);
}

bool piece_holds_transfer(struct piece piece) {
    uint8_t flags = 0;
    for (uint32_t i = piece.from; i < piece.to; i++) {
        flags |= pending.entries[i].flags;
    }
    return flags & ENTRY_TRANSFER;
}

bool piece_holds_upload(struct piece piece) {
    bool holds = false;
    for (uint32_t i = piece.from; i < piece.to && !holds; i++) {
        holds = token_copy_kind(pending.entries[i].token) == COPY_HTOD;
    }
    return holds;
}

static void look_for_layers(struct repeat *repeat) {
    struct piece piece = repeat->typical;
    uint64_t distinct = 0;
    uint64_t visible = 0;
    uint64_t frequent = 0;
    for (uint32_t i = piece.from; i < piece.to; i++) {
        if (entry_is_launch(&pending.entries[i])) {
            uint16_t count = ++scratch->counts[pending.entries[i].token];
            distinct += count == 1;
            frequent += count == FEWEST_LAYERS;
            visible++;
        }
    }
    for (uint32_t i = piece.from; i < piece.to; i++) {
        scratch->counts[pending.entries[i].token] = 0;
    }
    repeat->may_have_layers = frequent > 1 && distinct > frequent;
    distinct += visible < length_of(piece) ? pending.folded.count : 0;
    repeat->has_layers = length_of(piece) >= greater(MODEL_LAUNCHES, MODEL_REPEATS * distinct);
}

/* By its name. PyTorch's optimizers run as multi_tensor_apply_kernel. */
static bool is_optimizer(uint16_t subject) {
    const struct kernel *kernel = subject < KERNEL_LIMIT ? table_at(&kernels, subject) : NULL;
    if (kernel && scratch->roles[subject] == ROLE_UNKNOWN) {
        bool matches =
            symbol_contains_any(kernel->key.text, "optimizer,adam,sgd,multi_tensor_apply") &&
            !symbol_contains_any(kernel->key.text, "hadamard");
        scratch->roles[subject] = matches ? ROLE_OPTIMIZER : ROLE_OTHER;
    }
    return kernel && scratch->roles[subject] == ROLE_OPTIMIZER;
}

static bool trains(struct piece piece) {
    bool updates = false;
    uint64_t update_ns = 0;
    for (uint32_t i = piece.from; i < piece.to; i++) {
        if (is_optimizer(pending.entries[i].kernel)) {
            updates = true;
            update_ns += pending.entries[i].own_gpu_ns;
        }
    }
    return updates && 2 * update_ns < piece_gpu_ns(piece);
}

static struct repeat measure_repeat(uint16_t anchor, size_t count) {
    struct repeat repeat = {.anchor = anchor};
    if (!find_typical(anchor, count, &repeat.typical)) {
        return repeat;
    }
    uint32_t run = 0;
    uint32_t with_transfer = 0;
    uint32_t of_other_length = 0;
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
            bool transfers = piece_holds_transfer(piece);
            with_transfer += transfers;
            of_other_length += !lengths_are_alike(length_of(repeat.typical), length_of(piece));
            repeat.bare_ns += transfers ? 0 : ns;
        }
    }
    repeat.length = length_of(repeat.typical);
    repeat.ns =
        repeat.count > 1 ? scaled(repeat.ns - longest_ns, repeat.count, repeat.count - 1) : 0;
    repeat.bare_ns /= greater(repeat.count - with_transfer, 1);
    repeat.always_transfers = with_transfer == repeat.count;
    repeat.varies = 4 * of_other_length > repeat.count;
    repeat.has_uploads = piece_holds_upload(repeat.typical);
    repeat.trains = trains(repeat.typical);
    look_for_layers(&repeat);
    repeat.has_transfers = 2 * with_transfer > repeat.count;
    return repeat;
}

size_t repeats_find(size_t count, struct repeat repeats[REPEAT_LIMIT]) {
    if (!scratch && !(scratch = arena_alloc(&steps_memory, sizeof *scratch))) {
        return 0;
    }
    struct candidate candidates[REPEAT_LIMIT];
    size_t used = choose_candidates(count, candidates);
    for (size_t i = 0; i < used; i++) {
        repeats[i] = measure_repeat(candidates[i].token, count);
    }
    return used;
}

static struct repeat measure_loosely(uint16_t anchor, size_t count) {
    struct repeat run = {0};
    struct repeat best = {0};
    for (struct piece piece = {0}; piece_next(&piece, anchor, count);) {
        if (run.count == 0 || !is_within_a_tenth(run.length, length_of(piece)) ||
            !piece_holds_transfer(piece) || trains(piece) != run.trains) {
            run = (struct repeat){.anchor = anchor,
                                  .has_transfers = true,
                                  .has_uploads = piece_holds_upload(piece),
                                  .is_loose = true,
                                  .trains = trains(piece),
                                  .typical = piece,
                                  .span = piece,
                                  .length = length_of(piece)};
        }
        run.longest_run = ++run.count;
        run.span.to = piece.to;
        run.launches = length_of(run.span);
        run.ns = excess(time_of(piece.to), time_of(run.span.from));
        best = run.count > best.count ? run : best;
    }
    return best;
}

static bool kernels_return(const struct repeat *repeat) {
    uint64_t distinct = 0;
    uint64_t appearances = 0;
    uint16_t number = 0;
    for (struct piece piece = {0, repeat->span.from};
         piece_next(&piece, repeat->anchor, repeat->span.to + 1);) {
        number++;
        for (uint32_t i = piece.from; i < piece.to; i++) {
            uint16_t *latest = &scratch->counts[pending.entries[i].token];
            distinct += entry_is_launch(&pending.entries[i]) && *latest == 0;
            appearances += entry_is_launch(&pending.entries[i]) && *latest != number;
            *latest = number;
        }
    }
    memset(scratch->counts, 0, sizeof scratch->counts);
    return appearances >= LEAST_RETURNS * distinct;
}

bool repeats_find_loose(size_t count, struct repeat *found) {
    struct candidate candidates[REPEAT_LIMIT];
    size_t used =
        scratch && pending.folded_launches == 0 ? choose_candidates(count, candidates) : 0;
    *found = (struct repeat){0};
    for (size_t i = 0; i < used; i++) {
        struct repeat repeat = measure_loosely(candidates[i].token, count);
        if (repeat.count >= greater(LEAST_LOOSE_PIECES, found->count + 1) &&
            kernels_return(&repeat)) {
            *found = repeat;
        }
    }
    return found->count > 0;
}

static void reset_after_fork(void) {
    scratch = NULL;
}
AFTER_FORK(reset_after_fork);
