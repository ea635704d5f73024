#include "report/text/summary_ranks.h"

#include "base/clock.h"
#include <stdio.h>

#define LONG_WAIT_NS (2 * SECOND_NS)
#define LONG_WAIT_STEPS 10

static void write_heading(const struct profile *profile, const struct rank_set *set,
                          struct page *page, struct pool *pool) {
    struct lookup hosts = {0};
    uint64_t wall_ns = 0;
    for (size_t i = 0; i < profile->member_count; i++) {
        const struct profile_member *member = &profile->members[i];
        lookup_place(&hosts, pool, NULL, NULL, member->process.host);
        wall_ns = member->wall_ns > wall_ns ? member->wall_ns : wall_ns;
    }
    char place[208];
    if (hosts.count == 1) {
        snprintf(place, sizeof place, "%.200s", profile->process.host);
    } else {
        snprintf(place, sizeof place, "%s hosts", figure_count(hosts.count).text);
    }
    page_sentence(page, "gputime: %.200s, %s on %s, %.99s, wall time %s", profile->process.command,
                  rank_set_size(set).text, place,
                  profile->device_count ? profile->devices->name : "no GPU seen",
                  figure_time(wall_ns, page->unit).text);
}

/* Python's forked workers always end with _exit. */
static bool ended_early(const struct profile_member *member) {
    return member->complete && member->ended && strcmp(member->ended, "exit") != 0 &&
           !(member->process.worker && strcmp(member->ended, "_exit") == 0);
}

/* Members come by rank. */
static void write_shared_ranks(const struct profile *profile, struct page *page) {
    struct rank_list shared = {0};
    for (size_t i = 1; i < profile->member_count; i++) {
        const struct profile_member *member = &profile->members[i];
        if (ranks_are_shared(member - 1, member) &&
            (i < 2 || !ranks_are_shared(member - 2, member))) {
            rank_list_add(&shared, member);
        }
    }
    if (shared.count > 0) {
        page_sentence(
            page,
            "Perhaps several jobs: more than one process ran steps on the GPU as %s. Name "
            "one job's files to see it alone.",
            rank_list_text(&shared));
    }
}

/* Without GPUTIME_HANG, this is the only sign of a hang. */
static void write_long_waits(const struct rank_set *set, struct page *page) {
    struct rank_list waiting = {0};
    uint64_t least_ns = UINT64_MAX;
    for (size_t i = 0; i < set->count; i++) {
        const struct profile_member *member = set->ranks[i];
        uint64_t step_ns = member->work.steps > 0 ? member->work.wall_ns / member->work.steps : 0;
        if (member->unfinished_wait_ns > greater(LONG_WAIT_NS, LONG_WAIT_STEPS * step_ns)) {
            rank_list_add(&waiting, member);
            least_ns = lesser(least_ns, member->unfinished_wait_ns);
        }
    }
    if (waiting.count > 0) {
        page_sentence(page, "Still waiting for the GPU: %s, for %s%s so far.",
                      rank_list_text(&waiting), waiting.count > 1 ? "at least " : "",
                      figure_time(least_ns, page->unit).text);
    }
}

static void write_attendance(const struct profile *profile, const struct rank_set *set,
                             struct page *page, struct pool *pool) {
    static const char *const states[] = {[LIVENESS_UNKNOWN] =
                                             "still running or killed after the last write",
                                         [LIVENESS_RUNNING] = "still running",
                                         [LIVENESS_GONE] = "ended without a last report"};
    struct rank_list missing = rank_list_of_missing(set);
    struct rank_list incomplete[LIVENESS_GONE + 1] = {0};
    struct lookup endings = {0};
    if (missing.count > 0) {
        page_sentence(page, "Missing: no profile from %s.", rank_list_text(&missing));
    }
    for (size_t i = 0; i < set->count; i++) {
        const struct profile_member *member = set->ranks[i];
        if (!member->complete) {
            rank_list_add(&incomplete[member->process.liveness], member);
        } else if (ended_early(member)) {
            void **list = lookup_place(&endings, pool, NULL, NULL, member->ended);
            *list = *list ? *list : pool_alloc(pool, 1, sizeof(struct rank_list));
            rank_list_add(*list, member);
        }
    }
    for (size_t i = 0; i < LENGTH(incomplete); i++) {
        if (incomplete[i].count > 0) {
            page_sentence(page, "Incomplete: %s, %s.", rank_list_text(&incomplete[i]), states[i]);
        }
    }
    for (size_t i = 0; i < set->count; i++) {
        const struct profile_member *member = set->ranks[i];
        void **list =
            ended_early(member) ? lookup_place(&endings, pool, NULL, NULL, member->ended) : NULL;
        if (list && *list) {
            page_sentence(page, "Ended by %.40s: %s.", member->ended, rank_list_text(*list));
            *list = NULL;
        }
    }
    if (profile->member_count > set->count) {
        page_sentence(page,
                      "Processes without a rank of their own, which are in the sums but are not "
                      "compared: %s.",
                      figure_count(profile->member_count - set->count).text);
    }
}

static void write_sums(const struct profile *profile, const struct rank_set *set,
                       struct page *page) {
    uint64_t worker_count = 0;
    for (size_t i = 0; i < profile->member_count; i++) {
        worker_count += profile->members[i].workers;
    }
    char steps[64] = "";
    char workers[128] = "";
    if (ranks_have_steps(set)) {
        snprintf(steps, sizeof steps, ", of %s steps on average",
                 figure_count(mean_process_steps(profile)).text);
    }
    if (worker_count > 0) {
        snprintf(workers, sizeof workers, "The regions of %s worker%s count for %s.",
                 figure_count(worker_count).text, worker_count == 1 ? "" : "s",
                 profile->member_count > 1 ? "their ranks" : "this process");
    }
    if (profile->member_count > 1) {
        page_sentence(page,
                      "Below, times and counts are summed over %s %s%s. Shares, rates and figures "
                      "per step are the mean %s.%s%s",
                      figure_count(profile->member_count).text,
                      set->ranked && set->count == profile->member_count ? "ranks" : "processes",
                      steps, set->ranked ? "rank's" : "process's", workers[0] ? " " : "", workers);
    } else if (worker_count > 0) {
        page_sentence(page, "%s", workers);
    }
}

void summary_ranks_heading(const struct profile *profile, struct page *page) {
    struct pool pool = {0};
    struct rank_set set = ranks_of(profile, &pool);
    write_heading(profile, &set, page, &pool);
    pool_release(&pool);
}

void summary_ranks_findings(const struct profile *profile, struct page *page) {
    struct pool pool = {0};
    struct rank_set set = ranks_of(profile, &pool);
    if (!ranks_are_one_job(&set)) {
        page_sentence(page, "Perhaps unrelated: these processes ran at the same time, but have no "
                            "ranks or collectives, so they are summed but not compared.");
    }
    write_shared_ranks(profile, page);
    if (!profile->focus) {
        if (!summary_ranks_stuck(&set, page, &pool)) {
            write_long_waits(&set, page);
        }
        summary_ranks_balance(profile, page);
    }
    write_attendance(profile, &set, page, &pool);
    write_sums(profile, &set, page);
    pool_release(&pool);
}
