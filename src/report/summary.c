#include "report/summary.h"

#include "base/text.h"
#include <stdio.h>
#include <string.h>

struct path_text summary_path(const struct profile_region *region) {
    struct path_text path = {""};
    if (region->parent && region->parent->parent) {
        path = summary_path(region->parent);
    }
    size_t length = strlen(path.text);
    if (length > sizeof path.text / 2) {
        length = (size_t)snprintf(path.text, sizeof path.text, "...");
    }
    const char *name = region->parent ? region->name : "";
    snprintf(path.text + length, sizeof path.text - length, "%s%.*s", length ? "/" : "",
             (int)text_clip(name, sizeof path.text / 2 - 2), name);
    return path;
}

struct figure summary_more(size_t count, const char *noun) {
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "(%.9s more %.10s%s)", figure_count(count).text, noun,
             count == 1 ? "" : "s");
    return figure;
}

static void describe_devices(const struct profile *profile, char *text, size_t size) {
    const struct profile_device *first = profile->devices;
    size_t alike = 0;
    while (alike < profile->device_count && strcmp(first[alike].name, first->name) == 0) {
        alike++;
    }
    if (profile->device_count == 0) {
        snprintf(text, size, "no GPU seen");
    } else if (profile->device_count == 1) {
        snprintf(text, size, "%.99s (device %d)", first->name, first->index);
    } else if (alike == profile->device_count) {
        snprintf(text, size, "%zu x %.99s", alike, first->name);
    } else {
        snprintf(text, size, "%.99s and %zu more", first->name, profile->device_count - 1);
    }
}

static void write_heading(const struct profile *profile, struct page *page) {
    char devices[160];
    describe_devices(profile, devices, sizeof devices);
    page_sentence(page, "gputime: %.200s on %.200s, pid %d, %s, wall time %s",
                  profile->process.command, profile->process.host, profile->process.pid, devices,
                  figure_time(profile->wall_ns, page->unit).text);
    if (!profile->complete) {
        page_sentence(page, "The program is still running.");
    } else if (profile->ended && strcmp(profile->ended, "exit") != 0) {
        page_sentence(page, "The run was ended by %.40s.", profile->ended);
    }
    const struct launches *launches = &profile->launches;
    if (launches->calls > 0 || profile->syncs > 0) {
        bool known = profile_gpu_known(profile, launches);
        page_sentence(page, "GPU time %s. The CPU spent %s in launch calls and %s waiting.",
                      known ? figure_time(launches->gpu_ns, page->unit).text : "not measured",
                      figure_time(launches->launch_ns, page->unit).text,
                      figure_time(profile->sync_ns, page->unit).text);
    }
}

static void write_coverage(const struct profile *profile, struct page *page) {
    char reasons[1024] = "";
    for (size_t i = 0; i < UNTIMED_REASON_COUNT; i++) {
        size_t length = strlen(reasons);
        if (profile->untimed[i] > 0) {
            snprintf(reasons + length, sizeof reasons - length, "%s%s %s",
                     length ? ", " : " Not timed: ", figure_count(profile->untimed[i]).text,
                     untimed_labels[i].words);
        }
    }
    out_text(page->out, "\n");
    page_sentence(page, "Coverage: %s launch%s seen, %s timed.%s%s",
                  figure_count(profile->launches.calls).text,
                  profile->launches.calls == 1 ? "" : "es",
                  figure_count(profile->launches.timed).text, reasons, reasons[0] ? "." : "");
    for (size_t i = 0; i < NOTE_COUNT; i++) {
        if (profile->notes[i] > 0) {
            page_sentence(page, "%s: %s.", note_labels[i].words,
                          figure_count(profile->notes[i]).text);
        }
    }
}

void summary_write(const struct profile *profile, struct page *page) {
    write_heading(profile, page);
    summary_steps(profile, page);
    summary_regions(profile, page);
    summary_timers(profile, page);
    summary_kernels(profile, page);
    summary_waits(profile, page);
    write_coverage(profile, page);
}
