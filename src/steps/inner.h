/* The shorter loop inside a step, such as that over layers or micro-batches. For the collector. */
#ifndef STEPS_INNER_H
#define STEPS_INNER_H

#include "steps/loops.h"

/* How often it runs in that pending step of the loop; 0 if there is none. */
uint32_t inner_loop_rounds(struct loop *loop, struct piece step);

#endif
