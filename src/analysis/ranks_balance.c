#include "analysis/ranks_balance.h"

#include "analysis/breakdown.h"
#include "analysis/ranks_steps.h"
#include "base/sort.h"
#include "profile/fields.h"
#include "profile/member.h"
#include <math.h>
#include <stdlib.h>

/* Fewer steps, or launches of the main kernel, tell a slow rank from chance too poorly. */
#define MIN_STEPS 5
#define MIN_CALLS 20
/* Jitter alone makes ranks wait a little, so what is spread over all of them counts from here. */
#define SPREAD_PART 0.1
#define STALL_LEAST_PART_OF_RUN 0.01
#define STALL_FEWEST_STEPS 10 /* for each stall */
#define FEWEST_TURNS 6
#define LONGEST_TURN_PART 0.65 /* of the steps */
#define HOUR_NS 3600e9

static bool is_one_healthy_job(const struct profile *profile, const struct rank_set *set) {
    bool one = ranks_are_one_job(set);
    for (size_t i = 0; i < profile->member_count; i++) {
        const struct profile_member *member = &profile->members[i];
        /* In a hang, every rank's figures are those of its wait. */
        one &= member->hang.work_count == 0 && (i == 0 || !ranks_are_shared(member - 1, member));
    }
    return one;
}

static bool ran_enough(const struct group *all) {
    for (size_t i = 0; i < all->count; i++) {
        const struct profile_member *member = all->peers[i]->member;
        struct member_main_kernel main = {.calls = member->launches.calls};
        for (size_t j = 0; j < member->main_kernel_count; j++) {
            main = member->main_kernels[j].gpu_ns > main.gpu_ns ? member->main_kernels[j] : main;
        }
        uint64_t calls = member->collective_calls > 0 ? member->collective_calls : main.calls;
        all->values[i] =
            member->steps > 0 ? (double)member->work.steps / MIN_STEPS : (double)calls / MIN_CALLS;
    }
    return median_of(all->values, all->count) >= 1;
}

static bool is_pipeline(const struct profile *profile) {
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = profile->kernels[i];
        if (kernel->collective && launches_in_steps(&kernel->launches).calls > 0 &&
            strcasestr(kernel->name, "recv")) {
            return true;
        }
    }
    return false;
}

/* Empty unless a step has the same number on all ranks. Where they found different numbers of
 * steps, only the steps' lengths can show that. */
static struct aligned lined_up(const struct profile *profile, const struct group *group,
                               struct pool *pool) {
    struct aligned aligned = aligned_of(group, pool);
    bool recut = false;
    bool as_many = true;
    for (size_t i = 0; i < group->count; i++) {
        recut |= group->peers[i]->recut;
        as_many &= group->peers[i]->member->steps == group->peers[0]->member->steps;
    }
    bool same = as_many || !steps_were_found(&profile->steps) || aligned_lengths_agree(&aligned);
    aligned.count = same && !recut ? aligned.count : 0;
    return aligned;
}

static double mean_work_ns(const struct group *group, size_t offset, double *least_ns) {
    double sum_ns = 0;
    *least_ns = INFINITY;
    for (size_t i = 0; i < group->count; i++) {
        const struct peer *peer = group->peers[i];
        const struct member_work *work = &peer->member->work;
        double ns = (double)FIELD_AT(uint64_t, work, offset) * peer->wall_ns /
                    fmax(1, (double)work->wall_ns);
        sum_ns += ns;
        *least_ns = fmin(*least_ns, ns);
    }
    return sum_ns / (double)group->count;
}

static double mean_of(const struct group *group, size_t offset) {
    double least_ns = 0;
    return mean_work_ns(group, offset, &least_ns);
}

/* The rank that comes last to a collective spends in it only what the transfer takes. */
static double steady_waiting_ns(const struct group *group, size_t offset) {
    double least_ns = 0;
    double mean_ns = mean_work_ns(group, offset, &least_ns);
    return mean_ns - least_ns;
}

#define WORK(field) offsetof(struct member_work, field)

static void measure_waiting(struct balance *balance, const struct aligned *aligned) {
    const struct group *all = &balance->groups.all;
    double collective_ns = mean_of(all, WORK(collective_ns));
    double waiting_ns =
        fmax(steady_waiting_ns(all, WORK(collective_ns)), aligned_waiting_ns(aligned));
    balance->summary.communication_ns = whole_ns(collective_ns + mean_of(all, WORK(peers_ns)));
    balance->summary.waiting_ns =
        whole_ns(fmin(waiting_ns, collective_ns) + steady_waiting_ns(all, WORK(peers_ns)));
}

