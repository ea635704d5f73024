/* One pass of the collector over the backlog: every driver call that it makes is here. */
#ifndef COLLECT_PASS_H
#define COLLECT_PASS_H

#include "device/context.h"

/* Reads what has finished. Returns whether there was any work, finished or not. */
bool harvest(void);

/* Settles what was read, for the last report. */
void harvest_finish(void);

/* Any thread may call the rest. NULL stands for any context. */
bool harvest_left_work(const struct context *context);
bool harvest_is_in(const struct context *context);
void harvest_forbid_driver(void);
void harvest_reset_after_fork(void);

#endif
