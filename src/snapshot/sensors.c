/* Which GPU each of a snapshot's devices is, and what NVML said about it. */
#include "device/context.h"
#include "sensors/series.h"
#include "snapshot/parts.h"

static void snapshot_sensors(struct snapshot *snapshot) {
    struct profile *profile = snapshot->profile;
    uint64_t origin_ns = excess(snapshot->now_ns, profile->wall_ns + profile->paused_ns);
    for (size_t i = 0; i < profile->device_count; i++) {
        struct profile_device *row = &profile->devices[i];
        const struct device *device = &devices[row->index];
        row->uuid = device->uuid[0] ? device->uuid : NULL;
        row->bus_id = device->bus_id[0] ? device->bus_id : NULL;
        /* A profile without the readings is better than none, so this may fail. */
        struct sensor_point *points =
            series_exists(row->index)
                ? arena_alloc(snapshot->memory, SERIES_POINTS * sizeof *points)
                : NULL;
        if (points) {
            row->sensors.history = points;
            series_copy(row->index, snapshot->epoch, origin_ns, &row->sensors);
        }
    }
}
SNAPSHOT_PART(snapshot_sensors);
