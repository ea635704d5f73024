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
    const struct profile_member alone = {
        .complete = profile->complete, .ended = profile->ended, .hang = profile->hang};
    bool merged = set.count > 0;
    struct rank_list hung = {0};
    struct rank_list killed = {0};
    struct rank_list incomplete = {0};
    const char *signal = NULL;
    for (size_t i = 0; i < (merged ? set.count : 1); i++) {
        const struct profile_member *member = merged ? set.ranks[i] : &alone;
        if (member->hang.work_count > 0) {
            rank_list_add(&hung, member);
        } else if (!member->complete) {
            rank_list_add(&incomplete, member);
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
    if (incomplete.count > 0) {
        add_clause(&ending, merged ? rank_list_text(&incomplete) : "it",
                   incomplete.count > 1 ? "are still running, or were killed"
                                        : "is still running, or was killed");
    }
    struct rank_list missing = rank_list_of_missing(&set);
    if (missing.count > 0) {
        add_clause(&ending, "there is no profile from", rank_list_text(&missing));
    }
    pool_release(&pool);
    return ending;
}
