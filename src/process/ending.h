/* The ways a process ends, each of which gets the last report written, once. They do nothing where
 * no report is owed. */
#ifndef PROCESS_ENDING_H
#define PROCESS_ENDING_H

/* An exit handler: times the kernels in flight while the driver is still up. */
void ending_drain_gpu(void);
void ending_by_exit(void);

/* Both are async-signal-safe, keep errno, and return within 2 s. */
void ending_by_immediate_exit(const char *call);
void ending_by_signal(const char *name);

#endif
