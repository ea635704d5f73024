/* The tables that follow the summary's region tree. Each prints nothing where it has no rows. */
#ifndef REPORT_TEXT_SUMMARY_REGION_SUMS_H
#define REPORT_TEXT_SUMMARY_REGION_SUMS_H

#include "report/text/summary.h"

/* `tree_is_cut` tells that some regions were not shown. */
void summary_region_totals(const struct profile *profile, struct page *page, bool tree_is_cut);
void summary_regions_in_graphs(const struct profile *profile, struct page *page);

#endif
