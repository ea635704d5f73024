/* Resetting the recording. Any thread. */
#ifndef STATE_RESET_H
#define STATE_RESET_H

#include <stdbool.h>

/* Forgets every figure. Open regions stay open, and count from now. */
void control_reset(bool by_program);

#endif
