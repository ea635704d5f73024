/* When a stream's untimed work ran. Each launch is placed behind the one before it, at its usual
 * length. An anchor, which is a wait or a timed launch, then shows where the stream really was, and
 * the work since the last anchor is moved to fit. For the collector alone. */
#ifndef USAGE_ESTIMATE_STREAM_MODEL_H
#define USAGE_ESTIMATE_STREAM_MODEL_H

#include "usage/estimate/positions.h"

/* A call on its way from the log to the figures. */
struct placed_call {
    struct read_call read;
    uint64_t start_ns; /* of its work */
    uint64_t end_ns;
    uint64_t ready_ns; /* when its call let the work start */
    struct expectation length;
    struct expectation delay;
    float sum_variance;
    float counted_ns;              /* its length in its kernel's total */
    struct placed_call *next_open; /* on its stream */
    struct stream_model *stream;
    uint32_t event_ns; /* what each of its events took on the GPU */
    bool is_known;     /* if not, a snapshot counts it once its site has a usual length */
    bool open;         /* an anchor may yet move it */
};

struct stream_model {
    CUstream handle;
    const struct thread_state *owner; /* of a per-thread stream */
    uint8_t context;
    bool tail_is_sure; /* not an estimate */
    bool has_hole;     /* work that was not seen may lie before the open calls */
    uint64_t tail_ns;  /* where its latest work ends */
    uint64_t used_ns;
    uint64_t closed_until_ns; /* where the work before the open calls ends */
    struct placed_call *first_open;
    struct placed_call *last_open;
};

/* What an anchor says of the time at which the stream's work so far ended. */
struct anchor {
    uint64_t latest_ns;   /* it had surely ended by then; UINT64_MAX if that is not known */
    uint64_t expected_ns; /* 0 unless the anchor had to wait for it */
    float variance;
    uint64_t blocked_ns;     /* if a launch call took this long just before the anchor */
    uint64_t doubt_ns;       /* this much lateness may be the thread's own, not the GPU's */
    uint64_t other_tails_ns; /* the latest end of other streams' work */
};

/* Needs `ready_ns`, `length` and `delay`. */
void stream_place(struct stream_model *stream, struct placed_call *call);

/* Both close the open calls. The first returns GPU time that no expected length explained. */
uint64_t stream_anchor(struct stream_model *stream, const struct anchor *anchor);
void stream_close(struct stream_model *stream);

/* Closes the stream's first open call alone. */
void stream_close_first(struct stream_model *stream);

#endif
