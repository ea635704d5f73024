#include "report/text/diff_text.h"

#include "report/kernel_label.h"
#include "report/text/summary_ranks.h"
#include <math.h>
#include <stdio.h>

#define NAME_BYTES (sizeof(struct path_text) + 64)

static struct figure time_of(const struct side *side, enum time_unit unit) {
    return figure_time_if(side->known, (uint64_t)fmin(side->ns + 0.5, 0x1p63), unit);
}

/* The command never sets a locale, so %f has a point. */
static struct figure percent_of(const struct change *change) {
    struct figure figure = {"-"};
    double percent = change->old.ns > 0 ? (change->new.ns / change->old.ns - 1) * 100 : 0;
    if (!change->old.present || !change->new.present) {
        snprintf(figure.text, sizeof figure.text, change->new.present ? "appeared" : "went");
    } else if (change_is_comparable(change) && (change->old.ns > 0 || change->new.ns == 0)) {
        snprintf(figure.text, sizeof figure.text, fabs(percent) < 0.05 ? "0.0%%" : "%+.1f%%",
                 percent);
    }
    return figure;
}

static struct figure calls_of(const struct side *side) {
    struct figure figure = {"-"};
    if (side->present && side->calls != floor(side->calls)) {
        snprintf(figure.text, sizeof figure.text, "%.2f", side->calls);
    } else if (side->present) {
        figure = figure_count((uint64_t)fmin(side->calls, 0x1p63));
    }
    return figure;
}

static const char *overall_name(const struct diff *diff, enum change_kind kind) {
    static const char *const names[] = {[CHANGE_WALL] = "step time",
                                        [CHANGE_STEP_MEDIAN] = "median step time",
                                        [CHANGE_GPU] = "GPU time",
                                        [CHANGE_COPIES] = "copies",
                                        [CHANGE_IDLE] = "idle time"};
    return kind == CHANGE_WALL && diff->basis != BY_STEPS ? "wall time"
           : kind == CHANGE_GPU && diff->has_collectives  ? "GPU time without collectives"
                                                          : names[kind];
}

void diff_write_run(struct page *page, const char *title, const char *path,
                    const struct profile *profile) {
    struct pool pool = {0};
    struct rank_set set = ranks_of(profile, &pool);
    char size[sizeof(struct rank_set_size) + 2] = "";
    char length[64] = "no steps";
    if (set.count > 0) {
        snprintf(size, sizeof size, ", %s", rank_set_size(&set).text);
    }
    if (profile->steps.count > 0) {
        uint64_t steps = mean_process_steps(profile);
        snprintf(length, sizeof length, "%s step%s", figure_count(steps).text,
                 steps == 1 ? "" : "s");
    }
    page_sentence(page, "%s: %.300s (%.200s%s, %.99s, %s)", title, path, profile->process.command,
                  size, profile->device_count > 0 ? profile->devices->name : "no GPU seen", length);
    pool_release(&pool);
}

void diff_write_ending(struct page *page, const char *which, const struct run_ending *ending) {
    if (ending->text[0]) {
        page_sentence(page, "The %s run did not finish: %s.", which, ending->text);
    }
}

static void write_change(const struct diff *diff, const struct change *change, struct page *page) {
    char name[NAME_BYTES];
    if (change->kernel) {
        snprintf(
            name, sizeof name, "%s %s", change->renumbered ? "kernels like" : "kernel",
            summary_work((struct profile_work){.kernel = change->kernel}, 80, page->scratch).text);
    } else if (change->region) {
        snprintf(name, sizeof name, "%s time of region %s",
                 change->kind == CHANGE_REGION_GPU ? "GPU" : "wall",
                 summary_path(change->region).text);
    } else if (diff->region) {
        snprintf(name, sizeof name, "GPU time of region %.400s", diff->region);
    } else {
        snprintf(name, sizeof name, "%s", overall_name(diff, change->kind));
    }
    const char *heading = change->fails ? "Regression" : "Slower";
    const char *each = diff->basis == BY_STEPS ? " a step" : "";
    if (change->old.ns == 0) {
        page_sentence(page, "%s: %s, from nothing to %s%s.", heading, name,
                      time_of(&change->new, page->unit).text, each);
    } else {
        page_sentence(page, "%s: %s, %s, from %s to %s%s.", heading, name, percent_of(change).text,
                      time_of(&change->old, page->unit).text,
                      time_of(&change->new, page->unit).text, each);
    }
}

bool diff_write_gate(struct diff *diff, double limit_percent, const struct run_ending *new_ending,
                     struct page *page) {
    size_t failures = diff_judge(diff, limit_percent);
    size_t doubtful = 0;
    size_t of_kind[CHANGE_KERNEL + 1] = {0};
    if (failures == 0 && new_ending->hung) {
        page_sentence(page, "FAIL: the new run hung.");
    } else if (failures == 0) {
        page_sentence(page, "PASS%s: nothing that counts is over %g%% slower.",
                      new_ending->text[0] ? ", as far as the new run got" : "", limit_percent);
    } else {
        page_sentence(page, "FAIL: %s figure%s over %g%% slower.", figure_count(failures).text,
                      failures == 1 ? " is" : "s are", limit_percent);
    }
    for (const struct change *change = diff->changes; change < diff->changes + diff->count;
         change++) {
        doubtful += change->doubtful;
        if (change->fails || (change->explains && of_kind[change->kind]++ < page->top)) {
            write_change(diff, change, page);
        }
    }
    if (failures == 0 && doubtful > 0 && !new_ending->hung) {
        page_sentence(page,
                      "%s figure%s over the limit but within the runs' own noise. Longer runs "
                      "would tell.",
                      figure_count(doubtful).text, doubtful == 1 ? " is" : "s are");
    }
    return failures > 0 || new_ending->hung;
}

