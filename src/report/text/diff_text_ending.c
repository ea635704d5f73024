#include "report/text/diff_text_ending.h"

#include "report/text/summary_ranks.h"
#include <stdio.h>

static void add_clause(struct run_ending *ending, const char *first, const char *second) {
    size_t length = strlen(ending->text);
    snprintf(ending->text + length, sizeof ending->text - length, "%s%.160s %.160s",
             length > 0 ? "; " : "", first, second);
}

static bool is_signal(const char *ended) {
    return ended && strncmp(ended, "SIG", 3) == 0;
}

struct run_ending run_ending_of(const struct profile *profile) {
    struct pool pool = {0};
    struct rank_set set = ranks_of(profile, &pool);
    const struct profile_member alone = {.process = profile->process,
                                         .complete = profile->complete,
                                         .ended = profile->ended,
                                         .hang = profile->hang};
    bool merged = set.count > 0;
    struct rank_list hung = {0};
    struct rank_list killed = {0};
    struct rank_list incomplete[LIVENESS_GONE + 1] = {0};
    const char *signal = NULL;
    for (size_t i = 0; i < (merged ? set.count : 1); i++) {
        const struct profile_member *member = merged ? set.ranks[i] : &alone;
        if (member->hang.work_count > 0) {
            rank_list_add(&hung, member);
        } else if (!member->complete) {
            rank_list_add(&incomplete[member->process.liveness], member);
        } else if (is_signal(member->ended)) {
            rank_list_add(&killed, member);
            signal = !signal || strcmp(signal, member->ended) == 0 ? member->ended : "signals";
        }
    }
    struct run_ending ending = {.hung = hung.count > 0};
    if (hung.count > 0) {
        add_clause(&ending, merged ? rank_list_text(&hung) : "it", "hung");
    }
    if (signal) {
        char ended[64];
        snprintf(ended, sizeof ended, "%s ended by %.40s", killed.count > 1 ? "were" : "was",
                 signal);
        add_clause(&ending, merged ? rank_list_text(&killed) : "it", ended);
    }
    static const char *const states[][2] = {
        [LIVENESS_UNKNOWN] = {"is still running, or was killed",
                              "are still running, or were killed"},
        [LIVENESS_RUNNING] = {"is still running", "are still running"},
        [LIVENESS_GONE] = {"ended without a last report", "ended without a last report"}};
    for (size_t i = 0; i < LENGTH(incomplete); i++) {
        if (incomplete[i].count > 0) {
            add_clause(&ending, merged ? rank_list_text(&incomplete[i]) : "it",
                       states[i][incomplete[i].count > 1]);
        }
    }
    struct rank_list missing = rank_list_of_missing(&set);
    if (missing.count > 0) {
        add_clause(&ending, "there is no profile from", rank_list_text(&missing));
    }
    pool_release(&pool);
    return ending;
}