static int compare_stragglers(const void *left, const void *right) {
    const struct straggler *a = left;
    const struct straggler *b = right;
    return a->late_ns != b->late_ns
               ? (a->late_ns < b->late_ns ? 1 : -1)
               : (a->peer->member > b->peer->member) - (a->peer->member < b->peer->member);
}

static bool stalled_longer(const void *left, const void *right) {
    const struct peer *a = left;
    const struct peer *b = right;
    return a->stalls.sum_ns != b->stalls.sum_ns ? a->stalls.sum_ns > b->stalls.sum_ns
                                                : a->member < b->member;
}

/* In the longest call of its slow region, or at the line where its GPU idles most. */
static struct stalls stalls_on_cpu(const struct straggler *slow, const struct group *group) {
    const struct profile_member *member = slow->peer->member;
    if (slow->region) {
        for (size_t i = 0; i < group->count; i++) {
            group->values[i] =
                (double)member_region_of(group->peers[i]->member, slow->region).longest_ns;
        }
        double stall_ns = (double)member_region_of(member, slow->region).longest_ns -
                          median_of(group->values, group->count);
        return (struct stalls){.count = 1, .sum_ns = stall_ns};
    }
    const struct profile_finding *finding = member->findings;
    return member->finding_count > 0 && finding->kind != FINDING_WAIT &&
                   finding->count <= greater(1, member->steps / STALL_FEWEST_STEPS)
               ? (struct stalls){.count = greater(1, finding->count),
                                 .sum_ns = (double)finding->idle_ns}
               : (struct stalls){0};
}

/* The history has no waits on the CPU, so there a stall first looks like a slow rank. */
static bool take_stall_on_cpu(const struct straggler *slow, const struct group *group) {
    struct peer *peer = (struct peer *)slow->peer;
    if (slow->cause == MEASURE_GPU || peer->member->steps == 0 || peer->late_part > 0) {
        return false;
    }
    struct stalls stalls = stalls_on_cpu(slow, group);
    double each_ns = stalls.sum_ns * peer->scale;
    bool stalled =
        slow->late_ns - each_ns < RANKS_LEAST_PART * group->step_ns && each_ns > slow->late_ns / 2;
    peer->stalls = stalled ? stalls : peer->stalls;
    return stalled;
}

static void sort_out_stragglers(struct balance *balance) {
    struct stragglers *found = &balance->stragglers;
    if (found->count > 0) {
        qsort(found->slow, found->count, sizeof *found->slow, compare_stragglers);
    }
    for (; found->count > 0; found->slow++, found->count--) {
        const struct group *group = &balance->groups.each[found->slow->peer->group - 1];
        if (found->slow->scope == SCOPE_RANK) {
            straggler_explain(found->slow, group);
        }
        if (!take_stall_on_cpu(found->slow, group)) {
            break;
        }
    }
}

static void list_stalled(struct balance *balance, struct pool *pool) {
    const struct group *all = &balance->groups.all;
    balance->stalled = pool_alloc(pool, all->count, sizeof(void *));
    for (size_t i = 0; i < all->count; i++) {
        const struct peer *peer = all->peers[i];
        if (peer->stalls.sum_ns > STALL_LEAST_PART_OF_RUN * (double)peer->member->work.wall_ns) {
            balance->stalled[balance->stalled_count++] = peer;
        }
    }
    sort_pointers(balance->stalled, balance->stalled_count, stalled_longer);
}

static double given_work_ns(const struct group *group) {
    return group_median(group, MEASURE_GPU) + mean_of(group, WORK(mixed_ns));
}

