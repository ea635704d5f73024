#include "report/files/prometheus.h"

#include "analysis/top_regions.h"
#include "analysis/verdict.h"
#include "base/clock.h"
#include "base/text.h"
#include "report/kernel_label.h"
#include "report/text/summary.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define VALUE_BYTES 200
/* NVML is read once a second, so an older reading means that it has stopped answering. */
#define READING_LIFE_NS (10 * SECOND_NS)
#define HASH_START UINT64_C(0xcbf29ce484222325)

/* node_exporter drops a metric whose help differs between files, so a row that has been released
 * keeps its text. A name that ends in _total is a counter. See is_in_billionths for the units.
 */
/* clang-format off */
#define METRICS(X)                                                                                 \
    X(INFO, "process_info", "The profiled process; always 1.")                                     \
    X(UPDATED, "update_timestamp_seconds", "When these figures were written.")                     \
    X(EXPIRY, "expiry_timestamp_seconds", "After this time the process is dead or frozen.")        \
    X(RECORDED, "recorded_seconds_total", "Wall time, without pauses.")                            \
    X(SLOWDOWN, "profiler_slowdown_ratio", "How much longer gputime has made the run.")            \
    X(STEP_SOURCE, "steps_info", "Whether the steps were marked or found; always 1.")              \
    X(STARTUP, "startup_seconds", "Wall time before the first steady step.")                       \
    X(STEPS, "steps_total", "Steps finished.")                                                     \
    X(STEP_TIME, "step_seconds_total", "Wall time in steps.")                                      \
    X(DATA_TIME, "step_data_seconds_total", "Time that steps waited for their data.")              \
    X(SAMPLES, "samples_total", "Samples in the steps.")                                           \
    X(LAUNCHES, "launches_total", "Kernel and graph launches.")                                    \
    X(TIMED, "timed_launches_total", "Launches whose GPU time was measured.")                      \
    X(LAUNCH_TIME, "launch_seconds_total", "CPU time in launch calls.")                            \
    X(GPU_TIME, "gpu_seconds_total", "GPU time of all kernels and graphs.")                        \
    X(COLLECTIVE, "collective_seconds_total", "GPU time of NCCL's kernels.")                       \
    X(WAITS, "waits_total", "Calls in which the CPU waited.")                                      \
    X(WAIT_TIME, "wait_seconds_total", "Time that the CPU waited.")                                \
    X(COPY_BYTES, "copy_bytes_total", "Bytes copied or set.")                                      \
    X(BUSY, "device_busy_seconds_total", "Time in which the device ran the process's work.")       \
    X(IDLE, "device_idle_seconds_total", "Time between the process's work on the device.")         \
    X(IDLE_CAUSE, "device_idle_cause_seconds_total", "Idle time by its cause.")                    \
    X(EXPOSED, "device_collective_seconds_total", "Time in which only NCCL kernels ran.")          \
    X(DEVICE, "device_info", "Which GPU a device is; always 1.")                                   \
    X(CLOCK, "device_clock_hertz", "The clock of the device's multiprocessors.")                   \
    X(POWER, "device_power_watts", "The power that the device draws.")                             \
    X(TEMPERATURE, "device_temperature_celsius", "The temperature of the device.")                 \
    X(MEMORY, "device_memory_used_bytes", "Device memory in use by all processes.")                \
    X(MEMORY_LIMIT, "device_memory_limit_bytes", "Device memory, used and free.")                  \
    X(OTHERS, "device_other_processes", "Other processes with a context on the device.")           \
    X(THROTTLED, "device_throttled", "1 while the clock is held down for that reason.")            \
    X(REGION_CALLS, "region_calls_total", "Calls of a top region.")                                \
    X(REGION_WALL, "region_wall_seconds_total", "Wall time of a top region.")                      \
    X(REGION_GPU, "region_gpu_seconds_total", "GPU time launched in a top region.")                \
    X(REGION_IDLE, "region_idle_seconds_total", "GPU idle time charged to a top region.")          \
    X(KERNEL_CALLS, "kernel_launches_total", "Launches of a top kernel.")                          \
    X(KERNEL_GPU, "kernel_gpu_seconds_total", "GPU time of a top kernel.")                         \
    X(STUCK, "stuck", "1 while GPU work has made no progress for GPUTIME_HANG.")
/* clang-format on */

enum metric {
#define CONSTANT(constant, name, help) METRIC_##constant,
    METRICS(CONSTANT)
#undef CONSTANT
};

static const struct label metrics[] = {
#define ROW(constant, name, help) {name, help},
    METRICS(ROW)
#undef ROW
};

/* Such as `,rank="3",run="7"`, with room for five values. */
struct labels {
    char text[5 * (2 * VALUE_BYTES + 32)];
};

