#include "report/files/trace_json.h"

#include "base/clock.h"
#include "report/json_writer.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Linux's ids end at 2^22, so these name no real process or thread. */
#define FIRST_DEVICE_PID 5000000U
#define FIRST_STREAM_TID 5000000U

#define TRACK_SLOTS 8192U
#define TRACK_LIMIT (TRACK_SLOTS / 2)
#define LEGACY_STREAM 1
#define PER_THREAD_STREAM 2

/* Viewers drop a slice that partly overlaps another on its track. Aligning the clocks can make
 * neighbours overlap by this much, so the earlier one is moved; beyond it, it gets another lane. */
#define NUDGE_NS (20 * US_NS)
#define LANE_LIMIT 8U

/* A thread, or a lane of a stream. */
struct track {
    bool used;
    int device; /* -1 for a thread */
    uint32_t tid;
    uint32_t lane;
    uint64_t stream;
    uint32_t number;
    uint64_t free_until_ns; /* where its earliest slice so far starts */
};

struct trace_json {
    const struct profile *profile;
    struct out *out;
    uint64_t origin_ns;
    bool (*name_thread)(uint32_t tid, char *name, size_t size);
    uint64_t last_loose_id;
    uint32_t track_count;
    struct track tracks[TRACK_SLOTS];
};

struct timer_stream {
    uint32_t pid;
    uint32_t tid;
};

/* snprintf would take most of the time of a long timeline. */
static void write_number(struct out *out, const char *before, uint64_t value, int decimals) {
    char digits[24];
    char *start = digits + sizeof digits;
    for (int place = 0; value > 0 || place <= decimals; place++, value /= 10) {
        if (place == decimals && decimals > 0) {
            *--start = '.';
        }
        *--start = (char)('0' + value % 10);
    }
    out_text(out, before);
    out_bytes(out, start, (size_t)(digits + sizeof digits - start));
}

/* Kernel names are long, repeat often, and seldom need an escape. */
static void write_text(struct out *out, const char *before, const char *text) {
    size_t plain = 0;
    while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' && text[plain] != '\\') {
        plain++;
    }
    out_text(out, before);
    if (text[plain]) {
        jw_string(&(struct json_writer){.out = out}, NULL, text);
    } else {
        out_text(out, "\"");
        out_bytes(out, text, plain);
        out_text(out, "\"");
    }
}

static void begin_event(struct trace_json *json, const char *phase, const char *category,
                        const char *name, struct timer_stream place, uint64_t at_ns) {
    struct out *out = json->out;
    out_text(out, ",\n{\"ph\":\"");
    out_text(out, phase);
    out_text(out, "\",\"cat\":\"");
    out_text(out, category);
    write_text(out, "\",\"name\":", name);
    write_number(out, ",\"pid\":", place.pid, 0);
    write_number(out, ",\"tid\":", place.tid, 0);
    write_number(out, ",\"ts\":", excess(at_ns, json->origin_ns), 3);
}

static void write_name(struct trace_json *json, const char *what, struct timer_stream place,
                       const char *name) {
    begin_event(json, "M", "__metadata", what, place, 0);
    write_text(json->out, ",\"args\":{\"name\":", name);
    out_text(json->out, "}}");
}

/* NULL past the limit. */
static struct track *find_track(struct trace_json *json, struct track key, bool *is_new) {
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = ((key.stream * odd + key.tid) * odd + (uint64_t)key.device) * odd;
    for (uint64_t at = (hash >> 40) + key.lane;; at++) {
        struct track *track = &json->tracks[at % TRACK_SLOTS];
        *is_new = !track->used;
        if (*is_new && json->track_count == TRACK_LIMIT) {
            return NULL;
        }
        if (*is_new) {
            *track = key;
            track->used = true;
            track->number = json->track_count++;
            track->free_until_ns = UINT64_MAX;
        }
        if (track->device == key.device && track->stream == key.stream && track->tid == key.tid &&
            track->lane == key.lane) {
            return track;
        }
    }
}

static struct timer_stream thread_place(struct trace_json *json, uint32_t tid) {
    struct timer_stream place = {(uint32_t)json->profile->process.pid, tid};
    bool is_new = false;
    char name[64] = "thread";
    if (find_track(json, (struct track){.device = -1, .tid = tid}, &is_new) && is_new) {
        write_name(json, "thread_name", place,
                   json->name_thread(tid, name, sizeof name) ? name : "thread");
    }
    return place;
}