static void find_heavier_group(struct balance *balance, struct pool *pool) {
    const struct groups *groups = &balance->groups;
    const struct group *heaviest = groups->each;
    for (const struct group *group = groups->each; group < groups->each + groups->count; group++) {
        heaviest = given_work_ns(group) > given_work_ns(heaviest) ? group : heaviest;
    }
    double own_ns = given_work_ns(heaviest);
    double least_ns = RANKS_LEAST_PART * groups->all.step_ns;
    /* Against the ranks that have clearly less. */
    struct group rest = {.peers = pool_alloc(pool, groups->all.count, sizeof(void *)),
                         .values = groups->all.values,
                         .step_ns = groups->all.step_ns};
    for (const struct group *group = groups->each; group < groups->each + groups->count; group++) {
        if (own_ns - given_work_ns(group) > least_ns) {
            memcpy(rest.peers + rest.count, group->peers, group->count * sizeof(void *));
            rest.count += group->count;
        }
    }
    if (rest.count > 0) {
        double median_ns = given_work_ns(&rest);
        balance->heavier = heaviest;
        balance->extra = (struct straggler){.peer = heaviest->peers[0],
                                            .cause = MEASURE_GPU,
                                            .late_ns = own_ns - median_ns,
                                            .own_ns = own_ns,
                                            .median_ns = median_ns};
        straggler_explain(&balance->extra, &rest);
    }
}

static double range_of(const struct group *group, enum measure measure) {
    group_median(group, measure); /* which leaves them sorted */
    return group->values[group->count - 1] - group->values[0];
}

static const struct peer *least_waiting(const struct group *all) {
    const struct peer *last = all->peers[0];
    for (size_t i = 0; i < all->count; i++) {
        const struct peer *peer = all->peers[i];
        last = peer->values_ns[MEASURE_LEAD] > last->values_ns[MEASURE_LEAD] ? peer : last;
    }
    double lead_ns = last->values_ns[MEASURE_LEAD] - group_median(all, MEASURE_LEAD);
    return lead_ns > RANKS_LEAST_PART * all->step_ns ? last : NULL;
}

static void doubt_if(struct balance *balance, enum doubt doubt, double ns, double part) {
    if (balance->doubt == DOUBT_NONE && ns > part * balance->groups.all.step_ns) {
        balance->doubt = doubt;
        balance->doubt_ns = ns;
    }
}

/* A graph that is only numbered, as in older files, may hold anything. */
static double unread_graphs_ns(const struct profile *profile, const struct group *all) {
    double ns = 0;
    for (size_t i = 0; i < profile->kernel_count; i++) {
        const struct profile_kernel *kernel = profile->kernels[i];
        if (kernel_is_graph(kernel) && strcmp(kernel->name, kernel->symbol) == 0) {
            ns += (double)launches_in_steps(&kernel->launches).gpu_ns;
        }
    }
    return ns * all->peers[0]->scale / (double)all->count;
}

/* "Balanced" needs evidence too. */
static void look_for_doubt(struct balance *balance, const struct profile *profile,
                           const struct rank_set *set, bool has_history) {
    const struct groups *groups = &balance->groups;
    const struct group *all = &groups->all;
    double communication_ns = (double)balance->summary.communication_ns;
    if (!profile_gpu_known(profile, &profile->launches)) {
        balance->doubt = DOUBT_NO_GPU_TIMES;
    }
    doubt_if(balance, DOUBT_GRAPHS, mean_of(all, WORK(mixed_ns)) + unread_graphs_ns(profile, all),
             SPREAD_PART);
    for (const struct group *group = groups->each; group < groups->each + groups->count; group++) {
        doubt_if(balance, DOUBT_NONE_STANDS_OUT,
                 fmax(range_of(group, MEASURE_LEAD), range_of(group, MEASURE_GPU)), SPREAD_PART);
    }
    doubt_if(balance, DOUBT_MISSING_RANKS, all->count < set->world_size ? communication_ns : 0,
             RANKS_LEAST_PART);
    /* Only the collectives on the GPU are known step by step. */
    doubt_if(balance, DOUBT_NO_HISTORY,
             has_history ? mean_of(all, WORK(peers_ns)) : communication_ns, 2 * SPREAD_PART);
    if (communication_ns == 0) {
        double idle_ns = all->step_ns - group_median(all, MEASURE_GPU);
        doubt_if(balance, DOUBT_UNSEEN_WAITS, fmin(idle_ns, mean_of(all, WORK(unnamed_ns))),
                 SPREAD_PART);
    }
}

static uint64_t samples_per_hour(const struct rank_set *set) {
    double sum = 0;
    for (size_t i = 0; i < set->count; i++) {
        const struct profile_member *member = set->ranks[i];
        double per_step = (double)member->samples / fmax(1, (double)member->steps);
        sum +=
            per_step * (double)member->work.steps * HOUR_NS / fmax(1, (double)member->work.wall_ns);
    }
    return whole_ns(sum);
}

