/* One process's figures as plain data: all that the summary and the JSON file are drawn from.
 * docs/profile-format.md gives the meaning of each. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "profile/histogram.h"

#define PROFILE_VERSION 1

/* constant, JSON key, words in the summary */
#define UNTIMED_REASONS(X)                                                        \
    X(UNTIMED_BACKLOG, "backlog", "over the backlog limit")                       \
    X(UNTIMED_CPU_BACKEND, "cpu_backend", "with GPUTIME_BACKEND=cpu")             \
    X(UNTIMED_NO_DRIVER_CALL, "no_driver_call", "never reached the driver")       \
    X(UNTIMED_DRIVER_ERROR, "driver_error", "after a driver error")               \
    X(UNTIMED_NO_RESOURCES, "no_resources", "for lack of memory or a thread")     \
    X(UNTIMED_CAPTURE_UNKNOWN, "capture_unknown", "possibly in a graph capture")  \
    X(UNTIMED_CONTEXT_GONE, "context_gone", "unfinished when their context went") \
    X(UNTIMED_EXITING, "exiting", "launched during exit")                         \
    X(UNTIMED_UNFINISHED, "unfinished", "unfinished")

#define WAIT_KINDS(X)                       \
    X(WAIT_STREAM, "stream", "stream sync") \
    X(WAIT_DEVICE, "device", "device sync") \
    X(WAIT_EVENT, "event", "event sync")

/* Events worth a line of their own: the summary prints the words and then the count. */
#define NOTES(X)                                                                           \
    X(NOTE_FAILED, "failed_launches", "Launches that failed, and are not counted")         \
    X(NOTE_CAPTURED, "captured_launches",                                                  \
      "Launches captured into graphs, and timed as part of them")                          \
    X(NOTE_PROGRAMMATIC, "programmatic_launches",                                          \
      "Launches with programmatic serialization, whose overlap timing may undo")           \
    X(NOTE_FOLDED_REGIONS, "folded_region_calls",                                          \
      "Region calls past the limit on regions, folded into (other regions)")               \
    X(NOTE_DEEP_REGIONS, "too_deep_region_calls",                                          \
      "Region calls past the limit on depth, folded into their parent")                    \
    X(NOTE_DROPPED_REGIONS, "dropped_region_calls",                                        \
      "Region calls dropped, past the limit on threads or for lack of memory")             \
    X(NOTE_FOLDED_KERNELS, "folded_kernel_launches",                                       \
      "Launches past the limit on kernel names, folded into (other kernels)")              \
    X(NOTE_FOLDED_SHARES, "folded_share_launches",                                         \
      "Launches past the limit on kernel and region pairs, folded in their region's list") \
    X(NOTE_FOLDED_WAITS, "folded_waits",                                                   \
      "Waits past the limit on rows, listed without their region")                         \
    X(NOTE_CUT_NAMES, "cut_names", "Uses of a name that was too long, and is cut")

#define ENUM_CONSTANT(constant, key, words) constant,
enum untimed_reason {
    UNTIMED_REASONS(ENUM_CONSTANT) UNTIMED_REASON_COUNT
};
enum wait_kind {
    WAIT_KINDS(ENUM_CONSTANT) WAIT_KIND_COUNT
};
enum note {
    NOTES(ENUM_CONSTANT) NOTE_COUNT
};
#undef ENUM_CONSTANT

struct label {
    const char *key;
    const char *words;
};
extern const struct label untimed_labels[UNTIMED_REASON_COUNT];
extern const struct label wait_labels[WAIT_KIND_COUNT];
extern const struct label note_labels[NOTE_COUNT];

struct launches {
    uint64_t calls;
    uint64_t timed;
    uint64_t launch_ns;
    uint64_t gpu_ns;
};

struct profile_kernel {
    const char *symbol;
    const char *name;
    struct launches launches;
    const struct histogram *gpu;
    size_t index; /* in the profile's list */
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
    struct histogram *wall; /* NULL without calls */
    uint64_t children_ns;   /* the part of the wall time spent in children on the same thread */
    uint64_t open;          /* calls that had not ended, counted up to the time of the profile */
    struct launches launches;
    uint64_t syncs;
    uint64_t sync_ns;
};

struct profile_wait {
    const struct profile_region *region; /* the innermost one; the root if there was none */
    enum wait_kind kind;
    bool other_thread; /* outside any region, and not on the main thread */
    bool unfinished;   /* a single call that had not returned */
    uint64_t calls;
    uint64_t wait_ns;
    uint64_t max_ns;
};

struct profile_device {
    int index;
    const char *name;
};

struct profile {
    bool complete;
    bool gpu_timing;   /* false with the cpu back end */
    const char *ended; /* "exit", "_exit" or a signal's name; NULL while running */
    int pid;
    const char *host;
    const char *command;
    uint64_t wall_ns;
    uint64_t steps;
    struct launches launches;
    uint64_t syncs;
    uint64_t sync_ns;
    uint64_t untimed[UNTIMED_REASON_COUNT];
    uint64_t notes[NOTE_COUNT];
    struct profile_region root;
    size_t region_count;
    struct profile_kernel **kernels; /* the most GPU time first */
    size_t kernel_count;
    struct profile_wait **waits; /* the longest first */
    size_t wait_count;
    struct profile_device *devices;
    size_t device_count;
};

void launches_add(struct launches *into, const struct launches *more);

/* False where there were launches and none was timed, so that their GPU time is not known. */
bool profile_gpu_known(const struct profile *profile, const struct launches *launches);

uint64_t profile_region_calls(const struct profile_region *region);
uint64_t profile_region_wall_ns(const struct profile_region *region);
uint64_t profile_region_self_ns(const struct profile_region *region);

/* Walks the tree, parents first. Start from the root; NULL follows the last region. */
struct profile_region *profile_next_region(const struct profile_region *region);

/* Puts kernels and waits in the order stated above. */
void profile_sort(struct profile *profile);

#endif