void diff_write_findings(const struct diff *diff, const struct profile *new, struct page *page) {
    for (size_t i = 0; i < diff->new_finding_count; i++) {
        const struct profile_finding *finding = diff->new_findings[i];
        page_sentence(page, "New finding: %s. Fixing it saves up to %s.",
                      summary_finding(new, finding).text,
                      figure_percent(finding->gain_ppm, 1000000).text);
    }
}

void diff_write_basis(const struct diff *diff, struct page *page) {
    if (diff->basis != BY_STEPS) {
        page_sentence(page,
                      "Whole runs are compared, %s. That is fair only if they did equal work.",
                      diff->basis == BY_RUNS_WITHOUT_STEPS
                          ? "since one or both have no steps"
                          : "since the new run's launches fall into steps of another size");
    } else if (diff->unlike_steps) {
        page_sentence(page,
                      "The steps that were found differ in size and in number. If the program "
                      "only waits at other points, mark its steps to compare like with like.");
    }
}

struct change_table {
    const struct diff *diff;
    const struct change **rows;
    size_t count;
    size_t hidden;
    struct pool *pool;
};

static void fill(struct grid *grid, const void *rows) {
    const struct change_table *table = rows;
    struct page *page = grid->page;
    const char **names = pool_alloc(table->pool, table->count, sizeof *names);
    for (size_t i = 0; i < table->count; i++) {
        const struct change *change = table->rows[i];
        names[i] = change->kernel   ? change->kernel->name
                   : change->region ? pool_text(table->pool, summary_path(change->region).text)
                                    : overall_name(table->diff, change->kind);
    }
    if (table->rows[0]->kernel) {
        kernel_labels(names, table->count, grid->printing ? grid->name_columns : PAGE_COLUMNS,
                      page->scratch);
    }
    for (size_t i = 0; i < table->count; i++) {
        const struct change *change = table->rows[i];
        struct grid_row row = {.name = names[i],
                               .cells = {time_of(&change->old, page->unit),
                                         time_of(&change->new, page->unit), percent_of(change)}};
        if (change->noise && strchr("+-", row.cells[2].text[0]) && row.cells[2].text[1]) {
            snprintf(row.cells[2].text, sizeof row.cells[2].text, "~%.30s",
                     percent_of(change).text);
        }
        if (change->kind > CHANGE_IDLE) {
            row.cells[3] = calls_of(&change->old);
            row.cells[4] = calls_of(&change->new);
            snprintf(row.cells[5].text, sizeof row.cells[5].text, "%s",
                     change->outside_steps ? "in no step"
                     : change->renumbered  ? "all numbers"
                                           : "");
        }
        grid_add(grid, &row);
    }
    if (table->hidden > 0) {
        struct figure name =
            summary_more(table->hidden, table->rows[0]->kernel ? "kernel" : "region");
        grid_add(grid, &(struct grid_row){.name = name.text});
    }
}

/* Rows that appeared, went and stayed each get `top` places, so no kind is crowded out. */
static void write_table(const struct diff *diff, enum change_kind first, enum change_kind last,
                        const char *title, struct page *page, struct pool *pool) {
    struct change_table table = {diff, pool_alloc(pool, diff->count, sizeof(void *)), 0, 0, pool};
    size_t taken[2][2] = {{0}};
    for (const struct change *change = diff->changes; change < diff->changes + diff->count;
         change++) {
        if (change->kind < first || change->kind > last) {
            continue;
        }
        bool is_same_start_up = change->outside_steps && change->noise && page->brief;
        if (first < CHANGE_REGION_WALL ||
            (!is_same_start_up && taken[change->old.present][change->new.present]++ < page->top)) {
            table.rows[table.count++] = change;
        } else {
            table.hidden++;
        }
    }
    char name[64];
    snprintf(name, sizeof name, "%s %s", title, diff->basis == BY_STEPS ? "per step" : "per run");
    struct grid_row heading = {.name = name, .cells = {{"old"}, {"new"}, {"change"}}};
    if (first >= CHANGE_REGION_WALL) {
        heading.cells[3] = (struct figure){"old calls"};
        heading.cells[4] = (struct figure){"new calls"};
    }
    if (table.count > 0) {
        page_table(page, &heading, fill, &table);
    }
}

void diff_write_tables(const struct diff *diff, struct page *page) {
    struct pool pool = {0};
    write_table(diff, CHANGE_WALL, CHANGE_IDLE, "Overall,", page, &pool);
    write_table(diff, CHANGE_REGION_WALL, CHANGE_REGION_WALL, "Region's wall time", page, &pool);
    write_table(diff, CHANGE_REGION_GPU, CHANGE_REGION_GPU, "Region's GPU time", page, &pool);
    write_table(diff, CHANGE_KERNEL, CHANGE_KERNEL, "Kernel's GPU time", page, &pool);
    out_text(page->out, "\n");
    page_sentence(page,
                  "The largest effects come first. ~ marks a change within the runs' own noise.");
    pool_release(&pool);
}
