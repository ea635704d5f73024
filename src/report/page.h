/* The summary's layout: tables and wrapped sentences within 100 columns. All text is escaped. */
#ifndef REPORT_PAGE_H
#define REPORT_PAGE_H

#include "base/arena.h"
#include "report/figure.h"
#include "report/out.h"

#define PAGE_COLUMNS 100
#define GRID_MAX_CELLS 7
/* Rows per table where none were asked for: in the short summary, and elsewhere. */
#define BRIEF_ROWS 5
#define USUAL_ROWS_PER_TABLE 10

struct profile_region;

struct page {
    struct out *out;
    struct arena *scratch;
    enum time_unit unit;
    size_t top; /* rows per table; 0 asks summary_write for the short summary */
    bool brief; /* the short summary, which leaves most tables out */
    /* What regions are ranked by; NULL for the longer of their wall time and GPU time. */
    uint64_t (*region_weight)(const struct profile_region *region);
};

/* Wraps at spaces; later lines are indented. */
void page_sentence(struct page *page, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

struct grid_row {
    const char *name;
    size_t indent;
    struct figure cells[GRID_MAX_CELLS];
};

/* A name on the left, then figures aligned to the right. A table is filled twice, so that no row
 * need be kept: first to measure it, then to print it. */
struct grid {
    struct page *page;
    bool printing;
    size_t name_columns;
    size_t cell_columns[GRID_MAX_CELLS];
};

void grid_add(struct grid *grid, const struct grid_row *row);

/* Calls `fill` twice with `rows`. In the second call `name_columns` is the room for a name. */
void page_table(struct page *page, const struct grid_row *heading,
                void (*fill)(struct grid *grid, const void *rows), const void *rows);

#endif
