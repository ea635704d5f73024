#include "report/files/csv.h"

#include "analysis/ranks.h"
#include "analysis/region_totals.h"
#include "analysis/verdict.h"
#include "base/text.h"
#include <inttypes.h>
#include <stdio.h>

/* clang-format off */
#define COLUMNS(X)                                                                          \
    X(calls) X(wall_ns) X(self_ns) X(launches) X(launch_ns) X(gpu_ns) X(sync_ns) X(idle_ns) \
    X(min_ns) X(p50_ns) X(p99_ns) X(max_ns) X(bytes) X(rank_min_ns) X(rank_mean_ns) X(rank_max_ns)
/* clang-format on */

/* A figure that is not known leaves its cell empty. */
struct cell {
    bool known;
    uint64_t value;
};

struct row {
    const char *type;
    const char *name;
    const struct profile_region *region;
    const char *symbol;
#define CELL(name) struct cell name;
    COLUMNS(CELL)
#undef CELL
};

static struct cell known(uint64_t value) {
    return (struct cell){true, value};
}

/* Quotes don't stop a spreadsheet from running a cell. It skips leading spaces, and in East Asian
 * locales takes the full-width signs too. */
static bool looks_like_formula(const char *text) {
    text += strspn(text, " ");
    uint32_t code = *text ? text_next(&text) : 'a';
    return (code < 0x80 && strchr("=+-@\t\r\n", (int)code)) || code == 0xff1d || code == 0xff0b ||
           code == 0xff0d || code == 0xff20;
}

static void write_escaped(struct out *out, const char *text) {
    while (*text) {
        const char *start = text;
        uint32_t code = text_next(&text);
        char character[8] = "";
        char shown[TEXT_BYTES(12)];
        memcpy(character, start, (size_t)(text - start));
        out_text(out, code == '"'                    ? "\"\""
                      : code == '\t' || code == '\n' ? character
                                                     : text_display(shown, character, 12));
    }
}

static void write_text(struct out *out, const char *text) {
    out_text(out, ",");
    if (text) {
        out_text(out, looks_like_formula(text) ? "\"'" : "\"");
        write_escaped(out, text);
        out_text(out, "\"");
    }
}

static void write_path(struct out *out, const struct profile_region *region) {
    if (region->parent->parent) {
        write_path(out, region->parent);
        out_text(out, "/");
    } else if (looks_like_formula(region->name)) {
        out_text(out, "'");
    }
    write_escaped(out, region->name);
}

static void write_cell(struct out *out, struct cell cell) {
    out_text(out, ",");
    if (cell.known) {
        out_format(out, "%" PRIu64, cell.value);
    }
}

static void write_row(struct out *out, const struct row *row) {
    out_text(out, row->type);
    write_text(out, row->name);
    out_text(out, ",");
    if (row->region && row->region->parent) {
        out_text(out, "\"");
        write_path(out, row->region);
        out_text(out, "\"");
    }
#define CELL(name) write_cell(out, row->name);
    COLUMNS(CELL)
#undef CELL
    write_text(out, row->symbol);
    out_text(out, "\n");
}

static void set_launches(struct row *row, const struct profile *profile,
                         const struct launches *launches) {
    row->launches = known(launches->calls);
    row->launch_ns = known(launches->launch_ns);
    row->gpu_ns = (struct cell){profile_gpu_known(profile, launches), launches->gpu_ns};
}

static void set_spread(struct row *row, const struct histogram *histogram) {
    if (histogram && LOAD(histogram->count) > 0) {
        row->min_ns = (struct cell){histogram_has_bounds(histogram), LOAD(histogram->min_ns)};
        row->max_ns = (struct cell){histogram_has_bounds(histogram), LOAD(histogram->max_ns)};
        row->p50_ns.known = histogram_percentile(histogram, 50, &row->p50_ns.value);
        row->p99_ns.known = histogram_percentile(histogram, 99, &row->p99_ns.value);
    }
}

static void set_ranks(struct row *row, struct rank_spread spread) {
    bool merged = spread.highest != NULL;
    row->rank_min_ns = (struct cell){merged, spread.min_ns};
    row->rank_mean_ns = (struct cell){merged, spread.mean_ns};
    row->rank_max_ns = (struct cell){merged, spread.max_ns};
}

static void write_series(struct out *out, struct row row, const struct histogram *series,
                         bool gpu) {
    if (series && LOAD(series->count) > 0) {
        row.calls = known(LOAD(series->count));
        *(gpu ? &row.gpu_ns : &row.wall_ns) = known(LOAD(series->sum_ns));
        set_spread(&row, series);
        write_row(out, &row);
    }
}

