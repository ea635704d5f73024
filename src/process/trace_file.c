#include "process/trace_file.h"

#include "base/io.h"
#include "base/log.h"
#include "base/wait.h"
#include "calls/region.h"
#include "process/life.h"
#include "process/own_file.h"
#include "report/files/trace_json.h"
#include "state/trace.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* An ending waits only so long for the reporter. The newest calls are written first, so a
 * timeline that is cut short still shows the last moments. */
#define EXIT_WRITING_NS (7 * SECOND_NS)
#define URGENT_WRITING_NS (500 * MS_NS)
#define CALLS_PER_CLOCK_READ 256

static bool name_thread(uint32_t tid, char *name, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%" PRIu32 "/comm", tid);
    bool known = io_read_file(path, name, size);
    name[strcspn(name, "\n")] = '\0';
    return known;
}

static void add_open_call(struct trace_json *json, struct timeline_call call, uint64_t start_ns,
                          uint64_t now_ns) {
    call.span = (struct timeline_span){start_ns, now_ns - start_ns, true};
    if (start_ns <= now_ns) {
        trace_json_add(json, &call);
    }
}

static void add_open_calls(struct trace_json *json, const struct thread_state *state,
                           uint64_t now_ns) {
    struct timeline_call call = {.kind = TIMELINE_REGION, .tid = LOAD(state->tid)};
    for (uint32_t i = 0; i < LOAD(state->regions.depth); i++) {
        const struct frame *frame = &state->frames[i];
        call.name = LOAD(frame->region)->key.text;
        if (LOAD(frame->serial) != FRAME_CLOSED) {
            add_open_call(json, call, LOAD(frame->began_ns), now_ns);
        }
    }
    uint64_t since_ns = LOAD(state->call.since_ns);
    enum wait_kind kind = LOAD(state->call.kind);
    if (since_ns != 0) {
        call.kind = kind == CALL_IS_LAUNCH ? TIMELINE_LAUNCH : TIMELINE_WAIT;
        call.name = kind == CALL_IS_LAUNCH ? "" : wait_labels[kind].words;
        add_open_call(json, call, since_ns - 1, now_ns);
    }
}

/* Returns how many calls are missing. */
static uint64_t add_finished_calls(struct trace_json *json, const struct out *out,
                                   struct trace_window window, uint64_t deadline) {
    uint64_t written = 0;
    for (uint64_t id = window.end; id-- > window.first && !out->error;) {
        struct timeline_call call;
        if (trace_read(id, &call)) {
            trace_json_add(json, &call);
            written++;
        }
        if ((window.end - id) % CALLS_PER_CLOCK_READ == 0 && id > window.first &&
            deadline_passed(deadline)) {
            LOG_ONCE("there was time to write only the last %" PRIu64 " calls of the timeline",
                     written);
            break;
        }
    }
    return window.earlier + (window.end - window.first - written);
}

static int write_timeline(const struct profile *profile, struct out *out, struct arena *scratch) {
    bool unhurried = profile->ended && strcmp(profile->ended, "exit") == 0;
    uint64_t deadline = deadline_in(unhurried ? EXIT_WRITING_NS : URGENT_WRITING_NS);
    struct trace_json *json = trace_json_begin(profile, life_start_ns, name_thread, out, scratch);
    if (!json) {
        return ENOMEM;
    }
    /* First, so that a call that ends meanwhile is missed, never shown twice. */
    struct trace_window window = trace_window();
    uint64_t now_ns = clock_now_ns();
    for (size_t i = 0; i < thread_state_count(); i++) {
        if (thread_state_at(i)) {
            add_open_calls(json, thread_state_at(i), now_ns);
        }
    }
    trace_json_end(json, now_ns, add_finished_calls(json, out, window, deadline));
    return 0;
}

void trace_file_save(const struct profile *profile, struct out *out, struct arena *scratch) {
    if (!tracing()) {
        return;
    }
    if (profile->complete) {
        trace_freeze();
    }
    struct own_file file = {&profile->process, settings.dir, "trace"};
    int error = own_file_begin(&file, out);
    /* The profile goes to the same folder, and has had its warning. */
    if (error) {
        return;
    }
    error = write_timeline(profile, out, scratch);
    out->error = error ? error : out->error;
    if ((error = own_file_commit(&file, out))) {
        LOG_ONCE("can't write the timeline in %.300s (GPUTIME_DIR): %s", settings.dir,
                 log_error_text(error));
    }
}
