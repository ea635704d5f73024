/* Virtual time runs far faster than real time, in which a profiler's own threads sleep and work.
 * This slows the player down until they keep up. It costs no virtual time. */
#ifndef REPLAY_PACE_H
#define REPLAY_PACE_H

/* Call between steps, from one thread at a time. A speed of 0 does nothing. */
void pace(unsigned speed);

#endif
