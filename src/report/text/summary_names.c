/* How the summary words the things that its rows refer to. */
#include "base/text.h"
#include "report/kernel_label.h"
#include "report/text/summary.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct path_text summary_work(struct profile_work work, size_t columns, struct arena *scratch) {
    struct path_text text;
    const char *name = work.kernel                    ? work.kernel->name
                       : work.copy == COPY_KIND_COUNT ? "unknown work"
                                                      : copy_labels[work.copy].words;
    if (work.kernel) {
        kernel_labels(&name, 1, columns, scratch);
    }
    snprintf(text.text, sizeof text.text, "%s%.*s",
             !work.kernel && work.copy != COPY_KIND_COUNT ? "a " : "",
             (int)text_clip(name, sizeof text.text - 8), name);
    return text;
}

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

struct path_text summary_frame(const struct profile_frame *frame) {
    const char *file = frame->file ? frame->file : "";
    const char *function = frame->function ? frame->function : "?";
    int file_bytes = (int)text_clip(file, 200);
    int function_bytes = (int)text_clip(function, 200);
    struct path_text text;
    if (!frame->file) {
        snprintf(text.text, sizeof text.text, "%.*s", function_bytes, function);
    } else if (frame->line == 0) {
        snprintf(text.text, sizeof text.text, "%.*s in %.*s", function_bytes, function, file_bytes,
                 file);
    } else {
        bool top_level = strcmp(function, "<module>") == 0;
        snprintf(text.text, sizeof text.text, "%.*s:%" PRIu64 "%s%.*s", file_bytes, file,
                 frame->line, top_level ? "" : " in ", top_level ? 0 : function_bytes, function);
    }
    return text;
}

struct figure summary_size(uint64_t bytes) {
    struct figure size;
    bool vowel = bytes == 8 || bytes == 11 || bytes == 18 || bytes / 10 == 8 || bytes / 100 == 8;
    if (bytes >= 1000) {
        snprintf(size.text, sizeof size.text, "a %.20s", figure_bytes(bytes).text);
    } else {
        snprintf(size.text, sizeof size.text, "a%s %u-byte", vowel ? "n" : "", (unsigned)bytes);
    }
    return size;
}

struct figure summary_more(size_t count, const char *noun) {
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "(%.9s more %.10s%s)", figure_count(count).text, noun,
             count == 1 ? "" : "s");
    return figure;
}

struct figure summary_gpu_time(const struct profile *profile, const struct launches *launches,
                               enum time_unit unit) {
    struct figure time =
        figure_time_if(profile_gpu_known(profile, launches), launches->gpu_ns, unit);
    bool lacks_time = profile_gpu_known(profile, launches) && launches_lack_time(launches);
    const char *mark = lacks_time ? ">" : launches->estimated > 0 ? "~" : "";
    struct figure marked;
    snprintf(marked.text, sizeof marked.text, "%s%.30s", mark, time.text);
    return marked;
}
