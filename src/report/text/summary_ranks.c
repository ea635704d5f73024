#include "report/text/summary_ranks.h"

#include "analysis/ranks_straggler.h"
#include <stdio.h>

#define OTHER_STRAGGLERS_SHOWN 4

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

static bool ended_early(const struct profile_member *member) {
    return member->complete && member->ended && strcmp(member->ended, "exit") != 0;
}

/* Returns whether there are any. Members come by rank. */
static bool write_shared_ranks(const struct profile *profile, struct page *page) {
    struct rank_list shared = {0};
    const struct profile_member *first = NULL;
    size_t seen = 0;
    for (size_t i = 0; i < profile->member_count; i++) {
        const struct profile_member *member = &profile->members[i];
        if (!member->process.ranked || member->steps == 0 || member->launches.calls == 0) {
            continue;
        }
        if (!first || first->process.rank != member->process.rank) {
            first = member;
            seen = 0;
        }
        if (++seen == 2) {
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
    return shared.count > 0;
}

static void write_attendance(const struct profile *profile, const struct rank_set *set,
                             struct page *page, struct pool *pool) {
    struct rank_list missing = rank_list_of_missing(set);
    struct rank_list incomplete = {0};
    struct lookup endings = {0};
    if (missing.count > 0) {
        page_sentence(page, "Missing: no profile from %s.", rank_list_text(&missing));
    }
    for (size_t i = 0; i < set->count; i++) {
        const struct profile_member *member = set->ranks[i];
        if (!member->complete) {
            rank_list_add(&incomplete, member);
        } else if (ended_early(member)) {
            void **list = lookup_place(&endings, pool, NULL, NULL, member->ended);
            *list = *list ? *list : pool_alloc(pool, 1, sizeof(struct rank_list));
            rank_list_add(*list, member);
        }
    }
    if (incomplete.count > 0) {
        page_sentence(page, "Incomplete: %s, still running or killed after the last write.",
                      rank_list_text(&incomplete));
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
        page_sentence(page, "Processes %s, which are in the sums but are not compared: %s.",
                      set->ranked ? "without a rank of their own" : "that launched nothing",
                      figure_count(profile->member_count - set->count).text);
    }
}

static void describe_place(const struct stragglers *found, struct page *page, char *text,
                           size_t size) {
    const struct straggler *slowest = found->slow;
    size_t length = 0;
    text[0] = '\0';
    if (found->kernel) {
        bool most = 2 * found->kernel_excess_ns > slowest->own_ns - slowest->median_ns;
        length = (size_t)snprintf(
            text, size, " in %s %.400s (+%s)", most ? "kernel" : "many kernels, most of all",
            summary_work((struct profile_work){.kernel = found->kernel}, 80, page->scratch).text,
            figure_time(found->kernel_excess_ns, page->unit).text);
    }
    if (found->region && found->kernel) {
        snprintf(text + length, size - length, ", in region %s", summary_path(found->region).text);
    } else if (found->region) {
        snprintf(text, size, " in region %s (+%s)", summary_path(found->region).text,
                 figure_time(found->region_excess_ns, page->unit).text);
    }
}

static void write_stragglers(const struct rank_set *set, struct page *page, struct pool *pool) {
    struct stragglers found = stragglers_of(set, pool);
    if (found.count == 0) {
        if (found.compared > 1) {
            page_sentence(page, "Balanced: no %s's own work stands out from the others'.",
                          set->ranked ? "rank" : "process");
        }
        return;
    }
    char text[1024];
    const struct straggler *slowest = found.slow;
    describe_place(&found, page, text, sizeof text);
    page_sentence(
        page, "Straggler: %s, on %.64s, is slow%s. Its %s %s%s; the median is %s.",
        rank_name(slowest->member).text, slowest->member->process.host, text,
        slowest->on_gpu ? "kernels other than collectives take" : "CPU work outside waits takes",
        figure_time(slowest->own_ns, page->unit).text, ranks_have_steps(set) ? " a step" : "",
        figure_time(slowest->median_ns, page->unit).text);
    size_t length = 0;
    for (size_t i = 1; i < found.count && i <= OTHER_STRAGGLERS_SHOWN; i++) {
        const struct straggler *slow = &found.slow[i];
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%s on %.64s (%s +%s)",
                                   i > 1 ? ", " : "", rank_name(slow->member).text,
                                   slow->member->process.host, slow->on_gpu ? "GPU" : "CPU",
                                   figure_time(slow->own_ns - slow->median_ns, page->unit).text);
    }
    size_t rest = excess(found.count, OTHER_STRAGGLERS_SHOWN + 1);
    if (rest > 0) {
        snprintf(text + length, sizeof text - length, " and %s more", figure_count(rest).text);
    }
    if (found.count > 1) {
        page_sentence(page, "Also slow: %s.", text);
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
    bool one_job = ranks_are_one_job(&set);
    if (!one_job) {
        page_sentence(page, "Perhaps unrelated: these processes ran at the same time, but have no "
                            "ranks or collectives. Name one file to see it alone.");
    }
    one_job &= !write_shared_ranks(profile, page);
    /* In a hang, every rank's figures are those of its wait. */
    if (!profile->focus && !summary_ranks_stuck(&set, page, &pool) && one_job) {
        write_stragglers(&set, page, &pool);
    }
    write_attendance(profile, &set, page, &pool);
    if (profile->member_count > 1) {
        char steps[64] = "";
        if (ranks_have_steps(&set)) {
            snprintf(steps, sizeof steps, ", of %s steps on average",
                     figure_count(mean_process_steps(profile)).text);
        }
        page_sentence(page,
                      "Below, times and counts are summed over %s processes%s. Shares, rates and "
                      "figures per step are the mean process's.",
                      figure_count(profile->member_count).text, steps);
    }
    pool_release(&pool);
}
