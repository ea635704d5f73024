/* page.html with its styles and scripts inlined by embed.py. */
#ifndef REPORT_WEB_TEMPLATE_H
#define REPORT_WEB_TEMPLATE_H

extern const char template_before_data[];
extern const char template_after_data[];

#endif
