/* One process's figures as plain data: all that the summary and the JSON file are drawn from.
 * docs/profile-format.md gives the meaning of each. A histogram that is NULL is empty. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "base/settings.h"
#include "profile/parts/devices.h"
#include "profile/parts/kernels.h"
#include "profile/parts/launches.h"
#include "profile/parts/members.h"
#include "profile/parts/process.h"
#include "profile/parts/stacks.h"
#include "profile/parts/steps.h"
#include "profile/parts/timers.h"
#include "profile/parts/waits.h"

#define PROFILE_VERSION 1

struct profile {
    bool complete;
    enum backend backend;
    const char *ended; /* "exit", "_exit" or a signal's name; NULL while running */
    struct profile_process process;
    uint64_t wall_ns; /* since the start or the last reset, without pauses */
    uint64_t paused_ns;
    uint64_t resets; /* by the program; the warm-up's is not counted */
    struct launches launches;
    uint64_t syncs;
    uint64_t sync_ns;
    uint64_t unattributed_idle_ns;
    uint64_t budget_ppm;        /* 0 without one */
    uint64_t overhead_cpu_ns;   /* the library's time on the threads that launch */
    uint64_t overhead_gpu_ns;   /* its events' time on the GPU */
    uint64_t timed_by_cupti;    /* of the timed launches; events timed the rest */
    uint64_t slowdown_ppm;      /* how much longer the run took for both, by usage/slowdown.h */
    uint64_t unassigned_gpu_ns; /* GPU time that only a wait revealed, shared out among kernels */
    bool dispatch_removed;      /* the GPU's time to start each kernel was taken off its length */
    bool slowdown_unknown;
    bool overhead_cpu_unknown;
    bool overhead_gpu_unknown;
    bool idle_rest_unknown; /* the file lacks the root's idle time, or the unattributed */
    uint64_t untimed[UNTIMED_REASON_COUNT];
    uint64_t notes[NOTE_COUNT];
    struct profile_steps steps;
    struct profile_region root;
    size_t region_count;
    struct profile_kernel **kernels; /* the most GPU time first */
    size_t kernel_count;
    struct profile_kernel **graph_kernels; /* inside graphs, from CUPTI; in no total */
    size_t graph_kernel_count;
    struct copies copies[COPY_KIND_COUNT][2]; /* [1] are those with pageable host memory */
    bool memory_unknown[COPY_KIND_COUNT];     /* then [0] holds all of that kind */
    struct profile_wait **waits;              /* the longest first */
    size_t wait_count;
    struct profile_gap **gaps; /* the most idle time first */
    size_t gap_count;
    struct profile_finding **findings; /* the largest gain first */
    size_t finding_count;
    struct profile_stack **idle_stacks; /* the most idle time first */
    size_t idle_stack_count;
    struct profile_judged judged;
    struct profile_device *devices;
    size_t device_count;
    struct profile_timer *timers;
    size_t timer_count;
    struct profile_tracker *trackers;
    size_t tracker_count;
    struct profile_hang hang;
    enum time_unit summary_unit; /* GPUTIME_UNIT and GPUTIME_TOP, to print the same text again */
    uint64_t summary_top;
    const char *focus; /* the region that `gputime report --region` cut it down to, or NULL */
    /* Empty unless it is merged. Then each count and time above is the sum over these, wall_ns and
     * steps.count too, so that shares and figures per step are those of the mean process. Device N
     * is the sum of each one's Nth busiest device, and `hang` is empty. */
    struct profile_member *members; /* by rank */
    size_t member_count;
    struct profile_balance balance;
};

void launches_add(struct launches *into, const struct launches *more);
void copies_add(struct copies *into, const struct copies *more);

/* Without what is known to lie outside the steps. */
struct launches launches_in_steps(const struct launches *launches);
struct region_part profile_region_in_steps(const struct profile_region *region);

/* Whether such waits count in `syncs`, and in `sync_ns`. */
bool wait_is_sync(enum wait_kind kind);
bool wait_is_for_gpu(enum wait_kind kind);

/* Whether it is one of NCCL's kernels, mangled or not. */
bool symbol_is_collective(const char *symbol);

/* False where there were launches and none was timed, so that their GPU time is not known. */
bool profile_gpu_known(const struct profile *profile, const struct launches *launches);

/* Whether the regions' idle times and the gaps are known: every device must be measured. */
bool profile_idle_known(const struct profile *profile);

/* Whether each measured device tells when only copies, or only collectives, ran. */
bool profile_overlap_known(const struct profile *profile);

uint64_t profile_region_calls(const struct profile_region *region);
uint64_t profile_region_wall_ns(const struct profile_region *region);
uint64_t profile_region_self_ns(const struct profile_region *region);

/* Walks the tree, parents first. Start from the root; NULL follows the last region. */
struct profile_region *profile_next_region(const struct profile_region *region);

/* Puts kernels, waits and gaps in the order stated above, and numbers kernels and regions. */
void profile_sort(struct profile *profile);

#endif
