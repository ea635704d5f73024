#include "analysis/device_change.h"

#include "base/counter.h"

/* A busy GPU's clock moves by a step or two of 15 MHz all the time. */
#define LEAST_CLOCK_CHANGE 0.02
/* Kernels slow down at most in proportion to the clock, so a small fall can't explain a large
 * slowdown. */
#define MOST_EXPLAINED 0.5
#define PART_EXPLAINED 0.1

struct mean {
    double sum;
    double weight;
};

static void mean_add(struct mean *mean, bool known, uint64_t value, uint64_t readings) {
    if (known) {
        mean->sum += (double)value * (double)readings;
        mean->weight += (double)readings;
    }
}

static uint64_t mean_of(struct mean mean) {
    return mean.weight > 0 ? (uint64_t)(mean.sum / mean.weight + 0.5) : 0;
}

struct sensor_point sensors_between(const struct profile_sensors *sensors, uint64_t from_ns,
                                    uint64_t to_ns) {
    struct sensor_point all = {.first_ns = from_ns, .last_ns = to_ns};
    struct mean clock = {0};
    struct mean power = {0};
    struct mean temperature = {0};
    struct mean memory = {0};
    struct mean others = {0};
    for (size_t i = 0; i < sensors->point_count; i++) {
        const struct sensor_point *point = &sensors->history[i];
        if (point->first_ns < from_ns || point->last_ns > to_ns) {
            continue;
        }
        all.readings += point->readings;
        mean_add(&clock, point->clock_mhz > 0, point->clock_mhz, point->readings);
        mean_add(&power, point->power_mw > 0, point->power_mw, point->readings);
        mean_add(&temperature, point->temperature_c > 0, point->temperature_c, point->readings);
        mean_add(&memory, point->memory_bytes > 0, point->memory_bytes, point->readings);
        mean_add(&others, point->processes_known, point->other_processes, point->readings);
        all.processes_known |= point->processes_known;
        all.throttled_known |= point->throttled_known;
        for (size_t reason = 0; reason < THROTTLE_COUNT; reason++) {
            all.throttled[reason] += point->throttled[reason];
        }
    }
    all.clock_mhz = mean_of(clock);
    all.power_mw = mean_of(power);
    all.temperature_c = mean_of(temperature);
    all.memory_bytes = mean_of(memory);
    all.other_processes = mean_of(others);
    return all;
}

static double throttled_share(const struct sensor_point *point, enum throttle reason) {
    return (double)point->throttled[reason] / (double)point->readings;
}

/* A reason that is new comes before one that held all along, as the power limit often does. */
static enum throttle reason_for(const struct sensor_point *slow, const struct sensor_point *fast) {
    enum throttle lasting = THROTTLE_COUNT;
    for (enum throttle reason = 0; reason < THROTTLE_COUNT; reason++) {
        double share = throttled_share(slow, reason);
        if (share - throttled_share(fast, reason) >= 0.25) {
            return reason;
        }
        lasting = lasting == THROTTLE_COUNT && share >= 0.5 ? reason : lasting;
    }
    return lasting;
}

static struct device_change compare(const struct profile_device *device, struct run_part before,
                                    struct run_part after) {
    const struct sensor_point sides[2] = {
        sensors_between(&device->sensors, before.from_ns, before.to_ns),
        sensors_between(&device->sensors, after.from_ns, after.to_ns)};
    struct device_change change = {
        .clock_mhz = {sides[0].clock_mhz, sides[1].clock_mhz},
        .other_processes = {sides[0].other_processes, sides[1].other_processes},
        .reason = THROTTLE_COUNT};
    if (sides[0].readings == 0 || sides[1].readings == 0) {
        return change;
    }
    bool slower = after.step_ns > before.step_ns;
    const struct sensor_point *slow = &sides[slower];
    const struct sensor_point *fast = &sides[!slower];
    if (slow->clock_mhz > 0 && fast->clock_mhz > 0) {
        double shorter_ns = (double)greater(lesser(before.step_ns, after.step_ns), 1);
        double slowdown = (double)greater(before.step_ns, after.step_ns) / shorter_ns - 1;
        double by_clock = (double)fast->clock_mhz / (double)slow->clock_mhz - 1;
        change.reason = reason_for(slow, fast);
        /* A GPU that is starved lowers its clock, which is then the effect and not the cause. */
        change.by_clock = by_clock >= LEAST_CLOCK_CHANGE && by_clock >= PART_EXPLAINED * slowdown &&
                          change.reason != THROTTLE_IDLE;
        change.in_part = by_clock < MOST_EXPLAINED * slowdown;
    }
    change.by_processes = slow->processes_known && fast->processes_known &&
                          slow->other_processes > fast->other_processes;
    change.device = change.by_clock || change.by_processes ? device : NULL;
    return change;
}

bool device_matters(const struct profile *profile, const struct profile_device *device) {
    return profile->device_count == 1 || !device->measured ||
           device->busy_ns >= profile->wall_ns / 100;
}

struct device_change device_change_find(const struct profile *profile, struct run_part before,
                                        struct run_part after) {
    struct device_change busiest = {.reason = THROTTLE_COUNT};
    for (size_t i = 0; i < profile->device_count; i++) {
        const struct profile_device *device = &profile->devices[i];
        struct device_change change = compare(device, before, after);
        if (change.device && device_matters(profile, device) &&
            (!busiest.device || device->busy_ns > busiest.device->busy_ns)) {
            busiest = change;
        }
    }
    return busiest;
}
