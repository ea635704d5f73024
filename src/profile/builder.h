/* A profile under construction, for the command's reader and merge. */
#ifndef PROFILE_BUILDER_H
#define PROFILE_BUILDER_H

#include "base/pool.h"
#include "profile/profile.h"

/* Start from zeros, and don't move it: regions point at the root. */
struct builder {
    struct profile profile;
    struct pool pool; /* holds all that the profile points at */
    struct lookup regions;
    struct lookup shares;
    struct lookup list_ends;
};

/* Each finds the row, or adds an empty one after its siblings. */
struct profile_region *builder_region(struct builder *builder, struct profile_region *parent,
                                      const char *name);
struct profile_share *builder_share(struct builder *builder, struct profile_region *region,
                                    const struct profile_kernel *kernel);

/* For qsort: by rank, host and pid. */
int member_order(const void *left, const void *right);

/* profile_sort, which also puts each member's regions and kernels in order. */
void builder_finish(struct builder *builder);

/* Frees the profile, and leaves the builder as new. */
void builder_release(struct builder *builder);

#endif
