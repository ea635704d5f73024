/* Where every source hands in finished work. It is added to its kernel's and region's GPU time at
 * once, and to its device's busy time at the next flush. For the collector alone; it makes no
 * driver call. */
#ifndef USAGE_SPANS_H
#define USAGE_SPANS_H

#include "state/backlog.h"
#include "usage/reset.h"

/* More spans than this flush by themselves. */
#define SPAN_QUEUE_LIMIT 1024

enum span_quality {
    SPAN_MEASURED,
    SPAN_TOO_SHORT, /* it ended before the end event arrived, so this is an upper bound */
    SPAN_DISTURBED, /* the thread was held up: only `limit_ns` is sure */
};

/* When a launch or copy ran on the GPU. */
struct span {
    uint64_t start_ns; /* on the CPU's clock */
    uint64_t length_ns;
    uint64_t limit_ns;
    uint64_t event_ns; /* what each of its two events cost the GPU */
    uint64_t slack_ns; /* how far the clocks may have drifted since they were last tied */
    enum span_quality quality;
    bool realigned; /* earlier work was placed too early, so the gap before this is not real */
};

/* Which stream some work ran on. Handles alone don't tell: they are reused. */
struct stream_name {
    uint64_t serial; /* of the context */
    const void *stream;
    uint32_t life;
};

static inline bool stream_name_equal(struct stream_name a, struct stream_name b) {
    return a.serial == b.serial && a.stream == b.stream && a.life == b.life;
}

static inline uint32_t stream_name_hash(struct stream_name name) {
    return key_hash(&(struct key){.first = name.stream,
                                  .second = (void *)(uintptr_t)(name.serial + name.life)});
}

/* A slot with what its batch says of it, so that the batch can be set free. */
struct finished_work {
    struct pending_work work;
    struct stream_name stream;
    const struct thread_state *thread;
    int device;
    uint32_t ticket;
};
struct finished_work finished_work_of(const struct batch *batch, const struct pending_work *work);

/* A flush takes it that all finished work is either unread in the backlog or handed in here. */
void span_add(const struct finished_work *finished, const struct span *span);
void span_lost(const struct pending_work *work, enum untimed_reason reason);
void spans_flush(void);
/* The same for a thread that waits for the figures: no estimate is held back for a correction. */
void spans_flush_all(void);
/* The same for the last report: work that is still pending is not waited for. */
void spans_flush_last(void);

#endif
