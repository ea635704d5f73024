/* What the summary says about the run over time. */
#ifndef REPORT_TEXT_SUMMARY_HISTORY_H
#define REPORT_TEXT_SUMMARY_HISTORY_H

#include "profile/profile.h"
#include "report/page.h"

/* A sentence each on start-up, other loops, changes in step time, what recurs and single slow
 * steps, where there are any. */
void summary_history(const struct profile *profile, struct page *page);

#endif
