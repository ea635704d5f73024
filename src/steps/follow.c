/* Finds a pattern's steps as the calls come. */
#include "steps/pattern.h"

/* A step may be this much shorter than the pattern, and have this many of its kernels. */
#define LEAST_LENGTH_PERCENT 60
#define LEAST_SHARED_PERCENT 50
#define LEAST_ROUNDS 2
#define SHORT_STEP 2
#define LEAST_COMPILED 8

struct likeness {
    uint32_t counted;
    uint32_t shared;
    uint32_t single;   /* kernels that a step runs once, and that came */
    uint32_t repeated; /* those of them that came again */
};

static struct likeness compare(struct pattern *pattern, size_t from, size_t to) {
    struct likeness likeness = {0};
    const struct entry *entries = pending.entries;
    for (size_t i = from; i < to; i++) {
        uint16_t token = entries[i].token;
        if (token_is_kernel(token)) {
            uint16_t seen = ++pattern->seen[token];
            likeness.counted++;
            likeness.shared += seen <= pattern->counts[token];
            likeness.single += seen == 1 && pattern->is_single[token];
            likeness.repeated += seen == 2 && pattern->is_single[token];
        }
    }
    for (size_t i = from; i < to; i++) {
        pattern->seen[entries[i].token] = 0;
    }
    return likeness;
}

/* What a step does once, such as its loss and its update, tells it even where the batch's shape has
 * changed most other kernels, or their number. Validation lacks some of that, and repeats the rest.
 */
static bool is_step(struct pattern *pattern, size_t from, size_t to) {
    struct likeness likeness = compare(pattern, from, to);
    if (pattern->single > 1 && likeness.single == pattern->single && likeness.repeated == 0) {
        return true;
    }
    bool is_whole = pattern->counted == pattern->length;
    /* Thinning leaves the rarest kernels, which may be those of one shape alone. */
    bool is_thinned = likeness.counted < pending_launches(from, to);
    bool shares = (is_whole && is_thinned) ||
                  100 * (uint64_t)likeness.shared >=
                      LEAST_SHARED_PERCENT * lesser(likeness.counted, pattern->counted);
    bool is_long_enough = pattern->has_any_length || 100 * pending_launches(from, to) >=
                                                         LEAST_LENGTH_PERCENT * pattern->length;
    return is_long_enough && shares && (!is_whole || 4 * likeness.repeated <= pattern->single);
}

/* Goes back by a step's launches. A step with a few less ends the walk early, where a kernel that
 * runs once a step would come twice. */
static size_t start_of_step(struct pattern *pattern, size_t to) {
    const struct entry *entries = pending.entries;
    size_t from = to;
    for (; from > 0 && pending_launches(from, to) < pattern->length; from--) {
        uint16_t token = entries[from - 1].token;
        if (4 * pending_launches(from, to) >= 3 * pattern->length && pattern->is_single[token] &&
            pattern->seen[token] > 0) {
            break;
        }
        pattern->seen[token] = 1;
    }
    for (size_t i = from; i < to; i++) {
        pattern->seen[entries[i].token] = 0;
    }
    for (uint32_t i = 0; i < pattern->leading && from > 0 && !entries[from - 1].launches; i++) {
        from--;
    }
    return from;
}

/* The step whose launches have all come before `cursor->next`. False if its end is yet to come. */
static bool close_step(struct pattern *pattern, struct cursor *cursor, size_t count, bool last) {
    const struct entry *entries = pending.entries;
    size_t after_launches = cursor->next;
    while (after_launches > 0 && entries[after_launches - 1].launches == 0) {
        after_launches--;
    }
    size_t to = after_launches;
    for (; to < after_launches + pattern->trailing; to++) {
        if (to == count && !last) {
            return false;
        }
        if (to == count || entries[to].launches > 0 ||
            token_copy_kind(entries[to].token) == COPY_HTOD) {
            break;
        }
    }
    size_t from = start_of_step(pattern, after_launches);
    /* Without its last landmark, it must have another kernel in that place, and then its edge. */
    bool lacks_edge =
        pattern->has_edge && cursor->next < count && entries[cursor->next].token != pattern->edge;
    bool is_cut_short = cursor->passed != pattern->landmarks &&
                        (lacks_edge || 10 * pending_launches(from, to) < 9 * pattern->length);
    /* A kernel or two are soon matched by chance, so they must come with their wait or copy. */
    bool lacks_transfer =
        pattern->length <= SHORT_STEP && pattern->always_transfers && !(last && to == count) &&
        !piece_holds_transfer((struct piece){pattern->trailing ? (uint32_t)from : 0, (uint32_t)to});
    cursor->passed = NULL;
    cursor->found = !is_cut_short && !lacks_transfer && is_step(pattern, from, to);
    cursor->step = (struct piece){(uint32_t)from, (uint32_t)to};
    return true;
}

