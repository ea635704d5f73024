#include "snapshot/history.h"

#define EVENT_LIMIT (2 * RHYTHM_LIMIT + SLOWEST_LIMIT)
#define LEAST_REGULAR_RUNS 4

static const char *kernel_name(uint16_t subject) {
    const struct kernel *kernel = subject >= SUBJECT_FIRST_FOLDED
                                      ? &folded_rows[subject - SUBJECT_FIRST_FOLDED]
                                      : table_at(&kernels, subject);
    const char *name = kernel ? LOAD(kernel->name) : "";
    return name ? name : kernel->key.text;
}

static const char *region_path(struct snapshot *snapshot, uint16_t subject) {
    const struct region *innermost = table_at(&regions, subject - SUBJECT_FIRST_REGION);
    size_t bytes = 0;
    for (const struct region *region = innermost; region; region = region->key.first) {
        bytes += strlen(region->key.text) + 1;
    }
    char *path = bytes ? snapshot_allocate(snapshot, bytes, 1) : NULL;
    for (const struct region *region = innermost; path && region; region = region->key.first) {
        size_t length = strlen(region->key.text);
        path[--bytes] = region == innermost ? '\0' : '/';
        bytes -= length;
        memcpy(path + bytes, region->key.text, length);
    }
    return path ? path : "";
}

static const struct main_parts *parts_of(const struct bucket *bucket, bool of_regions) {
    return of_regions ? &bucket->regions : &bucket->kernels;
}

/* Those with the most time a step in any one bucket, so that one that grows late is among them. */
static struct main_parts choose_parts(const struct history *history, bool of_regions) {
    struct main_parts chosen = {0};
    for (size_t i = 0; i < history->count; i++) {
        const struct main_parts *parts = parts_of(&history->buckets[i], of_regions);
        for (size_t j = 0; j < MAIN_PARTS; j++) {
            uint64_t ns = parts->ns[j] / history->buckets[i].steps;
            uint16_t subject = parts->subjects[j];
            main_parts_add(&chosen, subject, excess(ns, main_parts_ns(&chosen, subject)));
        }
    }
    return chosen;
}

static size_t largest_of(const struct main_parts *parts) {
    size_t largest = 0;
    for (size_t i = 1; i < MAIN_PARTS; i++) {
        largest = parts->ns[i] > parts->ns[largest] ? i : largest;
    }
    return largest;
}

static void add_parts(struct snapshot *snapshot, const struct history *history, bool of_regions) {
    struct profile_steps *steps = &snapshot->profile->steps;
    struct main_parts chosen = choose_parts(history, of_regions);
    for (size_t n = 0; n < HISTORY_PARTS / 2 && chosen.ns[largest_of(&chosen)] > 0; n++) {
        uint16_t subject = chosen.subjects[largest_of(&chosen)];
        chosen.ns[largest_of(&chosen)] = 0;
        for (size_t i = 0; i < history->count; i++) {
            const struct bucket *bucket = &history->buckets[i];
            steps->history[i].parts_ns[steps->part_count] =
                main_parts_ns(parts_of(bucket, of_regions), subject) / bucket->steps;
        }
        steps->parts[steps->part_count++] = (struct step_part){
            of_regions ? region_path(snapshot, subject) : kernel_name(subject), of_regions};
    }
}

static struct step_bucket describe_bucket(const struct bucket *bucket, uint64_t origin_ns) {
    uint64_t usual_steps = excess(bucket->steps, bucket->slow_steps);
    return (struct step_bucket){.first_step = bucket->first_step,
                                .steps = bucket->steps,
                                .start_ns = excess(bucket->start_ns, origin_ns),
                                .max_ns = bucket->max_ns,
                                .slow_steps = bucket->slow_steps,
                                .usual_ns = usual_steps ? bucket->usual_ns / usual_steps : 0,
                                .sample_step = bucket->sample_step,
                                .sample_collective_ns = bucket->sample_collective_ns,
                                .mean = figures_mean(&bucket->sum, bucket->steps)};
}

/* The kernel or region that holds half of the extra time, or SUBJECT_NONE. */
static uint16_t most_grown(const struct outlier *outlier, const struct main_parts *growth) {
    size_t largest = largest_of(growth);
    bool holds_half = 2 * (growth->ns[largest] / outlier->count) > outlier_extra_ns(outlier);
    return holds_half ? growth->subjects[largest] : SUBJECT_NONE;
}

static void add_event(struct snapshot *snapshot, const struct outlier *outlier,
                      uint64_t origin_ns) {
    struct profile_steps *steps = &snapshot->profile->steps;
    uint16_t kernel = most_grown(outlier, &outlier->kernels);
    uint16_t region = most_grown(outlier, &outlier->regions);
    steps->events[steps->event_count++] = (struct step_event){
        .first_step = outlier->first_step,
        .every = outlier->every,
        .count = outlier->count,
        .start_ns = excess(outlier->start_ns, origin_ns),
        .mean = figures_mean(&outlier->sum, outlier->count),
        .usual = figures_mean(&outlier->usual_sum, outlier->count),
        .kernel = kernel != SUBJECT_NONE ? kernel_name(kernel) : NULL,
        .region = region != SUBJECT_NONE ? region_path(snapshot, region) : NULL};
}

