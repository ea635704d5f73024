/* A diff as people read it. For the command. */
#ifndef REPORT_DIFF_TEXT_H
#define REPORT_DIFF_TEXT_H

#include "analysis/diff.h"
#include "report/page.h"

/* One line on the run that `title` ("Old" or "New") was read from. */
void diff_write_run(struct page *page, const char *title, const char *path,
                    const struct profile *profile);

/* The gate's verdict, with a line for each row that fails. Returns how many do. */
size_t diff_write_gate(const struct diff *diff, double limit_percent, struct page *page);

void diff_write_tables(const struct diff *diff, struct page *page);

#endif
