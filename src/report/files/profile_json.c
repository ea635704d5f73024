#include "report/files/profile_json.h"

#include "analysis/region_totals.h"
#include "analysis/verdict.h"
#include "base/text.h"
#include "profile/fields.h"
#include "report/json_writer.h"
#include <stdio.h>

#define KEY_BYTES 48

static void write_fields(struct json_writer *json, const struct profile *profile,
                         const struct shape *shape, const void *row);

static const char *join(char key[KEY_BYTES], const char *prefix, const char *suffix) {
    snprintf(key, KEY_BYTES, "%s_%s", prefix, suffix);
    return key;
}

static bool is_utf8(const char *text) {
    while (*text) {
        if (text_next(&text) == TEXT_INVALID) {
            return false;
        }
    }
    return true;
}

/* A JSON string can't hold bytes that aren't UTF-8, and two such names must stay apart. */
static void write_bytes(struct json_writer *json, const char *key, const char *text) {
    jw_open(json, key, '[');
    for (; *text; text++) {
        jw_number(json, NULL, (unsigned char)*text);
    }
    jw_close(json, ']');
}

static void write_text(struct json_writer *json, const char *key, const char *text) {
    char bytes_key[KEY_BYTES];
    jw_string(json, key, text);
    if (text && !is_utf8(text)) {
        write_bytes(json, join(bytes_key, key, "bytes"), text);
    }
}

static void write_names(struct json_writer *json, const struct profile_region *region,
                        void (*write_name)(struct json_writer *, const char *, const char *)) {
    if (region && region->parent) {
        write_names(json, region->parent, write_name);
        write_name(json, NULL, region->name);
    }
}

static void write_path(struct json_writer *json, const char *key,
                       const struct profile_region *region) {
    jw_open(json, key, '[');
    write_names(json, region, jw_string);
    jw_close(json, ']');
    for (const struct profile_region *part = region; part && part->parent; part = part->parent) {
        if (!is_utf8(part->name)) {
            char bytes_key[KEY_BYTES];
            jw_open(json, join(bytes_key, key, "bytes"), '[');
            write_names(json, region, write_bytes);
            jw_close(json, ']');
            break;
        }
    }
}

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
    if (launches->outside_steps.calls > 0 || launches->outside_steps.gpu_ns > 0) {
        jw_number(json, "outside_launches", launches->outside_steps.calls);
        jw_number(json, "outside_known", launches->outside_steps.known);
        jw_number(json, "outside_gpu_ns", launches->outside_steps.gpu_ns);
    }
}

