/* The summary's tables of kernels. */
#include "analysis/breakdown.h"
#include "analysis/verdict.h"
#include "base/sort.h"
#include "base/text.h"
#include "report/kernel_label.h"
#include "report/text/summary.h"
#include <stdio.h>
#include <string.h>

struct kernel_list {
    const struct profile *profile;
    struct profile_kernel *const *kernels;
    size_t count;
    struct launches all;
};

static struct figure margin_of(const struct launches *launches) {
    struct figure figure = {"-"};
    if (launches->estimated > 0) {
        snprintf(figure.text, sizeof figure.text, "+-%.20s",
                 figure_fine_percent(launches->margin_ns, launches->gpu_ns).text);
    }
    return figure;
}

static struct grid_row make_row(const struct grid *grid, const struct kernel_list *list,
                                const char *name, const struct launches *launches,
                                const struct histogram *spread) {
    const struct profile *profile = list->profile;
    enum time_unit unit = grid->page->unit;
    if (profile->launches.timed == 0) {
        return (struct grid_row){
            .name = name,
            .cells = {
                figure_count(launches->calls), figure_time(launches->launch_ns, unit),
                figure_time(launches->calls ? launches->launch_ns / launches->calls : 0, unit)}};
    }
    uint64_t known = launches->timed + launches->estimated;
    uint64_t p99_ns = 0;
    bool has_p99 = spread && histogram_percentile(spread, 99, &p99_ns);
    return (struct grid_row){
        .name = name,
        .cells = {figure_count(launches->calls), summary_gpu_time(profile, launches, unit),
                  figure_percent(launches->gpu_ns,
                                 known ? greater(list->all.gpu_ns, launches->gpu_ns) : 0),
                  figure_time_if(known, known ? launches->gpu_ns / known : 0, unit),
                  figure_time_if(has_p99, p99_ns, unit),
                  profile->launches.estimated ? margin_of(launches) : (struct figure){""}}};
}

/* Adds its size and where it was built, as far as there is room. */
static void label_graph(char *out, size_t bytes, const char *label,
                        const struct profile_kernel *graph, size_t columns) {
    char words[sizeof(struct path_text) + 64];
    snprintf(words, sizeof words, " (%s node%s%s%s)", figure_count(graph->graph_nodes).text,
             graph->graph_nodes == 1 ? "" : "s", graph->graph_region->parent ? ", built in " : "",
             summary_path(graph->graph_region).text);
    snprintf(out, bytes, "%s%s", label, words);
    const char *joint = strstr(label, GRAPH_NAME_JOINT);
    /* Without a region to tell graphs apart, their kernels must. */
    if (text_columns(out) > columns && joint && graph->graph_region->parent) {
        snprintf(out, bytes, "%.*s" GRAPH_NAME_JOINT "...%s", (int)(joint - label), label, words);
    }
    if (text_columns(out) > columns) {
        snprintf(out, bytes, "%s", label);
    }
}

static void add_kernel(struct grid *grid, const struct kernel_list *list, const char *label,
                       const struct profile_kernel *kernel) {
    char graph[sizeof(struct path_text) + 512];
    if (kernel->graph_region) {
        label_graph(graph, sizeof graph, label, kernel,
                    grid->printing ? grid->name_columns : SIZE_MAX);
        label = graph;
    }
    struct grid_row row = make_row(grid, list, label, &kernel->launches, kernel->gpu);
    if (verdict_too_short(list->profile, kernel)) {
        struct figure mean = row.cells[3];
        snprintf(row.cells[3].text, sizeof mean.text, "*%.30s", mean.text);
    }
    grid_add(grid, &row);
}

static size_t rows_shown(const struct page *page, size_t count) {
    return page->top < count ? page->top : count;
}

