/* The summary's tables of devices and of idle gaps. */
#include "report/text/summary.h"
#include <stdio.h>

#define GAP_ROWS 3
#define GAP_NAME_COLUMNS 28

static void fill_devices(struct grid *grid, const void *rows) {
    const struct profile *profile = rows;
    enum time_unit unit = grid->page->unit;
    for (size_t i = 0; i < profile->device_count; i++) {
        const struct profile_device *device = &profile->devices[i];
        char name[160];
        snprintf(name, sizeof name, "%d: %.99s", device->index, device->name);
        grid_add(grid, &(struct grid_row){
                           .name = name,
                           .cells = {figure_time_if(device->measured, device->busy_ns, unit),
                                     figure_time_if(device->measured, device->idle_ns, unit),
                                     figure_percent(device->busy_ns,
                                                    device->busy_ns + device->idle_ns)}});
    }
}

static void fill_gaps(struct grid *grid, const void *rows) {
    const struct profile *profile = rows;
    struct page *page = grid->page;
    for (size_t i = 0; i < profile->gap_count && i < GAP_ROWS && i < page->top; i++) {
        const struct profile_gap *gap = profile->gaps[i];
        char name[2 * sizeof(struct path_text) + 8];
        snprintf(name, sizeof name, "%s -> %s",
                 summary_work(gap->before, GAP_NAME_COLUMNS, page->scratch).text,
                 summary_work(gap->after, GAP_NAME_COLUMNS, page->scratch).text);
        grid_add(grid, &(struct grid_row){.name = name,
                                          .cells = {figure_count(gap->count),
                                                    figure_time(gap->idle_ns, page->unit),
                                                    figure_time(gap->max_ns, page->unit)}});
    }
}

void summary_idle(const struct profile *profile, struct page *page) {
    static const struct grid_row devices = {.name = "Device",
                                            .cells = {{"busy"}, {"idle"}, {"share"}}};
    static const struct grid_row gaps = {.name = "GPU idle between",
                                         .cells = {{"gaps"}, {"total"}, {"max"}}};
    uint64_t span_ns = 0;
    for (size_t i = 0; i < profile->device_count; i++) {
        span_ns += profile->devices[i].busy_ns + profile->devices[i].idle_ns;
    }
    if (profile->device_count > 1 && span_ns > 0) {
        page_table(page, &devices, fill_devices, profile);
    }
    /* Only where regions don't already say it. */
    if (profile->gap_count > 0 &&
        profile->root.idle_ns + profile->unattributed_idle_ns > span_ns / 20) {
        page_table(page, &gaps, fill_gaps, profile);
    }
}
