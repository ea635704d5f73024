/* A timeline's entries as plain data. Times are on the CPU's clock. */
#ifndef PROFILE_TIMELINE_H
#define PROFILE_TIMELINE_H

#include <stdbool.h>
#include <stdint.h>

enum timeline_kind {
    TIMELINE_REGION,
    TIMELINE_LOOSE_REGION, /* closed out of order or by another thread, so it may cross others */
    TIMELINE_LAUNCH,
    TIMELINE_COPY,
    TIMELINE_WAIT
};

struct timeline_span {
    uint64_t start_ns;
    uint64_t length_ns;
    bool unfinished; /* it runs up to the time of the timeline */
};

/* What a launch or a copy did on the GPU. */
struct timeline_work {
    struct timeline_span span;
    int device;
    uint64_t stream; /* the handle: 1 is the legacy default stream, 2 a per-thread one */
};

struct timeline_call {
    enum timeline_kind kind;
    uint64_t id; /* unique in the process; 0 for a call that has not ended */
    uint32_t tid;
    const char *name; /* of the region or kernel, or the words for the copy or wait */
    struct timeline_span span;
    uint64_t amount; /* a copy's bytes; the calls in a wait, which are several for polling */
    bool blocking;   /* a copy that the CPU waited for */
    bool has_work;
    struct timeline_work work;
};

#endif
