/* The summary's tables of how the ranks differ. */
#include "analysis/ranks_groups.h"
#include "report/kernel_label.h"
#include "report/text/summary_ranks.h"
#include <inttypes.h>
#include <stdio.h>

struct spread_row {
    const char *name;
    struct rank_spread spread;
};

struct spread_table {
    struct spread_row *rows;
    size_t count;
    size_t hidden;
    bool kernels;
    struct pool *pool;
};

static void fill(struct grid *grid, const void *rows) {
    const struct spread_table *table = rows;
    enum time_unit unit = grid->page->unit;
    const char **names = pool_alloc(table->pool, table->count, sizeof *names);
    for (size_t i = 0; i < table->count; i++) {
        names[i] = table->rows[i].name;
    }
    if (table->kernels) {
        kernel_labels(names, table->count, grid->printing ? grid->name_columns : PAGE_COLUMNS,
                      grid->page->scratch);
    }
    for (size_t i = 0; i < table->count; i++) {
        struct rank_spread spread = table->rows[i].spread;
        struct grid_row row = {.name = names[i],
                               .cells = {figure_time(spread.min_ns, unit),
                                         figure_time(spread.mean_ns, unit),
                                         figure_time(spread.max_ns, unit),
                                         {"-"}}};
        if ((double)(spread.max_ns - spread.min_ns) > RANKS_LEAST_PART * (double)spread.max_ns) {
            const struct profile_process *process = &spread.highest->process;
            snprintf(row.cells[3].text, sizeof row.cells[3].text, "%" PRIu64,
                     process->ranked ? process->rank : (unsigned)process->pid);
        }
        grid_add(grid, &row);
    }
    if (table->hidden > 0) {
        struct figure name = summary_more(table->hidden, table->kernels ? "kernel" : "region");
        grid_add(grid, &(struct grid_row){.name = name.text});
    }
}

static void write_table(const struct rank_set *set, struct page *page, const char *title,
                        const struct spread_table *table) {
    char name[80];
    snprintf(name, sizeof name, "%s%s, by %s", title, ranks_have_steps(set) ? " per step" : "",
             set->ranked ? "rank" : "process");
    struct grid_row heading = {.name = name, .cells = {{"min"}, {"mean"}, {"max"}, {"highest"}}};
    if (table->count > 0) {
        page_table(page, &heading, fill, table);
    }
}

static void write_regions(const struct profile *profile, const struct rank_set *set,
                          const struct order *order, bool gpu, struct page *page,
                          struct pool *pool) {
    struct profile_region **regions =
        order_regions(profile, order ? order : &orders[gpu ? ORDER_GPU : ORDER_WALL], pool);
    size_t offset = gpu ? offsetof(struct member_region, steps_gpu_ns)
                        : offsetof(struct member_region, steps_wall_ns);
    struct spread_table table = {
        .rows = pool_alloc(pool, profile->region_count, sizeof *table.rows), .pool = pool};
    for (size_t i = 0; i < profile->region_count; i++) {
        if ((gpu ? launches_in_steps(&regions[i]->launches).gpu_ns
                 : profile_region_in_steps(regions[i]).wall_ns) == 0) {
            continue;
        }
        if (table.count == page->top) {
            table.hidden++;
            continue;
        }
        struct rank_spread spread =
            ranks_region_spread(set, regions[i], offset, ranks_have_steps(set));
        if (spread.max_ns > 0) {
            table.rows[table.count++] =
                (struct spread_row){pool_text(pool, summary_path(regions[i]).text), spread};
        }
    }
    write_table(set, page, gpu ? "Region's GPU time" : "Region's wall time", &table);
}

static void write_kernels(const struct profile *profile, const struct rank_set *set,
                          const struct order *order, struct page *page, struct pool *pool) {
    struct profile_kernel **kernels = order_kernels(profile, order, pool);
    struct spread_table table = {.rows =
                                     pool_alloc(pool, profile->kernel_count, sizeof *table.rows),
                                 .kernels = true,
                                 .pool = pool};
    for (size_t i = 0; i < profile->kernel_count && table.count < page->top; i++) {
        struct rank_spread spread = ranks_kernel_spread(set, kernels[i], ranks_have_steps(set));
        if (spread.max_ns > 0) {
            table.rows[table.count++] = (struct spread_row){kernels[i]->name, spread};
        }
    }
    table.hidden = profile->kernel_count - table.count;
    write_table(set, page, "Kernel's GPU time", &table);
}

void summary_ranks_tables(const struct profile *profile, const struct order *order,
                          struct page *page) {
    struct pool pool = {0};
    struct rank_set set = ranks_of(profile, &pool);
    if (set.count > 1) {
        write_regions(profile, &set, order, false, page, &pool);
        if (!page->brief) {
            write_regions(profile, &set, order, true, page, &pool);
        }
        write_kernels(profile, &set, order, page, &pool);
    }
    pool_release(&pool);
}
