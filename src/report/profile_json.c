#include "report/profile_json.h"

#include "report/json_writer.h"
#include <stdio.h>

static void write_launches(struct json_writer *json, const struct profile *profile,
                           const char *count_key, const struct launches *launches) {
    jw_number(json, count_key, launches->calls);
    jw_number(json, "timed", launches->timed);
    jw_number(json, "launch_ns", launches->launch_ns);
    jw_number_or_null(json, "gpu_ns", profile_gpu_known(profile, launches), launches->gpu_ns);
}

static const char *join(char key[32], const char *prefix, const char *suffix) {
    snprintf(key, 32, "%s_%s", prefix, suffix);
    return key;
}

static void write_spread(struct json_writer *json, const char *prefix,
                         const struct histogram *histogram) {
    static const struct histogram empty;
    histogram = histogram ? histogram : &empty;
    char key[32];
    uint64_t count = LOAD(histogram->count);
    uint64_t p50 = 0;
    uint64_t p99 = 0;
    bool placed =
        histogram_percentile(histogram, 50, &p50) && histogram_percentile(histogram, 99, &p99);
    jw_number_or_null(json, join(key, prefix, "min_ns"), count > 0, LOAD(histogram->min_ns));
    jw_number_or_null(json, join(key, prefix, "mean_ns"), count > 0,
                      count ? LOAD(histogram->sum_ns) / count : 0);
    jw_number_or_null(json, join(key, prefix, "p50_ns"), placed, p50);
    jw_number_or_null(json, join(key, prefix, "p99_ns"), placed, p99);
    jw_number_or_null(json, join(key, prefix, "max_ns"), count > 0, LOAD(histogram->max_ns));
    jw_open(json, join(key, prefix, "histogram"), '[');
    for (unsigned bucket = histogram_bucket(LOAD(histogram->min_ns));
         bucket <= histogram_bucket(LOAD(histogram->max_ns)); bucket++) {
        uint64_t values = histogram_bucket_count(histogram, bucket);
        if (values > 0) {
            jw_open(json, NULL, '[');
            jw_number(json, NULL, histogram_bucket_floor_ns(bucket));
            jw_number(json, NULL, values);
            jw_close(json, ']');
        }
    }
    jw_close(json, ']');
}

static void write_names(struct json_writer *json, const struct profile_region *region) {
    if (region->parent) {
        write_names(json, region->parent);
        jw_string(json, NULL, region->name);
    }
}

static void write_path(struct json_writer *json, const char *key,
                       const struct profile_region *region) {
    jw_open(json, key, '[');
    write_names(json, region);
    jw_close(json, ']');
}

static void write_region(struct json_writer *json, const struct profile *profile,
                         const struct profile_region *region) {
    jw_open(json, NULL, '{');
    write_path(json, "path", region);
    jw_number(json, "calls", profile_region_calls(region));
    jw_number(json, "open", region->open);
    jw_number(json, "wall_ns", profile_region_wall_ns(region));
    jw_number(json, "self_ns", profile_region_self_ns(region));
    write_launches(json, profile, "launches", &region->launches);
    jw_number(json, "syncs", region->syncs);
    jw_number(json, "sync_ns", region->sync_ns);
    jw_number_or_null(json, "idle_ns", false, 0);
    write_spread(json, "wall", region->wall);
    jw_open(json, "kernels", '[');
    for (const struct profile_share *share = region->shares; share; share = share->next) {
        jw_open(json, NULL, '{');
        jw_number_or_null(json, "kernel", share->kernel, share->kernel ? share->kernel->index : 0);
        write_launches(json, profile, "calls", &share->launches);
        jw_close(json, '}');
    }
    jw_close(json, ']');
    jw_close(json, '}');
}

static void write_kernel(struct json_writer *json, const struct profile *profile,
                         const struct profile_kernel *kernel) {
    jw_open(json, NULL, '{');
    jw_string(json, "symbol", kernel->symbol);
    jw_string(json, "name", kernel->name);
    write_launches(json, profile, "calls", &kernel->launches);
    write_spread(json, "gpu", kernel->gpu);
    jw_close(json, '}');
}

static void write_wait(struct json_writer *json, const struct profile_wait *wait) {
    jw_open(json, NULL, '{');
    jw_string(json, "kind", wait_labels[wait->kind].key);
    write_path(json, "region", wait->region);
    jw_bool(json, "other_thread", wait->other_thread);
    jw_bool(json, "unfinished", wait->unfinished);
    jw_number(json, "calls", wait->calls);
    jw_number(json, "wait_ns", wait->wait_ns);
    jw_number(json, "max_ns", wait->max_ns);
    jw_close(json, '}');
}

static void write_device(struct json_writer *json, const struct profile_device *device) {
    jw_open(json, NULL, '{');
    jw_number(json, "index", (uint64_t)device->index);
    jw_string(json, "name", device->name);
    jw_number_or_null(json, "busy_ns", false, 0);
    jw_number_or_null(json, "idle_ns", false, 0);
    jw_close(json, '}');
}

static void write_counts(struct json_writer *json, const char *key, const struct label *labels,
                         const uint64_t *counts, size_t count) {
    jw_open(json, key, '{');
    for (size_t i = 0; i < count; i++) {
        jw_number(json, labels[i].key, counts[i]);
    }
    jw_close(json, '}');
}

static void write_heading(struct json_writer *json, const struct profile *profile) {
    jw_string(json, "format", "gputime");
    jw_number(json, "version", PROFILE_VERSION);
    jw_bool(json, "complete", profile->complete);
    jw_string(json, "ended", profile->ended);
    jw_string(json, "backend", profile->gpu_timing ? "events" : "cpu");
    jw_open(json, "process", '{');
    jw_number(json, "pid", (uint64_t)profile->pid);
    jw_string(json, "host", profile->host);
    jw_string(json, "command", profile->command);
    jw_number_or_null(json, "rank", false, 0);
    jw_close(json, '}');
    jw_open(json, "totals", '{');
    jw_number(json, "wall_ns", profile->wall_ns);
    jw_number(json, "steps", profile->steps);
    write_launches(json, profile, "launches", &profile->launches);
    jw_number(json, "syncs", profile->syncs);
    jw_number(json, "sync_ns", profile->sync_ns);
    jw_close(json, '}');
}

void profile_write_json(const struct profile *profile, struct out *out) {
    struct json_writer json = {.out = out};
    jw_open(&json, NULL, '{');
    write_heading(&json, profile);
    jw_open(&json, "regions", '[');
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        write_region(&json, profile, region);
    }
    jw_close(&json, ']');
    jw_open(&json, "kernels", '[');
    for (size_t i = 0; i < profile->kernel_count; i++) {
        write_kernel(&json, profile, profile->kernels[i]);
    }
    jw_close(&json, ']');
    jw_open(&json, "waits", '[');
    for (size_t i = 0; i < profile->wait_count; i++) {
        write_wait(&json, profile->waits[i]);
    }
    jw_close(&json, ']');
    jw_open(&json, "devices", '[');
    for (size_t i = 0; i < profile->device_count; i++) {
        write_device(&json, &profile->devices[i]);
    }
    jw_close(&json, ']');
    write_counts(&json, "untimed", untimed_labels, profile->untimed, UNTIMED_REASON_COUNT);
    write_counts(&json, "notes", note_labels, profile->notes, NOTE_COUNT);
    jw_close(&json, '}');
}
