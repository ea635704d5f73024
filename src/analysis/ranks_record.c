/* Puts the conclusion on a job's ranks into its profile, for the JSON, the CSV and the page. */
#include "analysis/ranks_balance.h"

#include <math.h>

/* A wait in Gloo or MPI leaves the GPU idle, so it is among the findings. But even without it, the
 * others would wait for a slow rank. It can save only what the last rank to arrive spends in it. */
static void limit_gain_of_waits(struct profile *profile, const struct group *all) {
    double least_ns = INFINITY;
    for (size_t i = 0; i < all->count; i++) {
        least_ns = fmin(least_ns, -all->peers[i]->values_ns[MEASURE_LEAD]);
    }
    uint64_t most_ppm = whole_ns(1e6 * least_ns / fmax(1, all->step_ns));
    bool backward_waits = all->peers[0]->member->collective_calls == 0;
    for (size_t i = 0; i < profile->finding_count; i++) {
        struct profile_finding *finding = profile->findings[i];
        if (finding->activity == ACTIVITY_PEERS ||
            (finding->activity == ACTIVITY_BACKWARD && backward_waits)) {
            finding->gain_ppm = lesser(finding->gain_ppm, most_ppm);
        }
    }
    findings_sort(profile);
}

static void set_role(struct profile *profile, const struct peer *peer, enum rank_role role,
                     double late_ns) {
    profile->members[peer->member - profile->members].standing =
        (struct member_standing){role, peer->group, whole_ns(late_ns)};
}

void balance_record(struct profile *profile) {
    struct pool pool = {0};
    struct balance balance = balance_of(profile, &pool);
    profile->balance = balance.summary;
    for (size_t i = 0; i < profile->member_count; i++) {
        profile->members[i].standing = (struct member_standing){ROLE_NOT_COMPARED, 0, 0};
    }
    for (size_t i = 0; i < balance.groups.all.count; i++) {
        set_role(profile, balance.groups.all.peers[i], ROLE_PEER, 0);
    }
    for (size_t i = 0; balance.heavier && i < balance.heavier->count; i++) {
        set_role(profile, balance.heavier->peers[i], ROLE_HEAVIER, balance.extra.late_ns);
    }
    for (size_t i = 0; i < balance.stalled_count; i++) {
        set_role(profile, balance.stalled[i], ROLE_STALLED, balance.stalled[i]->stalls.sum_ns);
    }
    for (size_t i = 0; i < balance.stragglers.count; i++) {
        const struct straggler *slow = &balance.stragglers.slow[i];
        set_role(profile, slow->peer, ROLE_STRAGGLER, slow->late_ns);
    }
    if (balance.stragglers.count + balance.stalled_count > 0) {
        limit_gain_of_waits(profile, &balance.groups.all);
    }
    pool_release(&pool);
}
