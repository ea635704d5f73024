/* The fields of the structs in stacks.h, and the keys by which their rows merge. */
#include "base/sort.h"
#include "profile/field_rows.h"
#include <inttypes.h>
#include <stdio.h>

#define LABEL(constant, key, words) {key, words},
const struct label activity_labels[ACTIVITY_COUNT] = {ACTIVITIES(LABEL)};
const struct label finding_labels[FINDING_KIND_COUNT] = {FINDING_KINDS(LABEL)};

/* clang-format off */
#define ROW struct profile_frame
SHAPE(frame_shape,
    SAME(file, TEXT, FIRST),
    SAME(line, NUMBER, FIRST),
    SAME(function, TEXT, FIRST),
    SAME(object, TEXT, FIRST),
    SAME(build_id, TEXT, FIRST),
    SAME(address, OPTIONAL, FIRST));
#undef ROW

#define ROW struct profile_stack
SHAPE(stack_shape,
    SAME(idle_ns, NUMBER, SUM),
    SAME(frames, LIST, FIRST, ROWS(frame_shape, frame_count)));
#undef ROW

#define ROW struct profile_finding
SHAPE(finding_shape,
    FIELD("file", at.file, TEXT, FIRST),
    FIELD("line", at.line, NUMBER, FIRST),
    FIELD("function", at.function, TEXT, FIRST),
    FIELD("object", at.object, TEXT, FIRST),
    FIELD("build_id", at.build_id, TEXT, FIRST),
    FIELD("address", at.address, OPTIONAL, FIRST),
    SAME(via, OBJECT, FIRST, .inner = &frame_shape, IF(TEXT, via.function)),
    SAME(after, OBJECT, FIRST, .inner = &frame_shape, IF(TEXT, after.function)),
    SAME(kind, CHOICE, FIRST, LABELS(finding_labels)),
    SAME(activity, CHOICE, FIRST, LABELS(activity_labels)),
    SAME(wait, CHOICE, FIRST, LABELS(wait_labels)),
    SAME(bytes, NUMBER, FIRST),
    SAME(more_waits, FLAG, ANY),
    SAME(count, NUMBER, SUM),
    SAME(idle_ns, NUMBER, SUM),
    SAME(max_idle_ns, NUMBER, MAX),
    SAME(asleep_ns, NUMBER, SUM),
    /* Ranks wait for each other, so a job may gain as much as its slowest rank. */
    SAME(gain_ppm, NUMBER, MAX),
    SAME(processes, NUMBER, SUM));
#undef ROW

#define ROW struct profile_judged
SHAPE(judged_shape,
    SAME(span_ns, NUMBER, SUM),
    SAME(idle_ns, NUMBER, SUM),
    SAME(cpu_ns, NUMBER, SUM),
    SAME(short_gaps_ns, NUMBER, SUM),
    SAME(no_work_ns, NUMBER, SUM),
    FIELD("activities", activities_ns, COUNTS, SUM, LABELS(activity_labels)));
#undef ROW
/* clang-format on */

static uint64_t with_number(uint64_t hash, uint64_t number) {
    hash = (hash ^ number) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32);
}

static uint64_t with_text(uint64_t hash, const char *text) {
    for (; text && *text; text++) {
        hash = with_number(hash, (unsigned char)*text);
    }
    return with_number(hash, 256);
}

static uint64_t with_frame(uint64_t hash, const struct profile_frame *frame, bool with_line) {
    hash = with_text(with_text(hash, frame->file), frame->function);
    return with_line ? with_number(with_number(hash, frame->line), frame->address) : hash;
}

static struct row_key key_of(uint64_t hash) {
    struct row_key key;
    snprintf(key.text, sizeof key.text, "%" PRIx64, hash);
    return key;
}

struct row_key finding_key(const struct profile_finding *finding, bool with_line) {
    uint64_t hash = with_line ? with_number(with_number(1, finding->kind), finding->activity)
                              : with_number(1, greater(finding->kind, FINDING_BEFORE));
    return key_of(with_frame(hash, &finding->at, with_line));
}

struct row_key stack_key(const struct profile_frame *frames, size_t count) {
    uint64_t hash = 1;
    for (size_t i = 0; i < count; i++) {
        hash = with_frame(hash, &frames[i], true);
    }
    return key_of(hash);
}

/* Of a wait and the code after it that gain alike, the wait is the easier to remove. */
static bool gains_more(const void *left, const void *right) {
    const struct profile_finding *a = left;
    const struct profile_finding *b = right;
    return a->gain_ppm != b->gain_ppm ? a->gain_ppm > b->gain_ppm
           : a->kind != b->kind       ? a->kind > b->kind
                                      : a->at.line + a->at.address < b->at.line + b->at.address;
}

static bool idles_longer(const void *a, const void *b) {
    return ((const struct profile_stack *)a)->idle_ns > ((const struct profile_stack *)b)->idle_ns;
}

/* A thread that sleeps in a backward pass while nothing is launched waits for an all-reduce. */
bool finding_awaits_ranks(const struct profile_finding *finding, bool ranked) {
    return finding->activity == ACTIVITY_PEERS ? finding->kind <= FINDING_BEFORE
                                               : ranked && finding->activity == ACTIVITY_BACKWARD &&
                                                     finding->asleep_ns > finding->idle_ns / 2;
}

void findings_drop_waits_for_ranks(struct profile *profile) {
    size_t kept = 0;
    for (size_t i = 0; i < profile->finding_count; i++) {
        struct profile_finding *finding = profile->findings[i];
        profile->findings[kept] = finding;
        kept += !finding_awaits_ranks(finding, true) || finding->processes >= profile->member_count;
    }
    profile->finding_count = kept;
}

void findings_sort(struct profile *profile) {
    sort_pointers(profile->findings, profile->finding_count, gains_more);
    sort_pointers(profile->idle_stacks, profile->idle_stack_count, idles_longer);
}
