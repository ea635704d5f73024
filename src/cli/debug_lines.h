/* File and line for native frames, from debug information. It needs elfutils' libdw at run time;
 * without that, or without the very files that ran, frames stay as they are. */
#ifndef CLI_DEBUG_LINES_H
#define CLI_DEBUG_LINES_H

#include "profile/profile.h"

void debug_lines_add(struct profile *profile);

#endif
