/* Quotients as people read them, with two decimals. */
#ifndef REPORT_RATIO_H
#define REPORT_RATIO_H

#include "report/figure.h"

/* `whole` is not 0. */
struct figure figure_ratio(unsigned __int128 part, uint64_t whole);

/* Per second; "-" if no time has passed. */
struct figure figure_rate(uint64_t count, uint64_t ns);

#endif
