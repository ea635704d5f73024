/* Another preloaded library, if it comes before this one, can hand the program the driver's calls
 * without our seeing them. That must not pass for a program that launched nothing. */
#ifndef PROCESS_BYPASS_H
#define PROCESS_BYPASS_H

#include <stdbool.h>

/* Whether there is such a library. */
bool bypass_is_possible(void);

/* Says so in one line, once. */
void bypass_warn(void);

#endif