struct writer {
    const struct profile *profile;
    struct out *out;
    struct labels process;
    const struct label *family; /* the one whose heading was written last */
    struct prometheus_state before;
    struct prometheus_state *state;
};

static uint64_t hash_text(uint64_t hash, const char *text) {
    do {
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    } while (*text++);
    return hash;
}

/* One value that isn't UTF-8 would make node_exporter refuse the whole file. */
static void add_label(struct labels *labels, const char *name, const char *value) {
    char *end = labels->text + strlen(labels->text);
    end = stpcpy(stpcpy(stpcpy(end, ","), name), "=\"");
    for (const char *limit = end + VALUE_BYTES; *value;) {
        if (end >= limit) {
            end = stpcpy(end, "...");
            break;
        }
        const char *start = value;
        uint32_t code = text_next(&value);
        if (code == '"' || code == '\\' || code == '\n') {
            end = stpcpy(end, code == '"' ? "\\\"" : code == '\\' ? "\\\\" : "\\n");
        } else if (code == TEXT_INVALID || text_is_control(code)) {
            end = stpcpy(end, "\xef\xbf\xbd");
        } else {
            end = mempcpy(end, start, (size_t)(value - start));
        }
    }
    stpcpy(end, "\"");
}

static void add_number(struct labels *labels, const char *name, const char *format,
                       uint64_t value) {
    char text[24];
    snprintf(text, sizeof text, format, value);
    add_label(labels, name, text);
}

/* An estimate can be revised downwards, and a call that ends during a snapshot is missed once.
 * Prometheus would take either dip for a restart, and count the whole value as new. */
static uint64_t never_less(struct writer *writer, uint64_t series, uint64_t value) {
    for (size_t i = 0; i < writer->before.counter_count; i++) {
        const struct prometheus_counter *old = &writer->before.counters[i];
        value = old->series == series && old->value > value ? old->value : value;
    }
    struct prometheus_state *state = writer->state;
    if (state->counter_count < PROMETHEUS_COUNTERS) {
        state->counters[state->counter_count++] = (struct prometheus_counter){series, value};
    }
    return value;
}

/* Whether the value is given in billionths of the unit that the name states. */
static bool is_in_billionths(const char *name) {
    return (strstr(name, "_seconds") && !strstr(name, "_timestamp")) || strstr(name, "_ratio") ||
           strstr(name, "_watts");
}

/* A metric's samples must follow one another. */
static void sample(struct writer *writer, enum metric metric, const struct labels *labels,
                   uint64_t value) {
    const struct label *family = &metrics[metric];
    const char *more = labels ? labels->text : "";
    bool is_counter = strstr(family->key, "_total");
    if (writer->family != family) {
        writer->family = family;
        out_format(writer->out, "# HELP gputime_%s %s\n# TYPE gputime_%s %s\n", family->key,
                   family->words, family->key, is_counter ? "counter" : "gauge");
    }
    if (is_counter) {
        value = never_less(writer, hash_text(hash_text(HASH_START, family->key), more), value);
    }
    out_format(writer->out, "gputime_%s{%s%s} ", family->key, writer->process.text + 1, more);
    if (is_in_billionths(family->key)) {
        out_format(writer->out, "%" PRIu64 ".%09" PRIu64 "\n", value / SECOND_NS,
                   value % SECOND_NS);
    } else {
        out_format(writer->out, "%" PRIu64 "\n", value);
    }
}

static void sample_of_kind(struct writer *writer, enum metric metric, const char *kind,
                           uint64_t value) {
    struct labels labels = {""};
    add_label(&labels, "kind", kind);
    sample(writer, metric, &labels, value);
}

static void write_totals(struct writer *writer) {
    const struct profile *profile = writer->profile;
    const struct profile_steps *steps = &profile->steps;
    sample(writer, METRIC_RECORDED, NULL, profile->wall_ns);
    if (!profile->slowdown_unknown) {
        sample(writer, METRIC_SLOWDOWN, NULL, profile->slowdown_ppm * 1000);
    }
    if (steps->source) {
        struct labels labels = {""};
        add_label(&labels, "source", steps->source);
        sample(writer, METRIC_STEP_SOURCE, &labels, 1);
    }
    if (steps->steady_count > 0) {
        sample(writer, METRIC_STARTUP, NULL, steps->startup_ns);
    }
    sample(writer, METRIC_STEPS, NULL, steps->wall ? LOAD(steps->wall->count) : 0);
    sample(writer, METRIC_STEP_TIME, NULL, steps->wall ? LOAD(steps->wall->sum_ns) : 0);
    if (steps->data_known) {
        sample(writer, METRIC_DATA_TIME, NULL, steps->data_ns);
    }
    if (steps->samples > 0) {
        sample(writer, METRIC_SAMPLES, NULL, steps->samples);
    }
    sample(writer, METRIC_LAUNCHES, NULL, profile->launches.calls);
    sample(writer, METRIC_TIMED, NULL, profile->launches.timed);
    sample(writer, METRIC_LAUNCH_TIME, NULL, profile->launches.launch_ns);
    if (profile_gpu_known(profile, &profile->launches)) {
        sample(writer, METRIC_GPU_TIME, NULL, profile->launches.gpu_ns);
        sample(writer, METRIC_COLLECTIVE, NULL, verdict_find(profile).collective_ns);
    }
    for (size_t kind = 0; kind < COPY_KIND_COUNT; kind++) {
        sample_of_kind(writer, METRIC_COPY_BYTES, copy_labels[kind].key,
                       profile->copies[kind][0].bytes + profile->copies[kind][1].bytes);
    }
}

