#include "analysis/diff_rows.h"

#include "base/numbered.h"

/* A row in the old and the new run. Where it is absent, its amounts are zeros. */
struct pair {
    struct amount rows[2];
    struct amount whole[2];
    const struct profile_kernel *kernel;
    bool renumbered;
};

/* Kernels whose names are the same but for their numbers. */
struct family {
    bool lost_one;
    bool gained_one;
    struct pair *sum;
};

static struct change *add_pair(struct diff *diff, enum change_kind kind, const struct run runs[2],
                               const struct pair *pair, struct pool *pool) {
    bool outside = pair->rows[0].calls + pair->rows[1].calls == 0 && diff->basis == BY_STEPS;
    struct change *change = diff_add(diff, kind, runs, outside ? pair->whole : pair->rows, pool);
    change->outside_steps = outside;
    return change;
}

static void join(struct pair *pair, const struct run runs[2], size_t side, size_t index) {
    amount_add(&pair->rows[side], runs[side].rows.kernels[index]);
    amount_add(&pair->whole[side], runs[side].whole.kernels[index]);
    pair->kernel = pair->kernel ? pair->kernel : runs[side].profile->kernels[index];
}

/* A second function with the same symbol has its number in its name. */
static const char *key_of(const struct profile_kernel *kernel, bool name) {
    return name || kernel->twin ? kernel->name : kernel->symbol;
}

/* Gives the same pair to the kernels that have none yet and whose key is in both runs. */
static void pair_by(bool name, const struct run runs[2], struct pair **pairs[2],
                    struct pool *pool) {
    struct lookup unpaired = {0};
    for (size_t i = runs[0].profile->kernel_count; i-- > 0;) {
        struct profile_kernel *kernel = runs[0].profile->kernels[i];
        if (!pairs[0][i] && runs[0].whole.kernels[i].present) {
            *lookup_place(&unpaired, pool, NULL, NULL, key_of(kernel, name)) = kernel;
        }
    }
    for (size_t i = 0; i < runs[1].profile->kernel_count; i++) {
        const struct profile_kernel *kernel = runs[1].profile->kernels[i];
        const struct profile_kernel *match =
            *lookup_place(&unpaired, pool, NULL, NULL, key_of(kernel, name));
        if (match && !pairs[0][match->index] && !pairs[1][i] && runs[1].whole.kernels[i].present) {
            pairs[0][match->index] = pairs[1][i] = pool_alloc(pool, 1, sizeof(struct pair));
        }
    }
}

static struct family *family_of(struct lookup *families, const struct profile_kernel *kernel,
                                struct pool *pool) {
    char *key = pool_text(pool, kernel->name);
    name_pattern(key, kernel->name, strlen(kernel->name));
    void **place = lookup_place(families, pool, NULL, NULL, key);
    return *place = *place ? *place : pool_alloc(pool, 1, sizeof(struct family));
}

/* A compiler numbers its kernels afresh in each build. Where a family both lost and gained a name,
 * even those that stayed may be other kernels now, so the family is one row. */
static void pair_families(const struct run runs[2], struct pair **pairs[2], struct pool *pool) {
    struct lookup by_name = {0};
    struct family **families[2];
    for (size_t side = 0; side < 2; side++) {
        const struct profile *profile = runs[side].profile;
        families[side] = pool_alloc(pool, profile->kernel_count, sizeof(void *));
        for (size_t i = 0; i < profile->kernel_count; i++) {
            struct family *family = families[side][i] =
                family_of(&by_name, profile->kernels[i], pool);
            *(side ? &family->gained_one : &family->lost_one) |=
                !pairs[side][i] && runs[side].whole.kernels[i].present;
        }
    }
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < runs[side].profile->kernel_count; i++) {
            struct family *family = families[side][i];
            if (family->lost_one && family->gained_one) {
                family->sum = family->sum ? family->sum : pool_alloc(pool, 1, sizeof *family->sum);
                family->sum->renumbered = true;
                pairs[side][i] = family->sum;
            }
        }
    }
}

