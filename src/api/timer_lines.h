/* Timers' figures as text, as gputime.h describes it. Any thread. */
#ifndef API_TIMER_LINES_H
#define API_TIMER_LINES_H

#include <gputime.h>

int line_of_time(double seconds, const char *unit, char *text, size_t size);
int line_of_timer(gputime_timer *timer, const char *unit, char *text, size_t size);
int line_of_group(gputime_group *group, const char *const *names, double normalizer, unsigned flags,
                  const char *unit, char *text, size_t size);

#endif
