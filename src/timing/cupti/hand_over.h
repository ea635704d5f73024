/* Leaves CUPTI for good, on one of the program's threads. Both wait a little for the work in
 * flight. errno is kept. */
#ifndef TIMING_CUPTI_HAND_OVER_H
#define TIMING_CUPTI_HAND_OVER_H

void cupti_give_up(const char *reason);

/* Before a call of the program's own to CUPTI. */
void cupti_hand_over(const char *reason);

#endif