static void add_outliers(struct snapshot *snapshot, const struct record *record,
                         uint64_t origin_ns) {
    const struct outliers *outliers = &record->outliers;
    bool is_real[RHYTHM_LIMIT];
    for (size_t i = 0; i < RHYTHM_LIMIT; i++) {
        is_real[i] = rhythm_is_real(outliers, &outliers->rhythms[i], record->steady_count);
        if (is_real[i]) {
            add_event(snapshot, &outliers->rhythms[i], origin_ns);
        }
    }
    for (const struct outlier *slow = outliers->slowest; slow < outliers->slowest + SLOWEST_LIMIT;
         slow++) {
        bool is_single = outlier_is_rare(outliers, slow, record->steady_count);
        for (size_t i = 0; i < RHYTHM_LIMIT; i++) {
            is_single = is_single && !(is_real[i] && rhythm_explains(&outliers->rhythms[i], slow));
        }
        if (is_single) {
            add_event(snapshot, slow, origin_ns);
        }
    }
}

/* Kernels that take turns, as shapes may, add no launches to their steps. */
static bool runs_every_so_often(const struct part *part, const struct loop *loop,
                                const struct record *record) {
    uint64_t every = cadence_every(&part->steps, LEAST_REGULAR_RUNS);
    return !subject_is_region(part->subject) && 2 * every * part->steps.count >= loop->count &&
           part->step_launches / part->steps.count >
               record->sum.named.launches / record->steady_count;
}

/* The event with that distance whose steps launch more; a new one's place if there is none. */
static size_t event_with_more_launches(const struct profile_steps *steps, uint64_t every) {
    size_t at = 0;
    while (at < steps->event_count &&
           (steps->events[at].every != every ||
            steps->events[at].mean.launches <= steps->events[at].usual.launches)) {
        at++;
    }
    return at;
}

static struct step_event event_of_kernel(const struct part *part, const struct record *record) {
    const struct cadence *runs = &part->steps;
    struct step_figures mean = figures_mean(&record->sum, record->steady_count);
    uint64_t span = lesser((uint64_t)(runs->count - 1) * runs->every, runs->last_step - 1);
    struct step_event event = {.first_step = runs->last_step - span,
                               .every = runs->every,
                               .count = runs->count,
                               .mean = mean,
                               .usual = mean};
    event.usual.launches = record->sum.named.launches / record->steady_count;
    event.mean.launches = part->step_launches / runs->count;
    return event;
}

/* Such kernels as an optimizer's under gradient accumulation may add too little time for their
 * steps to stand out. Their event then has only their own GPU time, above the mean step. */
static void add_occasional_kernels(struct snapshot *snapshot, const struct loop *loop,
                                   const struct record *record) {
    struct profile_steps *steps = &snapshot->profile->steps;
    size_t timed_events = steps->event_count;
    uint64_t named_ns[EVENT_LIMIT] = {0};
    for (const struct part *part = loop->parts.list; part < loop->parts.list + loop->parts.count;
         part++) {
        size_t at = runs_every_so_often(part, loop, record)
                        ? event_with_more_launches(steps, part->steps.every)
                        : EVENT_LIMIT;
        if (at == EVENT_LIMIT) {
            continue;
        }
        struct step_event *event = &steps->events[at];
        if (at == steps->event_count) {
            steps->events[steps->event_count++] = event_of_kernel(part, record);
        }
        uint64_t ns = part->gpu_ns / part->steps.count;
        event->mean.kernel_ns += at < timed_events ? 0 : ns;
        if (!event->kernel || ns > named_ns[at]) {
            event->kernel = kernel_name(part->subject);
            named_ns[at] = ns;
        }
    }
}

void snapshot_history(struct snapshot *snapshot, const struct loop *loop,
                      const struct record *record, uint64_t origin_ns) {
    struct profile_steps *steps = &snapshot->profile->steps;
    const struct history *history = &record->history;
    steps->history = snapshot_allocate(snapshot, history->count, sizeof *steps->history);
    steps->parts = snapshot_allocate(snapshot, HISTORY_PARTS, sizeof *steps->parts);
    steps->events = snapshot_allocate(snapshot, EVENT_LIMIT, sizeof *steps->events);
    if (snapshot->failed) {
        return;
    }
    for (size_t i = 0; i < history->count; i++) {
        steps->history[steps->history_count++] = describe_bucket(&history->buckets[i], origin_ns);
    }
    add_parts(snapshot, history, false);
    add_parts(snapshot, history, true);
    add_outliers(snapshot, record, origin_ns);
    add_occasional_kernels(snapshot, loop, record);
}
