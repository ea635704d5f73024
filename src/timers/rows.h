/* What timers and trackers leave in the profile: a row per name. Writers hold the lock, which is
 * never held across a driver call; a snapshot reads without it. */
#ifndef TIMERS_ROWS_H
#define TIMERS_ROWS_H

#include "base/clock.h"
#include "base/table.h"
#include "profile/profile.h"
#include "state/control.h"
#include "timers/pace.h"
#include <pthread.h>

#define TIMER_NAME_LIMIT 256

extern pthread_mutex_t timers_lock;

/* Rises in the child of a fork, where the program's timers live on but their events don't. */
extern uint32_t timers_process;

struct timer_row {
    struct key key;
    _Atomic uint32_t epoch;
    counter running;
    counter pending; /* intervals whose events are still to be read */
    counter gpu_unmeasured;
    struct histogram cpu;
    struct histogram gpu;
};

struct tracker_row {
    struct key key;
    _Atomic uint32_t epoch;
    struct histogram phases[TRACKER_PHASE_COUNT];
    counter last_ns[TRACKER_PHASE_COUNT];
    counter samples;
    counter done;
    counter total;
    counter eta_ns;   /* one more than that time; 0 if it is not known */
    struct pace pace; /* under the lock; a snapshot reads its result, below */
    counter steady_samples;
    counter steady_ns;
};

/* Past the limit on names these give the row of "(others)". Neither needs the lock. */
struct timer_row *timer_row_named(const char *name);
struct tracker_row *tracker_row_named(const char *name);

/* Clear the row if the profile was reset since it was last written. */
void timer_row_renew(struct timer_row *row);
void tracker_row_renew(struct tracker_row *row);

/* After the iteration's time has been added. */
void tracker_row_add_iteration(struct tracker_row *row, uint64_t samples, enum company company);

void row_add(struct histogram *histogram, uint64_t ns);

/* As in snapshot.h. */
bool timers_snapshot(struct profile *profile, struct arena *memory, uint64_t now_ns);

#endif
