/* What kept a run from finishing, in words. For the command. */
#ifndef REPORT_TEXT_DIFF_TEXT_ENDING_H
#define REPORT_TEXT_DIFF_TEXT_ENDING_H

#include "profile/profile.h"

struct run_ending {
    bool hung;
    char text[768]; /* such as "rank 2 hung; no profile from rank 4"; empty if it finished */
};

struct run_ending run_ending_of(const struct profile *profile);

#endif
