/* The ways a process ends, each of which gets the last report written, once. They do nothing where
 * no report is owed. */
#ifndef PROCESS_ENDING_H
#define PROCESS_ENDING_H

#include <stdbool.h>

bool ending_has_begun(void);

/* An exit handler: times the kernels in flight while the driver is still up. */
void ending_drain_gpu(void);
void ending_by_exit(void);

/* Both are async-signal-safe, keep errno, and return within 2 s. */
void ending_by_immediate_exit(const char *call);
void ending_by_signal(const char *name);

/* An exec may fail, so recording goes on, and this report is not marked as complete. It too is
 * async-signal-safe. */
void ending_by_exec(void);

#endif
