/* A report as one page that works offline. For the command only: it uses malloc. */
#ifndef REPORT_HTML_H
#define REPORT_HTML_H

#include "profile/profile.h"
#include "report/page.h"

struct html;

/* NULL, with errno set, if there is no room for it. */
struct html *html_new(void);
void html_free(struct html *html);

/* For a job: gives the heat map one process, whose profile may then be freed. */
void html_add_process(struct html *html, const struct profile *profile);

/* `profile` is one process's, or the merged one. `conclude` writes the sentences for the top of
 * the page with page_sentence. Returns 0, or an errno; the caller flushes `out`. */
int html_write(struct html *html, const struct profile *profile,
               void (*conclude)(struct page *page, const void *argument), const void *argument,
               enum time_unit unit, struct out *out);

#endif