static void write_region(struct out *out, const struct profile *profile, const struct rank_set *set,
                         const struct profile_region *region) {
    struct row row = {.type = "region",
                      .name = region->name,
                      .region = region,
                      .calls = known(profile_region_calls(region)),
                      .wall_ns = known(profile_region_wall_ns(region)),
                      .self_ns = known(profile_region_self_ns(region)),
                      .sync_ns = known(region->sync_ns),
                      .idle_ns = {profile_idle_known(profile), region->idle_ns}};
    set_launches(&row, profile, &region->launches);
    set_spread(&row, region->wall);
    set_ranks(&row,
              ranks_region_spread(set, region, offsetof(struct member_region, wall_ns), false));
    write_row(out, &row);
    if (region->in_graph_calls > 0) {
        write_row(out, &(struct row){.type = "graph_region",
                                     .name = region->name,
                                     .region = region,
                                     .launches = known(region->in_graph_calls),
                                     .gpu_ns = known(region->in_graph_ns)});
    }
}

/* Of the names that are in several places of the tree. */
static void write_region_totals(struct out *out, const struct profile *profile, size_t top) {
    struct arena memory = {.quota_bytes = ARENA_MAX_BYTES};
    size_t count = 0;
    struct region_total **totals = region_totals(profile, &memory, &count);
    for (size_t i = 0; i < count && i < top; i++) {
        struct row row = {.type = "region_total",
                          .name = totals[i]->name,
                          .calls = known(totals[i]->calls),
                          .wall_ns = known(totals[i]->wall_ns)};
        set_launches(&row, profile, &totals[i]->launches);
        write_row(out, &row);
    }
    arena_release(&memory);
}

/* `set` is NULL for a kernel inside a graph. */
static void write_kernel(struct out *out, const struct profile *profile, const struct rank_set *set,
                         const struct profile_kernel *kernel) {
    struct row row = {.type = set ? "kernel" : "graph_kernel",
                      .name = kernel->name,
                      .symbol = kernel->symbol,
                      .calls = known(kernel->launches.calls)};
    set_launches(&row, profile, &kernel->launches);
    set_spread(&row, kernel->gpu);
    struct rank_spread spread =
        set ? ranks_kernel_spread(set, kernel, false) : (struct rank_spread){0};
    if (spread.max_ns > 0) {
        set_ranks(&row, spread);
    }
    write_row(out, &row);
}

static void write_copies_and_waits(struct out *out, const struct profile *profile) {
    for (size_t kind = 0; kind < COPY_KIND_COUNT; kind++) {
        struct copies all = profile->copies[kind][0];
        copies_add(&all, &profile->copies[kind][1]);
        if (all.work.calls > 0) {
            write_row(out, &(struct row){
                               .type = "copy",
                               .name = copy_labels[kind].key,
                               .calls = known(all.work.calls),
                               .gpu_ns = {profile_gpu_known(profile, &all.work), all.work.gpu_ns},
                               .bytes = known(all.bytes)});
        }
    }
    for (size_t i = 0; i < profile->wait_count; i++) {
        const struct profile_wait *wait = profile->waits[i];
        write_row(out,
                  &(struct row){.type = "wait",
                                .name = wait_labels[wait->kind].key,
                                .region = wait->region,
                                .symbol = wait->after.kernel ? wait->after.kernel->symbol : NULL,
                                .calls = known(wait->calls),
                                .wall_ns = known(wait->wait_ns),
                                .max_ns = known(wait->max_ns)});
    }
}

static void write_loops(struct out *out, const struct profile *profile) {
    static const char *const phases[] = {
#define PHASE(constant, key, words) "tracker_" key,
        TRACKER_PHASES(PHASE)
#undef PHASE
    };
    for (size_t i = 0; i < profile->timer_count; i++) {
        const struct profile_timer *timer = &profile->timers[i];
        write_series(out, (struct row){.type = "timer_cpu", .name = timer->name}, timer->cpu,
                     false);
        write_series(out, (struct row){.type = "timer_gpu", .name = timer->name}, timer->gpu, true);
    }
    for (size_t i = 0; i < profile->tracker_count; i++) {
        for (size_t phase = 0; phase < TRACKER_PHASE_COUNT; phase++) {
            write_series(out,
                         (struct row){.type = phases[phase], .name = profile->trackers[i].name},
                         profile->trackers[i].phases[phase], false);
        }
    }
}