static void write_spread(struct json_writer *json, const char *prefix,
                         const struct histogram *histogram) {
    static const struct histogram empty;
    histogram = histogram ? histogram : &empty;
    char key[KEY_BYTES];
    uint64_t count = LOAD(histogram->count);
    uint64_t p50 = 0;
    uint64_t p99 = 0;
    bool has_p50 = histogram_percentile(histogram, 50, &p50);
    bool has_p99 = histogram_percentile(histogram, 99, &p99);
    bool bounded = histogram_has_bounds(histogram);
    jw_number_or_null(json, join(key, prefix, "min_ns"), bounded, LOAD(histogram->min_ns));
    jw_number_or_null(json, join(key, prefix, "mean_ns"), count > 0,
                      count ? LOAD(histogram->sum_ns) / count : 0);
    jw_number_or_null(json, join(key, prefix, "p50_ns"), has_p50, p50);
    jw_number_or_null(json, join(key, prefix, "p99_ns"), has_p99, p99);
    jw_number_or_null(json, join(key, prefix, "max_ns"), bounded, LOAD(histogram->max_ns));
    jw_open(json, join(key, prefix, "histogram"), '[');
    for (unsigned bucket = histogram_bucket(LOAD(histogram->min_ns));
         bounded && bucket <= histogram_bucket(LOAD(histogram->max_ns)); bucket++) {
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

/* A duration with its own count and sum. */
static void write_series(struct json_writer *json, const char *prefix,
                         const struct histogram *histogram) {
    char key[KEY_BYTES];
    uint64_t count = histogram ? LOAD(histogram->count) : 0;
    jw_number(json, join(key, prefix, "count"), count);
    jw_number_or_null(json, join(key, prefix, "ns"), count > 0,
                      count ? LOAD(histogram->sum_ns) : 0);
    write_spread(json, prefix, histogram);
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

static void write_object(struct json_writer *json, const struct profile *profile, const char *key,
                         const struct shape *shape, const void *row) {
    jw_open(json, key, '{');
    write_fields(json, profile, shape, row);
    jw_close(json, '}');
}

static void open_row(struct json_writer *json, size_t id) {
    jw_open(json, NULL, '{');
    jw_number(json, "id", id);
}

static void write_field(struct json_writer *json, const struct profile *profile, const char *key,
                        const struct field *field, const void *row) {
    const void *value = (const char *)row + field->offset;
    switch (field->type) {
    case FIELD_NUMBER:
    case FIELD_OPTIONAL: {
        uint64_t number = *(const uint64_t *)value;
        jw_number_or_null(json, key, number > 0 || field->type == FIELD_NUMBER, number);
        break;
    }
    case FIELD_INT:
        jw_number_or_null(json, key, *(const int *)value >= 0, (uint64_t)FIELD_AT(int, value, 0));
        break;
    case FIELD_FLAG:
        jw_bool(json, key, *(const bool *)value);
        break;
    case FIELD_NAME:
    case FIELD_TEXT:
        write_text(json, key, *(const char *const *)value);
        break;
    case FIELD_CHOICE:
        jw_string(json, key, field->labels[*(const unsigned *)value].key);
        break;
    case FIELD_COUNTS:
        jw_open(json, key, '{');
        for (size_t i = 0; i < field->label_count; i++) {
            jw_number(json, field->labels[i].key, ((const uint64_t *)value)[i]);
        }
        jw_close(json, '}');
        break;
    case FIELD_LAUNCHES:
        write_launches(json, profile, key, value);
        break;
    case FIELD_SERIES:
        write_series(json, key, *(struct histogram *const *)value);
        break;
    case FIELD_REGION:
        write_path(json, key, *(const struct profile_region *const *)value);
        break;
    case FIELD_WORK:
        write_work(json, key, *(const struct profile_work *)value);
        break;
    case FIELD_REGION_ID:
        jw_number(json, key, (*(const struct profile_region *const *)value)->index - 1);
        break;
    case FIELD_KERNEL_ID: {
        const struct profile_kernel *kernel = *(const struct profile_kernel *const *)value;
        jw_number_or_null(json, key, kernel, kernel ? kernel->index : 0);
        break;
    }
    case FIELD_COLUMNS:
        jw_open(json, key, '{');
        FOR_EACH_FIELD(column, field->inner) {
            jw_open(json, column->key, '[');
            for (size_t i = 0; i < FIELD_AT(size_t, row, field->other); i++) {
                write_field(json, profile, NULL, column, field_list_row(field, row, i));
            }
            jw_close(json, ']');
        }
        jw_close(json, '}');
        break;
    case FIELD_OBJECT:
        write_object(json, profile, key, field->inner, value);
        break;
    case FIELD_LIST:
    case FIELD_POINTERS:
        jw_open(json, key, '[');
        for (size_t i = 0; i < FIELD_AT(size_t, row, field->other); i++) {
            open_row(json, i);
            write_fields(json, profile, field->inner, field_list_row(field, row, i));
            jw_close(json, '}');
        }
        jw_close(json, ']');
        break;
    }
}

static void write_fields(struct json_writer *json, const struct profile *profile,
                         const struct shape *shape, const void *row) {
    FOR_EACH_FIELD(field, shape) {
        if (field_is_known(field, profile, row)) {
            write_field(json, profile, field->key, field, row);
        } else if (!field->omitted) {
            jw_string(json, field->key, NULL);
        }
    }
}

static void write_region(struct json_writer *json, const struct profile *profile,
                         const struct profile_region *region) {
    open_row(json, region->index - 1);
    write_path(json, "path", region);
    jw_number(json, "calls", profile_region_calls(region));
    jw_number(json, "wall_ns", profile_region_wall_ns(region));
    jw_number(json, "self_ns", profile_region_self_ns(region));
    write_fields(json, profile, &region_shape, region);
    write_spread(json, "wall", region->wall);
    jw_open(json, "kernels", '[');
    for (const struct profile_share *share = region->shares; share; share = share->next) {
        write_object(json, profile, NULL, &share_shape, share);
    }
    jw_close(json, ']');
    jw_close(json, '}');
}

/* Derived from the regions, so a reader passes over them. */
static void write_region_totals(struct json_writer *json, const struct profile *profile) {
    struct arena memory = {.quota_bytes = 4 * MIB, .for_reports = true};
    size_t count = 0;
    struct region_total **totals = region_totals(profile, &memory, &count);
    jw_open(json, "region_totals", '[');
    for (size_t i = 0; i < count; i++) {
        jw_open(json, NULL, '{');
        write_text(json, "name", totals[i]->name);
        jw_number(json, "parents", totals[i]->places);
        jw_number(json, "calls", totals[i]->calls);
        jw_number(json, "wall_ns", totals[i]->wall_ns);
        write_launches(json, profile, "launches", &totals[i]->launches);
        jw_close(json, '}');
    }
    jw_close(json, ']');
    arena_release(&memory);
}

static void write_kernels(struct json_writer *json, const struct profile *profile, const char *key,
                          struct profile_kernel *const *kernels, size_t count) {
    jw_open(json, key, '[');
    for (size_t i = 0; i < count; i++) {
        const struct profile_kernel *kernel = kernels[i];
        open_row(json, i);
        write_fields(json, profile, &kernel_shape, kernel);
        write_spread(json, "gpu", kernel->gpu);
        uint64_t values = kernel->gpu ? LOAD(kernel->gpu->count) : 0;
        uint64_t sum_ns = kernel->gpu ? LOAD(kernel->gpu->sum_ns) : 0;
        if (values != kernel->launches.timed || sum_ns != kernel->launches.gpu_ns) {
            jw_number(json, "gpu_histogram_count", values);
            jw_number(json, "gpu_histogram_ns", sum_ns);
        }
        jw_close(json, '}');
    }
    jw_close(json, ']');
}

static void write_copies(struct json_writer *json, const struct profile *profile) {
    jw_open(json, "copies", '[');
    for (size_t kind = 0; kind < COPY_KIND_COUNT; kind++) {
        struct copies all = profile->copies[kind][0];
        copies_add(&all, &profile->copies[kind][1]);
        if (all.work.calls > 0) {
            jw_open(json, NULL, '{');
            jw_string(json, "kind", copy_labels[kind].key);
            write_fields(json, profile, &copies_shape, &all);
            if (!profile->memory_unknown[kind]) {
                write_object(json, profile, "pinned", &copies_shape, &profile->copies[kind][0]);
                write_object(json, profile, "pageable", &copies_shape, &profile->copies[kind][1]);
            }
            jw_close(json, '}');
        }
    }
    jw_close(json, ']');
}

/* Derived, as are the regions' totals. */
static void write_verdicts(struct json_writer *json, const struct profile *profile) {
    struct judgement judgement = verdict_find(profile);
    jw_open(json, "verdicts", '[');
    for (size_t i = 0; !profile->focus && i < profile->device_count; i++) {
        struct profile_device gpu;
        enum verdict verdict = verdict_of_device(profile, &judgement, &profile->devices[i], &gpu);
        if (verdict != VERDICT_NONE) {
            jw_open(json, NULL, '{');
            jw_number_or_null(json, "device", gpu.index >= 0, (uint64_t)gpu.index);
            jw_string(json, "verdict", verdict_name(verdict));
            jw_number(json, "busy_ns", gpu.busy_ns);
            jw_number(json, "idle_ns", gpu.idle_ns);
            jw_close(json, '}');
        }
    }
    jw_close(json, ']');
}

void profile_write_json(const struct profile *profile, struct out *out) {
    struct json_writer writer = {.out = out};
    struct json_writer *json = &writer;
    jw_open(json, NULL, '{');
    jw_string(json, "format", "gputime");
    jw_number(json, "version", PROFILE_VERSION);
    write_fields(json, profile, &profile_head_shape, profile);
    write_verdicts(json, profile);
    jw_open(json, "regions", '[');
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        write_region(json, profile, region);
    }
    jw_close(json, ']');
    write_region_totals(json, profile);
    write_kernels(json, profile, "kernels", profile->kernels, profile->kernel_count);
    write_kernels(json, profile, "graph_kernels", profile->graph_kernels,
                  profile->graph_kernel_count);
    write_copies(json, profile);
    write_fields(json, profile, &profile_tail_shape, profile);
    jw_close(json, '}');
}
