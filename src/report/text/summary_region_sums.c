#include "report/text/summary_region_sums.h"

#include "analysis/region_totals.h"
#include "base/sort.h"
#include "report/text/summary_blind.h"

#define BRIEF_TOTALS 3
#define CPU_CELLS 3

struct list {
    const struct profile *profile;
    void *rows;
    size_t count;
};

static void fill_totals(struct grid *grid, const void *rows) {
    const struct list *list = rows;
    enum time_unit unit = grid->page->unit;
    for (size_t i = 0; i < list->count; i++) {
        const struct region_total *total = ((struct region_total **)list->rows)[i];
        struct grid_row row = {.name = total->name,
                               .cells = {figure_count(total->places), figure_count(total->calls),
                                         figure_time(total->wall_ns, unit),
                                         summary_gpu_time(list->profile, &total->launches, unit)}};
        summary_drop_unseen_cells(list->profile, &row, CPU_CELLS);
        grid_add(grid, &row);
    }
}

/* The short summary has only those that matter, and that the tree doesn't already tell. */
void summary_region_totals(const struct profile *profile, struct page *page, bool tree_is_cut) {
    size_t count = 0;
    struct region_total **totals =
        tree_is_cut || !page->brief ? region_totals(profile, page->scratch, &count) : NULL;
    struct list list = {profile, totals, 0};
    for (size_t i = 0; i < count && list.count < (page->brief ? BRIEF_TOTALS : page->top); i++) {
        uint64_t ns = greater(totals[i]->wall_ns, totals[i]->launches.gpu_ns);
        if (!page->brief || ns - lesser(ns, totals[i]->heaviest_ns) > profile->wall_ns / 100) {
            totals[list.count++] = totals[i];
        }
    }
    struct grid_row heading = {.name = "Region, across its parents",
                               .cells = {{"parents"}, {"calls"}, {"total"}, {"GPU"}}};
    summary_drop_unseen_cells(profile, &heading, CPU_CELLS);
    if (list.count > 0) {
        page_table(page, &heading, fill_totals, &list);
    }
}

static bool is_longer_in_graphs(const void *left, const void *right) {
    const struct profile_region *a = left;
    const struct profile_region *b = right;
    return a->in_graph_ns != b->in_graph_ns ? a->in_graph_ns > b->in_graph_ns : a->index < b->index;
}

static void fill_in_graphs(struct grid *grid, const void *rows) {
    const struct list *list = rows;
    for (size_t i = 0; i < list->count; i++) {
        const struct profile_region *region = ((const struct profile_region **)list->rows)[i];
        struct path_text path = summary_path(region);
        grid_add(grid,
                 &(struct grid_row){.name = path.text,
                                    .cells = {figure_count(region->in_graph_calls),
                                              figure_time(region->in_graph_ns, grid->page->unit)}});
    }
}

void summary_regions_in_graphs(const struct profile *profile, struct page *page) {
    static const struct grid_row heading = {.name = "Region captured in graphs",
                                            .cells = {{"kernels"}, {"GPU"}}};
    const struct profile_region **found =
        profile->graph_kernel_count
            ? arena_alloc(page->scratch, profile->region_count * sizeof(void *))
            : NULL;
    size_t count = 0;
    for (const struct profile_region *region = profile->root.first_child;
         found && region && count < profile->region_count; region = profile_next_region(region)) {
        if (region->in_graph_calls > 0) {
            found[count++] = region;
        }
    }
    sort_pointers(found, count, is_longer_in_graphs);
    if (count > 0) {
        page_table(page, &heading, fill_in_graphs,
                   &(struct list){profile, found, lesser(count, page->top)});
    }
}
