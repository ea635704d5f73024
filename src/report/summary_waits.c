/* The summary's table of the CPU's waits for the GPU. */
#include "report/summary.h"
#include <stdio.h>

static void add_wait(struct grid *grid, const char *name, const struct profile_wait *wait) {
    enum time_unit unit = grid->page->unit;
    grid_add(grid, &(struct grid_row){
                       .name = name,
                       .cells = {figure_count(wait->calls), figure_time(wait->wait_ns, unit),
                                 figure_time(wait->calls ? wait->wait_ns / wait->calls : 0, unit),
                                 figure_time(wait->max_ns, unit)}});
}

static void fill(struct grid *grid, const void *rows) {
    const struct profile *profile = rows;
    struct profile_wait rest = {0};
    for (size_t i = 0; i < profile->wait_count; i++) {
        const struct profile_wait *wait = profile->waits[i];
        if (i < grid->page->top) {
            char name[sizeof(struct path_text) + 64];
            snprintf(name, sizeof name, "%s%s%s%s", wait->unfinished ? "unfinished " : "",
                     wait_labels[wait->kind].words,
                     wait->region->parent ? " in "
                     : wait->other_thread ? " on other threads"
                                          : "",
                     summary_path(wait->region).text);
            add_wait(grid, name, wait);
        } else {
            rest.calls += wait->calls;
            rest.wait_ns += wait->wait_ns;
            rest.max_ns = wait->max_ns > rest.max_ns ? wait->max_ns : rest.max_ns;
        }
    }
    if (profile->wait_count > grid->page->top) {
        add_wait(grid, summary_more(profile->wait_count - grid->page->top, "wait").text, &rest);
    }
}

void summary_waits(const struct profile *profile, struct page *page) {
    static const struct grid_row heading = {.name = "Wait",
                                            .cells = {{"calls"}, {"total"}, {"mean"}, {"max"}}};
    if (profile->wait_count > 0) {
        page_table(page, &heading, fill, profile);
    }
}
