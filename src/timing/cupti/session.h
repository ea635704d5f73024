/* Starts and stops CUPTI, and learns which correlation id it gives to a call. Any thread.
 *
 * Whatever stops CUPTI or keeps it from starting is said in one line, and events take over. */
#ifndef TIMING_CUPTI_SESSION_H
#define TIMING_CUPTI_SESSION_H

#include "base/counter.h"
#include <stdbool.h>

enum cupti_state {
    CUPTI_UNTRIED,
    CUPTI_STARTING,
    CUPTI_RUNNING,
    CUPTI_LEAVING, /* new work gets events; records of earlier work still come */
    CUPTI_STOPPED, /* every record that there will ever be has come */
    CUPTI_REFUSED, /* it never ran */
};
extern _Atomic enum cupti_state cupti_state;

/* Returns whether this call started it. `allocate` gets the caller's own memory for the records. */
bool cupti_start(bool (*allocate)(void));

/* Whether CUPTI will time this thread's next launch or copy. */
bool cupti_arm(void);
/* That call's id, once it has returned; 0 if CUPTI did not see it. */
uint32_t cupti_correlation(void);
/* Whether that id was given to such a call. */
bool cupti_was_armed_for(uint32_t correlation);

/* Asks for finished records, or with `forced` for all. Returns whether any were dropped. */
bool cupti_flush(bool forced);

/* Returns whether it was running: then the caller, and no other, must call cupti_stop. */
bool cupti_leave(const char *reason);
void cupti_stop(void);

/* Once it has stopped and all its records are read: leaves CUPTI as if we had never used it, where
 * that is safe. Otherwise it stays attached, and may refuse a later cuptiSubscribe_v2. */
void cupti_finalise(bool graphs_were_used);

#endif
