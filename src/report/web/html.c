#include "report/html.h"

#include "report/json_writer.h"
#include "report/kernel_label.h"
#include "report/profile_json.h"
#include "report/web/template.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define REGIONS_PER_PROCESS 24
#define LABEL_COLUMNS 72

/* The page's data gathers in a file in memory, to be escaped on its way out. */
struct html {
    struct out data;
    char buffer[16 * OUT_MIN_CAPACITY];
    size_t process_count;
    struct arena scratch;
};

struct html *html_new(void) {
    struct html *html = calloc(1, sizeof *html);
    int fd = html ? memfd_create("gputime-html", MFD_CLOEXEC) : -1;
    if (fd < 0) {
        free(html);
        return NULL;
    }
    html->data = (struct out){.bytes = html->buffer, .capacity = sizeof html->buffer, .fd = fd};
    html->scratch.quota_bytes = ARENA_MAX_BYTES;
    return html;
}

void html_free(struct html *html) {
    if (html) {
        close(html->data.fd);
        arena_release(&html->scratch);
        free(html);
    }
}

static void write_names(struct json_writer *json, const struct profile_region *region) {
    if (region->parent) {
        write_names(json, region->parent);
        jw_string(json, NULL, region->name);
    }
}

static void write_top_regions(struct json_writer *json, const struct profile *profile) {
    const struct profile_region *top[REGIONS_PER_PROCESS + 1];
    size_t count = 0;
    for (const struct profile_region *region = profile->root.first_child; region;
         region = profile_next_region(region)) {
        size_t at = count < REGIONS_PER_PROCESS ? count++ : count;
        for (; at > 0 && profile_region_wall_ns(top[at - 1]) < profile_region_wall_ns(region);
             at--) {
            top[at] = top[at - 1];
        }
        top[at] = region;
    }
    jw_open(json, "regions", '[');
    for (size_t i = 0; i < count; i++) {
        jw_open(json, NULL, '[');
        jw_number(json, NULL, profile_region_wall_ns(top[i]));
        write_names(json, top[i]);
        jw_close(json, ']');
    }
    jw_close(json, ']');
}

/* The mean over the process's devices, so that it compares with the wall time. */
static void write_device_times(struct json_writer *json, const struct profile *profile) {
    struct profile_device sum = {0};
    for (size_t i = 0; i < profile->device_count; i++) {
        sum.busy_ns += profile->devices[i].busy_ns;
        sum.idle_ns += profile->devices[i].idle_ns;
        sum.collective_only_ns += profile->devices[i].collective_only_ns;
    }
    bool known = profile_idle_known(profile);
    size_t count = profile->device_count ? profile->device_count : 1;
    jw_number_or_null(json, "work_ns", known, excess(sum.busy_ns, sum.collective_only_ns) / count);
    jw_number_or_null(json, "collective_ns", known, sum.collective_only_ns / count);
    jw_number_or_null(json, "idle_ns", known, sum.idle_ns / count);
}

void html_add_process(struct html *html, const struct profile *profile) {
    struct json_writer json = {.out = &html->data};
    const struct histogram *steps = profile->steps.wall;
    out_text(json.out, html->process_count++ ? "," : "");
    jw_open(&json, NULL, '{');
    jw_number_or_null(&json, "rank", profile->process.ranked, profile->process.rank);
    jw_number(&json, "world_size", profile->process.world_size);
    jw_string(&json, "host", profile->process.host);
    jw_number(&json, "pid", (uint64_t)profile->process.pid);
    jw_string(&json, "ended", profile->ended);
    jw_bool(&json, "stuck", profile->hang.work_count > 0);
    jw_number(&json, "wall_ns", profile->wall_ns);
    jw_number(&json, "steps", profile->steps.count);
    jw_number_or_null(&json, "step_ns", steps && LOAD(steps->count) > 0,
                      steps && LOAD(steps->count) ? LOAD(steps->sum_ns) / LOAD(steps->count) : 0);
    jw_number(&json, "launch_ns", profile->launches.launch_ns);
    jw_number(&json, "sync_ns", profile->sync_ns);
    write_device_times(&json, profile);
    write_top_regions(&json, profile);
    jw_close(&json, '}');
}

