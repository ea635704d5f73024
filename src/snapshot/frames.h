/* A snapshot's copies of places and stacks. */
#ifndef SNAPSHOT_FRAMES_H
#define SNAPSHOT_FRAMES_H

#include "snapshot/parts.h"
#include "stacks/places.h"

/* Empty for NULL. */
struct profile_frame snapshot_frame(const struct place *place);

/* The outermost first, with room for one more. NULL for lack of memory. */
struct profile_frame *snapshot_frames(struct snapshot *snapshot, const struct stack *stack,
                                      size_t *count);

#endif
