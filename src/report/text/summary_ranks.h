/* The parts of the summary that only a merged profile has. For the command. */
#ifndef REPORT_TEXT_SUMMARY_RANKS_H
#define REPORT_TEXT_SUMMARY_RANKS_H

#include "analysis/order.h"
#include "analysis/ranks.h"
#include "report/text/summary.h"

void summary_ranks_heading(const struct profile *profile, struct page *page);
/* The ranks that are stuck, slow, missing or unfinished. Sentences only. */
void summary_ranks_findings(const struct profile *profile, struct page *page);
/* The lowest, mean and highest of each region and kernel. `order` may be NULL. */
void summary_ranks_tables(const struct profile *profile, const struct order *order,
                          struct page *page);

/* The straggler, stall or uneven stage, or that there is none; and the job's rate. */
void summary_ranks_balance(const struct profile *profile, struct page *page);

/* Returns false, and prints nothing, if no rank is stuck. */
bool summary_ranks_stuck(const struct rank_set *set, struct page *page, struct pool *pool);

/* "8 ranks", "3 of 4 ranks" or "1 process". */
struct rank_set_size {
    char text[96];
};
struct rank_set_size rank_set_size(const struct rank_set *set);

/* Ranks as people list them: "rank 3", "ranks 0-2, 5", "ranks 0, 2, 4 and 90 more". Start from
 * zeros, and add in rising order. */
struct rank_list {
    struct {
        uint64_t first;
        uint64_t last;
    } runs[12];
    size_t run_count;
    uint64_t count;
    uint64_t unlisted;
    bool pids;
    char text[640];
};
void rank_list_add(struct rank_list *list, const struct profile_member *member);
struct rank_list rank_list_of_missing(const struct rank_set *set);
const char *rank_list_text(struct rank_list *list);

#endif