static void name_stream(struct trace_json *json, struct timer_stream place,
                        const struct track *track) {
    char name[80] = "default stream";
    if (track->stream == PER_THREAD_STREAM) {
        snprintf(name, sizeof name, "stream of thread %" PRIu32, track->tid);
    } else if (track->stream > LEGACY_STREAM) {
        snprintf(name, sizeof name, "stream %#" PRIx64, track->stream);
    }
    if (track->lane > 0) {
        size_t length = strlen(name);
        snprintf(name + length, sizeof name - length, ", %s",
                 track->lane == LANE_LIMIT ? "stuck" : "overlapping");
    }
    write_name(json, "thread_name", place, name);
}

/* May move the work a little. Stuck work has a lane of its own, since its start is not known. */
static struct timer_stream stream_place(struct trace_json *json, struct timeline_work *work,
                                        uint32_t tid) {
    struct track key = {.device = work->device,
                        .stream = work->stream,
                        .tid = work->stream == PER_THREAD_STREAM ? tid : 0,
                        .lane = work->span.unfinished ? LANE_LIMIT : 0};
    struct timer_stream place = {FIRST_DEVICE_PID + (uint32_t)work->device, 0};
    for (;; key.lane++) {
        bool is_new = false;
        struct track *track = find_track(json, key, &is_new);
        place.tid = FIRST_STREAM_TID + 1000 + (track ? track->number : TRACK_LIMIT);
        if (!track) {
            return place;
        }
        if (is_new) {
            name_stream(json, place, track);
        }
        uint64_t overlap_ns =
            excess(work->span.start_ns + work->span.length_ns, track->free_until_ns);
        if (overlap_ns <= NUDGE_NS && key.lane < LANE_LIMIT) {
            track->free_until_ns = work->span.start_ns = excess(work->span.start_ns, overlap_ns);
            return place;
        }
        if (key.lane + 1 >= LANE_LIMIT) {
            return place;
        }
    }
}

static void begin_slice(struct trace_json *json, const char *category, const char *name,
                        struct timer_stream place, const struct timeline_span *span) {
    begin_event(json, "X", category, name, place, span->start_ns);
    write_number(json->out, ",\"dur\":", span->length_ns, 3);
}

/* Ends the event. */
static void write_arguments(struct trace_json *json, const struct timeline_call *call) {
    struct out *out = json->out;
    if (call->span.unfinished) {
        out_text(out, ",\"args\":{\"unfinished\":true}");
    } else if (call->kind == TIMELINE_COPY) {
        write_number(out, ",\"args\":{\"bytes\":", call->amount, 0);
        out_text(out, call->blocking ? ",\"blocking\":true}" : "}");
    } else if (call->kind == TIMELINE_WAIT && call->amount > 1) {
        write_number(out, ",\"args\":{\"calls\":", call->amount, 0);
        out_text(out, "}");
    } else if (call->kind == TIMELINE_LAUNCH && !call->has_work) {
        write_text(out, ",\"args\":{\"untimed\":", call->name);
        out_text(out, "}");
    }
    out_text(out, "}");
}

static void add_loose_region(struct trace_json *json, const struct timeline_call *call,
                             struct timer_stream place) {
    begin_event(json, "b", "region", call->name, place, call->span.start_ns);
    write_number(json->out, ",\"id\":", ++json->last_loose_id, 0);
    write_arguments(json, call);
    begin_event(json, "e", "region", call->name, place, call->span.start_ns + call->span.length_ns);
    write_number(json->out, ",\"id\":", json->last_loose_id, 0);
    out_text(json->out, "}");
}

static void add_work(struct trace_json *json, const struct timeline_call *call,
                     struct timer_stream caller) {
    struct timeline_work work = call->work;
    if (work.span.start_ns < call->span.start_ns) {
        work.span.start_ns = call->span.start_ns;
    }
    struct timer_stream stream = stream_place(json, &work, call->tid);
    begin_event(json, "s", "flow", "launch", caller, call->span.start_ns);
    write_number(json->out, ",\"id\":", call->id, 0);
    out_text(json->out, "}");
    begin_slice(json, call->kind == TIMELINE_COPY ? "copy" : "kernel", call->name, stream,
                &work.span);
    write_arguments(json, call);
    /* An arrow that ends before it starts is dropped. */
    begin_event(json, "f", "flow", "launch", stream,
                work.span.start_ns > call->span.start_ns ? work.span.start_ns
                                                         : call->span.start_ns);
    write_number(json->out, ",\"bp\":\"e\",\"id\":", call->id, 0);
    out_text(json->out, "}");
}

