/* A hang across ranks: who is stuck in what, and who never got there. */
#include "report/text/summary_ranks.h"
#include <stdio.h>

#define GROUPS_SHOWN 6
#define STATE_BYTES 2048

/* Ranks of which the same can be said. */
struct group {
    const char *state;
    struct rank_list ranks;
    uint64_t pending_ns;
};

struct groups {
    struct lookup by_state;
    struct group **all;
    size_t count;
};

static struct group *join_group(struct groups *groups, struct pool *pool, const char *state,
                                const struct profile_member *member) {
    void **place = lookup_place(&groups->by_state, pool, NULL, NULL, state);
    struct group *group = *place;
    if (!group) {
        *place = group = pool_alloc(pool, 1, sizeof *group);
        group->state = pool_text(pool, state);
        groups->all = pool_grow(pool, groups->all, groups->count, sizeof(void *));
        groups->all[groups->count++] = group;
    }
    rank_list_add(&group->ranks, member);
    return group;
}

static void write_groups(const struct groups *groups, struct page *page, const char *heading) {
    uint64_t rest = 0;
    for (size_t i = 0; i < groups->count; i++) {
        struct group *group = groups->all[i];
        if (i >= GROUPS_SHOWN) {
            rest += group->ranks.count;
        } else {
            page_sentence(page, "%s: %s, %s%s%s.", heading, rank_list_text(&group->ranks),
                          group->state, group->pending_ns ? ", for " : "",
                          group->pending_ns ? figure_time(group->pending_ns, page->unit).text : "");
        }
    }
    if (rest > 0) {
        page_sentence(page, "%s: %s more, elsewhere.", heading, figure_count(rest).text);
    }
}

static bool is_collective(const struct profile_kernel *kernel) {
    return kernel && (kernel->collective || kernel->holds_collective);
}

/* Work on other streams queues up behind a collective, so that is the one to name. */
static const struct profile_stuck_work *stuck_work(const struct profile_member *member) {
    for (size_t i = 0; i < member->hang.work_count; i++) {
        if (is_collective(member->hang.work[i].work.kernel)) {
            return &member->hang.work[i];
        }
    }
    return member->hang.work_count > 0 ? member->hang.work : NULL;
}

static void describe_work(char state[STATE_BYTES], const char *verb,
                          const struct profile_stuck_work *stuck, struct page *page) {
    snprintf(state, STATE_BYTES, "%s%s %.400s%s%s", verb, stuck->certain ? "in" : "probably in",
             summary_work(stuck->work, 80, page->scratch).text,
             stuck->region->parent ? ", launched in " : "", summary_path(stuck->region).text);
}

/* Ranks at the same line are in the same state only if they came there the same way. */
static void add_stack(char state[STATE_BYTES], const struct profile_member *member) {
    const struct profile_stuck_thread *chosen = NULL;
    for (size_t i = 0; i < member->hang.thread_count; i++) {
        const struct profile_stuck_thread *thread = &member->hang.threads[i];
        bool is_better = !chosen || (thread->in && !chosen->in);
        chosen = thread->frame_count > 0 && is_better ? thread : chosen;
    }
    const char *joint = ", at ";
    for (size_t i = chosen ? chosen->frame_count : 0; i-- > 0;) {
        const struct profile_frame *frame = &chosen->frames[i];
        /* Of the libraries' frames, the innermost says enough. */
        bool is_library = !frame->file || strchr(frame->file, '/') ||
                          (frame->object && strstr(frame->object, ".so"));
        size_t length = strlen(state);
        if ((!is_library || i + 1 == chosen->frame_count) && length < STATE_BYTES - 256) {
            snprintf(state + length, STATE_BYTES - length, "%s%.240s", joint,
                     summary_frame(frame).text);
            joint = " < ";
        }
    }
}

static void describe_free_rank(char state[STATE_BYTES], const struct profile_member *member) {
    bool in_region = member->open_region->parent;
    bool exited = member->complete && (!member->ended || strcmp(member->ended, "exit") == 0);
    char ending[64] = "";
    if (member->complete) {
        snprintf(ending, sizeof ending, "%s%.40s", exited ? "already exited" : "ended by ",
                 exited ? "" : member->ended);
    }
    if (in_region) {
        snprintf(state, STATE_BYTES, "last seen in region %s%s%s",
                 summary_path(member->open_region).text, ending[0] ? ", " : "", ending);
    } else {
        snprintf(state, STATE_BYTES, "%s", ending[0] ? ending : "last seen outside any region");
    }
}

/* The kernel in which ranks wait for each other: the collective that holds the most of them. Not
 * every collective's name is known, so failing that, a kernel that holds half the ranks. */
static const struct profile_kernel *awaited_kernel(const struct rank_set *set, struct pool *pool) {
    struct lookup counts = {0};
    const struct profile_kernel *awaited = NULL;
    size_t best = 0;
    for (size_t i = 0; i < set->count; i++) {
        const struct profile_stuck_work *stuck = stuck_work(set->ranks[i]);
        const struct profile_kernel *kernel = stuck ? stuck->work.kernel : NULL;
        void **place = lookup_place(&counts, pool, kernel, NULL, NULL);
        size_t count = (size_t)*place + 1;
        *place = (void *)count;
        size_t score = is_collective(kernel)                            ? set->count + count
                       : kernel && count > 1 && 2 * count >= set->count ? count
                                                                        : 0;
        if (score > best) {
            best = score;
            awaited = kernel;
        }
    }
    return awaited;
}

static uint64_t progress(const struct profile_member *member,
                         const struct profile_kernel *awaited) {
    return is_collective(awaited) ? member->collective_calls : member->launches.calls;
}

bool summary_ranks_stuck(const struct rank_set *set, struct page *page, struct pool *pool) {
    const struct profile_kernel *awaited = awaited_kernel(set, pool);
    struct groups waiting = {0};
    uint64_t reached = UINT64_MAX;
    char state[STATE_BYTES];
    for (size_t i = 0; i < set->count; i++) {
        const struct profile_member *member = set->ranks[i];
        const struct profile_stuck_work *stuck = stuck_work(member);
        if (stuck && (!awaited || stuck->work.kernel == awaited)) {
            describe_work(state, "", stuck, page);
            add_stack(state, member);
            struct group *group = join_group(&waiting, pool, state, member);
            group->pending_ns =
                stuck->pending_ns > group->pending_ns ? stuck->pending_ns : group->pending_ns;
            reached = progress(member, awaited) < reached ? progress(member, awaited) : reached;
        }
    }
    if (waiting.count == 0) {
        return false;
    }
    struct groups absent = {0};
    struct groups others = {0};
    for (size_t i = 0; i < set->count; i++) {
        const struct profile_member *member = set->ranks[i];
        const struct profile_stuck_work *stuck = stuck_work(member);
        if (!stuck) {
            describe_free_rank(state, member);
            bool behind = awaited && progress(member, awaited) < reached;
            join_group(behind ? &absent : &others, pool, state, member);
        } else if (awaited && stuck->work.kernel != awaited) {
            describe_work(state, "stuck ", stuck, page);
            add_stack(state, member);
            join_group(&absent, pool, state, member);
        }
    }
    struct rank_list missing = rank_list_of_missing(set);
    write_groups(&waiting, page, "Stuck");
    write_groups(&absent, page, "Never arrived");
    if (awaited && missing.count > 0) {
        page_sentence(page, "Never arrived: %s, with no profile.", rank_list_text(&missing));
    }
    write_groups(&others, page, "Not reported as stuck");
    return true;
}
