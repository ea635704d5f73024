/* Timers and groups of them, as gputime.h describes them; none of these takes NULL for one. Any
 * thread: calls on one timer take turns. */
#ifndef TIMERS_TIMERS_H
#define TIMERS_TIMERS_H

#include "timers/rows.h"
#include <gputime.h>

gputime_timer *timer_new(const char *name, unsigned flags, struct gputime_heap_ heap);
void timer_free(gputime_timer *timer);
const char *timer_name(const gputime_timer *timer);
unsigned timer_flags(const gputime_timer *timer);

/* `used_driver` is set if an event was recorded. */
int timer_start(gputime_timer *timer, void *stream, int device, bool *used_driver);
int timer_stop(gputime_timer *timer);
void timer_reset(gputime_timer *timer);
bool timer_running(gputime_timer *timer);
int timer_read(gputime_timer *timer, unsigned flags, struct gputime_reading *reading);
/* The same. `mixed` tells whether `elapsed` adds up GPU time and CPU time in place of some. */
int timer_read_mixed(gputime_timer *timer, unsigned flags, struct gputime_reading *reading,
                     bool *mixed);

bool timer_runs_on_this_thread(void);

gputime_group *group_new(unsigned flags, struct gputime_heap_ heap);
void group_free(gputime_group *group);
gputime_timer *group_find(gputime_group *group, const char *name, bool adds);

/* In order of first use. Start from NULL. */
gputime_timer *group_next(gputime_group *group, gputime_timer *timer);

/* In the child of a fork in which the AFTER_FORK hooks are not run. */
void timers_renew_locks(void);

#endif
