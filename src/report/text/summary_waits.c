/* The summary's table of the CPU's waits for the GPU. */
#include "base/text.h"
#include "report/text/summary.h"
#include <stdio.h>
#include <string.h>

#define WORK_COLUMNS 30
/* Past this many rows, small waits are summed unless more rows than usual were asked for. */
#define MAJOR_ROWS 3

static void add_wait(struct grid *grid, const char *name, const struct profile_wait *wait) {
    enum time_unit unit = grid->page->unit;
    grid_add(grid, &(struct grid_row){.name = name,
                                      .cells = {figure_count(wait->calls),
                                                figure_time(wait->wait_ns, unit),
                                                figure_time(wait->max_ns, unit)}});
}

/* Such as "a 4-byte copy to the host"; the calls of a row are of about one size. */
static struct path_text describe_work(const struct profile_wait *wait, struct arena *scratch) {
    uint64_t bytes = wait->calls ? wait->bytes / wait->calls : 0;
    struct path_text text = summary_work(wait->after, WORK_COLUMNS, scratch);
    if (!wait->after.kernel && bytes > 0 && wait->after.copy != COPY_KIND_COUNT) {
        snprintf(text.text, sizeof text.text, "%s %s", summary_size(bytes).text,
                 copy_labels[wait->after.copy].words);
    }
    return text;
}

/* The end of a path is what tells it apart. */
static struct path_text path_within(const struct profile_region *region, size_t columns) {
    struct path_text path = summary_path(region);
    if (text_columns(path.text) <= columns) {
        return path;
    }
    const char *tail = path.text;
    for (const char *slash; text_columns(tail) + 4 > columns && (slash = strchr(tail, '/'));) {
        tail = slash + 1;
    }
    struct path_text text;
    snprintf(text.text, sizeof text.text, "%s%.500s", tail == path.text ? "" : ".../", tail);
    return text;
}

static void name_wait(char *name, size_t size, const struct profile_wait *wait,
                      const struct grid *grid) {
    bool has_work = wait->after.kernel || wait->after.copy != COPY_KIND_COUNT;
    bool is_the_work = has_work && wait->kind == WAIT_COPY;
    struct path_text work =
        has_work ? describe_work(wait, grid->page->scratch) : (struct path_text){""};
    char before[sizeof work + 64];
    char after[sizeof work + 16];
    snprintf(before, sizeof before, "%s%s%s", wait->unfinished ? "unfinished " : "",
             is_the_work ? work.text : wait_labels[wait->kind].words,
             wait->region->parent ? " in "
             : wait->other_thread ? " on other threads"
                                  : "");
    snprintf(after, sizeof after, "%s%s", has_work && !is_the_work ? ", after " : "",
             is_the_work ? "" : work.text);
    size_t room = grid->printing
                      ? excess(grid->name_columns, text_columns(before) + text_columns(after))
                      : SIZE_MAX;
    snprintf(name, size, "%s%s%s", before, path_within(wait->region, room).text, after);
}

/* Every program allocates and frees a little. */
static bool is_noise(const struct profile *profile, const struct profile_wait *wait) {
    return !wait_is_for_gpu(wait->kind) && wait->wait_ns < profile->wall_ns / 100;
}

static void fill(struct grid *grid, const void *rows) {
    const struct profile *profile = rows;
    struct profile_wait rest = {0};
    size_t shown = 0;
    size_t folded = 0;
    for (size_t i = 0; i < profile->wait_count; i++) {
        const struct profile_wait *wait = profile->waits[i];
        bool minor = shown >= MAJOR_ROWS && wait->wait_ns < profile->waits[0]->wait_ns / 50;
        if (is_noise(profile, wait)) {
            continue;
        }
        if (shown < grid->page->top && (!minor || grid->page->top > USUAL_ROWS_PER_TABLE)) {
            char name[4 * sizeof(struct path_text)];
            name_wait(name, sizeof name, wait, grid);
            add_wait(grid, name, wait);
            shown++;
        } else {
            rest.calls += wait->calls;
            rest.wait_ns += wait->wait_ns;
            rest.max_ns = wait->max_ns > rest.max_ns ? wait->max_ns : rest.max_ns;
            folded++;
        }
    }
    if (folded > 0) {
        add_wait(grid, summary_more(folded, "wait").text, &rest);
    }
}

void summary_waits(const struct profile *profile, struct page *page) {
    static const struct grid_row heading = {.name = "Wait",
                                            .cells = {{"calls"}, {"total"}, {"max"}}};
    for (size_t i = 0; i < profile->wait_count; i++) {
        if (!is_noise(profile, profile->waits[i])) {
            page_table(page, &heading, fill, profile);
            return;
        }
    }
}
