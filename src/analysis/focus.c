#include "analysis/focus.h"

enum place {
    OUTSIDE,
    ABOVE,
    INSIDE
};

static bool path_ends_in(const struct profile_region *region, const char *name) {
    for (size_t length = strlen(name); region->parent; region = region->parent) {
        size_t own = strlen(region->name);
        if (own > length || memcmp(name + length - own, region->name, own) != 0) {
            return false;
        }
        if (own == length) {
            return true;
        }
        length -= own + 1;
        if (name[length] != '/') {
            return false;
        }
    }
    return false;
}

bool region_is_within(const struct profile_region *region, const char *name) {
    while (name && region && !path_ends_in(region, name)) {
        region = region->parent;
    }
    return region != NULL;
}

bool focus_contains(const struct profile *profile, const struct profile_region *region) {
    return region_is_within(region, profile->focus);
}

static void mark_regions(const struct profile *profile, const char *name, enum place *places) {
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        if (places[region->parent->index] == INSIDE || path_ends_in(region, name)) {
            places[region->index] = INSIDE;
            for (const struct profile_region *up = region->parent;
                 up && places[up->index] == OUTSIDE; up = up->parent) {
                places[up->index] = ABOVE;
            }
        }
    }
}

/* Also sums each kernel's launches inside the focus, by its index. */
static void prune_regions(struct profile *profile, const enum place *places,
                          struct launches *kernels) {
    profile->launches = (struct launches){0};
    profile->syncs = profile->sync_ns = profile->region_count = 0;
    for (struct profile_region *region = &profile->root; region;
         region = profile_next_region(region)) {
        for (struct profile_region **link = &region->first_child; *link;) {
            if (places[(*link)->index] == OUTSIDE) {
                *link = (*link)->next_sibling;
            } else {
                link = &(*link)->next_sibling;
                profile->region_count++;
            }
        }
        if (places[region->index] == ABOVE) {
            region->shares = NULL;
        } else if (places[region->parent->index] == ABOVE) {
            launches_add(&profile->launches, &region->launches);
            profile->syncs += region->syncs;
            profile->sync_ns += region->sync_ns;
        }
        for (struct profile_share **link = &region->shares; *link;) {
            struct profile_share *share = *link;
            if (share->launches.calls == 0) {
                *link = share->next;
                continue;
            }
            if (share->kernel) {
                launches_add(&kernels[share->kernel->index], &share->launches);
            }
            link = &share->next;
        }
    }
}

static void prune_waits(struct profile *profile, const enum place *places,
                        const struct launches *kernels) {
    size_t kept = 0;
    for (size_t i = 0; i < profile->wait_count; i++) {
        struct profile_wait *wait = profile->waits[i];
        if (wait->after.kernel && kernels[wait->after.kernel->index].calls == 0) {
            wait->after = (struct profile_work){NULL, COPY_KIND_COUNT};
        }
        if (places[wait->region->index] == INSIDE) {
            profile->waits[kept++] = wait;
        }
    }
    profile->wait_count = kept;
}

/* A rank's time in a kernel is not known by region, so it stays only if all of it was inside. */
static void prune_member(struct profile *profile, struct profile_member *member,
                         const enum place *places, const struct launches *kernels) {
    size_t kept = 0;
    for (size_t i = 0; i < member->region_count; i++) {
        if (places[member->regions[i].region->index] != OUTSIDE) {
            member->regions[kept++] = member->regions[i];
        }
    }
    member->region_count = kept;
    kept = 0;
    for (size_t i = 0; i < member->kernel_count; i++) {
        const struct profile_kernel *kernel = member->kernels[i].kernel;
        uint64_t inside = kernels[kernel->index].calls;
        if (inside > 0 && inside == kernel->launches.calls) {
            member->kernels[kept++] = member->kernels[i];
        }
    }
    member->kernel_count = kept;
    kept = 0;
    for (size_t i = 0; i < member->main_kernel_count; i++) {
        const struct profile_kernel *kernel = member->main_kernels[i].work.kernel;
        if (kernels[kernel->index].calls == kernel->launches.calls && kernel->launches.calls > 0) {
            member->main_kernels[kept++] = member->main_kernels[i];
        }
    }
    member->main_kernel_count = kept;
    member->finding_count = 0;
    member->open_region = &profile->root;
    member->hang = (struct profile_hang){0};
}

static void prune_kernels(struct profile *profile, const enum place *places,
                          const struct launches *kernels) {
    size_t kept = 0;
    for (size_t i = 0; i < profile->kernel_count; i++) {
        struct profile_kernel *kernel = profile->kernels[i];
        if (kernels[i].calls != kernel->launches.calls) {
            kernel->gpu = NULL;
            kernel->too_short = 0;
        }
        if (kernel->graph_region && places[kernel->graph_region->index] == OUTSIDE) {
            kernel->graph_region = &profile->root;
        }
        double share = (double)kernels[i].gpu_ns / (double)greater(1, kernel->launches.gpu_ns);
        if (share < 1) {
            kernel->split_ns = (uint64_t)((double)kernel->split_ns * share);
            kernel->split_collective_ns = (uint64_t)((double)kernel->split_collective_ns * share);
        }
        kernel->launches = kernels[i];
        if (kernels[i].calls > 0) {
            profile->kernels[kept++] = kernel;
        }
    }
    profile->kernel_count = kept;
}

bool focus_on(struct builder *builder, const char *name) {
    struct profile *profile = &builder->profile;
    enum place *places = pool_alloc(&builder->pool, profile->region_count + 1, sizeof *places);
    mark_regions(profile, name, places);
    if (places[0] == OUTSIDE) {
        return false;
    }
    struct launches *kernels = pool_alloc(&builder->pool, profile->kernel_count, sizeof *kernels);
    prune_regions(profile, places, kernels);
    prune_waits(profile, places, kernels);
    for (size_t i = 0; i < profile->member_count; i++) {
        prune_member(profile, &profile->members[i], places, kernels);
    }
    prune_kernels(profile, places, kernels);
    profile->focus = name;
    profile->gap_count = profile->graph_kernel_count = 0;
    profile->finding_count = profile->idle_stack_count = 0;
    profile->timer_count = profile->tracker_count = 0;
    profile->hang = (struct profile_hang){0};
    memset(profile->copies, 0, sizeof profile->copies);
    memset(profile->untimed, 0, sizeof profile->untimed);
    builder_finish(builder);
    return true;
}