static void write_waits(struct writer *writer) {
    uint64_t calls[WAIT_KIND_COUNT] = {0};
    uint64_t wait_ns[WAIT_KIND_COUNT] = {0};
    for (size_t i = 0; i < writer->profile->wait_count; i++) {
        const struct profile_wait *wait = writer->profile->waits[i];
        calls[wait->kind] += wait->calls;
        wait_ns[wait->kind] += wait->wait_ns;
    }
    for (size_t kind = 0; kind < WAIT_KIND_COUNT; kind++) {
        sample_of_kind(writer, METRIC_WAITS, wait_labels[kind].key, calls[kind]);
    }
    for (size_t kind = 0; kind < WAIT_KIND_COUNT; kind++) {
        sample_of_kind(writer, METRIC_WAIT_TIME, wait_labels[kind].key, wait_ns[kind]);
    }
}

static void write_device(struct writer *writer, enum metric metric,
                         const struct profile_device *device) {
    struct labels labels = {""};
    add_number(&labels, "device", "%" PRIu64, (uint64_t)device->index);
    if (metric != METRIC_IDLE_CAUSE) {
        sample(writer, metric, &labels,
               metric == METRIC_BUSY   ? device->busy_ns
               : metric == METRIC_IDLE ? device->idle_ns
                                       : device->collective_only_ns);
        return;
    }
    for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        const char *key = idle_labels[cause].key;
        char word[32];
        snprintf(word, sizeof word, "%.*s", (int)(strlen(key) - strlen("_ns")), key);
        struct labels with_cause = labels;
        add_label(&with_cause, "cause", word);
        sample(writer, metric, &with_cause, device->idle_causes_ns[cause]);
    }
}

static void write_reading(struct writer *writer, enum metric metric, const struct labels *labels,
                          const struct profile_sensors *sensors) {
    const struct sensor_point *latest = &sensors->latest;
    if (metric == METRIC_THROTTLED) {
        for (size_t reason = 0; latest->throttled_known && reason < THROTTLE_COUNT; reason++) {
            struct labels with_reason = *labels;
            add_label(&with_reason, "reason", throttle_labels[reason].key);
            sample(writer, metric, &with_reason, latest->throttled[reason]);
        }
        return;
    }
    const uint64_t values[] = {latest->clock_mhz * 1000000, latest->power_mw * 1000000,
                               latest->temperature_c,       latest->memory_bytes,
                               sensors->memory_limit_bytes, latest->other_processes};
    uint64_t value = values[metric - METRIC_CLOCK];
    if (metric == METRIC_OTHERS ? latest->processes_known : value > 0) {
        sample(writer, metric, labels, value);
    }
}

static void write_sensors(struct writer *writer, enum metric metric,
                          const struct profile_device *device) {
    const struct profile *profile = writer->profile;
    uint64_t age_ns = excess(profile->wall_ns + profile->paused_ns, device->sensors.latest.last_ns);
    struct labels labels = {""};
    add_number(&labels, "device", "%" PRIu64, (uint64_t)device->index);
    if (metric == METRIC_DEVICE) {
        add_label(&labels, "name", device->name);
        add_label(&labels, "uuid", device->uuid ? device->uuid : "");
        add_label(&labels, "bus_id", device->bus_id ? device->bus_id : "");
        sample(writer, metric, &labels, 1);
    } else if (device->sensors.point_count > 0 && age_ns <= READING_LIFE_NS) {
        write_reading(writer, metric, &labels, &device->sensors);
    }
}

