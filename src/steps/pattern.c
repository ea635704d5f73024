/* Learns a pattern from the pieces that the search found alike. */
#include "steps/pattern.h"

/* Two loops of one form with so many kernels are no coincidence. */
#define LEAST_RENAMED 8

static bool is_upload(const struct entry *entry) {
    return token_copy_kind(entry->token) == COPY_HTOD;
}

static void count_kernels(struct pattern *pattern, struct piece piece) {
    for (uint32_t i = piece.from; i < piece.to; i++) {
        if (entry_is_launch(&pending.entries[i])) {
            uint16_t count = ++pattern->counts[pending.entries[i].token];
            pattern->counted++;
            pattern->distinct += count == 1;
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
    return edge;
}

static uint64_t time_before(uint32_t index) {
    const struct entry *entries = pending.entries;
    return index > 0 && index < pending.count
               ? excess(entries[index].called_ns, entries[index - 1].returned_ns)
               : 0;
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

/* A kernel of one shape may run once in the typical piece by chance, so all pieces are asked. */
static void find_single_kernels(struct pattern *pattern, const struct repeat *repeat) {
    const struct entry *entries = pending.entries;
    uint16_t pieces_with_one[TOKEN_COUNT] = {0};
    for (struct piece piece = {0, repeat->span.from};
         piece_next(&piece, repeat->anchor, repeat->span.to + 1);) {
        if (!repeat->is_loose && !pieces_are_alike(repeat->typical, piece)) {
            continue;
        }
        for (uint32_t i = piece.from; i < piece.to; i++) {
            pattern->seen[entries[i].token]++;
        }
        for (uint32_t i = piece.from; i < piece.to; i++) {
            if (pattern->seen[entries[i].token] == 1) {
                pieces_with_one[entries[i].token]++;
            }
            pattern->seen[entries[i].token] = 0;
        }
    }
    for (uint16_t token = 0; token_is_kernel(token); token++) {
        pattern->is_single[token] = pattern->counts[token] == 1 && !pending_has_folded(token) &&
                                    pieces_with_one[token] >= repeat->count - repeat->count / 16;
        pattern->single += pattern->is_single[token];
    }
}

/* Walks back through the typical piece from the edge, and on from the piece's end. A landmark that
 * much of the work follows would be in the forward pass, which validation has too. */
static void choose_landmarks(struct pattern *pattern, const struct repeat *repeat, uint32_t edge) {
    struct piece piece = repeat->typical;
    uint32_t size = piece.to - piece.from;
    struct landmark anchor = {repeat->anchor, 0};
    uint64_t to_end = 0;
    uint64_t later_ns = 0;
    for (uint32_t back = 1; back <= size && pattern->landmark_count < LANDMARK_LIMIT; back++) {
        uint32_t offset = (edge + 2 * size - piece.from - back) % size;
        const struct entry *entry = &pending.entries[piece.from + offset];
        to_end += entry->launches;
        anchor.to_end = offset == 0 ? (uint32_t)to_end : anchor.to_end;
        bool is_late = pattern->landmark_count == 0 ||
                       (to_end <= greater(pattern->length / 2, LANDMARK_LIMIT) &&
                        later_ns <= pattern->gpu_ns / 3);
        later_ns += entry->kernel_ns;
        if (is_late && pattern->is_single[entry->token]) {
            pattern->landmarks[pattern->landmark_count++] =
                (struct landmark){entry->token, (uint32_t)to_end};
        }
    }
    if (pattern->landmark_count == 0) {
        pattern->landmarks[pattern->landmark_count++] = anchor;
    }
}

/* Any kernel of the loop may come in any step. */
static void count_loosely(struct pattern *pattern, const struct repeat *repeat) {
    for (uint32_t i = repeat->span.from; i < repeat->span.to; i++) {
        if (entry_is_launch(&pending.entries[i])) {
            pattern->counts[pending.entries[i].token] = UINT16_MAX;
        }
    }
}

void pattern_learn(struct pattern *pattern, const struct repeat *repeat) {
    memset(pattern, 0, sizeof *pattern);
    pattern->length = repeat->length;
    pattern->gpu_ns = piece_gpu_ns(repeat->typical);
    pattern->always_transfers = repeat->always_transfers;
    pattern->trains = repeat->trains;
    pattern->has_transfers = repeat->has_transfers;
    count_kernels(pattern, repeat->typical);
    find_single_kernels(pattern, repeat);
    pattern->has_any_length = repeat->varies && repeat->always_transfers && pattern->single < 2;
    uint32_t first_launch = find_first_launch(pattern, repeat);
    uint32_t edge = place_edge(pattern, first_launch);
    /* The shorter of two steps' leads, since one may hold a stall. */
    uint32_t size = repeat->typical.to - repeat->typical.from;
    pattern->lead_ns =
        lesser(time_before(edge), time_before(edge > size ? edge - size : edge + size));
    choose_landmarks(pattern, repeat, edge);
    find_edge_token(pattern, repeat->typical, first_launch);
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

/* Validation shares kernels with training, but ends otherwise and takes less time. A loop that has
 * been compiled again may share none, but keeps its form. */
bool patterns_are_alike(const struct pattern *a, const struct pattern *b) {
    uint16_t last = a->landmarks[0].token;
    bool ends_alike = token_is_kernel(last) && last == b->landmarks[0].token;
    bool has_same_form = a->distinct == b->distinct && a->single == b->single;
    if (has_same_form &&
        (ends_alike ? a->single > 1 : a->length == b->length && a->distinct >= LEAST_RENAMED)) {
        return true;
    }
    uint64_t shared = shared_launches(a, b);
    uint64_t time_percent =
        scaled(100, lesser(a->gpu_ns, b->gpu_ns), greater(a->gpu_ns, b->gpu_ns));
    bool is_as_long = 4 * lesser(a->length, b->length) >= 3 * greater(a->length, b->length);
    return shared > 0 && 3 * shared >= lesser(a->counted, b->counted) &&
           (ends_alike ? is_as_long || time_percent > 50 : is_as_long && time_percent > 66);
}
