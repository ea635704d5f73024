#include "profile/merge.h"

#include "base/sort.h"
#include "profile/fields.h"
#include "profile/member.h"
#include <stdio.h>

/* One profile on its way into the sum. */
struct addition {
    struct merge *merge;
    struct profile *into;
    struct pool *pool;
    const struct profile *from;
    struct profile_region **regions; /* the sum's rows, by the index of `from`'s */
    struct profile_kernel **kernels;
};

static void add_fields(struct addition *add, const struct shape *shape, void *into,
                       const void *from, bool first);

static uint64_t combine(struct addition *add, enum field_merge rule, uint64_t a, uint64_t b) {
    switch (rule) {
    case MERGE_SUM:
        add->merge->overflowed |= a + b < a;
        return a + b;
    case MERGE_BYTES:
        /* A large job copies exabytes long before its times overflow, and no conclusion rests on
         * them. */
        add->merge->bytes_cut |= b > excess(MERGE_MOST_BYTES, a);
        return b > excess(MERGE_MOST_BYTES, a) ? MERGE_MOST_BYTES : a + b;
    case MERGE_MAX:
    case MERGE_ANY:
        return a > b ? a : b;
    case MERGE_MIN:
    case MERGE_ALL:
        return a < b ? a : b;
    case MERGE_FIRST:
    case MERGE_APART:
        break;
    }
    return a;
}

static void add_launches(struct addition *add, struct launches *into, const struct launches *from) {
    launches_add(into, from);
    add->merge->overflowed |= into->calls < from->calls || into->launch_ns < from->launch_ns ||
                              into->gpu_ns < from->gpu_ns;
}

static struct histogram *add_histogram(struct addition *add, const struct histogram *sum,
                                       const struct histogram *from) {
    struct histogram *into = (struct histogram *)sum;
    if (from) {
        into = into ? into : pool_alloc(add->pool, 1, sizeof *into);
        histogram_merge(into, from, pool_arena(add->pool));
        add->merge->overflowed |=
            LOAD(into->count) < LOAD(from->count) || LOAD(into->sum_ns) < LOAD(from->sum_ns);
    }
    return into;
}

static struct profile_region *our_region(const struct addition *add,
                                         const struct profile_region *region) {
    return region ? add->regions[region->index] : NULL;
}

static struct profile_kernel *our_kernel(const struct addition *add,
                                         const struct profile_kernel *kernel) {
    return kernel ? add->kernels[kernel->index] : NULL;
}

static struct profile_work our_work(const struct addition *add, struct profile_work work) {
    return work.kernel ? (struct profile_work){our_kernel(add, work.kernel), COPY_KIND_COUNT}
                       : work;
}

/* For the fields that keep the first value. */
static void copy_field(struct addition *add, const struct field *field, void *into,
                       const void *from) {
    size_t at = field->offset;
    if (field->type == FIELD_INT || field->type == FIELD_CHOICE) {
        FIELD_AT(int, into, at) = FIELD_AT(int, from, at);
    } else if (field->type == FIELD_NAME || field->type == FIELD_TEXT) {
        FIELD_AT(const char *, into, at) = pool_text(add->pool, FIELD_AT(const char *, from, at));
    } else if (field->type == FIELD_KERNEL_ID) {
        FIELD_AT(const struct profile_kernel *, into, at) =
            our_kernel(add, FIELD_AT(const struct profile_kernel *, from, at));
    } else if (field->type == FIELD_REGION || field->type == FIELD_REGION_ID) {
        FIELD_AT(const struct profile_region *, into, at) =
            our_region(add, FIELD_AT(const struct profile_region *, from, at));
    } else if (field->type == FIELD_WORK) {
        FIELD_AT(struct profile_work, into, at) =
            our_work(add, FIELD_AT(struct profile_work, from, at));
    } else if (field->type == FIELD_LIST || field->type == FIELD_COLUMNS) {
        size_t count = FIELD_AT(size_t, into, field->other) = FIELD_AT(size_t, from, field->other);
        FIELD_AT(void *, into, at) = pool_alloc(add->pool, count, field->inner->bytes);
        for (size_t i = 0; i < count; i++) {
            add_fields(add, field->inner, field_list_row(field, into, i),
                       field_list_row(field, from, i), true);
        }
    }
}

