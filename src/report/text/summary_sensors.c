#include "report/text/summary_sensors.h"

#include "analysis/memory_growth.h"
#include "base/clock.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Fewer may all have fallen into start-up, or on a neighbour's last moments. */
#define LEAST_READINGS 5

__attribute__((format(printf, 2, 3))) static void append(struct device_words *words,
                                                         const char *format, ...) {
    size_t length = strlen(words->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words->text + length, sizeof words->text - length, format, arguments);
    va_end(arguments);
}

static struct figure subject(const struct profile *profile, const struct profile_device *device,
                             bool starts_sentence) {
    struct figure words;
    if (profile->device_count == 1) {
        snprintf(words.text, sizeof words.text, "%s GPU", starts_sentence ? "The" : "the");
    } else {
        snprintf(words.text, sizeof words.text, "%s %d", starts_sentence ? "Device" : "device",
                 device->index);
    }
    return words;
}

static void append_processes(struct device_words *words, uint64_t count) {
    if (count == 1) {
        append(words, "another process");
    } else {
        append(words, "%s other processes", figure_count(count).text);
    }
}

struct device_words device_change_words(const struct profile *profile,
                                        const struct device_change *change) {
    struct device_words words = {""};
    if (!change->device) {
        return words;
    }
    struct figure device = subject(profile, change->device, false);
    if (change->by_clock) {
        bool fell = change->clock_mhz[1] < change->clock_mhz[0];
        append(&words, "%s", change->in_part && !change->by_processes ? "in part because " : "");
        append(&words, "%s's clock %s from %s to %s MHz", device.text, fell ? "fell" : "rose",
               figure_count(change->clock_mhz[0]).text, figure_count(change->clock_mhz[1]).text);
        if (change->reason != THROTTLE_COUNT) {
            append(&words, " (%s%s)",
                   fell ? "" : "before: ", throttle_labels[change->reason].words);
        }
    }
    if (change->by_processes) {
        const uint64_t *others = change->other_processes;
        append(&words, "%s", change->by_clock ? ", and " : "");
        append_processes(&words, greater(others[0], others[1]) - lesser(others[0], others[1]));
        append(&words, " %s using %s", others[1] > others[0] ? "began" : "stopped", device.text);
    }
    return words;
}

struct device_words device_identity_words(const struct profile_device *device) {
    struct device_words words = {""};
    append(&words, "device %d", device->index);
    if (device->bus_id) {
        append(&words, ", bus %.32s", device->bus_id);
    }
    if (device->uuid) {
        append(&words, ", %.64s", device->uuid);
    }
    return words;
}

/* Of late, and with what lies between the steps, such as validation. 0 without steady steps. */
static uint64_t time_per_step_ns(const struct profile_steps *steps) {
    if (steps->history_count >= 4) {
        const struct step_bucket *middle = &steps->history[steps->history_count / 2];
        const struct step_bucket *last = &steps->history[steps->history_count - 1];
        return excess(last->start_ns, middle->start_ns) /
               greater(excess(last->first_step, middle->first_step), 1);
    }
    return steps->steady_count ? (steps->steady.wall_ns + steps->other_ns) / steps->steady_count
                               : 0;
}

/* In the numbers of the history, which count the warm-up too. */
static uint64_t last_step(const struct profile_steps *steps) {
    if (steps->history_count == 0) {
        return steps->count;
    }
    const struct step_bucket *last = &steps->history[steps->history_count - 1];
    return excess(last->first_step + last->steps, 1);
}

/* More digits would claim too much for a forecast. */
static uint64_t roughly(uint64_t value) {
    uint64_t unit = 1;
    while (value / unit >= 1000) {
        unit *= 10;
    }
    return (value + unit / 2) / unit * unit;
}

