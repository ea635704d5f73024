/* The signals that end a job, caught only to get the report written first. */
#ifndef PROCESS_SIGNALS_H
#define PROCESS_SIGNALS_H

#include <stdint.h>

void signals_install(void);
void signals_uninstall(void);

/* Where the library was opened with dlopen, we don't see a default action being put back. So the
 * reporter looks for that. Returns when it should look again. */
uint64_t signals_watch_again(void);

/* The rest are async-signal-safe. They are for the endings in which our handler can't run. */

/* The program is about to send itself this signal. */
void signals_before_self_signal(int number);

/* Python is about to put SIGINT's default action back and die of it. Where the library was opened
 * with dlopen, we would see neither. */
void signals_before_interrupted_python_dies(void);

/* abort ends the process even if the program ignores SIGABRT, or its handler returns. */
void signals_before_abort(void);

#endif
