/* Decides where steps end among the pending calls that are ready. For the collector alone. */
#ifndef STEPS_CUTTING_H
#define STEPS_CUTTING_H

#include <stdbool.h>

/* Leaves fewer than SEARCH_LIMIT of them. `caught_up` says that all calls so far are ready. */
void cutting_advance(bool caught_up);
/* For lack of memory: leaves them all out of the steps. */
void cutting_give_up(void);
/* No more calls will come. */
void cutting_finish(void);
void cutting_clear(void);

#endif
