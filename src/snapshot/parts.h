/* What the files that take a snapshot share. */
#ifndef SNAPSHOT_PARTS_H
#define SNAPSHOT_PARTS_H

#include "base/hooks.h"
#include "state/kernel.h"

struct snapshot {
    struct profile *profile;
    struct arena *memory;
    uint64_t now_ns;
    uint32_t epoch;
    bool collected; /* the collector's figures are of that epoch */
    bool tells_outside_steps;
    bool failed;
    uint32_t region_ids;
    uint32_t kernel_ids;
    struct profile_region **regions; /* by id */
    struct profile_kernel **kernels; /* by id, and then the folded rows */
};

static inline void *snapshot_allocate(struct snapshot *snapshot, size_t count, size_t bytes) {
    void *memory = arena_alloc(snapshot->memory, count * bytes);
    snapshot->failed = snapshot->failed || !memory;
    return memory;
}

/* NULL for a region that is newer than the snapshot. */
static inline struct profile_region *snapshot_region(const struct snapshot *snapshot,
                                                     const struct region *region) {
    if (!region) {
        return &snapshot->profile->root;
    }
    return region->key.id < snapshot->region_ids ? snapshot->regions[region->key.id] : NULL;
}

/* Names nothing for NULL, and for a kernel that has no row in the snapshot. */
struct profile_work snapshot_work_of(const struct snapshot *snapshot, const struct kernel *kernel);

/* In this order. */
void snapshot_regions(struct snapshot *snapshot);
/* Each gives it a row, though it may have had no call since the last reset. */
void snapshot_keep_region(struct snapshot *snapshot, const struct region *region);
void snapshot_keep_kernel(struct snapshot *snapshot, const struct kernel *kernel);
void snapshot_launches(struct snapshot *snapshot);
void snapshot_waits(struct snapshot *snapshot);
void snapshot_devices(struct snapshot *snapshot);
void snapshot_hang(struct snapshot *snapshot);

/* A part that no other depends on. These run after those above and the marked steps, in any order,
 * before the profile is sorted. */
typedef void snapshot_part(struct snapshot *snapshot);
#define SNAPSHOT_PART(function) ENLIST(snapshot_parts, snapshot_part, function)

/* After those, since it reads the steps. */
void snapshot_findings(struct snapshot *snapshot);
void snapshot_idle_stacks(struct snapshot *snapshot, const struct profile_device *device);

void snapshot_release_buckets(void);

#endif
