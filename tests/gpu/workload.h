/* What the programs of scripts/gpu-check share.
 *
 * Each warms up, then does its work between measurement_begin() and measurement_end(), and prints
 * lines of "name=value". A name that ends in _ns is a time that the program measured itself; every
 * other line must be the same with and without the profiler. */
#ifndef GPU_CHECK_WORKLOAD_H
#define GPU_CHECK_WORKLOAD_H

#include <gputime.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* For the runtime, the driver and cuBLAS alike: each has 0 for success. */
#define CHECK(call) check_status((int)(call), #call)

/* Adds the time that a synchronisation takes to the measurement's wait. */
#define WAIT(measurement, call)                        \
    do {                                               \
        long long before_ns = now_ns();                \
        CHECK(call);                                   \
        (measurement).wait_ns += now_ns() - before_ns; \
    } while (0)

struct measurement {
    long long start_ns;
    long long wait_ns;
};

static inline void check_status(int status, const char *call) {
    if (status != 0) {
        fprintf(stderr, "%s returned %d\n", call, status);
        exit(1);
    }
}

static inline long long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline struct measurement measurement_begin(void) {
    gputime_begin("measured");
    struct measurement measurement = {now_ns(), 0};
    return measurement;
}

static inline void measurement_end(struct measurement measurement) {
    long long wall_ns = now_ns() - measurement.start_ns;
    gputime_end();
    printf("wall_ns=%lld\nwait_ns=%lld\n", wall_ns, measurement.wait_ns);
}

#endif
