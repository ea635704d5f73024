/* The profile's fixed vocabularies. A row is: constant, JSON key, words in the summary. */
#ifndef PROFILE_LABELS_H
#define PROFILE_LABELS_H

#include <stdbool.h>

#define UNTIMED_REASONS(X)                                                        \
    X(UNTIMED_BACKLOG, "backlog", "over the backlog limit")                       \
    X(UNTIMED_BUDGET, "budget", "left out by GPUTIME_BUDGET")                     \
    X(UNTIMED_CPU_BACKEND, "cpu_backend", "with GPUTIME_BACKEND=cpu")             \
    X(UNTIMED_NO_DRIVER_CALL, "no_driver_call", "never reached the driver")       \
    X(UNTIMED_DRIVER_ERROR, "driver_error", "after a driver error")               \
    X(UNTIMED_NO_RESOURCES, "no_resources", "for lack of memory or a thread")     \
    X(UNTIMED_CAPTURE_UNKNOWN, "capture_unknown", "possibly in a graph capture")  \
    X(UNTIMED_CONTEXT_GONE, "context_gone", "unfinished when their context went") \
    X(UNTIMED_CUPTI_LOST, "cupti_lost", "lost by CUPTI")                          \
    X(UNTIMED_EXITING, "exiting", "launched during exit")                         \
    X(UNTIMED_UNFINISHED, "unfinished", "unfinished")

/* The first three are synchronisations. With blocking copies they make up sync_ns. */
#define WAIT_KINDS(X)                                 \
    X(WAIT_STREAM, "stream", "stream sync")           \
    X(WAIT_DEVICE, "device", "device sync")           \
    X(WAIT_EVENT, "event", "event sync")              \
    X(WAIT_COPY, "copy", "blocking copy")             \
    X(WAIT_FREE, "free", "freeing memory")            \
    X(WAIT_ALLOCATE, "allocate", "allocating memory") \
    X(WAIT_LOAD, "load", "loading or compiling code") \
    X(WAIT_GRAPH, "graph", "preparing a graph")       \
    X(WAIT_POLL, "poll", "polling")

#define COPY_KINDS(X)                            \
    X(COPY_HTOD, "htod", "copy to the device")   \
    X(COPY_DTOH, "dtoh", "copy to the host")     \
    X(COPY_DTOD, "dtod", "copy on the device")   \
    X(COPY_PEER, "peer", "copy between devices") \
    X(COPY_HTOH, "htoh", "copy on the host")     \
    X(COPY_MEMSET, "memset", "memset")

/* Why a device had nothing to run; docs/conclusion.md has the rules. */
#define IDLE_CAUSES(X)                                             \
    X(IDLE_CPU, "cpu_ns", "CPU work")                              \
    X(IDLE_LAUNCH, "launch_ns", "launch calls")                    \
    X(IDLE_STALL, "stall_ns", "refilling after waits")             \
    X(IDLE_DRIVER, "driver_ns", "allocating and loading")          \
    X(IDLE_QUEUED, "queued_ns", "work queued but not yet running") \
    X(IDLE_PROFILER, "profiler_ns", "the profiler's events")

#define TRACKER_PHASES(X)              \
    X(PHASE_DATA, "data", "data")      \
    X(PHASE_STEP, "step", "step")      \
    X(PHASE_ITER, "iter", "iteration") \
    X(PHASE_EPOCH, "epoch", "epoch")

/* Events worth a line of their own: the summary prints the words and then the count. */
#define NOTES(X)                                                                                  \
    X(NOTE_FAILED, "failed_launches", "Launches that failed, and are not counted")                \
    X(NOTE_CAPTURED, "captured_launches",                                                         \
      "Launches captured into graphs, and timed as part of them")                                 \
    X(NOTE_PROGRAMMATIC, "programmatic_launches",                                                 \
      "Launches with programmatic serialization, whose overlap timing may undo")                  \
    X(NOTE_BLOCKING, "blocking_launches",                                                         \
      "Launches that were blocking (CUDA_LAUNCH_BLOCKING=1), so events time their call too")      \
    X(NOTE_FOLDED_REGIONS, "folded_region_calls",                                                 \
      "Region calls past the limit on regions, folded into (other regions)")                      \
    X(NOTE_NUMBERED_REGIONS, "numbered_region_calls",                                             \
      "Region calls past the limit on names with numbers, listed with * for each number")         \
    X(NOTE_DEEP_REGIONS, "too_deep_region_calls",                                                 \
      "Region calls past the limit on depth, folded into their parent")                           \
    X(NOTE_DROPPED_REGIONS, "dropped_region_calls",                                               \
      "Region calls dropped, past the limit on threads or for lack of memory")                    \
    X(NOTE_FOLDED_KERNELS, "folded_kernel_launches",                                              \
      "Launches past the limit on kernel names, folded into (other kernels)")                     \
    X(NOTE_FOLDED_GRAPHS, "folded_graph_launches",                                                \
      "Launches of graphs past the limit, or that could not be read, folded into graph (others)") \
    X(NOTE_GRAPHS_UNOPENED, "unopened_graph_launches",                                            \
      "Graph launches that were timed, but whose kernels CUPTI had no room to list")              \
    X(NOTE_FOLDED_SHARES, "folded_share_launches",                                                \
      "Launches past the limit on kernel and region pairs, folded in their region's list")        \
    X(NOTE_FOLDED_WAITS, "folded_waits",                                                          \
      "Waits past the limit on rows, listed without their region")                                \
    X(NOTE_FOLDED_TIMERS, "folded_timers",                                                        \
      "Timers and trackers past the limit on names, folded into (others)")                        \
    X(NOTE_CUT_NAMES, "cut_names", "Uses of a name that was too long, and is cut")

#define ENUM_CONSTANT(constant, key, words) constant,
enum untimed_reason {
    UNTIMED_REASONS(ENUM_CONSTANT) UNTIMED_REASON_COUNT
};
enum wait_kind {
    WAIT_KINDS(ENUM_CONSTANT) WAIT_KIND_COUNT
};
enum copy_kind {
    COPY_KINDS(ENUM_CONSTANT) COPY_KIND_COUNT
};
enum idle_cause {
    IDLE_CAUSES(ENUM_CONSTANT) IDLE_CAUSE_COUNT
};
enum tracker_phase {
    TRACKER_PHASES(ENUM_CONSTANT) TRACKER_PHASE_COUNT
};
enum note {
    NOTES(ENUM_CONSTANT) NOTE_COUNT
};
#undef ENUM_CONSTANT

/* Time that the driver took to get something ready, and not to wait for the GPU's work. */
static inline bool wait_is_setup(enum wait_kind kind) {
    return kind > WAIT_COPY && kind < WAIT_POLL;
}

struct label {
    const char *key;
    const char *words;
};
extern const struct label untimed_labels[UNTIMED_REASON_COUNT];
extern const struct label wait_labels[WAIT_KIND_COUNT];
extern const struct label copy_labels[COPY_KIND_COUNT];
extern const struct label idle_labels[IDLE_CAUSE_COUNT];
extern const struct label phase_labels[TRACKER_PHASE_COUNT];
extern const struct label note_labels[NOTE_COUNT];

#endif
