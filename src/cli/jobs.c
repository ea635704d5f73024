#include "cli/jobs.h"

#include "base/sort.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* The ranks of one job may run different programs, so the command counts only for want of an id. */
static int compare_launches(const struct profile_process *a, const struct profile_process *b) {
    int order = ORDER(a->job != NULL, b->job != NULL);
    order = order              ? order
            : a->job && b->job ? strcmp(a->job, b->job)
                               : strcmp(a->command, b->command);
    order = order ? order : ORDER(a->world_size, b->world_size);
    return order ? order : ORDER(a->ranked, b->ranked);
}

static int compare_masters(const struct profile_process *a, const struct profile_process *b) {
    return strcmp(a->master ? a->master : "", b->master ? b->master : "");
}

/* Equal for the sightings of one job, which may still have run twice. */
static int compare_groups(const struct sighting *a, const struct sighting *b) {
    int order = compare_launches(&a->process, &b->process);
    order = order ? order : ORDER(a->split, b->split);
    order = order || a->split < SPLIT_BY_MASTER ? order : compare_masters(&a->process, &b->process);
    return order || a->split < SPLIT_BY_HOST ? order : strcmp(a->process.host, b->process.host);
}

static size_t group_end(struct sighting *const *sorted, size_t first, size_t count) {
    size_t end = first;
    while (end < count && compare_groups(sorted[first], sorted[end]) == 0) {
        end++;
    }
    return end;
}

static int compare_processes(const struct profile_process *a, const struct profile_process *b) {
    int order = compare_launches(a, b);
    order = order ? order : ORDER(a->rank, b->rank);
    order = order ? order : ORDER(a->started_unix_ms, b->started_unix_ms);
    order = order ? order : ORDER(a->pid, b->pid);
    return order ? order : strcmp(a->host, b->host);
}

/* Of two sightings of one process, the first is kept: its own file, and then the later one. */
static bool sighting_before(const void *left, const void *right) {
    const struct sighting *a = left;
    const struct sighting *b = right;
    int order = compare_groups(a, b);
    order = order ? order : compare_processes(&a->process, &b->process);
    order = order ? order : ORDER(a->in_merged_file, b->in_merged_file);
    order = order ? order : ORDER(b->process.written_unix_ms, a->process.written_unix_ms);
    return (order ? order : ORDER(a->file, b->file)) < 0;
}

/* Whether a rank was in two jobs at once. A rank's child is on its host, and may be given another
 * master, but then seldom launches. */
static bool has_clash(struct sighting *const *sorted, size_t count) {
    const struct profile_process *latest = NULL; /* of this rank's so far, the last to end */
    for (size_t i = 0; i < count; i++) {
        const struct profile_process *process = &sorted[i]->process;
        if (!process->ranked || sorted[i]->launches == 0) {
            continue;
        }
        bool same_rank = latest && latest->rank == process->rank;
        if (same_rank && process->started_unix_ms < latest->written_unix_ms &&
            (strcmp(latest->host, process->host) != 0 || compare_masters(latest, process) != 0)) {
            return true;
        }
        if (!same_rank || process->written_unix_ms > latest->written_unix_ms) {
            latest = process;
        }
    }
    return false;
}

/* torchrun's jobs all have one id by default. A job's hosts may spell its master in their own ways,
 * so that counts only after a clash. */
static void sort_into_groups(struct sighting **sorted, size_t count) {
    sort_pointers(sorted, count, sighting_before);
    for (enum split split = SPLIT_BY_MASTER; split <= SPLIT_BY_HOST; split++) {
        for (size_t first = 0, end = 0; first < count; first = end) {
            end = group_end(sorted, first, count);
            if (has_clash(sorted + first, end - first)) {
                for (size_t i = first; i < end; i++) {
                    sorted[i]->split = split;
                }
                sort_pointers(sorted + first, end - first, sighting_before);
            }
        }
    }
}

/* The sightings of one rank, and its runs. */
struct rank_history {
    struct sighting **first;
    size_t count;
    size_t runs;
    uint64_t start_ms; /* of the latest run */
    uint64_t end_ms;
};