static void add_field(struct addition *add, const struct field *field, void *into, const void *from,
                      bool first) {
    size_t at = field->offset;
    if (field->type == FIELD_NUMBER || field->type == FIELD_OPTIONAL ||
        field->type == FIELD_COUNTS) {
        uint64_t *ours = &FIELD_AT(uint64_t, into, at);
        const uint64_t *theirs = &FIELD_AT(uint64_t, from, at);
        /* A sum over some of the processes would pass for that of all. */
        bool unknown = field->unknown && (FIELD_AT(bool, into, field->unknown) |=
                                          FIELD_AT(bool, from, field->unknown));
        for (size_t i = 0; i < (field->type == FIELD_COUNTS ? field->label_count : 1); i++) {
            ours[i] = unknown ? 0
                      : first ? theirs[i]
                              : combine(add, field->merge, ours[i], theirs[i]);
        }
    } else if (field->type == FIELD_FLAG) {
        bool theirs = FIELD_AT(bool, from, at);
        FIELD_AT(bool, into, at) =
            first ? theirs : combine(add, field->merge, FIELD_AT(bool, into, at), theirs);
    } else if (field->type == FIELD_LAUNCHES) {
        add_launches(add, &FIELD_AT(struct launches, into, at),
                     &FIELD_AT(struct launches, from, at));
    } else if (field->type == FIELD_SERIES) {
        FIELD_AT(struct histogram *, into, at) = add_histogram(
            add, FIELD_AT(struct histogram *, into, at), FIELD_AT(struct histogram *, from, at));
    } else if (field->type == FIELD_OBJECT) {
        add_fields(add, field->inner, (char *)into + at, (const char *)from + at, first);
    } else if (first) {
        copy_field(add, field, into, from);
    }
    if (field->guard == GUARD_FLAG) {
        FIELD_AT(bool, into, field->other) |= FIELD_AT(bool, from, field->other);
    }
}

static void add_fields(struct addition *add, const struct shape *shape, void *into,
                       const void *from, bool first) {
    FOR_EACH_FIELD(field, shape) {
        if (field->merge != MERGE_APART) {
            add_field(add, field, into, from, first);
        }
    }
}

/* Adds `from` to the row with that key in a list of pointers, which gets the row if it is new. */
static void *add_row(struct addition *add, void *list, size_t *count, const struct shape *shape,
                     const char *key, const void *from) {
    void **place = lookup_place(&add->merge->rows, add->pool, list, NULL, key);
    bool first = !*place;
    if (first) {
        void **rows = FIELD_AT(void *, list, 0) =
            pool_grow(add->pool, FIELD_AT(void *, list, 0), *count, sizeof *rows);
        *place = rows[(*count)++] = pool_alloc(add->pool, 1, shape->bytes);
    }
    add_fields(add, shape, *place, from, first);
    return *place;
}

/* The same for an array of named rows. They move as it grows, so the table holds their numbers. */
static void add_named(struct addition *add, void *list, size_t *count, const struct shape *shape,
                      const char *name, const void *from) {
    void **place = lookup_place(&add->merge->rows, add->pool, list, NULL, name);
    bool first = !*place;
    if (first) {
        FIELD_AT(void *, list, 0) =
            pool_grow(add->pool, FIELD_AT(void *, list, 0), *count, shape->bytes);
        *place = (void *)++*count;
    }
    char *rows = FIELD_AT(void *, list, 0);
    add_fields(add, shape, rows + ((size_t)*place - 1) * shape->bytes, from, first);
}

static struct profile_kernel *add_kernel(struct addition *add, struct profile_kernel ***list,
                                         size_t *count, const struct profile_kernel *from) {
    struct profile_kernel *into =
        add_row(add, list, count, &kernel_shape, from->twin ? from->name : from->symbol, from);
    into->gpu = add_histogram(add, into->gpu, from->gpu);
    return into;
}

