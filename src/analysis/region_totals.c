#include "analysis/region_totals.h"

#include "analysis/top_regions.h"
#include "base/sort.h"
#include <string.h>

static bool is_within_its_name(const struct profile_region *region) {
    for (const struct profile_region *above = region->parent; above->parent;
         above = above->parent) {
        if (strcmp(above->name, region->name) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_earlier_name(const void *a, const void *b) {
    return strcmp(((const struct profile_region *)a)->name,
                  ((const struct profile_region *)b)->name) < 0;
}

static bool is_heavier(const void *left, const void *right) {
    const struct region_total *a = left;
    const struct region_total *b = right;
    uint64_t a_ns = greater(a->wall_ns, a->launches.gpu_ns);
    uint64_t b_ns = greater(b->wall_ns, b->launches.gpu_ns);
    return a_ns != b_ns ? a_ns > b_ns : strcmp(a->name, b->name) < 0;
}

static void add_place(struct region_total *total, const struct profile_region *region) {
    total->name = region->name;
    total->places++;
    total->calls += profile_region_calls(region);
    total->wall_ns += profile_region_wall_ns(region);
    total->heaviest_ns = greater(total->heaviest_ns, region_weight(region));
    launches_add(&total->launches, &region->launches);
}

struct region_total **region_totals(const struct profile *profile, struct arena *memory,
                                    size_t *count) {
    *count = 0;
    size_t room = profile->region_count;
    const struct profile_region **sorted =
        room > 1 ? arena_alloc(memory, room * sizeof(void *)) : NULL;
    struct region_total **totals = sorted ? arena_alloc(memory, room / 2 * sizeof(void *)) : NULL;
    size_t listed = 0;
    for (const struct profile_region *region = profile->root.first_child;
         totals && region && listed < room; region = profile_next_region(region)) {
        if (!is_within_its_name(region)) {
            sorted[listed++] = region;
        }
    }
    sort_pointers(sorted, listed, has_earlier_name);
    for (size_t at = 0; at < listed;) {
        struct region_total total = {0};
        do {
            add_place(&total, sorted[at++]);
        } while (at < listed && strcmp(sorted[at]->name, total.name) == 0);
        if (total.places > 1 && (totals[*count] = arena_alloc(memory, sizeof total))) {
            *totals[(*count)++] = total;
        }
    }
    sort_pointers(totals, *count, is_heavier);
    return totals;
}