/* Processes that were alive together are one run, such as a rank and its children. */
static struct rank_history number_runs(struct sighting **sorted, size_t limit) {
    struct rank_history history = {.first = sorted};
    for (; history.count < limit && sorted[history.count]->process.rank == sorted[0]->process.rank;
         history.count++) {
        struct sighting *sighting = sorted[history.count];
        const struct profile_process *process = &sighting->process;
        sighting->repeated = history.count > 0 &&
                             compare_processes(process, &sorted[history.count - 1]->process) == 0;
        if (history.runs == 0 || (process->started_unix_ms >= history.end_ms &&
                                  process->started_unix_ms > history.start_ms)) {
            history.runs++;
            history.start_ms = process->started_unix_ms;
        }
        history.end_ms =
            process->written_unix_ms > history.end_ms ? process->written_unix_ms : history.end_ms;
        sighting->age = history.runs;
    }
    for (size_t i = 0; i < history.count; i++) {
        sorted[i]->age = history.runs - sorted[i]->age;
    }
    return history;
}

/* Where most ranks started again, one that didn't is missing from the new run. Its old profile
 * must not stand in for it. */
static void age_ranks_left_behind(const struct rank_history *ranks, size_t count) {
    size_t most_runs = 0;
    size_t with_most = 0;
    uint64_t restart_ms = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        most_runs = ranks[i].runs > most_runs ? ranks[i].runs : most_runs;
    }
    for (size_t i = 0; i < count; i++) {
        if (ranks[i].runs == most_runs) {
            with_most++;
            restart_ms = ranks[i].start_ms < restart_ms ? ranks[i].start_ms : restart_ms;
        }
    }
    for (size_t i = 0; 2 * with_most > count && i < count; i++) {
        bool behind = ranks[i].runs < most_runs && ranks[i].end_ms < restart_ms;
        for (size_t j = 0; behind && j < ranks[i].count; j++) {
            ranks[i].first[j]->age++;
        }
    }
}

static void number_launch(struct sighting **sorted, size_t count, struct pool *pool) {
    struct rank_history *ranks = pool_alloc(pool, count, sizeof *ranks);
    size_t rank_count = 0;
    for (size_t done = 0; done < count; done += ranks[rank_count++].count) {
        ranks[rank_count] = number_runs(sorted + done, count - done);
    }
    age_ranks_left_behind(ranks, rank_count);
}

static bool job_before(const void *left, const void *right) {
    const struct job *a = left;
    const struct job *b = right;
    int order = ORDER(a->latest_start_ms, b->latest_start_ms);
    order = order ? order : ORDER(a->processes, b->processes);
    return (order ? order : compare_processes(a->first, b->first)) < 0;
}

struct job **jobs_find(struct sighting *sightings, size_t count, size_t *job_count,
                       struct pool *pool) {
    struct sighting **sorted = pool_alloc(pool, count, sizeof(void *));
    struct job *jobs = pool_alloc(pool, count, sizeof *jobs);
    struct job **ordered = pool_alloc(pool, count, sizeof(void *));
    struct lookup by_age = {0};
    for (size_t i = 0; i < count; i++) {
        sorted[i] = &sightings[i];
    }
    sort_into_groups(sorted, count);
    *job_count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        end = group_end(sorted, first, count);
        number_launch(sorted + first, end - first, pool);
        for (size_t i = first; i < end; i++) {
            const struct profile_process *process = &sorted[i]->process;
            void **place = lookup_place(&by_age, pool, sorted[first], (void *)sorted[i]->age, NULL);
            if (!*place) {
                *place = ordered[*job_count] = &jobs[*job_count];
                ++*job_count;
            }
            struct job *job = *place;
            if (!job->first || process->started_unix_ms < job->first->started_unix_ms) {
                job->first = process;
            }
            if (process->started_unix_ms > job->latest_start_ms) {
                job->latest_start_ms = process->started_unix_ms;
            }
            job->processes += !sorted[i]->repeated;
            sorted[i]->job = (size_t)(job - jobs);
        }
    }
    sort_pointers(ordered, *job_count, job_before);
    size_t *places = pool_alloc(pool, *job_count, sizeof *places);
    for (size_t i = 0; i < *job_count; i++) {
        places[ordered[i] - jobs] = i;
    }
    for (size_t i = 0; i < count; i++) {
        sightings[i].job = places[sightings[i].job];
    }
    return ordered;
}
