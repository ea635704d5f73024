/* The calls of a recorded run, as plan.py writes them. Times count from the first call. */
#ifndef REPLAY_STEPS_H
#define REPLAY_STEPS_H

#include <cuda.h>
#include <gpusim.h>
#include <stddef.h>

#define MAX_THREADS 256
#define MAX_STREAMS 1024

enum call {
    LAUNCH,
    COPY_TO_DEVICE,
    COPY_TO_HOST,
    COPY_ON_DEVICE,
    FILL,
    STREAM_SYNC,
    DEVICE_SYNC,
    EVENT_SYNC,
    RANGE_PUSH,
    RANGE_POP,
};

struct step {
    enum call call;
    size_t thread, stream;
    uint64_t start_ns, host_ns, bytes;
    struct gpusim_script script;
    /* The work is held until this long after that of step `hold_behind` ends, or without one
     * until this time. */
    uint64_t hold_ns;
    const struct step *hold_behind;
    char *name;
    CUfunction kernel;
};

struct steps {
    struct step *items;
    size_t count, threads, streams;
    uint64_t span_ns, largest_bytes;
};

/* Ends the process if the file is not a plan. */
struct steps steps_read(const char *path);

#endif
