/* The lines that open a report. They hold users' text, and are not yet escaped. */
#ifndef REPORT_TEXT_CONCLUSION_H
#define REPORT_TEXT_CONCLUSION_H

#include "profile/profile.h"

#define CONCLUSION_LINES 7

struct conclusion {
    size_t count;
    char lines[CONCLUSION_LINES][1024];
};

void conclusion_draw(struct conclusion *conclusion, const struct profile *profile,
                     enum time_unit unit, struct arena *scratch);

#endif
