#include "report/ratio.h"

#include <stdio.h>

struct figure figure_rate(uint64_t count, uint64_t ns) {
    return ns > 0 ? figure_ratio((unsigned __int128)count * 1000000000, ns) : (struct figure){"-"};
}

struct figure figure_ratio(unsigned __int128 part, uint64_t whole) {
    unsigned __int128 hundredths = (part * 100 + whole / 2) / whole;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.27s.%02u",
             figure_count((uint64_t)(hundredths / 100)).text, (unsigned)(hundredths % 100));
    return figure;
}
