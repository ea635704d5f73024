#include "profile/profile.h"

#include "base/root.h"
#include "base/sort.h"
#include <string.h>

void launches_add(struct launches *into, const struct launches *more) {
    into->calls += more->calls;
    into->timed += more->timed;
    into->launch_ns += more->launch_ns;
    into->gpu_ns += more->gpu_ns;
    into->estimated += more->estimated;
    into->outside_steps.calls += more->outside_steps.calls;
    into->outside_steps.known += more->outside_steps.known;
    into->outside_steps.gpu_ns += more->outside_steps.gpu_ns;
    if (more->margin_ns > 0) {
        into->margin_ns = square_root((unsigned __int128)into->margin_ns * into->margin_ns +
                                      (unsigned __int128)more->margin_ns * more->margin_ns);
    }
}

void copies_add(struct copies *into, const struct copies *more) {
    launches_add(&into->work, &more->work);
    into->bytes += more->bytes;
}

struct launches launches_in_steps(const struct launches *launches) {
    uint64_t known = excess(launches->timed + launches->estimated, launches->outside_steps.known);
    uint64_t timed = excess(known, launches->estimated);
    return (struct launches){.calls = excess(launches->calls, launches->outside_steps.calls),
                             .timed = timed,
                             .gpu_ns = excess(launches->gpu_ns, launches->outside_steps.gpu_ns),
                             .estimated = known - timed,
                             .margin_ns = known > timed ? launches->margin_ns : 0};
}

struct region_part profile_region_in_steps(const struct profile_region *region) {
    const struct region_part *outside = &region->outside_steps;
    return (struct region_part){excess(profile_region_calls(region), outside->calls),
                                excess(profile_region_wall_ns(region), outside->wall_ns),
                                excess(region->sync_ns, outside->sync_ns)};
}

bool wait_is_sync(enum wait_kind kind) {
    return kind < WAIT_COPY;
}

bool wait_is_for_gpu(enum wait_kind kind) {
    return kind <= WAIT_COPY;
}

bool profile_gpu_known(const struct profile *profile, const struct launches *launches) {
    return profile->backend != BACKEND_CPU &&
           (launches->timed + launches->estimated > 0 || launches->calls == 0);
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
    int order = strcmp(a->symbol, b->symbol);
    return order ? order < 0 : a->twin < b->twin;
}

static size_t work_place(struct profile_work work) {
    return work.kernel ? COPY_KIND_COUNT + 1 + work.kernel->index : work.copy;
}

/* Ties are broken too, so that a merge doesn't depend on the order of its files. */
static bool wait_before(const void *left, const void *right) {
    const struct profile_wait *a = left;
    const struct profile_wait *b = right;
    if (a->wait_ns != b->wait_ns) {
        return a->wait_ns > b->wait_ns;
    }
    if (a->region != b->region) {
        return a->region->index < b->region->index;
    }
    if (a->kind != b->kind) {
        return a->kind < b->kind;
    }
    if (work_place(a->after) != work_place(b->after)) {
        return work_place(a->after) < work_place(b->after);
    }
    return 2 * a->other_thread + a->unfinished < 2 * b->other_thread + b->unfinished;
}

static bool gap_before(const void *left, const void *right) {
    const struct profile_gap *a = left;
    const struct profile_gap *b = right;
    if (a->idle_ns != b->idle_ns) {
        return a->idle_ns > b->idle_ns;
    }
    return work_place(a->before) != work_place(b->before)
               ? work_place(a->before) < work_place(b->before)
               : work_place(a->after) < work_place(b->after);
}

bool profile_idle_known(const struct profile *profile) {
    size_t measured = 0;
    for (size_t i = 0; i < profile->device_count; i++) {
        measured += profile->devices[i].measured;
    }
    return measured > 0 && measured == profile->device_count;
}

bool profile_overlap_known(const struct profile *profile) {
    for (size_t i = 0; i < profile->device_count; i++) {
        if (profile->devices[i].measured && profile->devices[i].overlap_unknown) {
            return false;
        }
    }
    return true;
}

void profile_sort(struct profile *profile) {
    sort_pointers(profile->kernels, profile->kernel_count, kernel_before);
    for (size_t i = 0; i < profile->kernel_count; i++) {
        profile->kernels[i]->index = i;
    }
    size_t index = 0;
    for (struct profile_region *region = &profile->root; region;
         region = profile_next_region(region)) {
        region->index = index++;
    }
    sort_pointers(profile->graph_kernels, profile->graph_kernel_count, kernel_before);
    sort_pointers(profile->gaps, profile->gap_count, gap_before);
    sort_pointers(profile->waits, profile->wait_count, wait_before);
}
