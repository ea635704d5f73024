#include "profile/profile.h"

#include "base/sort.h"
#include <string.h>

#define LABEL(constant, key, words) [constant] = {key, words},
const struct label untimed_labels[UNTIMED_REASON_COUNT] = {UNTIMED_REASONS(LABEL)};
const struct label wait_labels[WAIT_KIND_COUNT] = {WAIT_KINDS(LABEL)};
const struct label note_labels[NOTE_COUNT] = {NOTES(LABEL)};

void launches_add(struct launches *into, const struct launches *more) {
    into->calls += more->calls;
    into->timed += more->timed;
    into->launch_ns += more->launch_ns;
    into->gpu_ns += more->gpu_ns;
}

bool profile_gpu_known(const struct profile *profile, const struct launches *launches) {
    return profile->gpu_timing && (launches->timed > 0 || launches->calls == 0);
}

uint64_t profile_region_calls(const struct profile_region *region) {
    return region->wall ? LOAD(region->wall->count) : 0;
}

uint64_t profile_region_wall_ns(const struct profile_region *region) {
    return region->wall ? LOAD(region->wall->sum_ns) : 0;
}

uint64_t profile_region_self_ns(const struct profile_region *region) {
    return excess(profile_region_wall_ns(region), region->children_ns);
}

struct profile_region *profile_next_region(const struct profile_region *region) {
    if (region->first_child) {
        return region->first_child;
    }
    while (region && !region->next_sibling) {
        region = region->parent;
    }
    return region ? region->next_sibling : NULL;
}

static bool kernel_before(const void *left, const void *right) {
    const struct profile_kernel *a = left;
    const struct profile_kernel *b = right;
    if (a->launches.gpu_ns != b->launches.gpu_ns) {
        return a->launches.gpu_ns > b->launches.gpu_ns;
    }
    if (a->launches.launch_ns != b->launches.launch_ns) {
        return a->launches.launch_ns > b->launches.launch_ns;
    }
    return strcmp(a->symbol, b->symbol) < 0;
}

static bool wait_before(const void *left, const void *right) {
    return ((const struct profile_wait *)left)->wait_ns >
           ((const struct profile_wait *)right)->wait_ns;
}

void profile_sort(struct profile *profile) {
    sort_pointers(profile->kernels, profile->kernel_count, kernel_before);
    for (size_t i = 0; i < profile->kernel_count; i++) {
        profile->kernels[i]->index = i;
    }
    sort_pointers(profile->waits, profile->wait_count, wait_before);
}
