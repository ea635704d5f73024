/* Reads all threads' logs of calls as one sequence. For the collector alone. */
#ifndef USAGE_CALLS_H
#define USAGE_CALLS_H

#include <stdbool.h>

/* Returns whether there was any call. */
bool calls_read(void);

#endif
