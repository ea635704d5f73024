/* What `gputime report --format` can write. */
#ifndef CLI_FORMATS_H
#define CLI_FORMATS_H

#include "analysis/order.h"
#include "report/files/folded.h"
#include "report/page.h"

/* Each has a function in formats.c, such as write_text. */
#define FORMATS(X) X(text) X(json) X(csv) X(folded) X(html)

#define FORMAT_WORD(name) ", " #name
#define FORMAT_WORDS (&FORMATS(FORMAT_WORD)[2])

#define FORMAT_CONSTANT(name) FORMAT_##name,
enum format {
    FORMATS(FORMAT_CONSTANT)
};

struct view {
    const struct order *order; /* NULL for the summary's own */
    bool top_chosen;
    bool weight_chosen;
    enum folded_weight weight;
};

/* `profile` is as it was afterwards, but for the lines of its native frames. */
void format_write(enum format format, struct profile *profile, const struct view *view,
                  struct page *page);

#endif
