#include "profile/builder.h"

#include "profile/member.h"
#include <stdlib.h>

struct profile_region *builder_region(struct builder *builder, struct profile_region *parent,
                                      const char *name) {
    struct pool *pool = &builder->pool;
    void **place = lookup_place(&builder->regions, pool, parent, NULL, name);
    if (!*place) {
        struct profile_region *region = pool_alloc(pool, 1, sizeof *region);
        region->name = pool_text(pool, name);
        region->parent = parent;
        void **end = lookup_place(&builder->list_ends, pool, &parent->first_child, NULL, NULL);
        struct profile_region *last = *end;
        *(last ? &last->next_sibling : &parent->first_child) = region;
        *place = *end = region;
        builder->profile.region_count++;
    }
    return *place;
}

struct profile_share *builder_share(struct builder *builder, struct profile_region *region,
                                    const struct profile_kernel *kernel) {
    struct pool *pool = &builder->pool;
    void **place = lookup_place(&builder->shares, pool, region, kernel, NULL);
    if (!*place) {
        struct profile_share *share = pool_alloc(pool, 1, sizeof *share);
        share->kernel = kernel;
        void **end = lookup_place(&builder->list_ends, pool, &region->shares, NULL, NULL);
        struct profile_share *last = *end;
        *(last ? &last->next : &region->shares) = share;
        *place = *end = share;
    }
    return *place;
}

static int compare_regions(const void *left, const void *right) {
    size_t a = ((const struct member_region *)left)->region->index;
    size_t b = ((const struct member_region *)right)->region->index;
    return (a > b) - (a < b);
}

static int compare_kernels(const void *left, const void *right) {
    size_t a = ((const struct member_kernel *)left)->kernel->index;
    size_t b = ((const struct member_kernel *)right)->kernel->index;
    return (a > b) - (a < b);
}

static size_t main_kernel_place(const struct member_main_kernel *row) {
    return row->work.kernel ? row->work.kernel->index : SIZE_MAX;
}

static int compare_main_kernels(const void *left, const void *right) {
    size_t a = main_kernel_place(left);
    size_t b = main_kernel_place(right);
    return (a > b) - (a < b);
}

int member_order(const void *left, const void *right) {
    const struct profile_process *a = &((const struct profile_member *)left)->process;
    const struct profile_process *b = &((const struct profile_member *)right)->process;
    if (a->ranked != b->ranked) {
        return b->ranked - a->ranked;
    }
    if (a->rank != b->rank) {
        return a->rank > b->rank ? 1 : -1;
    }
    int hosts = strcmp(a->host, b->host);
    return hosts ? hosts : (a->pid > b->pid) - (a->pid < b->pid);
}

void builder_finish(struct builder *builder) {
    struct profile *profile = &builder->profile;
    profile_sort(profile);
    for (size_t i = 0; i < profile->member_count; i++) {
        struct profile_member *member = &profile->members[i];
        qsort(member->regions, member->region_count, sizeof *member->regions, compare_regions);
        qsort(member->kernels, member->kernel_count, sizeof *member->kernels, compare_kernels);
        qsort(member->main_kernels, member->main_kernel_count, sizeof *member->main_kernels,
              compare_main_kernels);
        /* A damaged file's rows may name no kernel, and those are now last. */
        while (member->main_kernel_count > 0 &&
               !member->main_kernels[member->main_kernel_count - 1].work.kernel) {
            member->main_kernel_count--;
        }
        member_complete(member);
    }
    if (profile->member_count > 0) {
        qsort(profile->members, profile->member_count, sizeof *profile->members, member_order);
    }
}

void builder_release(struct builder *builder) {
    pool_release(&builder->pool);
    *builder = (struct builder){0};
}
