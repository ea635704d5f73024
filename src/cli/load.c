#include "cli/load.h"

#include "analysis/ranks_balance.h"
#include "base/clock.h"
#include "cli/jobs.h"
#include "cli/options.h"
#include "cli/read_profile.h"
#include "profile/liveness.h"
#include "profile/workers.h"
#include "report/figure.h"
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define PROGRESS_MIN_FILES 16
#define PROGRESS_PERIOD_NS (100 * MS_NS)
#define JOBS_LISTED 10

struct loader {
    struct loaded *loaded;
    struct file_list *list;
    struct pool pool;
    struct sighting *sightings;
    size_t sighting_count;
    size_t taken;      /* files in the result so far */
    uint64_t shown_ns; /* when the progress line was drawn; 0 if it is not there */
};

size_t load_job_option(const char *value) {
    if (!value || strcmp(value, "all") == 0) {
        return value ? JOB_ALL : JOB_NEWEST;
    }
    char *end = NULL;
    long number = strtol(value, &end, 10);
    if (*end || number < 1) {
        fail("--job \"%.200s\" is not valid (accepted: a job's number from 1, or all)", value);
    }
    return (size_t)number;
}

static void show_progress(struct loader *loader, size_t done) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t now_ns = (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
    if (loader->list->count >= PROGRESS_MIN_FILES &&
        now_ns - loader->shown_ns >= PROGRESS_PERIOD_NS && isatty(STDERR_FILENO)) {
        fprintf(stderr, "\rReading profile %s of %s", figure_count(done + 1).text,
                figure_count(loader->list->count).text);
        loader->shown_ns = now_ns;
    }
}

static void clear_progress(struct loader *loader) {
    if (loader->shown_ns) {
        fputs("\r\033[K", stderr);
        loader->shown_ns = 0;
    }
}

static void add_sighting(struct loader *loader, struct sighting sighting, uint64_t wall_ns) {
    struct profile_process *process = &sighting.process;
    process->host = pool_text(&loader->pool, process->host);
    process->command = pool_text(&loader->pool, process->command);
    process->job = pool_text(&loader->pool, process->job);
    process->master = pool_text(&loader->pool, process->master);
    process->place = NULL;
    if (process->written_unix_ms == 0) {
        process->written_unix_ms = process->started_unix_ms + wall_ns / MS_NS;
    }
    loader->sightings = pool_grow(&loader->pool, loader->sightings, loader->sighting_count,
                                  sizeof *loader->sightings);
    loader->sightings[loader->sighting_count++] = sighting;
}

static void add_sightings(struct loader *loader, size_t file, const struct profile *profile) {
    for (size_t i = 0; i < profile->member_count; i++) {
        const struct profile_member *member = &profile->members[i];
        struct sighting sighting = {.process = member->process,
                                    .file = file,
                                    .in_merged_file = true,
                                    .launches = member->launches.calls};
        add_sighting(loader, sighting, member->wall_ns);
    }
    if (profile->member_count == 0) {
        struct sighting sighting = {
            .process = profile->process, .file = file, .launches = profile->launches.calls};
        add_sighting(loader, sighting, profile->wall_ns);
    }
}

static void ask_who_still_runs(struct profile *profile) {
    profile->process.liveness = liveness_of(&profile->process);
    for (size_t i = 0; i < profile->member_count; i++) {
        profile->members[i].process.liveness = liveness_of(&profile->members[i].process);
    }
}

/* The first profile is kept whole, in case it is the only one. Later ones go as soon as they are
 * added, so that memory doesn't grow with the files. */
static void read_files(struct loader *loader, bool first_pass) {
    struct loaded *loaded = loader->loaded;
    load_release(loaded);
    loader->taken = 0;
    for (size_t i = 0; i < loader->list->count; i++) {
        struct file *file = &loader->list->files[i];
        if (file->bad || file->left_out) {
            continue;
        }
        show_progress(loader, i);
        struct builder later = {0};
        struct builder *builder = loader->taken == 0 ? &loaded->single : &later;
        struct problem problem = {""};
        file->bad = !read_profile_file(file->path, builder, &problem);
        if (file->bad) {
            clear_progress(loader);
            warn_user("%s: %s", file->path, problem.text);
            builder_release(builder);
            continue;
        }
        ask_who_still_runs(&builder->profile);
        if (first_pass) {
            add_sightings(loader, i, &builder->profile);
        }
        if (++loader->taken == 2) {
            merge_add(&loaded->merge, &loaded->single.profile);
            builder_release(&loaded->single);
        }
        if (loader->taken >= 2) {
            merge_add(&loaded->merge, &later.profile);
            builder_release(&later);
        }
    }
    clear_progress(loader);
}

static void list_job(const struct job *job, size_t number) {
    char started[48] = "";
    time_t seconds = (time_t)(job->first->started_unix_ms / 1000);
    struct tm local;
    if (seconds > 0 && localtime_r(&seconds, &local)) {
        strftime(started, sizeof started, ", started %Y-%m-%d %H:%M:%S", &local);
    }
    warn_user("  job %zu: %.80s, %s process%s%s on %.64s", number, job->first->command,
              figure_count(job->processes).text, job->processes == 1 ? "" : "es", started,
              job->first->host);
}

