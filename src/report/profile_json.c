#include "report/profile_json.h"

#include "report/json_writer.h"
#include <stdio.h>

static void write_launches(struct json_writer *json, const struct profile *profile,
                           const char *count_key, const struct launches *launches) {
    jw_number(json, count_key, launches->calls);
    jw_number(json, "timed", launches->timed);
    jw_number(json, "launch_ns", launches->launch_ns);
    jw_number_or_null(json, "gpu_ns", profile_gpu_known(profile, launches), launches->gpu_ns);
    if (launches->estimated > 0) {
        jw_number(json, "estimated", launches->estimated);
        jw_number(json, "gpu_margin_ns", launches->margin_ns);
    }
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
    jw_number_or_null(json, "idle_ns", profile_idle_known(profile), region->idle_ns);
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
    jw_number(json, "too_short", kernel->too_short);
    jw_bool(json, "collective", symbol_is_collective(kernel->symbol));
    if (kernel->graph_region) {
        jw_number(json, "graph_nodes", kernel->graph_nodes);
        write_path(json, "graph_region", kernel->graph_region);
    }
    write_spread(json, "gpu", kernel->gpu);
    jw_close(json, '}');
}

static void write_copies(struct json_writer *json, const struct profile *profile) {
    jw_open(json, "copies", '[');
    for (size_t kind = 0; kind < COPY_KIND_COUNT; kind++) {
        struct copies all = profile->copies[kind][0];
        copies_add(&all, &profile->copies[kind][1]);
        if (all.work.calls == 0) {
            continue;
        }
        jw_open(json, NULL, '{');
        jw_string(json, "kind", copy_labels[kind].key);
        write_launches(json, profile, "calls", &all.work);
        jw_number(json, "bytes", all.bytes);
        for (size_t pageable = 0; pageable < 2; pageable++) {
            jw_open(json, pageable ? "pageable" : "pinned", '{');
            write_launches(json, profile, "calls", &profile->copies[kind][pageable].work);
            jw_number(json, "bytes", profile->copies[kind][pageable].bytes);
            jw_close(json, '}');
        }
        jw_close(json, '}');
    }
    jw_close(json, ']');
}

static void write_work(struct json_writer *json, const char *key, struct profile_work work) {
    if (!work.kernel && work.copy == COPY_KIND_COUNT) {
        jw_string(json, key, NULL);
        return;
    }
    jw_open(json, key, '{');
    if (work.kernel) {
        jw_number(json, "kernel", work.kernel->index);
    } else {
        jw_string(json, "copy", copy_labels[work.copy].key);
    }
    jw_close(json, '}');
}

static void write_wait(struct json_writer *json, const struct profile_wait *wait) {
    jw_open(json, NULL, '{');
    jw_string(json, "kind", wait_labels[wait->kind].key);
    write_path(json, "region", wait->region);
    write_work(json, "after", wait->after);
    jw_number(json, "bytes", wait->bytes);
    jw_bool(json, "other_thread", wait->other_thread);
    jw_bool(json, "unfinished", wait->unfinished);
    jw_number(json, "calls", wait->calls);
    jw_number(json, "wait_ns", wait->wait_ns);
    jw_number(json, "max_ns", wait->max_ns);
    jw_close(json, '}');
}

