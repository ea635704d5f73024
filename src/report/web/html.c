#include "report/html.h"

#include "report/files/profile_json.h"
#include "report/files/ranks_json.h"
#include "report/json_writer.h"
#include "report/kernel_label.h"
#include "report/text/summary.h"
#include "report/text/summary_history.h"
#include "report/text/summary_sensors.h"
#include "report/web/overview_json.h"
#include "report/web/template.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define LABEL_COLUMNS 72

/* Moves the gathered bytes to `out`, with `less_than` for each "<" and `ampersand` for each "&". */
static void move_escaped(struct out *data, const char *less_than, const char *ampersand,
                         struct out *out) {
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

static void write_wording(struct json_writer *json, const struct profile *profile,
                          enum time_unit unit, struct arena *scratch) {
    static const char *const units[] = {
        [UNIT_AUTO] = NULL, [UNIT_S] = "s", [UNIT_MS] = "ms", [UNIT_US] = "us"};
    jw_open(json, "words", '{');
    jw_string(json, "unit", units[unit]);
    write_labels(json, "labels", profile->kernels, profile->kernel_count, scratch);
    write_labels(json, "graph_labels", profile->graph_kernels, profile->graph_kernel_count,
                 scratch);
    write_words(json, "untimed", untimed_labels, UNTIMED_REASON_COUNT);
    write_words(json, "waits", wait_labels, WAIT_KIND_COUNT);
    write_words(json, "copies", copy_labels, COPY_KIND_COUNT);
    write_words(json, "idle", idle_labels, IDLE_CAUSE_COUNT);
    write_words(json, "phases", phase_labels, TRACKER_PHASE_COUNT);
    write_words(json, "notes", note_labels, NOTE_COUNT);
    jw_close(json, '}');
}

static void write_data(struct out *data, const struct profile *profile, const struct page *page) {
    struct json_writer json = {.out = data};
    struct profile sums = *profile;
    sums.member_count = 0;
    jw_open(&json, NULL, '{');
    jw_string(&json, "onlyRegion", profile->focus);
    ranks_write_json(&json, profile);
    overview_write_json(&json, profile);
    write_wording(&json, profile, page->unit, page->scratch);
    out_text(data, ",\n \"profile\": ");
    profile_write_json(&sums, data);
    jw_close(&json, '}');
}

int html_write(const struct profile *profile,
               void (*conclude)(const struct profile *, struct page *), struct page *page) {
    struct out *out = page->out;
    char buffer[16 * OUT_MIN_CAPACITY];
    /* The page's data gathers in a file in memory, to be escaped on its way out. */
    struct out data = {
        .bytes = buffer, .capacity = sizeof buffer, .fd = memfd_create("page", MFD_CLOEXEC)};
    if (data.fd < 0) {
        return errno;
    }
    out_text(out, template_before_data);

    /* In JSON a "<" can only be within a string. Without it no name can end the script. */
    out_text(out, "<script id=\"data\" type=\"application/json\">");
    write_data(&data, profile, page);
    move_escaped(&data, "\\u003c", "&", out);
    out_text(out, "</script>\n<pre id=\"sentences\">");

    struct page sentences = *page;
    sentences.out = &data;
    conclude(profile, &sentences);
    summary_history(profile, &sentences);
    summary_sensors(profile, &sentences);
    summary_graph_advice(profile, &sentences);
    move_escaped(&data, "&lt;", "&amp;", out);
    out_text(out, "</pre>");
    out_text(out, template_after_data);
    close(data.fd);
    return data.error;
}
