#include "live/glance.h"

#include "analysis/verdict.h"
#include "base/hooks.h"
#include "live/totals.h"
#include "profile/live_protocol.h"
#include "report/text/summary.h"
#include "state/control.h"
#include <stdio.h>
#include <string.h>

#define WINDOW_NS (30 * SECOND_NS)
#define DIGESTS (WINDOW_NS / GLANCE_DIGEST_EVERY_NS + 2)
#define FINDINGS_KEPT 32
/* A finding is shown if its idle time is over 1/50 of the window. */
#define FINDING_PARTS 50
/* A wait that has lasted this long is shown in place of the verdict. */
#define LONG_WORK_NS (5 * SECOND_NS)

struct device_digest {
    uint64_t busy_ns;
    uint64_t idle_ns;
    uint64_t copy_only_ns;
    uint64_t collective_only_ns;
    uint64_t idle_causes_ns[IDLE_CAUSE_COUNT];
};

struct digest {
    uint64_t at_ns;
    struct gputime_totals_ totals;
    /* A reset clears the rest, and a new end of start-up clears `judged` and the findings. */
    uint32_t epoch;
    uint64_t startup_ns;
    uint64_t wall_ns;
    struct device_digest devices[GPUTIME_DEVICES_];
    struct profile_judged judged;
    struct {
        struct row_key key;
        uint64_t idle_ns;
    } findings[FINDINGS_KEPT];
};

static struct digest digests[DIGESTS];
static size_t digests_taken;

void glance_keep_digest(const struct profile *profile, struct arena *scratch, void *unused) {
    (void)scratch;
    (void)unused;
    struct digest *digest = &digests[digests_taken++ % DIGESTS];
    *digest = (struct digest){.at_ns = clock_now_ns(),
                              .epoch = LOAD(control.epoch),
                              .startup_ns = profile->steps.startup_ns,
                              .wall_ns = profile->wall_ns,
                              .judged = profile->judged};
    totals_read(&digest->totals);
    for (size_t i = 0; i < profile->device_count; i++) {
        const struct profile_device *device = &profile->devices[i];
        struct device_digest *kept = &digest->devices[device->index];
        *kept = (struct device_digest){.busy_ns = device->busy_ns,
                                       .idle_ns = device->idle_ns,
                                       .copy_only_ns = device->copy_only_ns,
                                       .collective_only_ns = device->collective_only_ns};
        memcpy(kept->idle_causes_ns, device->idle_causes_ns, sizeof kept->idle_causes_ns);
    }
    for (size_t i = 0; i < lesser(profile->finding_count, FINDINGS_KEPT); i++) {
        digest->findings[i].key = finding_key(profile->findings[i], true);
        digest->findings[i].idle_ns = profile->findings[i]->idle_ns;
    }
}

/* The newest that is about old enough. NULL in a younger process, whose whole profile will do. */
static const struct digest *window_start(void) {
    uint64_t now_ns = clock_now_ns();
    for (size_t age = 1; age <= lesser(digests_taken, DIGESTS); age++) {
        const struct digest *digest = &digests[(digests_taken - age) % DIGESTS];
        if (excess(now_ns, digest->at_ns) >= WINDOW_NS - GLANCE_DIGEST_EVERY_NS / 2) {
            return digest;
        }
    }
    return NULL;
}

static void take_off(uint64_t *sum, uint64_t earlier) {
    *sum = excess(*sum, earlier);
}

static void subtract_device(struct profile_device *device, const struct device_digest *earlier) {
    take_off(&device->busy_ns, earlier->busy_ns);
    take_off(&device->idle_ns, earlier->idle_ns);
    take_off(&device->copy_only_ns, earlier->copy_only_ns);
    take_off(&device->collective_only_ns, earlier->collective_only_ns);
    for (size_t cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        take_off(&device->idle_causes_ns[cause], earlier->idle_causes_ns[cause]);
    }
}

static void subtract_judged(struct profile_judged *judged, const struct profile_judged *earlier) {
    take_off(&judged->span_ns, earlier->span_ns);
    take_off(&judged->idle_ns, earlier->idle_ns);
    take_off(&judged->cpu_ns, earlier->cpu_ns);
    take_off(&judged->short_gaps_ns, earlier->short_gaps_ns);
    take_off(&judged->no_work_ns, earlier->no_work_ns);
}

static bool judges_alike(const struct profile *profile, const struct digest *start) {
    return start && start->epoch == LOAD(control.epoch) &&
           start->startup_ns == profile->steps.startup_ns;
}

