/* The summary that people read, drawn from a profile alone. */
#ifndef REPORT_TEXT_SUMMARY_H
#define REPORT_TEXT_SUMMARY_H

#include "profile/profile.h"
#include "report/page.h"

void summary_write(const struct profile *profile, struct page *page);

/* Its parts, each of which prints nothing where it has no rows. */
void summary_heading(const struct profile *profile, struct page *page);
void summary_hang(const struct profile *profile, struct page *page);
void summary_conclusion(const struct profile *profile, struct page *page);
void summary_findings(const struct profile *profile, struct page *page);
void summary_findings_in_words(const struct profile *profile, struct page *page);
void summary_tables(const struct profile *profile, struct page *page); /* all of those below */
void summary_steps(const struct profile *profile, struct page *page);
void summary_timers(const struct profile *profile, struct page *page);
void summary_regions(const struct profile *profile, struct page *page);
void summary_kernels(const struct profile *profile, struct page *page);
void summary_graph_advice(const struct profile *profile, struct page *page); /* within the last */
void summary_copies(const struct profile *profile, struct page *page);
void summary_waits(const struct profile *profile, struct page *page);
void summary_idle(const struct profile *profile, struct page *page);
void summary_coverage(const struct profile *profile, struct page *page);

/* The last line of a short summary, which says how to get the rest. */
void summary_hint(const struct profile *profile, struct page *page);

/* "step/load", cut at the front if it is long. */
struct path_text {
    char text[512];
};
struct path_text summary_path(const struct profile_region *region);

/* A kernel's label in at most `columns`, or such as "a copy to the host". */
struct path_text summary_work(struct profile_work work, size_t columns, struct arena *scratch);

/* With "~" before an estimate. */
struct figure summary_gpu_time(const struct profile *profile, const struct launches *launches,
                               enum time_unit unit);

/* "train.py:41 in main", or "solve in app" for native code whose line is not known. */
struct path_text summary_frame(const struct profile_frame *frame);

/* Such as "train.py:41 in main, waiting for the DataLoader". */
struct path_text summary_finding(const struct profile *profile,
                                 const struct profile_finding *finding);

/* "a 4-byte" or "a 1.20 MB". */
struct figure summary_size(uint64_t bytes);

/* Such as "(12 more kernels)". */
struct figure summary_more(size_t count, const char *noun);

#endif
