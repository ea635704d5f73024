/* Turns the log of calls into spans for the work that the budget left out. Calls pass through a
 * queue in order: each is placed once the timed work before it is known, and leaves once no anchor
 * can move it. For the collector alone. */
#ifndef USAGE_ESTIMATE_DRAIN_H
#define USAGE_ESTIMATE_DRAIN_H

#include "device/context.h"
#include "usage/idle.h"

/* How much may be held back. */
enum drain_urgency {
    DRAIN_AS_USUAL,
    DRAIN_ALL_PLACED, /* nothing waits for an anchor */
    DRAIN_LAST,       /* nor for timed work that is still pending */
};

/* The span of the timed work with that ticket. */
void drain_learn(uint32_t ticket, const struct gpu_work *work);

/* Work on its way to a device's busy time. */
struct queued_span {
    struct gpu_work work;
    int device;
    uint32_t epoch;
};

/* Call the first before a run of the second. That adds the next estimate to its kernel and region,
 * and gives it for the device's busy time. It returns false if none is ready. */
void drain_begin(enum drain_urgency urgency);
bool drain_next(struct queued_span *estimated);

/* Whether the call that returned at that time is still to leave the queue. */
bool drain_is_behind(uint64_t returned_ns);

/* Lowers each device's horizon to the earliest start of an estimate that is yet to come. */
void drain_lower_horizons(uint64_t horizons_ns[DEVICE_LIMIT]);

/* Whether any call is in the log or in the queue. */
bool drain_has_calls(void);

#endif
