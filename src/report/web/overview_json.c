#include "report/web/overview_json.h"

#include "analysis/breakdown.h"
#include "analysis/step_changes.h"
#include "analysis/verdict.h"
#include <string.h>

/* Whether the verdict's busy time is that of the steady steps. If so the idle time becomes theirs
 * too, which may begin before the run's first work. */
static bool narrow_to_steps(const struct profile *profile, struct profile_device *gpu) {
    const struct step_device *part = &gpu->in_steps;
    if (profile->steps.steady_count == 0 || part->busy_ns == 0 || part->busy_ns != gpu->busy_ns) {
        return false;
    }
    gpu->idle_ns = part->idle_ns;
    memcpy(gpu->idle_causes_ns, part->idle_causes_ns, sizeof part->idle_causes_ns);
    return true;
}

static void write_gpu(struct json_writer *json, const struct profile *profile) {
    struct judgement judgement = verdict_find(profile);
    struct profile_device *gpu = &judgement.gpu;
    jw_open(json, "judged", '{');
    jw_bool(json, "of_steps", judgement.of_steps);
    jw_number(json, "busy_ns", gpu->busy_ns);
    jw_number(json, "idle_ns", gpu->idle_ns);
    jw_close(json, '}');
    bool per_step = narrow_to_steps(profile, gpu);
    uint64_t divisor = per_step ? profile->steps.steady_count : greater(profile->member_count, 1);
    jw_bool(json, "gpu_per_step", per_step);
    if (gpu->busy_ns + gpu->idle_ns == 0) {
        jw_string(json, "gpu", NULL);
        return;
    }
    bool overlap_known = profile_overlap_known(profile);
    jw_open(json, "gpu", '{');
    jw_number(json, "busy_ns", gpu->busy_ns / divisor);
    jw_number(json, "idle_ns", gpu->idle_ns / divisor);
    jw_number_or_null(json, "copy_only_ns", overlap_known, gpu->copy_only_ns / divisor);
    jw_number_or_null(json, "collective_only_ns", overlap_known, gpu->collective_only_ns / divisor);
    jw_number(json, "mixed_only_ns", judgement.mixed_only_ns / divisor);
    jw_open(json, "idle_causes", '{');
    for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        jw_number(json, idle_labels[cause].key, gpu->idle_causes_ns[cause] / divisor);
    }
    jw_close(json, '}');
    jw_close(json, '}');
}

static void write_breakdown(struct json_writer *json, const struct profile *profile) {
    struct breakdown parts = breakdown_of(profile);
    const struct histogram *wall = profile->steps.wall;
    uint64_t timed = wall ? LOAD(wall->count) : 0;
    uint64_t mean_ns = timed ? LOAD(wall->sum_ns) / timed : 0;
    jw_bool(json, "per_step", parts.per_step);
    jw_number(json, "span_ns", parts.span_ns);
    jw_number(json, "steps", parts.per_step ? profile->steps.steady_count : timed);
    jw_number_or_null(json, "step_ns", parts.per_step || timed > 0,
                      parts.per_step ? parts.span_ns : mean_ns);
    jw_number(json, "steps_holding_all", steps_holding_all(profile));
    jw_open(json, "cpu", '{');
    jw_number(json, "own_ns", parts.own_ns);
    jw_number(json, "launch_ns", parts.launch_ns);
    jw_number(json, "wait_ns", parts.wait_ns);
    jw_number(json, "driver_ns", parts.driver_ns);
    jw_close(json, '}');
    jw_open(json, "regions_ns", '[');
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        jw_number(json, NULL, breakdown_region_ns(profile, region));
    }
    jw_close(json, ']');
}

void overview_write_json(struct json_writer *json, const struct profile *profile) {
    jw_open(json, "overview", '{');
    write_gpu(json, profile);
    write_breakdown(json, profile);
    struct step_changes changes = step_changes_find(&profile->steps);
    jw_open(json, "changes", '[');
    for (size_t i = 0; i < changes.count; i++) {
        jw_number(json, NULL, changes.list[i].step);
    }
    jw_close(json, ']');
    jw_close(json, '}');
}