void trace_json_add(struct trace_json *json, const struct timeline_call *call) {
    static const char *const categories[] = {[TIMELINE_REGION] = "region",
                                             [TIMELINE_LAUNCH] = "launch",
                                             [TIMELINE_COPY] = "copy_call",
                                             [TIMELINE_WAIT] = "wait"};
    struct timer_stream place = thread_place(json, call->tid);
    if (call->kind == TIMELINE_LOOSE_REGION) {
        add_loose_region(json, call, place);
        return;
    }
    begin_slice(json, categories[call->kind], call->kind == TIMELINE_LAUNCH ? "launch" : call->name,
                place, &call->span);
    write_arguments(json, call);
    if (call->has_work) {
        add_work(json, call, place);
    }
}

static void name_processes(struct trace_json *json) {
    const struct profile_process *process = &json->profile->process;
    char rank[32] = "";
    char name[512];
    if (process->ranked) {
        snprintf(rank, sizeof rank, ", rank %" PRIu64, process->rank);
    }
    snprintf(name, sizeof name, "%.200s on %.200s%s", process->command, process->host, rank);
    out_format(json->out, "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"tid\":%d,\"ts\":0",
               process->pid, process->pid);
    write_text(json->out, ",\"args\":{\"name\":", name);
    out_text(json->out, "}}");
    for (size_t i = 0; i < json->profile->device_count; i++) {
        const struct profile_device *device = &json->profile->devices[i];
        uint32_t pid = FIRST_DEVICE_PID + (uint32_t)device->index;
        snprintf(name, sizeof name, "GPU %d: %.200s", device->index, device->name);
        write_name(json, "process_name", (struct timer_stream){pid, pid}, name);
    }
}

struct trace_json *trace_json_begin(const struct profile *profile, uint64_t origin_ns,
                                    bool (*name_thread)(uint32_t tid, char *name, size_t size),
                                    struct out *out, struct arena *scratch) {
    struct trace_json *json = arena_alloc(scratch, sizeof *json);
    if (json) {
        json->profile = profile;
        json->out = out;
        json->origin_ns = origin_ns;
        json->name_thread = name_thread;
        out_text(out, "{\"traceEvents\":[\n");
        name_processes(json);
    }
    return json;
}

static void add_stuck_work(struct trace_json *json, const struct profile_stuck_work *stuck,
                           uint64_t now_ns) {
    struct timeline_work work = {
        {excess(now_ns, stuck->pending_ns), stuck->pending_ns, true}, stuck->device, stuck->stream};
    const char *name = stuck->work.kernel                   ? stuck->work.kernel->name
                       : stuck->work.copy < COPY_KIND_COUNT ? copy_labels[stuck->work.copy].words
                                                            : "work";
    begin_slice(json, "stuck", name, stream_place(json, &work, 0), &work.span);
    out_format(json->out, ",\"args\":{\"unfinished\":true,\"certain\":%s}}",
               stuck->certain ? "true" : "false");
}

void trace_json_end(struct trace_json *json, uint64_t now_ns, uint64_t left_out) {
    const struct profile *profile = json->profile;
    for (size_t i = 0; i < profile->hang.work_count; i++) {
        add_stuck_work(json, &profile->hang.work[i], now_ns);
    }
    const char *reason = profile->ended ? profile->ended : "hang";
    begin_event(json, "i", "end", reason, thread_place(json, (uint32_t)profile->process.pid),
                now_ns);
    out_text(json->out, ",\"s\":\"g\"}\n],\n\"displayTimeUnit\":\"ns\",\n");
    write_text(json->out, "\"otherData\":{\"written_at\":", reason);
    write_number(json->out, ",\"started_unix_ms\":", profile->process.started_unix_ms, 0);
    write_number(json->out, ",\"calls_left_out\":", left_out, 0);
    out_text(json->out, "}}\n");
}
