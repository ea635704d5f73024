/* The summary's table of copies and memsets. */
#include "report/text/summary.h"
#include <stdio.h>

static void fill(struct grid *grid, const void *rows) {
    const struct profile *profile = rows;
    bool listed[2 * COPY_KIND_COUNT] = {false};
    for (;;) {
        const struct copies *top = NULL;
        size_t index = 0;
        for (size_t i = 0; i < LENGTH(listed); i++) {
            const struct copies *all = &profile->copies[i / 2][i % 2];
            if (!listed[i] && all->work.calls > 0 &&
                (!top || all->work.gpu_ns > top->work.gpu_ns)) {
                top = all;
                index = i;
            }
        }
        if (!top) {
            return;
        }
        listed[index] = true;
        enum copy_kind kind = (enum copy_kind)(index / 2);
        bool with_host = kind == COPY_HTOD || kind == COPY_DTOH || kind == COPY_HTOH;
        bool pinned = with_host && !profile->memory_unknown[kind];
        char name[64];
        snprintf(name, sizeof name, "%s%s", copy_labels[kind].words,
                 index % 2 ? ", pageable"
                 : pinned  ? ", pinned"
                           : "");
        /* Bytes are counted for every call, so the rate needs a time for every call. */
        bool whole =
            top->work.timed + top->work.estimated >= top->work.calls - top->work.calls / 100;
        grid_add(grid, &(struct grid_row){
                           .name = name,
                           .cells = {figure_count(top->work.calls), figure_bytes(top->bytes),
                                     summary_gpu_time(profile, &top->work, grid->page->unit),
                                     figure_bandwidth(top->bytes, whole ? top->work.gpu_ns : 0)}});
    }
}

void summary_copies(const struct profile *profile, struct page *page) {
    static const struct grid_row heading = {
        .name = "Copy", .cells = {{"calls"}, {"bytes"}, {"GPU"}, {"bandwidth"}}};
    for (size_t kind = 0; kind < COPY_KIND_COUNT; kind++) {
        if (profile->copies[kind][0].work.calls + profile->copies[kind][1].work.calls > 0) {
            page_table(page, &heading, fill, profile);
            return;
        }
    }
}
