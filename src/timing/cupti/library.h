/* Finds and opens CUPTI. One thread calls this, once. */
#ifndef TIMING_CUPTI_LIBRARY_H
#define TIMING_CUPTI_LIBRARY_H

#include "timing/cupti/layout.h"
#include <stdbool.h>

#define PTI_FIELD(field, symbol, parameters) unsigned(*field) parameters;
struct pti {
    PTI_CALLS(PTI_FIELD)
    uint32_t api_version;
};
#undef PTI_FIELD

extern struct pti pti;

/* Fills `pti`, or else says why not in `reason`. */
bool cupti_library_open(char *reason, size_t reason_bytes);

#endif
