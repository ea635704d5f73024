/* What the program was doing while the GPU was idle, and what to fix. docs/findings.md has the
 * rules. All of it is about the process's busiest device. */
#ifndef PROFILE_PARTS_STACKS_H
#define PROFILE_PARTS_STACKS_H

#include "profile/labels.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A row is: constant, JSON key, words in the summary. stacks/activity.c tells them by frames. */
#define ACTIVITIES(X)                                                 \
    X(ACTIVITY_NONE, "none", "")                                      \
    X(ACTIVITY_LOADER, "data_loader", "loading data")                 \
    X(ACTIVITY_CHECKPOINT, "checkpoint", "saving a checkpoint")       \
    X(ACTIVITY_COMPILE, "compile", "compiling")                       \
    X(ACTIVITY_GARBAGE, "garbage_collection", "garbage collection")   \
    X(ACTIVITY_LOGGING, "logging", "logging")                         \
    X(ACTIVITY_PEERS, "peers", "a Gloo or MPI wait")                  \
    X(ACTIVITY_BACKWARD, "backward", "in the backward pass")          \
    X(ACTIVITY_IMPORT, "import", "importing")                         \
    X(ACTIVITY_REQUEST, "request", "waiting for a request")           \
    X(ACTIVITY_SOCKET, "socket", "waiting on a socket")               \
    X(ACTIVITY_THREAD, "thread", "waiting for a thread or a process") \
    X(ACTIVITY_FILE, "file", "reading or writing a file")             \
    X(ACTIVITY_HTTP, "http", "waiting for an HTTP reply")

#define FINDING_KINDS(X)                                            \
    X(FINDING_CPU, "cpu", "CPU work")                               \
    X(FINDING_BEFORE, "before_launch", "CPU time before this line") \
    X(FINDING_LAUNCHES, "launches", "launching small kernels")      \
    X(FINDING_WAIT, "wait", "a wait")                               \
    X(FINDING_DRIVER, "driver", "a call to the driver")

#define ENUM_CONSTANT(constant, key, words) constant,
enum activity {
    ACTIVITIES(ENUM_CONSTANT) ACTIVITY_COUNT
};
enum finding_kind {
    FINDING_KINDS(ENUM_CONSTANT) FINDING_KIND_COUNT
};
#undef ENUM_CONSTANT
extern const struct label activity_labels[ACTIVITY_COUNT];
extern const struct label finding_labels[FINDING_KIND_COUNT];

/* A native frame has its object's short name for a file, and line 0, until debug information has
 * been read. */
struct profile_frame {
    const char *file;
    uint64_t line;
    const char *function;
    const char *object;   /* the path of a native frame's ELF file, else NULL */
    const char *build_id; /* of that file, in hexadecimal, or NULL */
    uint64_t address;     /* inside the call, as that file counts addresses */
};

struct profile_stack {
    struct profile_frame *frames; /* the outermost first */
    size_t frame_count;
    uint64_t idle_ns;
};

struct profile_finding {
    struct profile_frame at; /* the program's own frame */
    struct profile_frame
        via; /* a library's or a helper's frame below it; its function may be NULL */
    struct profile_frame after; /* with FINDING_BEFORE, the call before the gap; likewise */
    enum finding_kind kind;
    enum activity activity;
    enum wait_kind wait; /* with FINDING_WAIT and FINDING_DRIVER */
    uint64_t bytes;      /* of the copy that such a wait is for, or 0 */
    bool more_waits;     /* others follow at once, and must go too */
    uint64_t count;      /* gaps, or calls */
    uint64_t idle_ns;
    uint64_t max_idle_ns; /* in any one process */
    uint64_t asleep_ns;   /* of idle_ns */
    uint64_t gain_ppm;
    uint64_t processes;
};

/* The time over which findings are judged: from the first steady step, where there are steps. */
struct profile_judged {
    uint64_t span_ns;
    uint64_t idle_ns;
    uint64_t cpu_ns;                        /* of that, for the CPU's work */
    uint64_t short_gaps_ns;                 /* of cpu_ns, in gaps under 1 ms */
    uint64_t no_work_ns;                    /* of cpu_ns, waiting for work */
    uint64_t activities_ns[ACTIVITY_COUNT]; /* of idle_ns, in longer gaps whose stack is known */
};

#define FINDINGS_SHOWN 5

extern const struct shape finding_shape;
extern const struct shape stack_shape;
extern const struct shape frame_shape;
extern const struct shape judged_shape;

/* Rows of two profiles are the same if these are. Unless `with_line` is set, a finding's key leaves
 * out its line, which an edit moves, and what depends on where samples fell. */
struct row_key {
    char text[24];
};
struct row_key finding_key(const struct profile_finding *finding, bool with_line);
struct row_key stack_key(const struct profile_frame *frames, size_t count);

/* Whether its time is spent waiting for other ranks. `ranked` if its process is one. */
bool finding_awaits_ranks(const struct profile_finding *finding, bool ranked);

/* Puts the largest gain, and the most idle time, first. */
struct profile;
void findings_sort(struct profile *profile);

/* In a job, a wait for other ranks is no fault of its line where some rank doesn't wait there. */
void findings_drop_waits_for_ranks(struct profile *profile);

#endif