static void write_verdicts(struct out *out, const struct profile *profile) {
    struct judgement judgement = verdict_find(profile);
    for (size_t i = 0; i < profile->device_count; i++) {
        struct profile_device gpu;
        enum verdict verdict = verdict_of_device(profile, &judgement, &profile->devices[i], &gpu);
        char device[32];
        snprintf(device, sizeof device, "device %d", gpu.index);
        if (verdict != VERDICT_NONE) {
            write_row(out, &(struct row){.type = "verdict",
                                         .name = verdict_name(verdict),
                                         .symbol = device,
                                         .gpu_ns = known(gpu.busy_ns),
                                         .idle_ns = known(gpu.idle_ns)});
        }
    }
}

static void write_findings(struct out *out, const struct profile *profile) {
    for (size_t i = 0; i < profile->finding_count; i++) {
        const struct profile_finding *finding = profile->findings[i];
        char place[1024];
        snprintf(place, sizeof place, "%.1000s:%" PRIu64, finding->at.file ? finding->at.file : "",
                 finding->at.line);
        write_row(out, &(struct row){.type = "finding",
                                     .name = place,
                                     .symbol = finding->at.function,
                                     .calls = known(finding->count),
                                     .idle_ns = known(finding->idle_ns)});
    }
}

static void write_member(struct out *out, const struct profile *profile,
                         const struct profile_member *member) {
    struct rank_name name = rank_name(member);
    struct row row = {.type = "rank",
                      .name = name.text,
                      .calls = {member->steps > 0, member->steps},
                      .wall_ns = known(member->wall_ns),
                      .sync_ns = known(member->sync_ns)};
    set_launches(&row, profile, &member->launches);
    write_row(out, &row);
}

static void write_balance(struct out *out, const struct profile *profile) {
    const struct profile_balance *balance = &profile->balance;
    bool communicates = balance->communication_ns > 0;
    if (balance->verdict != BALANCE_NOT_JUDGED) {
        write_row(out, &(struct row){.type = "balance",
                                     .name = balance_labels[balance->verdict].key,
                                     .wall_ns = {communicates, balance->communication_ns},
                                     .sync_ns = {communicates, balance->waiting_ns}});
    }
    for (size_t i = 0; i < profile->member_count; i++) {
        const struct member_standing *standing = &profile->members[i].standing;
        struct rank_name name = rank_name(&profile->members[i]);
        if (standing->role > ROLE_PEER) {
            write_row(out, &(struct row){.type = role_labels[standing->role].key,
                                         .name = name.text,
                                         .wall_ns = known(standing->late_ns)});
        }
    }
    if (balance->samples_per_hour > 0) {
        write_row(out, &(struct row){.type = "samples_per_hour",
                                     .calls = known(balance->samples_per_hour)});
    }
}

void csv_write(const struct profile *profile, const struct order *order, size_t top,
               struct out *out) {
#define HEADING(name) "," #name
    out_text(out, "type,name,path" COLUMNS(HEADING) ",symbol\n");
#undef HEADING
    struct row total = {.type = "total",
                        .name = profile->process.command,
                        .wall_ns = known(profile->wall_ns),
                        .sync_ns = known(profile->sync_ns)};
    set_launches(&total, profile, &profile->launches);
    write_row(out, &total);
    write_series(out, (struct row){.type = "steps"}, profile->steps.wall, false);

    struct pool pool = {0};
    struct rank_set set = ranks_of(profile, &pool);
    struct profile_region **regions = order_regions(profile, order, &pool);
    struct profile_kernel **kernels = order_kernels(profile, order, &pool);
    for (size_t i = 0; i < profile->region_count && i < top; i++) {
        write_region(out, profile, &set, regions[i]);
    }
    write_region_totals(out, profile, top);
    for (size_t i = 0; i < profile->kernel_count && i < top; i++) {
        write_kernel(out, profile, &set, kernels[i]);
    }
    for (size_t i = 0; i < profile->graph_kernel_count && i < top; i++) {
        write_kernel(out, profile, NULL, profile->graph_kernels[i]);
    }
    write_copies_and_waits(out, profile);
    write_loops(out, profile);
    for (size_t i = 0; i < profile->member_count; i++) {
        write_member(out, profile, &profile->members[i]);
    }
    if (!profile->focus) {
        write_balance(out, profile);
        write_verdicts(out, profile);
        write_findings(out, profile);
    }
    pool_release(&pool);
}
