/* What `gputime report --format` can write. */
#ifndef CLI_FORMATS_H
#define CLI_FORMATS_H

#include "profile/profile.h"
#include "report/page.h"

/* name, the function that writes it */
#define FORMATS(X) X(text, write_text) X(json, write_json) X(html, write_html)

#define FORMAT_WORD(name, write) ", " #name
#define FORMAT_WORDS (&FORMATS(FORMAT_WORD)[2])

/* `format` is the place of its name in FORMAT_WORDS. */
void format_write(size_t format, const struct profile *profile, struct page *page);

/* Standard output, with the profile's own unit and rows per table. */
struct page page_open(const struct profile *profile);
/* Ends the program if the text could not be written. */
void page_close(struct page *page);

#endif
