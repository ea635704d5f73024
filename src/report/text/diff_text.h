/* A diff as people read it. For the command. */
#ifndef REPORT_TEXT_DIFF_TEXT_H
#define REPORT_TEXT_DIFF_TEXT_H

#include "analysis/diff.h"
#include "report/page.h"
#include "report/text/diff_text_ending.h"

/* One line on the run that `title` ("Old" or "New") was read from. */
void diff_write_run(struct page *page, const char *title, const char *path,
                    const struct profile *profile);

/* A line on the "old" or "new" run, unless it finished. */
void diff_write_ending(struct page *page, const char *which, const struct run_ending *ending);

/* The gate's verdict, with a line for each figure that fails and each row that explains it. Returns
 * whether the gate fails. */
bool diff_write_gate(struct diff *diff, double limit_percent, const struct run_ending *new_ending,
                     struct page *page);

void diff_write_findings(const struct diff *diff, const struct profile *new, struct page *page);

/* A line unless steps are compared. */
void diff_write_basis(const struct diff *diff, struct page *page);

void diff_write_tables(const struct diff *diff, struct page *page);

#endif