static void write_gap(struct json_writer *json, const struct profile_gap *gap) {
    jw_open(json, NULL, '{');
    write_work(json, "before", gap->before);
    write_work(json, "after", gap->after);
    jw_number(json, "count", gap->count);
    jw_number(json, "idle_ns", gap->idle_ns);
    jw_number(json, "max_ns", gap->max_ns);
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

static void write_device(struct json_writer *json, const struct profile_device *device) {
    jw_open(json, NULL, '{');
    jw_number(json, "index", (uint64_t)device->index);
    jw_string(json, "name", device->name);
    jw_number_or_null(json, "busy_ns", device->measured, device->busy_ns);
    jw_number_or_null(json, "idle_ns", device->measured, device->idle_ns);
    jw_number_or_null(json, "copy_only_ns", device->measured, device->copy_only_ns);
    jw_number_or_null(json, "collective_only_ns", device->measured, device->collective_only_ns);
    if (device->measured) {
        write_counts(json, "idle_causes", idle_labels, device->idle_causes_ns, IDLE_CAUSE_COUNT);
    } else {
        jw_string(json, "idle_causes", NULL);
    }
    jw_close(json, '}');
}

/* A duration with its own count and sum. */
static void write_series(struct json_writer *json, const char *prefix,
                         const struct histogram *histogram) {
    char key[32];
    uint64_t count = histogram ? LOAD(histogram->count) : 0;
    jw_number(json, join(key, prefix, "count"), count);
    jw_number_or_null(json, join(key, prefix, "ns"), count > 0,
                      count ? LOAD(histogram->sum_ns) : 0);
    write_spread(json, prefix, histogram);
}

static void write_steps(struct json_writer *json, const struct profile_steps *steps) {
    jw_open(json, "steps", '{');
    jw_number(json, "count", steps->count);
    jw_number(json, "warmup", steps->warmup);
    jw_bool(json, "warming_up", steps->warming_up);
    jw_number_or_null(json, "data_ns", steps->data_known, steps->data_ns);
    jw_number(json, "samples", steps->samples);
    write_series(json, "wall", steps->wall);
    jw_close(json, '}');
}

static void write_timer(struct json_writer *json, const struct profile_timer *timer) {
    jw_open(json, NULL, '{');
    jw_string(json, "name", timer->name);
    jw_number(json, "running", timer->running);
    jw_number(json, "gpu_unmeasured", timer->gpu_unmeasured);
    write_series(json, "cpu", timer->cpu);
    write_series(json, "gpu", timer->gpu);
    jw_close(json, '}');
}

static void write_tracker(struct json_writer *json, const struct profile_tracker *tracker) {
    jw_open(json, NULL, '{');
    jw_string(json, "name", tracker->name);
    jw_number(json, "samples", tracker->samples);
    jw_number(json, "done", tracker->done);
    jw_number_or_null(json, "total", tracker->total > 0, tracker->total);
    jw_number_or_null(json, "eta_ns", tracker->eta_known, tracker->eta_ns);
    for (size_t phase = 0; phase < TRACKER_PHASE_COUNT; phase++) {
        char key[32];
        const struct histogram *spread = tracker->phases[phase];
        jw_number_or_null(json, join(key, phase_labels[phase].key, "last_ns"),
                          spread && LOAD(spread->count) > 0, tracker->last_ns[phase]);
        write_series(json, phase_labels[phase].key, spread);
    }
    jw_close(json, '}');
}

static void write_stuck_work(struct json_writer *json, const struct profile_stuck_work *stuck) {
    jw_open(json, NULL, '{');
    write_work(json, "work", stuck->work);
    write_path(json, "region", stuck->region);
    jw_number(json, "device", (uint64_t)stuck->device);
    jw_number(json, "stream", stuck->stream);
    jw_number(json, "pending_ns", stuck->pending_ns);
    jw_bool(json, "certain", stuck->certain);
    jw_close(json, '}');
}

static void write_stuck_thread(struct json_writer *json, const struct profile_stuck_thread *stuck) {
    jw_open(json, NULL, '{');
    jw_number(json, "tid", stuck->tid);
    write_path(json, "region", stuck->region);
    jw_string(json, "in", stuck->in);
    jw_number_or_null(json, "in_ns", stuck->in, stuck->in_ns);
    jw_close(json, '}');
}

#define WRITE_LIST(json, key, count, write_item) \
    do {                                         \
        jw_open(json, key, '[');                 \
        for (size_t i = 0; i < (count); i++) {   \
            write_item;                          \
        }                                        \
        jw_close(json, ']');                     \
    } while (0)

static void write_hang(struct json_writer *json, const struct profile_hang *hang) {
    if (hang->work_count == 0) {
        jw_string(json, "hang", NULL);
        return;
    }
    jw_open(json, "hang", '{');
    WRITE_LIST(json, "work", hang->work_count, write_stuck_work(json, &hang->work[i]));
    WRITE_LIST(json, "threads", hang->thread_count, write_stuck_thread(json, &hang->threads[i]));
    jw_close(json, '}');
}

static void write_process(struct json_writer *json, const struct profile_process *process) {
    jw_open(json, "process", '{');
    jw_number(json, "pid", (uint64_t)process->pid);
    jw_string(json, "host", process->host);
    jw_string(json, "command", process->command);
    jw_number(json, "started_unix_ms", process->started_unix_ms);
    jw_number_or_null(json, "rank", process->ranked, process->rank);
    jw_number_or_null(json, "world_size", process->world_size > 0, process->world_size);
    jw_string(json, "job", process->job);
    jw_close(json, '}');
}

static void write_totals(struct json_writer *json, const struct profile *profile) {
    bool idle_known = profile_idle_known(profile);
    jw_open(json, "totals", '{');
    jw_number(json, "wall_ns", profile->wall_ns);
    jw_number(json, "paused_ns", profile->paused_ns);
    jw_number(json, "resets", profile->resets);
    write_launches(json, profile, "launches", &profile->launches);
    jw_number(json, "syncs", profile->syncs);
    jw_number(json, "sync_ns", profile->sync_ns);
    jw_number_or_null(json, "idle_outside_regions_ns", idle_known, profile->root.idle_ns);
    jw_number_or_null(json, "idle_unattributed_ns", idle_known, profile->unattributed_idle_ns);
    jw_number(json, "overhead_cpu_ns", profile->overhead_cpu_ns);
    jw_number(json, "overhead_gpu_ns", profile->overhead_gpu_ns);
    jw_close(json, '}');
}

void profile_write_json(const struct profile *profile, struct out *out) {
    static const char *const backends[] = {
        [BACKEND_EVENTS] = "events", [BACKEND_CPU] = "cpu", [BACKEND_CUPTI] = "cupti"};
    struct json_writer writer = {.out = out};
    struct json_writer *json = &writer;
    jw_open(json, NULL, '{');
    jw_string(json, "format", "gputime");
    jw_number(json, "version", PROFILE_VERSION);
    jw_bool(json, "complete", profile->complete);
    jw_string(json, "ended", profile->ended);
    jw_string(json, "backend", backends[profile->backend]);
    jw_number_or_null(json, "budget_ppm", profile->budget_ppm > 0, profile->budget_ppm);
    write_process(json, &profile->process);
    write_totals(json, profile);
    write_steps(json, &profile->steps);
    jw_open(json, "regions", '[');
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        write_region(json, profile, region);
    }
    jw_close(json, ']');
    WRITE_LIST(json, "kernels", profile->kernel_count,
               write_kernel(json, profile, profile->kernels[i]));
    WRITE_LIST(json, "graph_kernels", profile->graph_kernel_count,
               write_kernel(json, profile, profile->graph_kernels[i]));
    write_copies(json, profile);
    WRITE_LIST(json, "waits", profile->wait_count, write_wait(json, profile->waits[i]));
    WRITE_LIST(json, "gaps", profile->gap_count, write_gap(json, profile->gaps[i]));
    WRITE_LIST(json, "devices", profile->device_count, write_device(json, &profile->devices[i]));
    WRITE_LIST(json, "timers", profile->timer_count, write_timer(json, &profile->timers[i]));
    WRITE_LIST(json, "trackers", profile->tracker_count,
               write_tracker(json, &profile->trackers[i]));
    write_hang(json, &profile->hang);
    write_counts(json, "untimed", untimed_labels, profile->untimed, UNTIMED_REASON_COUNT);
    write_counts(json, "notes", note_labels, profile->notes, NOTE_COUNT);
    jw_close(json, '}');
}
