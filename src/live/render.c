#include "live/render.h"

#include "process/reporter.h"
#include "report/files/profile_json.h"
#include "report/text/summary.h"

struct rendering {
    enum gputime_form_ form;
    struct out out;
};

static void render(const struct profile *profile, struct arena *scratch, void *data) {
    struct rendering *rendering = data;
    if (rendering->form == GPUTIME_FORM_JSON_) {
        profile_write_json(profile, &rendering->out);
    } else {
        struct page page = {
            .out = &rendering->out, .scratch = scratch, .unit = settings.unit, .top = settings.top};
        summary_write(profile, &page);
    }
    if (rendering->form == GPUTIME_FORM_SUMMARY_AND_FILES_) {
        output_save_files(profile);
    }
}

enum gputime_outcome_ live_render(enum gputime_form_ form, char *text, size_t *length,
                                  uint64_t deadline) {
    if (*length < OUT_MIN_CAPACITY) {
        return GPUTIME_NO_ROOM_;
    }
    /* With no descriptor to empty it into, a buffer that fills up sets `error`. */
    struct rendering rendering = {form, {.capacity = *length, .fd = -1}};
    rendering.out.bytes = text;
    if (!reporter_with_profile(render, &rendering, deadline)) {
        return GPUTIME_NO_ANSWER_;
    }
    *length = rendering.out.length;
    return rendering.out.error ? GPUTIME_NO_ROOM_ : GPUTIME_WRITTEN_;
}
