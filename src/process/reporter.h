/* The thread that writes the periodic profile and the last report. It never calls the driver or
 * malloc, so it works when the program and the collector are both stuck. */
#ifndef PROCESS_REPORTER_H
#define PROCESS_REPORTER_H

#include "process/output.h"
#include <stdbool.h>
#include <stdint.h>

bool reporter_start(void);

/* Has the summary and the files written now, and waits for that. False if they were not. */
bool reporter_print_now(void);

/* The same with another of output.h's reports, and without a flush. */
typedef void (*report_writer)(void);
bool reporter_print(report_writer write_report, uint64_t deadline);

/* Has a fresh profile taken and handed to `use`, on the reporter's thread, and waits for that.
 * False if `use` was not called, as when the reporter had not begun by the deadline. Any other
 * thread. It does not flush the collector. */
bool reporter_with_profile(profile_user *use, void *data, uint64_t deadline);

/* The rest are async-signal-safe. */
void reporter_wake(void);

/* The first ending to be named is the one reported. */
void reporter_name_ending(const char *how);

/* Has the last report written, unless it has been, and waits for that until the deadline. */
void reporter_finish(const char *how, uint64_t deadline);

#endif
