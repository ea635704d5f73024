/* Where a subcommand's report goes, and how it is laid out. One page at a time. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "profile/profile.h"
#include "report/page.h"

struct layout {
    bool unit_chosen;
    enum time_unit unit;
    size_t top; /* 0 if not chosen */
    bool full;  /* every table, whatever the run printed */
};

/* From the options' values, or where those are NULL, from GPUTIME_UNIT and GPUTIME_TOP. */
struct layout layout_options(const char *unit, const char *top);

/* What `layout` leaves open is as in `profile`'s run, if there is one. A NULL path is standard
 * output. Both end the program if the text can't be written; an earlier file is then unchanged. */
struct page page_open(struct layout layout, const struct profile *profile, const char *path);
void page_close(struct page *page, const char *path);

#endif
