/* Learns a pattern from the pieces that the search found alike. */
#include "steps/pattern.h"

#define INNER_TRIES 8

static bool is_upload(const struct entry *entry) {
    return token_copy_kind(entry->token) == COPY_HTOD;
}

static void count_kernels(struct pattern *pattern, struct piece piece) {
    for (uint32_t i = piece.from; i < piece.to; i++) {
        if (entry_is_launch(&pending.entries[i])) {
            uint16_t count = ++pattern->counts[pending.entries[i].token];
            pattern->counted++;
            pattern->distinct += count == 1;
            pattern->single += (uint32_t)((count == 1) - (count == 2));
        }
    }
}

/* How many launches the loop had made before that entry, less any whole steps. */
static uint64_t launches_leading_to(struct pattern *pattern, uint32_t index) {
    uint64_t launches = 0;
    while (index-- > 0) {
        const struct entry *entry = &pending.entries[index];
        if (entry_is_launch(entry) &&
            pattern->seen[entry->token]++ >= pattern->counts[entry->token]) {
            break;
        }
        launches += entry->launches;
        if (launches >= pattern->length) {
            launches -= pattern->length;
            memset(pattern->seen, 0, sizeof pattern->seen);
        }
    }
    memset(pattern->seen, 0, sizeof pattern->seen);
    return launches % pattern->length;
}

/* The first of the copies and waits that directly precede that entry. */
static uint32_t after_previous_launch(uint32_t index) {
    while (index > 0 && pending.entries[index - 1].launches == 0) {
        index--;
    }
    return index;
}

static bool follows_transfer(uint32_t index) {
    uint8_t flags = 0;
    for (uint32_t i = (uint32_t)excess(after_previous_launch(index), 1); i < index; i++) {
        flags |= pending.entries[i].flags;
    }
    return flags & ENTRY_TRANSFER;
}

/* The launch in the typical piece that a step begins with: the one that the loop itself began with.
 * A first step that differs hides that, so it must follow a wait or a copy if the loop has any.
 * Failing that, it is the one after a wait or a copy that the CPU took longest to reach. */
static uint32_t find_first_launch(struct pattern *pattern, const struct repeat *repeat) {
    const struct entry *entries = pending.entries;
    struct piece piece = repeat->typical;
    uint64_t offset = pattern->length - launches_leading_to(pattern, repeat->span.from);
    uint64_t position = entries[piece.from].position + offset % pattern->length;
    uint32_t first = piece.from;
    while (first + 1 < piece.to && entries[first].position + entries[first].launches <= position) {
        first++;
    }
    if (!repeat->has_transfers || follows_transfer(first)) {
        return first;
    }
    uint64_t longest_ns = 0;
    for (uint32_t i = piece.from; i < piece.to; i++) {
        uint32_t previous = (uint32_t)excess(after_previous_launch(i), 1);
        uint64_t ns = excess(entries[i].called_ns, entries[previous].returned_ns);
        if (entries[i].launches > 0 && follows_transfer(i) && ns >= longest_ns) {
            longest_ns = ns;
            first = i;
        }
    }
    return first;
}

/* Between two steps' launches, waits and copies to the host end the first. From the first upload
 * on, they begin the second. Returns the entry that a step begins with. */
static uint32_t place_edge(struct pattern *pattern, uint32_t first_launch) {
    const struct entry *entries = pending.entries;
    uint32_t between = after_previous_launch(first_launch);
    uint32_t edge = between;
    for (uint32_t i = between; i < first_launch && !is_upload(&entries[i]); i++) {
        edge = entries[i].flags & ENTRY_TRANSFER ? i + 1 : edge;
    }
    pattern->trailing = edge - between;
    pattern->leading = first_launch - edge;
    pattern->lead_ns = edge ? excess(entries[edge].called_ns, entries[edge - 1].returned_ns) : 0;
    return edge;
}

static void find_edge_token(struct pattern *pattern, struct piece piece, uint32_t first_launch) {
    const struct entry *entries = pending.entries;
    uint32_t between = after_previous_launch(first_launch);
    for (uint32_t i = between; i < first_launch && !pattern->has_edge; i++) {
        uint32_t here =
            pending_occurrences(entries[i].token, (struct piece){between, first_launch});
        pattern->edge = entries[i].token;
        pattern->has_edge = (entries[i].flags & ENTRY_TRANSFER) &&
                            token_is_kernel(pattern->landmarks[0].token) &&
                            here == pending_occurrences(entries[i].token, piece);
    }
}

static bool comes_once_in_each(uint16_t token, const struct repeat *repeat) {
    if (pending_has_folded(token)) {
        return false;
    }
    uint32_t once = 0;
    for (struct piece piece = {0, repeat->span.from};
         piece_next(&piece, repeat->anchor, repeat->span.to + 1);) {
        once += pending_occurrences(token, piece) == 1;
    }
    return once >= repeat->count - repeat->count / 16;
}