/* Moves the gathered bytes to `out`, with `less_than` for each "<" and `ampersand` for each "&". */
static void move_escaped(struct html *html, const char *less_than, const char *ampersand,
                         struct out *out) {
    struct out *data = &html->data;
    ssize_t length = 0;
    out_flush(data);
    for (off_t at = 0; (length = pread(data->fd, data->bytes, data->capacity, at)) > 0;
         at += length) {
        const char *start = data->bytes;
        const char *end = start + length;
        for (const char *byte = start; byte < end; byte++) {
            if (*byte == '<' || *byte == '&') {
                out_bytes(out, start, (size_t)(byte - start));
                out_text(out, *byte == '<' ? less_than : ampersand);
                start = byte + 1;
            }
        }
        out_bytes(out, start, (size_t)(end - start));
    }
    if (length < 0 || ftruncate(data->fd, 0) != 0 || lseek(data->fd, 0, SEEK_SET) != 0) {
        data->error = errno;
    }
}

static void write_labels(struct json_writer *json, const char *key,
                         struct profile_kernel *const *kernels, size_t count,
                         struct arena *scratch) {
    const char **names = calloc(count + 1, sizeof *names);
    for (size_t i = 0; names && i < count; i++) {
        names[i] = kernels[i]->name;
    }
    if (names) {
        kernel_labels(names, count, LABEL_COLUMNS, scratch);
    }
    jw_open(json, key, '[');
    for (size_t i = 0; i < count; i++) {
        jw_string(json, NULL, names ? names[i] : kernels[i]->name);
    }
    jw_close(json, ']');
    free(names);
    arena_release(scratch);
}

static void write_words(struct json_writer *json, const char *key, const struct label *labels,
                        size_t count) {
    jw_open(json, key, '{');
    for (size_t i = 0; i < count; i++) {
        jw_string(json, labels[i].key, labels[i].words);
    }
    jw_close(json, '}');
}

static void write_extras(struct html *html, const struct profile *profile, enum time_unit unit) {
    static const char *const units[] = {
        [UNIT_AUTO] = NULL, [UNIT_S] = "s", [UNIT_MS] = "ms", [UNIT_US] = "us"};
    struct json_writer json = {.out = &html->data};
    jw_open(&json, NULL, '{');
    jw_string(&json, "unit", units[unit]);
    write_labels(&json, "labels", profile->kernels, profile->kernel_count, &html->scratch);
    write_labels(&json, "graph_labels", profile->graph_kernels, profile->graph_kernel_count,
                 &html->scratch);
    write_words(&json, "untimed", untimed_labels, UNTIMED_REASON_COUNT);
    write_words(&json, "waits", wait_labels, WAIT_KIND_COUNT);
    write_words(&json, "copies", copy_labels, COPY_KIND_COUNT);
    write_words(&json, "idle", idle_labels, IDLE_CAUSE_COUNT);
    write_words(&json, "phases", phase_labels, TRACKER_PHASE_COUNT);
    write_words(&json, "notes", note_labels, NOTE_COUNT);
    jw_close(&json, '}');
}

int html_write(struct html *html, const struct profile *profile,
               void (*conclude)(struct page *page, const void *argument), const void *argument,
               enum time_unit unit, struct out *out) {
    out_text(out, template_before_data);

    /* In JSON a "<" can only be within a string. Without it no name can end the script. */
    out_text(out, "<script id=\"data\" type=\"application/json\">{\"processes\": [");
    out_text(&html->data, "], \"words\": ");
    write_extras(html, profile, unit);
    out_text(&html->data, ", \"profile\": ");
    profile_write_json(profile, &html->data);
    move_escaped(html, "\\u003c", "&", out);
    out_text(out, "}</script>\n<pre id=\"sentences\">");

    conclude(&(struct page){.out = &html->data, .scratch = &html->scratch, .unit = unit, .top = 5},
             argument);
    move_escaped(html, "&lt;", "&amp;", out);
    out_text(out, "</pre>");
    out_text(out, template_after_data);
    return html->data.error ? html->data.error : out->error;
}
