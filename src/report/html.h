/* A report as one page that works offline. For the command only: it uses malloc. */
#ifndef REPORT_HTML_H
#define REPORT_HTML_H

#include "profile/profile.h"
#include "report/page.h"

/* `profile` is one process's, or the merged one. `conclude` writes the sentences for the top of
 * the page with page_sentence. Returns 0, or an errno other than that of `page`. */
int html_write(const struct profile *profile,
               void (*conclude)(const struct profile *, struct page *), struct page *page);

#endif
