#include "report/page.h"

#include "base/text.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define GUTTER 2
#define MIN_NAME_COLUMNS 16

void page_sentence(struct page *page, const char *format, ...) {
    char sentence[OUT_MIN_CAPACITY];
    char shown[TEXT_BYTES(PAGE_COLUMNS)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    size_t used = 0;
    char *rest = NULL;
    for (char *word = strtok_r(sentence, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        size_t columns = text_columns(text_display(shown, word, PAGE_COLUMNS - GUTTER));
        if (used > 0) {
            bool wraps = used + 1 + columns > PAGE_COLUMNS;
            out_text(page->out, wraps ? "\n  " : " ");
            used = wraps ? GUTTER : used + 1;
        }
        out_text(page->out, shown);
        used += columns;
    }
    out_text(page->out, "\n");
}

static void widen(size_t *columns, size_t needed) {
    *columns = needed > *columns ? needed : *columns;
}

void grid_add(struct grid *grid, const struct grid_row *row) {
    size_t cells = GRID_MAX_CELLS;
    while (cells > 0 && row->cells[cells - 1].text[0] == '\0') {
        cells--;
    }
    if (!grid->printing) {
        widen(&grid->name_columns, row->indent + text_columns(row->name));
        for (size_t i = 0; i < cells; i++) {
            widen(&grid->cell_columns[i], GUTTER + strlen(row->cells[i].text));
        }
        return;
    }
    char shown[TEXT_BYTES(PAGE_COLUMNS)];
    size_t indent = row->indent < grid->name_columns / 2 ? row->indent : grid->name_columns / 2;
    text_display(shown, row->name, grid->name_columns - indent);
    size_t padding = cells > 0 ? excess(grid->name_columns - indent, text_columns(shown)) : 0;
    out_format(grid->page->out, "%*s%s%*s", (int)indent, "", shown, (int)padding, "");
    for (size_t i = 0; i < cells && grid->cell_columns[i] > 0; i++) {
        out_format(grid->page->out, "%*s", (int)grid->cell_columns[i], row->cells[i].text);
    }
    out_text(grid->page->out, "\n");
}

void page_table(struct page *page, const struct grid_row *heading,
                void (*fill)(struct grid *grid, const void *rows), const void *rows) {
    struct grid grid = {.page = page, .name_columns = MIN_NAME_COLUMNS};
    grid_add(&grid, heading);
    fill(&grid, rows);

    /* Days in microseconds don't all fit: the last columns give way, not the page's width. */
    size_t room = PAGE_COLUMNS;
    for (size_t i = 0; i < GRID_MAX_CELLS; i++) {
        if (grid.cell_columns[i] + MIN_NAME_COLUMNS > room) {
            grid.cell_columns[i] = 0;
            break;
        }
        room -= grid.cell_columns[i];
    }
    grid.name_columns = grid.name_columns < room ? grid.name_columns : room;
    grid.printing = true;
    out_text(page->out, "\n");
    grid_add(&grid, heading);
    fill(&grid, rows);
}