static struct device_words long_time(uint64_t ns) {
    static const struct {
        const char *name;
        uint64_t seconds;
    } units[] = {{"days", 86400}, {"hours", 3600}, {"minutes", 60}, {"s", 1}};
    size_t at = 0;
    while (at + 1 < LENGTH(units) && ns / SECOND_NS < 2 * units[at].seconds) {
        at++;
    }
    uint64_t unit_ns = units[at].seconds * SECOND_NS;
    struct device_words words = {""};
    append(&words, "%s %s", figure_count((ns + unit_ns / 2) / unit_ns).text, units[at].name);
    return words;
}

static struct figure bytes_in(struct memory_growth growth, uint64_t ns) {
    double bytes = growth.bytes_per_ns * (double)ns + 0.5;
    return figure_bytes(bytes < (double)INT64_MAX ? (uint64_t)bytes : INT64_MAX);
}

static void write_memory_growth(const struct profile *profile, const struct profile_device *device,
                                struct page *page) {
    struct memory_growth growth = memory_growth_find(profile, &device->sensors);
    if (!growth.found) {
        return;
    }
    uint64_t step_ns = time_per_step_ns(&profile->steps);
    struct device_words when = {""};
    if (step_ns > 0) {
        uint64_t done = last_step(&profile->steps);
        append(&when, "at about step %s, ",
               figure_count(greater(roughly(done + growth.left_ns / step_ns), done)).text);
    }
    page_sentence(page,
                  "%s's memory in use grows by %s a %s%s. At that rate its %s would run out %sin "
                  "%s more.",
                  subject(profile, device, true).text,
                  bytes_in(growth, step_ns ? step_ns : 60 * SECOND_NS).text,
                  step_ns ? "step" : "minute",
                  device->sensors.latest.other_processes > 0 ? ", counting other processes" : "",
                  figure_bytes(device->sensors.memory_limit_bytes).text, when.text,
                  long_time(growth.left_ns).text);
}

/* A busy GPU at its power limit is healthy. These reasons point at its cooling or its supply. */
static void write_faults(const struct profile *profile, const struct profile_device *device,
                         const struct sensor_point *whole, struct page *page) {
    uint64_t max_mhz = device->sensors.max_clock_mhz;
    if (whole->clock_mhz == 0 || whole->clock_mhz > max_mhz - max_mhz / 20) {
        return;
    }
    for (enum throttle reason = 0; reason <= THROTTLE_HARDWARE; reason++) {
        if (whole->throttled[reason] > whole->readings - whole->readings / 4) {
            page_sentence(page,
                          "%s was held down for %s of the run (%s): its clock was %s of %s MHz.",
                          subject(profile, device, true).text,
                          figure_percent(whole->throttled[reason], whole->readings).text,
                          throttle_labels[reason].words, figure_count(whole->clock_mhz).text,
                          figure_count(max_mhz).text);
            return;
        }
    }
}

/* One that came or went is named by the line on the change, if it made any. */
static void write_sharing(const struct profile *profile, const struct profile_device *device,
                          struct page *page) {
    uint64_t fewest = UINT64_MAX;
    for (size_t i = 0; i < device->sensors.point_count; i++) {
        fewest = lesser(fewest, device->sensors.history[i].other_processes);
    }
    if (fewest > 0) {
        struct device_words others = {""};
        append_processes(&others, fewest);
        page_sentence(page,
                      "%s was shared with %s throughout, whose work may lengthen these times.",
                      subject(profile, device, true).text, others.text);
    }
}

void summary_sensors(const struct profile *profile, struct page *page) {
    for (size_t i = 0; i < profile->device_count; i++) {
        const struct profile_device *device = &profile->devices[i];
        struct sensor_point whole = sensors_between(&device->sensors, 0, UINT64_MAX);
        if (whole.readings >= LEAST_READINGS && device_matters(profile, device)) {
            write_memory_growth(profile, device, page);
            write_faults(profile, device, &whole, page);
            write_sharing(profile, device, page);
        }
    }
}