static void add_regions_and_kernels(struct addition *add) {
    struct profile *into = add->into;
    const struct profile *from = add->from;
    add->regions[0] = &into->root;
    for (const struct profile_region *region = from->root.first_child; region;
         region = profile_next_region(region)) {
        struct profile_region *row = add->regions[region->index] =
            builder_region(&add->merge->sum, our_region(add, region->parent), region->name);
        add_fields(add, &region_shape, row, region, false);
        row->wall = add_histogram(add, row->wall, region->wall);
        row->children_ns += profile_region_wall_ns(region) - profile_region_self_ns(region);
    }
    for (size_t i = 0; i < from->kernel_count; i++) {
        add->kernels[i] = add_kernel(add, &into->kernels, &into->kernel_count, from->kernels[i]);
    }
    for (size_t i = 0; i < from->graph_kernel_count; i++) {
        add_kernel(add, &into->graph_kernels, &into->graph_kernel_count, from->graph_kernels[i]);
    }
    for (const struct profile_region *region = from->root.first_child; region;
         region = profile_next_region(region)) {
        for (const struct profile_share *share = region->shares; share; share = share->next) {
            struct profile_share *row = builder_share(&add->merge->sum, our_region(add, region),
                                                      our_kernel(add, share->kernel));
            add_fields(add, &share_shape, row, share, false);
        }
    }
}

static void add_waits_and_gaps(struct addition *add) {
    struct profile *into = add->into;
    char key[128];
    for (size_t i = 0; i < add->from->wait_count; i++) {
        const struct profile_wait *wait = add->from->waits[i];
        struct profile_work after = our_work(add, wait->after);
        snprintf(key, sizeof key, "%p %p %d %d %d %d", (void *)our_region(add, wait->region),
                 (const void *)after.kernel, after.copy, wait->kind, wait->other_thread,
                 wait->unfinished);
        add_row(add, &into->waits, &into->wait_count, &wait_shape, key, wait);
    }
    for (size_t i = 0; i < add->from->gap_count; i++) {
        const struct profile_gap *gap = add->from->gaps[i];
        struct profile_work before = our_work(add, gap->before);
        struct profile_work after = our_work(add, gap->after);
        snprintf(key, sizeof key, "%p %d %p %d", (const void *)before.kernel, before.copy,
                 (const void *)after.kernel, after.copy);
        add_row(add, &into->gaps, &into->gap_count, &gap_shape, key, gap);
    }
}

static void add_findings_and_stacks(struct addition *add) {
    struct profile *into = add->into;
    for (size_t i = 0; i < add->from->finding_count; i++) {
        const struct profile_finding *finding = add->from->findings[i];
        add_row(add, &into->findings, &into->finding_count, &finding_shape,
                finding_key(finding, true).text, finding);
    }
    for (size_t i = 0; i < add->from->idle_stack_count; i++) {
        const struct profile_stack *stack = add->from->idle_stacks[i];
        add_row(add, &into->idle_stacks, &into->idle_stack_count, &stack_shape,
                stack_key(stack->frames, stack->frame_count).text, stack);
    }
}

static bool is_busier(const void *left, const void *right) {
    const struct profile_device *a = left;
    const struct profile_device *b = right;
    return a->busy_ns != b->busy_ns ? a->busy_ns > b->busy_ns : a < b;
}

/* Not by index: each rank has a device of its own, and many also touch device 0. */
static void add_devices(struct addition *add, struct pool *scratch) {
    struct profile *into = add->into;
    size_t count = add->from->device_count;
    const struct profile_device **devices = pool_alloc(scratch, count, sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        devices[i] = &add->from->devices[i];
    }
    sort_pointers(devices, count, is_busier);
    for (size_t i = 0; i < count; i++) {
        bool first = i == into->device_count;
        if (first) {
            into->devices =
                pool_grow(add->pool, into->devices, into->device_count++, sizeof *into->devices);
        }
        struct profile_device *row = &into->devices[i];
        bool measured = devices[i]->measured && (first || row->measured);
        add_fields(add, &device_shape, row, devices[i], first);
        row->index = (int)i;
        row->measured = measured;
        row->name = strcmp(row->name, devices[i]->name) == 0 ? row->name : "several models";
    }
}