/* A step may have a few launches more or less than usual. Its edge then shows where it ends. */
static uint64_t slack_of(const struct pattern *pattern) {
    return pattern->has_edge ? (pattern->length + 1) / 3 : 0;
}

static bool has_ended(const struct pattern *pattern, const struct cursor *cursor) {
    const struct entry *entry = &pending.entries[cursor->next];
    uint64_t slack = entry->token == pattern->edge ? slack_of(pattern) : 0;
    return entry->position + slack >= cursor->end_position;
}

/* Moves on to an edge that comes late. False if one may yet come. */
static bool reach_edge(const struct pattern *pattern, struct cursor *cursor, size_t count,
                       bool last) {
    uint64_t furthest = cursor->end_position + slack_of(pattern);
    for (size_t at = cursor->next; pattern->has_edge && pending_position(at) <= furthest; at++) {
        if (at == count) {
            return last;
        }
        if (pending.entries[at].token == pattern->edge) {
            cursor->next = at;
            break;
        }
    }
    return true;
}

void pattern_follow(struct pattern *pattern, struct cursor *cursor, size_t count, bool last) {
    for (; !cursor->found && cursor->next < count; cursor->next++) {
        if (cursor->passed && has_ended(pattern, cursor) &&
            (!reach_edge(pattern, cursor, count, last) ||
             !close_step(pattern, cursor, count, last) || cursor->found)) {
            return;
        }
        const struct entry *entry = &pending.entries[cursor->next];
        const struct landmark *end =
            cursor->passed ? cursor->passed : pattern->landmarks + pattern->landmark_count;
        for (const struct landmark *landmark = pattern->landmarks; landmark < end; landmark++) {
            if (landmark->token == entry->token) {
                cursor->passed = landmark;
                cursor->end_position = entry->position + landmark->to_end;
            }
        }
    }
    if (!cursor->found && cursor->passed && (last || !pattern->has_edge) &&
        (pending_position(count) >= cursor->end_position ||
         (last && cursor->passed == pattern->landmarks))) {
        close_step(pattern, cursor, count, last);
    }
}

bool pattern_sees_a_part_repeat(struct pattern *pattern, size_t count) {
    return pattern->counted == pattern->length && compare(pattern, 0, count).repeated > 0;
}

bool pattern_sees_another_loop(struct pattern *pattern, size_t count) {
    uint64_t launches = pending_launches(0, count);
    bool is_heavy = 2 * piece_gpu_ns((struct piece){0, (uint32_t)count}) > pattern->gpu_ns;
    if (launches < 2 || (launches < pattern->length / 2 && !is_heavy)) {
        return false;
    }
    uint32_t rounds = 0;
    bool launched = false;
    for (size_t i = 0; i < count; i++) {
        launched |= pending.entries[i].launches > 0;
        if (launched && (pending.entries[i].flags & ENTRY_TRANSFER)) {
            rounds++;
            launched = false;
        }
    }
    return rounds >= LEAST_ROUNDS ||
           (rounds > 0 && launches > greater(pattern->length, SHORT_STEP + 1)) ||
           (launches >= 2 * (pattern->length + 1) && !pattern->has_any_length) ||
           pattern_sees_a_part_repeat(pattern, count);
}

/* Whether they copy to the host once, after most of their launches, as a step does its loss. */
static bool ends_by_reading_a_result(size_t count) {
    uint32_t reads = 0;
    size_t read_at = 0;
    for (size_t i = 0; i < count; i++) {
        if (token_copy_kind(pending.entries[i].token) == COPY_DTOH) {
            reads++;
            read_at = i;
        }
    }
    return reads == 1 && pending_launches(0, read_at) > 3 * pending_launches(read_at, count);
}

bool pattern_sees_a_first_step(struct pattern *pattern, size_t count) {
    uint16_t landmark = pattern->landmarks[0].token;
    struct likeness likeness = compare(pattern, 0, count);
    if (token_is_kernel(landmark) &&
        pending_occurrences(landmark, (struct piece){0, (uint32_t)count}) > 0 &&
        100 * likeness.shared >= LEAST_SHARED_PERCENT * pattern->counted) {
        return true;
    }
    /* A compiler may have fused the setting-up into its kernels, or made a graph of them since. */
    return likeness.repeated == 0 &&
           pending_launches(0, count) >= greater(pattern->length, LEAST_COMPILED) &&
           (likeness.shared >= greater(3, pattern->counted / 4) || ends_by_reading_a_result(count));
}
