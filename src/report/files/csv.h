/* A profile as one table for a spreadsheet; docs/outputs.md lists the columns. For the command. */
#ifndef REPORT_FILES_CSV_H
#define REPORT_FILES_CSV_H

#include "analysis/order.h"
#include "report/out.h"

/* At most `top` regions and `top` kernels. `order` may be NULL. */
void csv_write(const struct profile *profile, const struct order *order, size_t top,
               struct out *out);

#endif
