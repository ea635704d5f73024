/* The signals that end a job, caught only to get the report written first. */
#ifndef PROCESS_SIGNALS_H
#define PROCESS_SIGNALS_H

/* Only over the default action. */
void signals_install(void);
void signals_uninstall(void);

/* The program is about to send itself this signal. If it has put the default action back, as
 * Python does after Ctrl-C, this is the last chance to report. Async-signal-safe. */
void signals_before_self_signal(int number);

/* abort ends the process even if the program ignores SIGABRT, or its handler returns. */
void signals_before_abort(void);

#endif
