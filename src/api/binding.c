#include "api/binding.h"

#include "base/wait.h"
#include "calls/running_code.h"
#include "collect/collector.h"
#include "live/render.h"
#include "live/totals.h"
#include "process/life.h"
#include "process/signals.h"

#define REPORTER_NS (10 * SECOND_NS)

static void await_work(uint64_t ns) {
    collector_flush(NULL, deadline_in(ns));
}

static enum gputime_outcome_ report(enum gputime_form_ form, char *text, size_t *length) {
    return life_recording() ? live_render(form, text, length, deadline_in(REPORTER_NS))
                            : GPUTIME_DISABLED_;
}

static void follow(running_call_finder *finder) {
    STORE(running_code_finder, finder);
}

const struct gputime_binding_ api_binding = {
    .size = sizeof api_binding,
    .release = GPUTIME_RELEASE,
    .totals = totals_read_fresh,
    .await_work = await_work,
    .report = report,
    .follow = follow,
    .interrupted = signals_before_interrupted_python_dies,
};
