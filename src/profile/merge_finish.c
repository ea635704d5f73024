/* What a merge can settle only once it has all of the profiles. */
#include "profile/merge.h"
#include "profile/workers.h"

/* Processes with less than this part of the launches don't change what the job's steps are. */
#define NOTABLE_PART 0.1

/* Files of an earlier release have no steady steps, and no found ones. The steps of some ranks must
 * not pass for the job's. Each rank keeps its own. */
static void drop_partial_steps(struct profile *profile) {
    double without_steady = 0;
    double without_steps = 0;
    for (size_t i = 0; i < profile->member_count; i++) {
        const struct profile_member *member = &profile->members[i];
        without_steady += member->history_count == 0 ? (double)member->launches.calls : 0;
        without_steps += member->steps == 0 ? (double)member->launches.calls : 0;
    }
    double notable = NOTABLE_PART * (double)profile->launches.calls;
    struct profile_steps *steps = &profile->steps;
    if (steps->steady_count == 0 || without_steady <= notable) {
        return;
    }
    if (without_steps > notable && steps->source && strcmp(steps->source, STEPS_FOUND) == 0) {
        *steps = (struct profile_steps){0};
    }
    steps->steady_count = steps->startup_ns = steps->other_ns = 0;
    steps->steady = steps->deviation = (struct step_figures){0};
    steps->gpu_known = false;
    for (size_t i = 0; i < profile->device_count; i++) {
        profile->devices[i].in_steps = (struct step_device){0};
    }
}

struct profile *merge_finish(struct merge *merge) {
    struct profile *profile = &merge->sum.profile;
    workers_fold(&merge->sum);
    builder_finish(&merge->sum);
    findings_drop_waits_for_ranks(profile);
    findings_sort(profile);
    drop_partial_steps(profile);
    profile->complete = true;
    for (size_t i = 0; i < profile->member_count; i++) {
        profile->complete &= profile->members[i].complete;
        merge->overflowed |= __builtin_add_overflow(profile->wall_ns, profile->members[i].wall_ns,
                                                    &profile->wall_ns);
    }
    profile->ended = profile->complete ? "exit" : NULL;
    /* Whichever file came first. */
    const struct profile_process *first = &profile->members[0].process;
    profile->process.pid = first->pid;
    profile->process.host = first->host;
    profile->process.command = first->command;
    profile->process.job = first->job;
    profile->process.master = first->master;
    profile->process.parent_pid = first->parent_pid;
    profile->process.place = first->place;
    profile->process.start_ticks = first->start_ticks;
    profile->process.worker = profile->process.rank_inherited = false;
    return profile;
}