void diff_add_kernels(struct diff *diff, const struct run runs[2], struct pool *pool) {
    size_t counts[] = {runs[0].profile->kernel_count, runs[1].profile->kernel_count};
    struct pair **pairs[] = {pool_alloc(pool, counts[0], sizeof(void *)),
                             pool_alloc(pool, counts[1], sizeof(void *))};
    pair_by(false, runs, pairs, pool);
    /* The symbol of a kernel in an anonymous namespace changes with each build. */
    pair_by(true, runs, pairs, pool);
    pair_families(runs, pairs, pool);
    struct pair **rows = pool_alloc(pool, counts[0] + counts[1], sizeof(void *));
    size_t row_count = 0;
    for (size_t side = 2; side-- > 0;) {
        for (size_t i = 0; i < counts[side]; i++) {
            const struct profile_kernel *kernel = runs[side].profile->kernels[i];
            if (!runs[side].whole.kernels[i].present) {
                continue;
            }
            struct pair *pair = pairs[side][i] ? pairs[side][i] : pool_alloc(pool, 1, sizeof *pair);
            if (!pair->kernel) {
                rows[row_count++] = pair;
            }
            join(pair, runs, side, i);
            diff->has_collectives |= kernel->collective || kernel->split_collective_ns > 0;
        }
    }
    for (size_t i = 0; i < row_count; i++) {
        struct change *change = add_pair(diff, CHANGE_KERNEL, runs, rows[i], pool);
        change->kernel = rows[i]->kernel;
        change->renumbered = rows[i]->renumbered;
    }
}

/* Either may be NULL. */
static void add_region(struct diff *diff, const struct run runs[2],
                       const struct profile_region *old, const struct profile_region *new,
                       struct pool *pool) {
    const struct profile_region *regions[] = {old, new};
    struct pair wall = {0};
    struct pair gpu = {0};
    for (size_t side = 0; side < 2; side++) {
        if (regions[side]) {
            size_t index = regions[side]->index;
            wall.rows[side] = runs[side].rows.region_wall[index];
            wall.whole[side] = runs[side].whole.region_wall[index];
            gpu.rows[side] = runs[side].rows.region_gpu[index];
            gpu.whole[side] = runs[side].whole.region_gpu[index];
        }
    }
    if (wall.whole[0].present || wall.whole[1].present) {
        add_pair(diff, CHANGE_REGION_WALL, runs, &wall, pool)->region = new ? new : old;
    }
    if (gpu.whole[0].ns + gpu.whole[1].ns > 0) {
        add_pair(diff, CHANGE_REGION_GPU, runs, &gpu, pool)->region = new ? new : old;
    }
}

void diff_add_regions(struct diff *diff, const struct run runs[2], struct pool *pool) {
    const struct profile *old = runs[0].profile;
    const struct profile *new = runs[1].profile;
    struct lookup children = {0};
    const struct profile_region **earlier = pool_alloc(pool, new->region_count + 1, sizeof(void *));
    bool *paired = pool_alloc(pool, old->region_count + 1, sizeof *paired);
    for (struct profile_region *region = old->root.first_child; region;
         region = profile_next_region(region)) {
        *lookup_place(&children, pool, region->parent, NULL, region->name) = region;
    }
    earlier[0] = &old->root;
    for (struct profile_region *region = new->root.first_child; region;
         region = profile_next_region(region)) {
        const struct profile_region *match = earlier[region->index] =
            *lookup_place(&children, pool, earlier[region->parent->index], NULL, region->name);
        paired[match ? match->index : 0] = true;
        add_region(diff, runs, match, region, pool);
    }
    for (struct profile_region *region = old->root.first_child; region;
         region = profile_next_region(region)) {
        if (!paired[region->index]) {
            add_region(diff, runs, region, NULL, pool);
        }
    }
}
