/* The program's steps, and the warm-up that they count. Any thread. */
#ifndef CALLS_MARKED_STEPS_H
#define CALLS_MARKED_STEPS_H

#include "profile/profile.h"
#include "state/control.h"
#include "steps/steady.h"

/* gputime_step. From its first call on, it alone says where steps end. */
void step_mark(void);

/* Until then one training tracker at a time does, from its first iteration to the end of its
 * epoch. `ends` is false where a step only begins. */
void steps_follow(const void *tracker, struct moment now, bool ends);
void steps_add_data(const void *tracker, uint64_t ns);
void steps_add_samples(const void *tracker, uint64_t samples);
void steps_leave(const void *tracker);
/* The launches that follow are part of the step that the tracker began. */
void steps_enter(const void *tracker);
/* A mark of a tracker that doesn't train. Its loop is no part of the step that it interrupts, up to
 * a mark at which it doesn't go on, or the next mark of the steps' own. */
void steps_see_other_loop(struct moment now, bool goes_on);

/* Whether there are steps, and all that `count` includes lies in them. A loop that marks the end
 * of its body has an iteration before the first mark, which can't be told from start-up. */
bool steps_have_clear_edges(void);

/* The steps that have ended: the marked ones if there are any, else those found. */
struct step_totals steps_so_far(void);

/* As in snapshot.h. */
bool steps_snapshot(struct profile *profile, struct arena *memory, uint64_t now_ns);

#endif
