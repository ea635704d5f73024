/* A profile as folded stacks, the input of flame graph tools. For the command. */
#ifndef REPORT_FILES_FOLDED_H
#define REPORT_FILES_FOLDED_H

#include "profile/profile.h"
#include "report/out.h"

#define FOLDED_WEIGHT_WORDS "gpu, launch, wall, idle"
enum folded_weight {
    FOLDED_GPU,
    FOLDED_LAUNCH,
    FOLDED_WALL,
    FOLDED_IDLE
};

/* A line for each stack, with its nanoseconds. */
void folded_write(const struct profile *profile, enum folded_weight weight, struct out *out);

#endif
