/* The signals that end a job, caught only to get the report written first. */
#ifndef PROCESS_SIGNALS_H
#define PROCESS_SIGNALS_H

void signals_install(void);
void signals_uninstall(void);

/* The rest are async-signal-safe. They are for the endings in which our handler can't run. */

/* The program is about to send itself this signal. */
void signals_before_self_signal(int number);

/* abort ends the process even if the program ignores SIGABRT, or its handler returns. */
void signals_before_abort(void);

#endif