static void add_copies(struct addition *add) {
    for (size_t kind = 0; kind < COPY_KIND_COUNT; kind++) {
        struct copies *sums = add->into->copies[kind];
        add_fields(add, &copies_shape, &sums[0], &add->from->copies[kind][0], false);
        add_fields(add, &copies_shape, &sums[1], &add->from->copies[kind][1], false);
        add->into->memory_unknown[kind] |= add->from->memory_unknown[kind];
        if (add->into->memory_unknown[kind]) {
            add_fields(add, &copies_shape, &sums[0], &sums[1], false);
            sums[1] = (struct copies){.bytes = 0};
        }
    }
}

static void add_member(struct addition *add, const struct profile_member *from) {
    struct profile *into = add->into;
    into->members = pool_grow(add->pool, into->members, into->member_count, sizeof *from);
    struct profile_member *member = &into->members[into->member_count++];
    add_fields(add, &member_shape, member, from, true);
    member->process.liveness = from->process.liveness;
}

/* In lockstep one rank's step times are the job's, so the sum has the lowest rank's lists. */
static void add_history(struct addition *add, size_t first_member) {
    struct profile *into = add->into;
    size_t *kept = &add->merge->history_member;
    size_t before = *kept;
    for (size_t i = first_member; i < into->member_count; i++) {
        if (into->members[i].history_count > 0 &&
            (!*kept || member_order(&into->members[i], &into->members[*kept - 1]) < 0)) {
            *kept = i + 1;
        }
    }
    FOR_EACH_FIELD(field, &steps_shape) {
        if (*kept != before && field->type == FIELD_LIST) {
            copy_field(add, field, &into->steps, &add->from->steps);
        }
    }
}

static void add_head(struct addition *add) {
    struct profile *into = add->into;
    const struct profile *from = add->from;
    add_fields(add, &profile_head_shape, into, from, into->member_count == 0);
    into->backend = into->backend == BACKEND_CPU ? from->backend : into->backend;
    into->steps.source =
        into->steps.source ? into->steps.source : pool_text(add->pool, from->steps.source);
    /* merge_finish sums the ranks' own, without their workers'. */
    into->wall_ns = 0;
    into->process.ranked = false;
    into->process.rank = 0;
}

void merge_add(struct merge *merge, const struct profile *profile) {
    struct pool scratch = {0};
    struct profile *into = &merge->sum.profile;
    struct addition add = {.merge = merge,
                           .into = into,
                           .pool = &merge->sum.pool,
                           .from = profile,
                           .regions =
                               pool_alloc(&scratch, profile->region_count + 1, sizeof(void *)),
                           .kernels = pool_alloc(&scratch, profile->kernel_count, sizeof(void *))};
    size_t first_member = into->member_count;
    add_head(&add);
    add_fields(&add, &profile_tail_shape, into, profile, false);
    add_regions_and_kernels(&add);
    add_waits_and_gaps(&add);
    add_findings_and_stacks(&add);
    add_devices(&add, &scratch);
    add_copies(&add);
    for (size_t i = 0; i < profile->timer_count; i++) {
        add_named(&add, &into->timers, &into->timer_count, &timer_shape, profile->timers[i].name,
                  &profile->timers[i]);
    }
    for (size_t i = 0; i < profile->tracker_count; i++) {
        add_named(&add, &into->trackers, &into->tracker_count, &tracker_shape,
                  profile->trackers[i].name, &profile->trackers[i]);
    }
    for (size_t i = 0; i < profile->member_count; i++) {
        add_member(&add, &profile->members[i]);
    }
    if (profile->member_count == 0) {
        struct profile_member member = member_of(profile, &scratch);
        add_member(&add, &member);
    }
    add_history(&add, first_member);
    pool_release(&scratch);
}

void merge_release(struct merge *merge) {
    builder_release(&merge->sum);
    *merge = (struct merge){0};
}