static void write_devices(struct writer *writer) {
    const struct profile *profile = writer->profile;
    for (enum metric metric = METRIC_BUSY; metric <= METRIC_THROTTLED; metric++) {
        for (size_t i = 0; i < profile->device_count && i < PROMETHEUS_DEVICES; i++) {
            if (metric >= METRIC_DEVICE) {
                write_sensors(writer, metric, &profile->devices[i]);
            } else if (profile->devices[i].measured) {
                write_device(writer, metric, &profile->devices[i]);
            }
        }
    }
}

static uint64_t region_id(const struct profile_region *region) {
    return region->parent ? hash_text(region_id(region->parent), region->name) : HASH_START;
}

/* A cut or mended name may equal another, and one repeated series fails the whole scrape. So each
 * row has an id too. False for the second row with an id, such as a region that is named like the
 * folded one. */
static bool label_row(struct labels *labels, const char *noun, const char *name, uint64_t id,
                      uint64_t *ids, size_t index) {
    ids[index] = id = (id ^ (id >> 32)) & UINT32_MAX;
    for (size_t i = 0; i < index; i++) {
        if (ids[i] == id) {
            return false;
        }
    }
    add_label(labels, noun, name);
    add_number(labels, "id", "%08" PRIx64, id);
    return true;
}

static void write_regions(struct writer *writer) {
    const struct profile_region *top[PROMETHEUS_TOP];
    uint64_t ids[PROMETHEUS_TOP];
    size_t count = top_regions(writer->profile, top, PROMETHEUS_TOP);
    for (enum metric metric = METRIC_REGION_CALLS; metric <= METRIC_REGION_IDLE; metric++) {
        for (size_t i = 0; i < count; i++) {
            const struct profile_region *region = top[i];
            const uint64_t values[] = {profile_region_calls(region), profile_region_wall_ns(region),
                                       region->launches.gpu_ns, region->idle_ns};
            const bool known[] = {true, true, profile_gpu_known(writer->profile, &region->launches),
                                  profile_idle_known(writer->profile)};
            struct labels labels = {""};
            if (label_row(&labels, "region", summary_path(region).text, region_id(region), ids,
                          i) &&
                known[metric - METRIC_REGION_CALLS]) {
                sample(writer, metric, &labels, values[metric - METRIC_REGION_CALLS]);
            }
        }
    }
}

static void write_kernels(struct writer *writer, struct arena *scratch) {
    const struct profile *profile = writer->profile;
    uint64_t ids[PROMETHEUS_TOP];
    for (enum metric metric = METRIC_KERNEL_CALLS; metric <= METRIC_KERNEL_GPU; metric++) {
        for (size_t i = 0; i < profile->kernel_count && i < PROMETHEUS_TOP; i++) {
            const struct profile_kernel *kernel = profile->kernels[i];
            struct labels labels = {""};
            if (label_row(&labels, "kernel", kernel_plain_name(kernel->name, scratch),
                          hash_text(HASH_START, kernel->symbol), ids, i) &&
                (metric == METRIC_KERNEL_CALLS || profile_gpu_known(profile, &kernel->launches))) {
                sample(writer, metric, &labels,
                       metric == METRIC_KERNEL_CALLS ? kernel->launches.calls
                                                     : kernel->launches.gpu_ns);
            }
        }
    }
}

/* "run", since Prometheus keeps "job" for the scrape's. */
static void write_identity(struct writer *writer) {
    const struct profile_process *process = &writer->profile->process;
    add_label(&writer->process, "command", process->command);
    add_label(&writer->process, "run", process->job ? process->job : "");
    add_number(&writer->process, "rank", process->ranked ? "%" PRIu64 : "", process->rank);
    add_number(&writer->process, "process", "%012" PRIx64, writer->state->id & 0xffffffffffff);
    struct labels labels = {""};
    add_label(&labels, "host", process->host);
    add_number(&labels, "pid", "%" PRIu64, (uint64_t)process->pid);
    sample(writer, METRIC_INFO, &labels, 1);
}

void prometheus_write(const struct profile *profile, struct prometheus_moment moment,
                      struct prometheus_state *state, struct out *out, struct arena *scratch) {
    uint64_t epoch = 2 * profile->resets + profile->steps.warming_up;
    if (epoch != state->epoch) {
        state->epoch = epoch;
        state->counter_count = 0;
    }
    struct writer writer = {.profile = profile, .out = out, .before = *state, .state = state};
    state->counter_count = 0;
    write_identity(&writer);
    sample(&writer, METRIC_UPDATED, NULL, moment.unix_s);
    sample(&writer, METRIC_EXPIRY, NULL, moment.expiry_unix_s);
    if (moment.watches_hangs) {
        sample(&writer, METRIC_STUCK, NULL, profile->hang.work_count > 0);
    }
    write_totals(&writer);
    write_waits(&writer);
    write_devices(&writer);
    write_regions(&writer);
    write_kernels(&writer, scratch);
}