static void list_jobs(struct job *const *jobs, size_t count, size_t chosen) {
    if (chosen > count) {
        warn_user("there is no job %zu among these profiles:", chosen);
    } else {
        warn_user("the profiles are of %zu different jobs or restarts, which are not merged. Using "
                  "job %zu, the newest; --job N picks another, and --job all merges them.",
                  count, chosen);
    }
    for (size_t i = excess(count, JOBS_LISTED); i < count; i++) {
        list_job(jobs[i], i + 1);
    }
}

static void **place_of(struct lookup *lookup, struct pool *pool, const char *host, uint64_t pid) {
    return lookup_place(lookup, pool, (const void *)(uintptr_t)pid, NULL, host);
}

/* A script that only spawns its ranks is no job of its own, but belongs to any of theirs. Takes
 * those off the list of sightings, and returns their files by host and pid. */
static struct lookup set_spawners_aside(struct loader *loader) {
    struct lookup child_launches = {0};
    struct lookup spawners = {0};
    size_t kept = 0;
    for (size_t i = 0; i < loader->sighting_count; i++) {
        const struct profile_process *child = &loader->sightings[i].process;
        if (child->worker && child->ranked && !child->rank_inherited) {
            void **most = place_of(&child_launches, &loader->pool, child->host, child->parent_pid);
            *most = (void *)greater((uintptr_t)*most, loader->sightings[i].launches);
        }
    }
    for (size_t i = 0; i < loader->sighting_count; i++) {
        struct sighting sighting = loader->sightings[i];
        const char *host = sighting.process.host;
        unsigned pid = (unsigned)sighting.process.pid;
        uintptr_t most = (uintptr_t)*place_of(&child_launches, &loader->pool, host, pid);
        if (!sighting.in_merged_file && launches_are_trifling(sighting.launches, most)) {
            *place_of(&spawners, &loader->pool, host, pid) = &loader->list->files[sighting.file];
        } else {
            loader->sightings[kept++] = sighting;
        }
    }
    loader->sighting_count = kept;
    return spawners;
}

/* Returns whether any file is left out. A merged file goes whole or not at all. */
static bool choose_files(struct loader *loader, size_t wanted) {
    struct lookup spawners = set_spawners_aside(loader);
    size_t job_count = 0;
    struct job **jobs =
        jobs_find(loader->sightings, loader->sighting_count, &job_count, &loader->pool);
    size_t chosen = wanted == JOB_NEWEST ? job_count : wanted;
    if (wanted != JOB_ALL && (chosen > job_count || (job_count > 1 && wanted == JOB_NEWEST))) {
        list_jobs(jobs, job_count, chosen);
    }
    bool *in_job = pool_alloc(&loader->pool, loader->list->count, sizeof *in_job);
    bool *repeats = pool_alloc(&loader->pool, loader->list->count, sizeof *repeats);
    for (size_t i = 0; i < loader->sighting_count; i++) {
        const struct sighting *sighting = &loader->sightings[i];
        const struct file *spawner = *place_of(&spawners, &loader->pool, sighting->process.host,
                                               sighting->process.parent_pid);
        bool wanted_here = wanted == JOB_ALL || sighting->job + 1 == chosen;
        in_job[sighting->file] |= wanted_here;
        if (spawner) {
            in_job[spawner - loader->list->files] |= wanted_here;
        }
        repeats[sighting->file] |= sighting->repeated;
    }
    bool any = false;
    for (size_t i = 0; i < loader->list->count; i++) {
        struct file *file = &loader->list->files[i];
        if (in_job[i] && repeats[i]) {
            warn_user("%s: left out, since another file has the same process", file->path);
        }
        file->left_out = !file->bad && (!in_job[i] || repeats[i]);
        any |= file->left_out;
    }
    return any;
}

/* A folder nearly always holds one job, so all is merged as it is read, and read again if not. */
void load(struct loaded *loaded, struct file_list *list, size_t job) {
    struct loader loader = {.loaded = loaded, .list = list};
    read_files(&loader, true);
    if (loader.taken > 1 || (loader.taken == 1 && job != JOB_NEWEST)) {
        if (choose_files(&loader, job)) {
            read_files(&loader, false);
        }
    }
    const struct profile *single = &loaded->single.profile;
    /* The only file in a folder may be that of the only rank that got as far as writing one. */
    bool lone_rank = loader.taken == 1 && single->member_count == 0 &&
                     single->process.world_size > 1 && !list->files[0].named;
    if (lone_rank) {
        merge_add(&loaded->merge, single);
    }
    if (loader.taken > 1 || lone_rank) {
        loaded->profile = merge_finish(&loaded->merge);
        loaded->builder = &loaded->merge.sum;
    } else if (loader.taken == 1) {
        loaded->profile = &loaded->single.profile;
        loaded->builder = &loaded->single;
    }
    if (loaded->merge.bytes_cut) {
        warn_user("a count of copied bytes stops at %s, so its bandwidth is too low",
                  figure_bytes(MERGE_MOST_BYTES).text);
    }
    if (loaded->merge.overflowed) {
        warn_user("the profiles' figures are too large to add up: a sum passes 2^64, or 584 years. "
                  "Report on a part of the ranks at a time.");
        loaded->profile = NULL;
    } else if (loaded->profile) {
        balance_record(loaded->profile);
    }
    loaded->failed = list->failed || !loaded->profile;
    for (size_t i = 0; i < list->count; i++) {
        loaded->failed |= list->files[i].bad && list->files[i].named;
    }
    pool_release(&loader.pool);
}

void load_release(struct loaded *loaded) {
    builder_release(&loaded->single);
    merge_release(&loaded->merge);
    *loaded = (struct loaded){0};
}
