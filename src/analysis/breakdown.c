#include "analysis/breakdown.h"

#include <string.h>

/* "Nearly all" leaves out at most one part in so many. */
#define LEEWAY 20

bool steps_were_found(const struct profile_steps *steps) {
    return steps->source && strcmp(steps->source, STEPS_FOUND) == 0;
}

bool region_recurs(const struct profile *profile, const struct profile_region *region) {
    return region->parent && profile_region_in_steps(region).calls > profile->steps.count / 2;
}

static bool has_steady_steps(const struct profile *profile) {
    return profile->steps.steady_count > 0 && profile->steps.count > 0;
}

static struct breakdown of_the_run(const struct profile *profile) {
    uint64_t processes = greater(profile->member_count, 1);
    uint64_t polling_ns = 0;
    uint64_t driver_ns = 0;
    for (size_t i = 0; i < profile->wait_count; i++) {
        const struct profile_wait *wait = profile->waits[i];
        polling_ns += wait->kind == WAIT_POLL ? wait->wait_ns : 0;
        driver_ns += wait->kind == WAIT_POLL || wait_is_for_gpu(wait->kind) ? 0 : wait->wait_ns;
    }
    return (struct breakdown){.span_ns = profile->wall_ns / processes,
                              .launch_ns = profile->launches.launch_ns / processes,
                              .wait_ns = (profile->sync_ns + polling_ns) / processes,
                              .driver_ns = driver_ns / processes};
}

struct breakdown breakdown_of(const struct profile *profile) {
    const struct profile_steps *steps = &profile->steps;
    struct breakdown parts = of_the_run(profile);
    if (has_steady_steps(profile)) {
        parts = (struct breakdown){.per_step = true,
                                   .span_ns = steps->steady.wall_ns / steps->steady_count,
                                   .launch_ns = steps->steady.launch_ns / steps->steady_count,
                                   .wait_ns = steps->steady.wait_ns / steps->steady_count};
    }
    parts.own_ns = excess(parts.span_ns, parts.launch_ns + parts.wait_ns + parts.driver_ns);
    return parts;
}

uint64_t breakdown_region_ns(const struct profile *profile, const struct profile_region *region) {
    const struct profile_steps *steps = &profile->steps;
    if (!has_steady_steps(profile)) {
        return profile_region_wall_ns(region) / greater(profile->member_count, 1);
    }
    /* Where an iteration lies beyond the marks, set-up can't be told from it but by being rare. */
    bool has_clear_edges =
        steps_were_found(steps) || (steps->wall && steps->count == LOAD(steps->wall->count));
    uint64_t ns = profile_region_in_steps(region).wall_ns / steps->count;
    if (ns > 0 && (has_clear_edges || region_recurs(profile, region))) {
        return ns;
    }
    /* One around the whole loop ends outside the steps, and yet holds them. */
    uint64_t children_ns = 0;
    for (const struct profile_region *child = region->first_child; child;
         child = child->next_sibling) {
        children_ns += breakdown_region_ns(profile, child);
    }
    return children_ns;
}

uint64_t steps_holding_all(const struct profile *profile) {
    const struct profile_steps *steps = &profile->steps;
    uint64_t timed = steps->wall ? LOAD(steps->wall->count) : 0;
    if (timed == 0) {
        return 0;
    }
    uint64_t longest_ns = profile->launches.launch_ns + profile->sync_ns;
    uint64_t regions_ns = 0;
    for (const struct profile_region *region = profile->root.first_child; region;
         region = region->next_sibling) {
        regions_ns += profile_region_wall_ns(region);
    }
    for (size_t i = 0; i < profile->device_count; i++) {
        longest_ns = greater(longest_ns, profile->devices[i].busy_ns + profile->devices[i].idle_ns);
    }
    /* The count may include steps that have no length in the histogram. */
    unsigned __int128 steps_ns =
        (unsigned __int128)LOAD(steps->wall->sum_ns) * steps->count / timed;
    return greater(longest_ns, regions_ns) <= steps_ns + steps_ns / LEEWAY ? steps->count : 0;
}
