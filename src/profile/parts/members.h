/* What a merged profile keeps of each of its processes, and what was concluded from them. */
#ifndef PROFILE_PARTS_MEMBERS_H
#define PROFILE_PARTS_MEMBERS_H

#include "profile/parts/process.h"
#include "profile/parts/stacks.h"
#include "profile/parts/steps.h"
#include "profile/parts/waits.h"

#define MEMBER_MAIN_KERNELS 32

/* A row is: constant, JSON key. docs/ranks.md has the rules. */
#define BALANCES(X)                   \
    X(BALANCE_NOT_JUDGED, "none")     \
    X(BALANCE_UNKNOWN, "cannot_tell") \
    X(BALANCE_EVEN, "balanced")       \
    X(BALANCE_UNEVEN, "uneven")       \
    X(BALANCE_TURNS, "turns")         \
    X(BALANCE_STALL, "stall")         \
    X(BALANCE_STRAGGLER, "straggler")

#define ROLES(X)                 \
    X(ROLE_NOT_COMPARED, "none") \
    X(ROLE_PEER, "peer")         \
    X(ROLE_HEAVIER, "heavier")   \
    X(ROLE_STALLED, "stalled")   \
    X(ROLE_STRAGGLER, "straggler")

#define ENUM_CONSTANT(constant, key) constant,
enum balance_verdict {
    BALANCES(ENUM_CONSTANT) BALANCE_COUNT
};
enum rank_role {
    ROLES(ENUM_CONSTANT) ROLE_COUNT
};
#undef ENUM_CONSTANT
extern const struct label balance_labels[BALANCE_COUNT];
extern const struct label role_labels[ROLE_COUNT];

/* Times are the mean rank's, per step if there are steps. */
struct profile_balance {
    enum balance_verdict verdict;
    uint64_t communication_ns;
    uint64_t waiting_ns; /* of that, for the last rank to arrive */
    uint64_t samples_per_hour;
};

struct member_standing {
    enum rank_role role;
    uint64_t group;   /* from 1, the same for ranks that do the same work; 0 if not compared */
    uint64_t late_ns; /* a straggler's or a heavier rank's per step; a stalled one's in all */
};

/* One process's part of a merged region, with the region's children and the process's workers. */
struct member_region {
    const struct profile_region *region;
    uint64_t wall_ns;
    uint64_t gpu_ns;
    uint64_t launch_ns;
    uint64_t sync_ns;
    /* The rest leave out what is outside the steps. */
    uint64_t own_gpu_ns; /* without collectives */
    uint64_t own_cpu_ns; /* without waits */
    uint64_t steps_wall_ns;
    uint64_t steps_gpu_ns;
    uint64_t workers_cpu_ns; /* of own_cpu_ns */
    uint64_t longest_ns;     /* call; 0 if that may lie outside the steps */
};

struct member_kernel {
    const struct profile_kernel *kernel;
    uint64_t gpu_ns;
};

/* Within the steps. */
struct member_main_kernel {
    struct profile_work work;
    uint64_t calls;
    uint64_t gpu_ns;
};

/* Sums over the steady steps, or without steps, over the run. */
struct member_work {
    uint64_t steps;
    uint64_t wall_ns;
    uint64_t compute_ns; /* these three are as in struct time_split */
    uint64_t collective_ns;
    uint64_t mixed_ns;
    uint64_t cpu_ns;      /* outside waits */
    uint64_t launch_ns;   /* of cpu_ns, as are the next three */
    uint64_t loader_ns;   /* loading data */
    uint64_t backward_ns; /* in the backward pass with the GPU idle, where DDP waits for Gloo */
    uint64_t unnamed_ns;  /* in no innermost region, and in no known activity */
    uint64_t peers_ns;    /* waiting for other ranks on the CPU */
};

/* A bucket of the steps' history. Times are per step. */
struct member_bucket {
    uint64_t first_step;
    uint64_t steps;
    uint64_t wall_ns;
    uint64_t max_ns; /* the longest step */
    uint64_t compute_ns;
    uint64_t collective_ns;
    uint64_t sample_ns; /* the collectives in one step, which is the same step on all ranks */
};

/* Its busiest. */
struct member_device {
    int index;
    const char *uuid;
    const char *bus_id;
    uint64_t clock_mhz; /* the mean; 0 if not known */
};

/* analysis/ranks.h reads it. */
struct profile_member {
    struct profile_process process;
    bool complete;
    const char *ended;
    uint64_t wall_ns;
    uint64_t steps;
    uint64_t span_ns; /* the time in steps; without steps, wall_ns */
    uint64_t samples;
    struct launches launches;
    uint64_t collective_calls;
    uint64_t collective_ns;
    uint64_t sync_ns;
    uint64_t own_cpu_ns;                      /* span_ns without waits */
    uint64_t unfinished_wait_ns;              /* the longest wait for the GPU that had not ended */
    const struct profile_region *open_region; /* the deepest that had not ended, or the root */
    struct profile_hang hang;
    uint64_t workers; /* processes that were folded into it */
    struct member_device device;
    struct member_work work;
    struct member_standing standing;
    struct member_region *regions; /* those it entered, by index */
    size_t region_count;
    struct member_kernel *kernels; /* those it launched, by index */
    size_t kernel_count;
    struct member_main_kernel *main_kernels; /* the heaviest but for collectives, by index */
    size_t main_kernel_count;
    struct member_bucket *history; /* by first_step */
    size_t history_count;
    struct profile_finding *findings; /* its first, if it has any */
    size_t finding_count;
};

extern const struct shape balance_shape;

#endif