/* Cuts what a verdict rests on down to the window. False without memory. */
static bool cut_to_window(struct profile *profile, const struct digest *start,
                          struct arena *scratch) {
    if (!start || start->epoch != LOAD(control.epoch) || profile->device_count == 0) {
        return true;
    }
    struct profile_device *devices = arena_alloc(scratch, profile->device_count * sizeof *devices);
    if (!devices) {
        return false;
    }
    for (size_t i = 0; i < profile->device_count; i++) {
        devices[i] = profile->devices[i];
        subtract_device(&devices[i], &start->devices[devices[i].index]);
    }
    profile->devices = devices;
    profile->steps.steady_count = 0; /* so that the devices' own figures are judged */
    take_off(&profile->wall_ns, start->wall_ns);
    if (judges_alike(profile, start)) {
        subtract_judged(&profile->judged, &start->judged);
    }
    return true;
}

static uint64_t idle_in_window_ns(const struct profile_finding *finding,
                                  const struct digest *start) {
    struct row_key key = finding_key(finding, true);
    for (size_t i = 0; i < FINDINGS_KEPT; i++) {
        if (strcmp(start->findings[i].key.text, key.text) == 0) {
            return excess(finding->idle_ns, start->findings[i].idle_ns);
        }
    }
    return finding->idle_ns;
}

static const struct profile_finding *first_finding(const struct profile *profile,
                                                   const struct digest *start) {
    if (!judges_alike(profile, start)) {
        return profile->finding_count > 0 ? profile->findings[0] : NULL;
    }
    const struct profile_finding *first = NULL;
    double most_gain = 0;
    for (size_t i = 0; i < profile->finding_count; i++) {
        const struct profile_finding *finding = profile->findings[i];
        uint64_t idle_ns = idle_in_window_ns(finding, start);
        if (idle_ns <= profile->judged.span_ns / FINDING_PARTS) {
            continue;
        }
        double gain = (double)finding->gain_ppm * (double)idle_ns / (double)finding->idle_ns;
        if (gain > most_gain) {
            first = finding;
            most_gain = gain;
        }
    }
    return first;
}

/* Returns the launches in the window. The busy share is the busiest device's, as the verdict is. */
static uint64_t take_totals(struct live_glance *glance, const struct digest *start) {
    static const struct gputime_totals_ none;
    const struct gputime_totals_ *before = start ? &start->totals : &none;
    struct gputime_totals_ now;
    totals_read(&now);
    bool steps_go_on = now.steps >= before->steps;
    glance->steps = now.steps - (steps_go_on ? before->steps : 0);
    glance->steps_ns = excess(now.steps_ns, steps_go_on ? before->steps_ns : 0);
    glance->span_ns = now.known_ns - before->known_ns;
    for (size_t device = 0; device < GPUTIME_DEVICES_; device++) {
        glance->busy_ns = greater(glance->busy_ns, now.busy_ns[device] - before->busy_ns[device]);
    }
    glance->busy_ns = lesser(glance->busy_ns, glance->span_ns);
    return now.launches - before->launches;
}

static const struct profile_wait *longest_unfinished_wait(const struct profile *profile) {
    for (size_t i = 0; i < profile->wait_count; i++) {
        if (profile->waits[i]->unfinished) {
            return profile->waits[i];
        }
    }
    return NULL;
}

#define SET_TEXT(field, ...) snprintf(field, sizeof(field), __VA_ARGS__)

void glance_take(const struct profile *profile, struct arena *scratch, void *glance_memory) {
    const struct digest *start = window_start();
    struct live_glance glance = {.ranked = profile->process.ranked, .rank = profile->process.rank};
    SET_TEXT(glance.command, "%.63s", profile->process.command);
    uint64_t launches = take_totals(&glance, start);
    const struct profile_wait *wait = longest_unfinished_wait(profile);
    if (wait && wait->max_ns > glance.span_ns) {
        glance.span_ns = 0; /* the busy share would leave out most of the window */
    }
    struct profile recent = *profile;
    if (wait && wait->max_ns >= LONG_WORK_NS) {
        SET_TEXT(glance.verdict, "Waiting for the GPU");
        SET_TEXT(glance.finding, "%s in one %s, after %.120s",
                 figure_time(wait->max_ns, UNIT_AUTO).text, wait_labels[wait->kind].words,
                 summary_work(wait->after, 60, scratch).text);
    } else if (launches == 0 && glance.busy_ns == 0) {
        SET_TEXT(glance.verdict, "No launches");
    } else if (cut_to_window(&recent, start, scratch)) {
        const struct profile_finding *finding = first_finding(&recent, start);
        SET_TEXT(glance.verdict, "%s", verdict_name(verdict_find(&recent).verdict));
        SET_TEXT(glance.finding, "%.255s", finding ? summary_finding(profile, finding).text : "");
    }
    memcpy(glance_memory, &glance, sizeof glance);
}

static void reset_after_fork(void) {
    digests_taken = 0;
}
AFTER_FORK(reset_after_fork);
