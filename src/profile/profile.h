/* One process's figures as plain data: all that the summary and the JSON file are drawn from.
 * docs/profile-format.md gives the meaning of each. A histogram that is NULL is empty. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "base/settings.h"
#include "profile/histogram.h"
#include "profile/labels.h"

#define PROFILE_VERSION 1

struct launches_part {
    uint64_t calls;
    uint64_t known; /* timed or estimated */
    uint64_t gpu_ns;
};

struct region_part {
    uint64_t calls;
    uint64_t wall_ns;
    uint64_t sync_ns;
};

struct launches {
    uint64_t calls;
    uint64_t timed;
    uint64_t launch_ns;
    uint64_t gpu_ns;    /* of the timed and the estimated ones */
    uint64_t estimated; /* left out by the budget */
    uint64_t margin_ns; /* half of gpu_ns's 95% interval */
    struct launches_part outside_steps;
};

struct copies {
    struct launches work;
    uint64_t bytes;
};

struct profile_kernel {
    const char *symbol;
    const char *name;
    struct launches launches;
    /* Under a budget each timed launch is in it as many times as it stands for. */
    const struct histogram *gpu;
    uint64_t too_short;                        /* timed launches that events could not resolve */
    const struct profile_region *graph_region; /* NULL unless it is a graph seen being built */
    uint64_t graph_nodes;
    size_t index; /* in the profile's list */
};

/* A kernel or graph, else a copy; COPY_KIND_COUNT for neither. */
struct profile_work {
    const struct profile_kernel *kernel;
    enum copy_kind copy;
};

/* A kernel's launches in one region, without the region's children. */
struct profile_share {
    const struct profile_kernel *kernel; /* NULL for the pairs that were folded */
    struct launches launches;
    struct profile_share *next;
};

struct profile_region {
    const char *name;
    struct profile_region *parent; /* NULL for the root, which stands for "no region" */
    struct profile_region *first_child;
    struct profile_region *next_sibling;
    struct profile_share *shares;
    struct histogram *wall;
    uint64_t children_ns; /* the part of the wall time spent in children on the same thread */
    uint64_t open;        /* calls that had not ended, counted up to the time of the profile */
    struct launches launches;
    uint64_t syncs;
    uint64_t sync_ns;
    struct region_part outside_steps;
    uint64_t idle_ns; /* the root's is what fell outside every region */
    size_t index;     /* in the walk of the tree, from 1; the root's is 0 */
};

struct profile_wait {
    const struct profile_region *region; /* the innermost one; the root if there was none */
    enum wait_kind kind;
    struct profile_work after; /* the thread's latest work; for a blocking copy, that copy */
    uint64_t bytes;            /* of those copies, over all calls */
    bool other_thread;         /* outside any region, and not on the main thread */
    bool unfinished;           /* a single call that had not returned */
    uint64_t calls;
    uint64_t wait_ns;
    uint64_t max_ns;
};

/* The idle time between two kinds of work. */
struct profile_gap {
    struct profile_work before;
    struct profile_work after;
    uint64_t count;
    uint64_t idle_ns;
    uint64_t max_ns;
};

struct profile_device {
    int index;
    const char *name;
    bool measured; /* whether the rest is known */
    uint64_t busy_ns;
    uint64_t idle_ns;
    uint64_t copy_only_ns;       /* busy, but with no kernel running */
    uint64_t collective_only_ns; /* NCCL kernels running, and no other kernel */
    uint64_t idle_causes_ns[IDLE_CAUSE_COUNT];
    bool overlap_unknown; /* the file lacks copy_only_ns or collective_only_ns */
    bool causes_unknown;
};

struct profile_steps {
    uint64_t count; /* what per-step figures are divided by */
    struct histogram *wall;
    bool data_known;
    uint64_t data_ns;
    uint64_t samples;
    uint64_t warmup; /* GPUTIME_WARMUP */
    bool warming_up; /* it has not ended, so nothing was left out yet */
};

struct profile_timer {
    const char *name;
    struct histogram *cpu;
    struct histogram *gpu;
    uint64_t gpu_unmeasured; /* intervals that should have a GPU time, and don't */
    uint64_t running;
};

/* One mode of a tracker. */
struct profile_tracker {
    const char *name;
    struct histogram *phases[TRACKER_PHASE_COUNT];
    uint64_t last_ns[TRACKER_PHASE_COUNT];
    uint64_t samples;
    uint64_t done;
    uint64_t total; /* 0 if not given */
    bool eta_known;
    uint64_t eta_ns;
};

struct profile_stuck_work {
    struct profile_work work;
    const struct profile_region *region;
    int device;
    uint64_t stream; /* the handle: 1 is the legacy default stream, 2 a per-thread one. With 0, a
                      * pause hides the work, its region and its device */
    uint64_t pending_ns;
    bool certain; /* else the driver doesn't answer, and it is only the oldest work unread */
};

struct profile_stuck_thread {
    uint64_t tid;
    const struct profile_region *region;
    const char *in; /* such as "stream sync" or "launch"; NULL outside the calls that are seen */
    uint64_t in_ns;
};

/* Empty unless GPUTIME_HANG is set and the process is stuck at the time of the profile. */
struct profile_hang {
    struct profile_stuck_work *work; /* the oldest first */
    size_t work_count;
    struct profile_stuck_thread *threads;
    size_t thread_count;
};

struct profile_process {
    int pid;
    const char *host;
    const char *command;
    uint64_t started_unix_ms;
    uint64_t written_unix_ms; /* the time of the profile */
    bool ranked;
    uint64_t rank;
    uint64_t world_size; /* 0 if not known */
    const char *job;     /* the same in all ranks of a job; NULL if not known */
    const char *master;  /* a hash of MASTER_ADDR, or NULL */
};

/* One process's part of a merged region, with the region's children. */
struct member_region {
    const struct profile_region *region;
    uint64_t wall_ns;
    uint64_t gpu_ns;
    uint64_t launch_ns;
    uint64_t sync_ns;
    uint64_t own_gpu_ns; /* without collectives */
    uint64_t own_cpu_ns; /* without waits */
};

struct member_kernel {
    const struct profile_kernel *kernel;
    uint64_t gpu_ns;
};

/* What a merged profile keeps of each of its processes. analysis/ranks.h reads it. */
struct profile_member {
    struct profile_process process;
    bool complete;
    const char *ended;
    uint64_t wall_ns;
    uint64_t steps;
    uint64_t span_ns; /* the time in steps; without steps, wall_ns */
    struct launches launches;
    uint64_t collective_calls;
    uint64_t collective_ns;
    uint64_t sync_ns;
    uint64_t own_cpu_ns;                      /* span_ns without waits */
    const struct profile_region *open_region; /* the deepest that had not ended, or the root */
    struct profile_hang hang;
    struct member_region *regions; /* those it entered, by index */
    size_t region_count;
    struct member_kernel *kernels; /* those it launched, by index */
    size_t kernel_count;
};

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
    uint64_t budget_ppm;      /* 0 without one */
    uint64_t overhead_cpu_ns; /* the library's time on the threads that launch */
    uint64_t overhead_gpu_ns; /* its events' time on the GPU */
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
