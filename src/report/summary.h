/* The summary that people read, drawn from a profile alone. */
#ifndef REPORT_SUMMARY_H
#define REPORT_SUMMARY_H

#include "profile/profile.h"
#include "report/page.h"

void summary_write(const struct profile *profile, struct page *page);

/* Its parts, each of which prints nothing where it has no rows. */
void summary_steps(const struct profile *profile, struct page *page);
void summary_timers(const struct profile *profile, struct page *page);
void summary_regions(const struct profile *profile, struct page *page);
void summary_kernels(const struct profile *profile, struct page *page);
void summary_waits(const struct profile *profile, struct page *page);

/* "step/load", cut at the front if it is long. */
struct path_text {
    char text[512];
};
struct path_text summary_path(const struct profile_region *region);

/* Such as "(12 more kernels)". */
struct figure summary_more(size_t count, const char *noun);

#endif
