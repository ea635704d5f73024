/* How the summary words the things that its rows refer to. */
#include "base/text.h"
#include "report/kernel_label.h"
#include "report/text/summary.h"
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
    struct figure marked;
    snprintf(marked.text, sizeof marked.text, "%s%.30s", launches->estimated > 0 ? "~" : "",
             time.text);
    return marked;
}