struct comparison {
    bool has_history; /* of every group's collectives */
    bool turns;
};

static bool takes_turns(const struct group *group, const struct aligned *aligned) {
    return aligned_waiting_ns(aligned) - steady_waiting_ns(group, WORK(collective_ns)) >
           SPREAD_PART * group->step_ns;
}

/* Finds the stragglers, each rank's stalls, and the time spent waiting. */
static struct comparison compare_groups(struct balance *balance, const struct profile *profile,
                                        struct pool *pool) {
    const struct groups *groups = &balance->groups;
    struct aligned all = lined_up(profile, &groups->all, pool);
    struct comparison result = {.has_history = !collectives_in_graphs(profile),
                                .turns = takes_turns(&groups->all, &all)};
    bool pipeline = is_pipeline(profile);
    measure_waiting(balance, &all);
    for (const struct group *group = groups->each; group < groups->each + groups->count; group++) {
        struct aligned aligned = lined_up(profile, group, pool);
        result.has_history &= aligned.count > 0;
        result.turns |= takes_turns(group, &aligned);
        aligned_compare(group, &aligned, pool);
        if (group->count > 1) {
            stragglers_find(&balance->stragglers, group, pipeline, pool);
        } else {
            stragglers_find_alone(&balance->stragglers, group->peers[0], &groups->all, pool);
        }
    }
    if (groups->count > 1) {
        aligned_find_stalls(&groups->all, &all, pool);
    }
    return result;
}

/* Where only some ranks take turns, each of them is slow on average. */
static bool stragglers_go_round(const struct stragglers *found) {
    bool each_in_part = found->count > 1;
    for (size_t i = 0; i < found->count; i++) {
        double part = found->slow[i].peer->late_part;
        each_in_part &= part > 0 && part < LONGEST_TURN_PART;
    }
    return each_in_part;
}

/* Many stalls that move from rank to rank are their turns. */
static bool stalls_go_round(const struct balance *balance) {
    struct stalls all = {0};
    for (size_t i = 0; i < balance->stalled_count; i++) {
        all.count += balance->stalled[i]->stalls.count;
        all.sum_ns += balance->stalled[i]->stalls.sum_ns;
    }
    return all.count >= FEWEST_TURNS && balance->stalled[0]->stalls.sum_ns < all.sum_ns * 2 / 3;
}

struct balance balance_of(const struct profile *profile, struct pool *pool) {
    struct rank_set set = ranks_of(profile, pool);
    struct balance balance = {.summary.samples_per_hour = samples_per_hour(&set),
                              .per_step = ranks_have_steps(&set)};
    if (set.count < 2 || !is_one_healthy_job(profile, &set)) {
        return balance;
    }
    const struct groups *groups = &balance.groups;
    balance.groups = groups_of(&set, pool);
    balance.summary.verdict = BALANCE_UNKNOWN;
    if (groups->all.count < 2 || !ran_enough(&groups->all)) {
        balance.doubt = DOUBT_TOO_SHORT;
        balance.suspect = groups->all.count > 1 ? least_waiting(&groups->all) : NULL;
        return balance;
    }
    struct comparison comparison = compare_groups(&balance, profile, pool);
    if (comparison.turns && stragglers_go_round(&balance.stragglers)) {
        balance.taking_turns = balance.stragglers;
        balance.stragglers = (struct stragglers){0};
    }
    sort_out_stragglers(&balance);
    list_stalled(&balance, pool);
    find_heavier_group(&balance, pool);
    if (comparison.turns && stalls_go_round(&balance)) {
        balance.stalled_count = 0;
    }
    enum balance_verdict verdict = balance.stragglers.count > 0 ? BALANCE_STRAGGLER
                                   : balance.stalled_count > 0  ? BALANCE_STALL
                                   : comparison.turns           ? BALANCE_TURNS
                                   : balance.heavier            ? BALANCE_UNEVEN
                                                                : BALANCE_EVEN;
    if (verdict == BALANCE_EVEN) {
        look_for_doubt(&balance, profile, &set, comparison.has_history);
        balance.suspect = least_waiting(&groups->all);
    }
    balance.summary.verdict = balance.doubt == DOUBT_NONE ? verdict : BALANCE_UNKNOWN;
    return balance;
}
