/* The summary's table of kernels. */
#include "report/kernel_label.h"
#include "report/summary.h"

static struct grid_row make_row(const struct grid *grid, const struct profile *profile,
                                const char *name, const struct launches *launches,
                                const struct histogram *spread) {
    enum time_unit unit = grid->page->unit;
    if (profile->launches.timed == 0) {
        return (struct grid_row){
            .name = name,
            .cells = {
                figure_count(launches->calls), figure_time(launches->launch_ns, unit),
                figure_time(launches->calls ? launches->launch_ns / launches->calls : 0, unit)}};
    }
    bool timed = launches->timed > 0;
    uint64_t p99_ns = 0;
    bool has_p99 = spread && histogram_percentile(spread, 99, &p99_ns);
    return (struct grid_row){
        .name = name,
        .cells = {figure_count(launches->calls), figure_time_if(timed, launches->gpu_ns, unit),
                  figure_percent(launches->gpu_ns, timed ? profile->launches.gpu_ns : 0),
                  figure_time_if(timed, timed ? launches->gpu_ns / launches->timed : 0, unit),
                  figure_time_if(has_p99, p99_ns, unit)}};
}

static void fill(struct grid *grid, const void *rows) {
    const struct profile *profile = rows;
    struct page *page = grid->page;
    size_t shown = page->top < profile->kernel_count ? page->top : profile->kernel_count;
    const char **labels = arena_alloc(page->scratch, shown * sizeof *labels);
    for (size_t i = 0; labels && i < shown; i++) {
        labels[i] = profile->kernels[i]->name;
    }
    if (labels) {
        kernel_labels(labels, shown, grid->printing ? grid->name_columns : PAGE_COLUMNS,
                      page->scratch);
    }
    struct launches rest = {0};
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = profile->kernels[i];
        if (i < shown) {
            struct grid_row row = make_row(grid, profile, labels ? labels[i] : kernel->name,
                                           &kernel->launches, kernel->gpu);
            grid_add(grid, &row);
        } else {
            launches_add(&rest, &kernel->launches);
        }
    }
    if (shown < profile->kernel_count) {
        struct figure name = summary_more(profile->kernel_count - shown, "kernel");
        struct grid_row row = make_row(grid, profile, name.text, &rest, NULL);
        grid_add(grid, &row);
    }
}

void summary_kernels(const struct profile *profile, struct page *page) {
    static const struct grid_row timed = {
        .name = "Kernel", .cells = {{"calls"}, {"GPU"}, {"share"}, {"mean"}, {"p99"}}};
    static const struct grid_row untimed = {.name = "Kernel",
                                            .cells = {{"calls"}, {"launch"}, {"per launch"}}};
    if (profile->kernel_count > 0) {
        page_table(page, profile->launches.timed > 0 ? &timed : &untimed, fill, profile);
    }
}
