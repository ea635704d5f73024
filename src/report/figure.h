/* Numbers as people read them, whatever the program's locale. */
#ifndef REPORT_FIGURE_H
#define REPORT_FIGURE_H

#include "base/settings.h"

struct figure {
    char text[32];
};

/* Two decimals. UNIT_AUTO is us below 1 ms, ms below 1 s, else s. */
struct figure figure_time(uint64_t ns, enum time_unit unit);
/* "-" for what was not measured. */
struct figure figure_time_if(bool known, uint64_t ns, enum time_unit unit);
struct figure figure_count(uint64_t count);
struct figure figure_percent(uint64_t part, uint64_t whole);
/* With one decimal. */
struct figure figure_fine_percent(uint64_t part, uint64_t whole);
/* In decimal units: B, kB, MB and so on. */
struct figure figure_bytes(uint64_t bytes);
struct figure figure_bandwidth(uint64_t bytes, uint64_t ns);

#endif
