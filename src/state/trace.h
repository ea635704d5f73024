/* The latest GPUTIME_TRACE calls, in a ring. Any thread, without a lock; errno is kept. Times are
 * on the CPU's clock. With no ring a hook costs one branch. */
#ifndef STATE_TRACE_H
#define STATE_TRACE_H

#include "base/counter.h"
#include "profile/labels.h"
#include "profile/timeline.h"
#include <stddef.h>

struct kernel;
struct region;
struct trace_entry;

/* NULL unless calls are being kept. */
extern _Atomic(struct trace_entry *) trace_ring;

/* Maps the ring. Call it once, before the first call is recorded. */
void trace_start(void);
/* Forgets the calls so far, along with the figures at a reset. */
void trace_clear(void);

uint64_t trace_add(enum timeline_kind kind, unsigned detail, const void *subject, uint64_t amount,
                   uint64_t start_ns, uint64_t length_ns);
void trace_add_wait(enum wait_kind kind, uint64_t start_ns, uint64_t length_ns);
void trace_extend(uint64_t start_ns, uint64_t more_ns);
void trace_add_work(uint64_t id, const struct timeline_work *work);

#define TRACE_BLOCKING 0x80U

static inline bool tracing(void) {
    return UNLIKELY(atomic_load_explicit(&trace_ring, memory_order_relaxed));
}

/* These four are for a call that has just ended on the calling thread. `nested` is false unless
 * the region was that thread's innermost. */
static inline void trace_region(const struct region *region, bool nested, uint64_t start_ns,
                                uint64_t end_ns) {
    if (tracing()) {
        trace_add(nested ? TIMELINE_REGION : TIMELINE_LOOSE_REGION, 0, region, 0, start_ns,
                  excess(end_ns, start_ns));
    }
}

/* Returns an id for trace_work, or 0. */
static inline uint64_t trace_launch(const struct kernel *kernel, uint64_t start_ns,
                                    uint64_t length_ns) {
    return tracing() ? trace_add(TIMELINE_LAUNCH, 0, kernel, 0, start_ns, length_ns) : 0;
}

/* The same. A blocking copy is not also given to trace_wait. */
static inline uint64_t trace_copy(enum copy_kind kind, uint64_t bytes, bool blocking,
                                  uint64_t start_ns, uint64_t length_ns) {
    return tracing() ? trace_add(TIMELINE_COPY, kind | (blocking ? TRACE_BLOCKING : 0), NULL, bytes,
                                 start_ns, length_ns)
                     : 0;
}

/* Polls in a row share an entry, so that a polling loop doesn't empty the ring. */
static inline void trace_wait(enum wait_kind kind, uint64_t start_ns, uint64_t length_ns) {
    if (tracing()) {
        trace_add_wait(kind, start_ns, length_ns);
    }
}

/* Adds a runtime wrapper's part to the thread's latest call, which then starts at `start_ns`. */
static inline void trace_runtime_part(uint64_t start_ns, uint64_t more_ns) {
    if (tracing()) {
        trace_extend(start_ns, more_ns);
    }
}

/* The GPU's side of the launch or copy with that id, from any thread. Ignores an id of 0. */
static inline void trace_work(uint64_t id, int device, const void *stream, uint64_t start_ns,
                              uint64_t length_ns) {
    if (UNLIKELY(id != 0)) {
        trace_add_work(
            id, &(struct timeline_work){{start_ns, length_ns, false}, device, (uintptr_t)stream});
    }
}

/* For readers. The ring holds at most the ids from `first` up to, but without, `end`. */
struct trace_window {
    uint64_t first;
    uint64_t end;
    uint64_t earlier; /* calls since the last reset that it no longer holds */
};
struct trace_window trace_window(void);

/* Stops new calls from replacing those that are about to be read for the last time. */
void trace_freeze(void);

/* False if that call is being written, or has been replaced. */
bool trace_read(uint64_t id, struct timeline_call *call);

#endif
