#include "report/files/ranks_json.h"

#include "analysis/ranks_steps.h"
#include "analysis/top_regions.h"
#include "profile/fields.h"

/* A few figures of each rank: all of them would take gigabytes for a large job. */
#define RANK_REGIONS 12
#define RANKS_OVER_TIME 64

static void write_names(struct json_writer *json, const struct profile_region *region) {
    if (region->parent) {
        write_names(json, region->parent);
        jw_string(json, NULL, region->name);
    }
}

/* Times are per step if `per_step`. */
static void write_member(struct json_writer *json, const struct profile *profile,
                         const struct profile_member *member, bool per_step,
                         const struct profile_region *const *regions, size_t region_count) {
    static const char *const liveness[] = {[LIVENESS_UNKNOWN] = "running",
                                           [LIVENESS_RUNNING] = "running",
                                           [LIVENESS_GONE] = "no last report"};
    const struct member_work *work = &member->work;
    bool known = !per_step || work->steps > 0;
    bool gpu_known = known && profile_gpu_known(profile, &member->launches);
    uint64_t steady = per_step ? greater(1, work->steps) : 1;
    uint64_t steps = per_step ? greater(1, member->steps) : 1;
    jw_open(json, NULL, '{');
    jw_number_or_null(json, "rank", member->process.ranked, member->process.rank);
    jw_number(json, "world_size", member->process.world_size);
    jw_string(json, "host", member->process.host);
    jw_number(json, "pid", (uint64_t)member->process.pid);
    jw_string(json, "gpu", member->device.uuid);
    jw_string(json, "ended", member->complete ? member->ended : liveness[member->process.liveness]);
    jw_bool(json, "stuck", member->hang.work_count > 0);
    jw_string(json, "role", role_labels[member->standing.role].key);
    jw_number(json, "group", member->standing.group);
    jw_number_or_null(json, "span_ns", known, work->wall_ns / steady);
    jw_number_or_null(json, "cpu_ns", known, work->cpu_ns / steady);
    jw_number_or_null(json, "loader_ns", known, work->loader_ns / steady);
    jw_number_or_null(json, "sync_ns", known, excess(work->wall_ns, work->cpu_ns) / steady);
    jw_number_or_null(json, "gpu_ns", gpu_known, work->compute_ns / steady);
    jw_number_or_null(json, "collective_ns", gpu_known, work->collective_ns / steady);
    jw_number_or_null(json, "mixed_ns", gpu_known, work->mixed_ns / steady);
    jw_open(json, "regions", '[');
    for (size_t i = 0; i < region_count; i++) {
        struct member_region part = member_region_of(member, regions[i]);
        jw_open(json, NULL, '[');
        jw_number_or_null(json, NULL, known, part.own_cpu_ns / steps);
        jw_number_or_null(json, NULL, gpu_known, part.own_gpu_ns / steps);
        jw_close(json, ']');
    }
    jw_close(json, ']');
    jw_close(json, '}');
}

static void write_column(struct json_writer *json, const char *key, const struct aligned *aligned,
                         size_t rank, size_t offset) {
    jw_open(json, key, '[');
    for (size_t i = 0; i < aligned->count; i++) {
        jw_number(json, NULL, FIELD_AT(uint64_t, aligned_bucket(aligned, i, rank), offset));
    }
    jw_close(json, ']');
}

/* Of a large job: the ranks that the conclusion names, and others at even distances. */
static void write_over_time(struct json_writer *json, const struct rank_set *set,
                            struct pool *pool) {
    struct group all = groups_of(set, pool).all;
    struct aligned aligned = all.count > 1 ? aligned_of(&all, pool) : (struct aligned){0};
#define COLUMN(field, rank) \
    write_column(json, #field, &aligned, rank, offsetof(struct member_bucket, field))
    COLUMN(first_step, 0);
    COLUMN(steps, 0);
    jw_open(json, "histories", '[');
    size_t distance = (all.count + RANKS_OVER_TIME - 1) / RANKS_OVER_TIME;
    for (size_t rank = 0, named = 0, place = 0; aligned.count > 0 && rank < all.count; rank++) {
        const struct profile_member *member = all.peers[rank]->member;
        while (set->ranks[place] != member) {
            place++;
        }
        if (rank % distance == 0 ||
            (member->standing.role >= ROLE_STALLED && named++ < RANKS_OVER_TIME)) {
            jw_open(json, NULL, '{');
            jw_number(json, "process", place);
            COLUMN(wall_ns, rank);
            COLUMN(compute_ns, rank);
            COLUMN(collective_ns, rank);
            COLUMN(sample_ns, rank);
            jw_close(json, '}');
        }
    }
#undef COLUMN
    jw_close(json, ']');
}

void ranks_write_json(struct json_writer *json, const struct profile *profile) {
    struct pool pool = {0};
    struct rank_set set = ranks_of(profile, &pool);
    bool per_step = ranks_have_steps(&set);
    const struct profile_region *regions[RANK_REGIONS];
    size_t count = top_regions(profile, regions, RANK_REGIONS);
    jw_open(json, "rankRegions", '[');
    for (size_t i = 0; i < count; i++) {
        jw_open(json, NULL, '[');
        write_names(json, regions[i]);
        jw_close(json, ']');
    }
    jw_close(json, ']');
    jw_open(json, "processes", '[');
    for (size_t i = 0; i < set.count; i++) {
        write_member(json, profile, set.ranks[i], per_step, regions, count);
    }
    jw_close(json, ']');
    jw_open(json, "job", '{');
    jw_bool(json, "perStep", per_step);
    jw_string(json, "verdict", balance_labels[profile->balance.verdict].key);
    write_over_time(json, &set, &pool);
    jw_close(json, '}');
    pool_release(&pool);
}