static void fill(struct grid *grid, const void *rows) {
    const struct kernel_list *list = rows;
    struct page *page = grid->page;
    size_t shown = rows_shown(page, list->count);
    const char **labels = arena_alloc(page->scratch, shown * sizeof *labels);
    for (size_t i = 0; labels && i < shown; i++) {
        labels[i] = list->kernels[i]->name;
    }
    if (labels) {
        kernel_labels(labels, shown, grid->printing ? grid->name_columns : PAGE_COLUMNS,
                      page->scratch);
    }
    struct launches rest = {0};
    for (size_t i = 0; i < list->count; i++) {
        const struct profile_kernel *kernel = list->kernels[i];
        if (i < shown) {
            add_kernel(grid, list, labels ? labels[i] : kernel->name, kernel);
        } else {
            launches_add(&rest, &kernel->launches);
        }
    }
    if (shown < list->count) {
        struct figure name = summary_more(list->count - shown, "kernel");
        struct grid_row row = make_row(grid, list, name.text, &rest, NULL);
        grid_add(grid, &row);
    }
}

static void write_table(struct page *page, const char *title, const struct kernel_list *list) {
    struct grid_row timed = {.name = title,
                             .cells = {{"calls"}, {"GPU"}, {"share"}, {"mean"}, {"p99"}}};
    struct grid_row untimed = {.name = title, .cells = {{"calls"}, {"launch"}, {"per launch"}}};
    if (list->profile->launches.estimated > 0) {
        timed.cells[5] = (struct figure){"95%"};
    }
    if (list->count > 0) {
        page_table(page, list->profile->launches.timed > 0 ? &timed : &untimed, fill, list);
    }
}

void summary_graph_advice(const struct profile *profile, struct page *page) {
    uint64_t graphs_ns = 0;
    for (size_t i = 0; i < profile->kernel_count; i++) {
        graphs_ns +=
            kernel_is_graph(profile->kernels[i]) ? profile->kernels[i]->launches.gpu_ns : 0;
    }
    if (graphs_ns > profile->launches.gpu_ns / 2 && profile->graph_kernel_count == 0) {
        page_sentence(page,
                      "Graphs hold %s of the GPU time; GPUTIME_BACKEND=cupti shows inside them.",
                      figure_percent(graphs_ns, profile->launches.gpu_ns).text);
    }
}

/* The verdict is about the steps, so a start-up that tunes kernels must not head the table. */
static bool shows_only_steps(const struct profile *profile, const struct page *page) {
    const struct launches *all = &profile->launches;
    bool has_much_else = all->outside_steps.gpu_ns > all->gpu_ns / 10 &&
                         profile->steps.startup_ns > profile->steps.other_ns;
    return page->brief && !profile->focus && steps_were_found(&profile->steps) &&
           launches_in_steps(all).gpu_ns > 0 && (profile->steps.warmup > 0 || has_much_else);
}

static bool takes_longer(const void *left, const void *right) {
    const struct profile_kernel *a = left;
    const struct profile_kernel *b = right;
    return a->launches.gpu_ns != b->launches.gpu_ns ? a->launches.gpu_ns > b->launches.gpu_ns
                                                    : a->index < b->index;
}

/* Changes nothing if there is no memory. */
static bool keep_only_steps(struct kernel_list *list, struct arena *scratch) {
    struct profile_kernel *rows = arena_alloc(scratch, list->count * sizeof *rows);
    struct profile_kernel **kept = arena_alloc(scratch, list->count * sizeof(void *));
    if (!rows || !kept) {
        return false;
    }
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        rows[count] = *list->kernels[i];
        rows[count].launches = launches_in_steps(&list->kernels[i]->launches);
        kept[count] = &rows[count];
        count += rows[count].launches.calls > 0;
    }
    sort_pointers(kept, count, takes_longer);
    *list = (struct kernel_list){list->profile, kept, count, launches_in_steps(&list->all)};
    return true;
}

void summary_kernels(const struct profile *profile, struct page *page) {
    struct kernel_list list = {profile, profile->kernels, profile->kernel_count, profile->launches};
    bool of_steps = shows_only_steps(profile, page) && keep_only_steps(&list, page->scratch);
    write_table(page, of_steps ? "Kernel, in the steps" : "Kernel", &list);
    for (size_t i = 0; i < rows_shown(page, list.count); i++) {
        if (verdict_too_short(profile, list.kernels[i])) {
            page_sentence(page, "* Too short for events to resolve; GPUTIME_BACKEND=cupti can.");
            break;
        }
    }
    summary_graph_advice(profile, page);
    write_table(page, "Kernel inside graphs",
                &(struct kernel_list){profile, profile->graph_kernels, profile->graph_kernel_count,
                                      profile->launches});
}