/* Walks back through the typical piece from the edge, and on from the piece's end. */
static void choose_landmarks(struct pattern *pattern, const struct repeat *repeat, uint32_t edge) {
    struct piece piece = repeat->typical;
    uint32_t size = piece.to - piece.from;
    struct landmark anchor = {repeat->anchor, 0};
    uint64_t to_end = 0;
    for (uint32_t back = 1; back <= size && pattern->landmark_count < LANDMARK_LIMIT; back++) {
        uint32_t offset = (edge + 2 * size - piece.from - back) % size;
        const struct entry *entry = &pending.entries[piece.from + offset];
        to_end += entry->launches;
        anchor.to_end = offset == 0 ? (uint32_t)to_end : anchor.to_end;
        bool is_late =
            pattern->landmark_count == 0 || to_end <= greater(pattern->length / 2, LANDMARK_LIMIT);
        if (is_late && pattern->counts[entry->token] == 1 &&
            comes_once_in_each(entry->token, repeat)) {
            pattern->landmarks[pattern->landmark_count++] =
                (struct landmark){entry->token, (uint32_t)to_end};
        }
    }
    if (pattern->landmark_count == 0) {
        pattern->landmarks[pattern->landmark_count++] = anchor;
    }
}

/* Whether the `count` occurrences of that entry's token begin equal stretches, which make up half
 * of the piece. The piece may be cut in the middle of them, so the shortest distance counts. */
static bool begins_inner_loop(struct piece piece, uint32_t first, uint32_t count) {
    const struct entry *entries = pending.entries;
    uint32_t size = piece.to - piece.from;
    uint32_t period = size;
    uint32_t previous = first;
    for (uint32_t i = first + 1; i < piece.to; i++) {
        if (entries[i].token == entries[first].token) {
            period = (uint32_t)lesser(period, i - previous);
            previous = i;
        }
    }
    period = (uint32_t)lesser(period, size - (previous - first));
    uint32_t same = 0;
    for (uint32_t i = 0; i < size; i++) {
        same += entries[piece.from + i].token == entries[piece.from + (i + period) % size].token;
    }
    return period > 1 && 2 * period * count >= size && 10 * same >= 9 * period * (count - 1);
}

static uint32_t count_inner_repeats(const struct pattern *pattern, struct piece piece) {
    uint32_t tried = 1;
    for (int tries = 0; tries < INNER_TRIES && pattern->counted == pattern->length; tries++) {
        uint32_t least = UINT32_MAX;
        uint32_t first = 0;
        for (uint32_t i = piece.from; i < piece.to; i++) {
            uint32_t count = pattern->counts[pending.entries[i].token];
            if (count > tried && count < least) {
                least = count;
                first = i;
            }
        }
        if (least == UINT32_MAX || begins_inner_loop(piece, first, least)) {
            return least == UINT32_MAX ? 0 : least;
        }
        tried = least;
    }
    return 0;
}

/* Any kernel of the loop may come in any step. */
static void count_loosely(struct pattern *pattern, const struct repeat *repeat) {
    for (uint32_t i = repeat->span.from; i < repeat->span.to; i++) {
        if (entry_is_launch(&pending.entries[i])) {
            pattern->counts[pending.entries[i].token] = UINT16_MAX;
        }
    }
    pattern->single = pattern->inner_repeats = 0;
}

void pattern_learn(struct pattern *pattern, const struct repeat *repeat) {
    memset(pattern, 0, sizeof *pattern);
    pattern->length = repeat->length;
    pattern->always_transfers = repeat->always_transfers;
    pattern->has_transfers = repeat->has_transfers;
    count_kernels(pattern, repeat->typical);
    uint32_t first_launch = find_first_launch(pattern, repeat);
    choose_landmarks(pattern, repeat, place_edge(pattern, first_launch));
    find_edge_token(pattern, repeat->typical, first_launch);
    pattern->inner_repeats = count_inner_repeats(pattern, repeat->typical);
    if (repeat->is_loose) {
        count_loosely(pattern, repeat);
    }
}

static uint64_t shared_launches(const struct pattern *a, const struct pattern *b) {
    uint64_t shared = 0;
    for (size_t token = 0; token < TOKEN_COUNT; token++) {
        shared += lesser(a->counts[token], b->counts[token]);
    }
    return shared;
}

bool pattern_is_part_of(const struct pattern *part, const struct pattern *whole) {
    return part->length < whole->length && 2 * shared_launches(part, whole) >= part->counted;
}

bool patterns_are_alike(const struct pattern *a, const struct pattern *b) {
    uint64_t shared = shared_launches(a, b);
    if (a->single > 1 && a->landmarks[0].token == b->landmarks[0].token &&
        a->distinct == b->distinct) {
        return true;
    }
    return 4 * lesser(a->length, b->length) >= 3 * greater(a->length, b->length) &&
           3 * shared >= lesser(a->counted, b->counted) && shared > 0;
}
