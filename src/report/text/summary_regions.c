/* The summary's region tree. */
#include "analysis/top_regions.h"
#include "report/text/summary_blind.h"
#include "report/text/summary_region_sums.h"
#include <string.h>

#define CPU_CELLS 3

struct tree {
    const struct profile *profile;
    const struct profile_region **shown; /* the heaviest first; a parent precedes its children */
    size_t count;
};

static bool is_shown(const struct tree *tree, const struct profile_region *region) {
    for (size_t i = 0; i < tree->count; i++) {
        if (tree->shown[i] == region) {
            return true;
        }
    }
    return false;
}

/* Takes the heaviest region whose parent is shown, again and again. Candidates wait in the rest
 * of the same array. */
static void choose(struct tree *tree, size_t rows,
                   uint64_t (*weight)(const struct profile_region *)) {
    size_t end = 0;
    const struct profile_region *latest = &tree->profile->root;
    while (tree->count < rows) {
        for (const struct profile_region *child = latest->first_child; child;
             child = child->next_sibling) {
            tree->shown[end++] = child;
        }
        size_t best = tree->count;
        for (size_t i = best + 1; i < end; i++) {
            best = weight(tree->shown[i]) > weight(tree->shown[best]) ? i : best;
        }
        latest = tree->shown[best];
        memmove(tree->shown + tree->count + 1, tree->shown + tree->count,
                (best - tree->count) * sizeof(void *));
        tree->shown[tree->count++] = latest;
    }
}

struct sums {
    uint64_t calls;
    uint64_t wall_ns;
    uint64_t self_ns;
    uint64_t sync_ns;
    uint64_t idle_ns;
    struct launches launches;
};

static void add_region(struct sums *sums, const struct profile_region *region) {
    sums->calls += profile_region_calls(region);
    sums->wall_ns += profile_region_wall_ns(region);
    sums->self_ns += profile_region_self_ns(region);
    sums->sync_ns += region->sync_ns;
    sums->idle_ns += region->idle_ns;
    launches_add(&sums->launches, &region->launches);
}

static struct grid_row make_row(const struct grid *grid, const struct profile *profile,
                                const char *name, const struct sums *sums) {
    enum time_unit unit = grid->page->unit;
    struct grid_row row = {
        .name = name,
        .cells = {
            figure_count(sums->calls), figure_time(sums->wall_ns, unit),
            figure_time(sums->self_ns, unit), summary_gpu_time(profile, &sums->launches, unit),
            figure_time(sums->launches.launch_ns, unit), figure_time(sums->sync_ns, unit),
            profile_idle_known(profile) ? figure_time(sums->idle_ns, unit) : (struct figure){""}}};
    summary_drop_unseen_cells(profile, &row, CPU_CELLS);
    return row;
}

static void add_children(struct grid *grid, const struct tree *tree,
                         const struct profile_region *parent, size_t indent, struct sums *rest) {
    for (size_t i = 0; i < tree->count; i++) {
        const struct profile_region *region = tree->shown[i];
        if (region->parent == parent) {
            struct sums sums = {0};
            add_region(&sums, region);
            struct grid_row row = make_row(grid, tree->profile, region->name, &sums);
            row.indent = indent;
            grid_add(grid, &row);
            add_children(grid, tree, region, indent + 2, rest);
        }
    }
    for (const struct profile_region *child = parent->first_child;
         child && tree->count < tree->profile->region_count; child = child->next_sibling) {
        if (!is_shown(tree, child)) {
            add_region(rest, child);
        }
    }
}

/* What is left of the totals after the outermost regions. */
static void add_outside(struct grid *grid, const struct profile *profile) {
    struct sums inside = {0};
    for (const struct profile_region *child = profile->root.first_child; child;
         child = child->next_sibling) {
        add_region(&inside, child);
    }
    struct sums outside = {
        .idle_ns = profile->root.idle_ns,
        .launches = {.calls = excess(profile->launches.calls, inside.launches.calls),
                     .timed = excess(profile->launches.timed, inside.launches.timed),
                     .estimated = excess(profile->launches.estimated, inside.launches.estimated),
                     .launch_ns = excess(profile->launches.launch_ns, inside.launches.launch_ns),
                     .gpu_ns = excess(profile->launches.gpu_ns, inside.launches.gpu_ns)}};
    for (size_t i = 0; i < profile->wait_count; i++) {
        outside.sync_ns +=
            profile->waits[i]->region->parent || !wait_is_for_gpu(profile->waits[i]->kind)
                ? 0
                : profile->waits[i]->wait_ns;
    }
    if (profile->wait_count == 0) {
        outside.sync_ns = excess(profile->sync_ns, inside.sync_ns);
    }
    if (outside.launches.calls > 0 || outside.sync_ns > 0 ||
        outside.idle_ns > inside.idle_ns / 100) {
        struct grid_row row = make_row(grid, profile, "(no region)", &outside);
        row.cells[0] = row.cells[1] = row.cells[2] = (struct figure){"-"};
        if (profile->idle_rest_unknown && profile_idle_known(profile)) {
            row.cells[6] = (struct figure){"-"};
        }
        grid_add(grid, &row);
    }
}

static void fill(struct grid *grid, const void *rows) {
    const struct tree *tree = rows;
    struct sums rest = {0};
    add_children(grid, tree, &tree->profile->root, 0, &rest);
    if (tree->count < tree->profile->region_count) {
        struct figure name = summary_more(tree->profile->region_count - tree->count, "region");
        struct grid_row row = make_row(grid, tree->profile, name.text, &rest);
        grid_add(grid, &row);
    }
    if (!summary_is_blind(tree->profile)) {
        add_outside(grid, tree->profile);
    }
}

void summary_regions(const struct profile *profile, struct page *page) {
    struct grid_row heading = {
        .name = "Region", .cells = {{"calls"}, {"total"}, {"self"}, {"GPU"}, {"launch"}, {"wait"}}};
    if (profile_idle_known(profile)) {
        heading.cells[6] = (struct figure){"GPU idle"};
    }
    summary_drop_unseen_cells(profile, &heading, CPU_CELLS);
    if (profile->region_count == 0) {
        return;
    }
    struct tree tree = {profile, arena_alloc(page->scratch, profile->region_count * sizeof(void *)),
                        0};
    if (tree.shown) {
        choose(&tree, page->top < profile->region_count ? page->top : profile->region_count,
               page->region_weight ? page->region_weight : region_weight);
    }
    page_table(page, &heading, fill, &tree);
    summary_region_totals(profile, page, tree.count < profile->region_count);
    summary_regions_in_graphs(profile, page);
}
