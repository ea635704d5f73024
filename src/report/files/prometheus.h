/* A running process's figures in Prometheus' text format; docs/prometheus.md lists them. */
#ifndef REPORT_FILES_PROMETHEUS_H
#define REPORT_FILES_PROMETHEUS_H

#include "profile/profile.h"
#include "report/out.h"

#define PROMETHEUS_TOP 20
#define PROMETHEUS_DEVICES 16
#define PROMETHEUS_COUNTERS 320

struct prometheus_counter {
    uint64_t series;
    uint64_t value;
};

/* What the caller keeps from one file to the next. Zeroed at first. */
struct prometheus_state {
    uint64_t id; /* tells the process from all others that share the folder */
    uint64_t epoch;
    size_t counter_count;
    struct prometheus_counter counters[PROMETHEUS_COUNTERS];
};

struct prometheus_moment {
    uint64_t unix_s;
    uint64_t expiry_unix_s; /* a file that has not been replaced by then has no owner */
    bool watches_hangs;
};

void prometheus_write(const struct profile *profile, struct prometheus_moment moment,
                      struct prometheus_state *state, struct out *out, struct arena *scratch);

#endif
