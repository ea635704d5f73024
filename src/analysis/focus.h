/* A profile cut down to one region. For the command. */
#ifndef ANALYSIS_FOCUS_H
#define ANALYSIS_FOCUS_H

#include "profile/builder.h"

/* Keeps the regions whose path is `name` or ends in it, such as "forward" or "step/forward", with
 * what is below and above them, and the launches and waits inside them. Drops what is not recorded
 * by region. False, with nothing changed, if there is no such region. */
bool focus_on(struct builder *builder, const char *name);

/* False for a region that is kept only because it is above the focus. */
bool focus_contains(const struct profile *profile, const struct profile_region *region);

/* Whether the region's path, or that of one above it, ends in `name`. True of all for NULL. */
bool region_is_within(const struct profile_region *region, const char *name);

#endif
