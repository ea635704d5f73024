/* The names of NVTX's ranges and domains. Any thread. */
#ifndef API_NVTX_NAMES_H
#define API_NVTX_NAMES_H

#include "state/region_tree.h"
#include <wchar.h>

/* A few bytes over the limit, so that the region tree sees that a name is too long. */
struct nvtx_name {
    char text[REGION_NAME_LIMIT + 8];
};

/* As UTF-8, whatever the locale. */
const char *nvtx_narrow(const wchar_t *wide, struct nvtx_name *room);

/* Without a suffix that numbers the call. `name` may be the text in `room`. */
const char *nvtx_fold(const char *name, struct nvtx_name *room);

bool nvtx_domain_is_recorded(const char *name);

#endif
