/* One pass of the collector over the backlog. */
#ifndef COLLECT_PASS_H
#define COLLECT_PASS_H

#include "device/context.h"

/* Reads what has finished. Returns whether there was any work, finished or not. With `flushing` a
 * thread waits for the figures. */
bool pass_run(bool flushing);

/* For the last report: adds up what was read, and asks the driver for nothing more. */
void pass_run_last(void);

/* Whether the latest pass left work unread in that context (NULL: any). Any thread. */
bool pass_left_work(const struct context *context);

#endif
