#include "state/trace.h"

#include "base/hooks.h"
#include "base/log.h"
#include "base/settings.h"
#include "state/kernel.h"
#include <sys/syscall.h>
#include <unistd.h>

/* Each half has a stamp: twice the call's id, plus one while it is written. A reader that finds
 * the same even stamp before and after has whole values. */
struct trace_entry {
    counter stamp;
    counter start_ns;
    counter length_ns;
    _Atomic(const void *) subject;
    counter amount;
    _Atomic uint32_t tid;
    _Atomic uint8_t kind;
    _Atomic uint8_t detail;
    _Atomic uint16_t work_device;
    counter work_stamp;
    counter work_start_ns;
    counter work_length_ns;
    counter work_stream;
};
_Static_assert(sizeof(struct trace_entry) == 80, "docs/outputs.md states this size");

_Atomic(struct trace_entry *) trace_ring;

static _Atomic(struct trace_entry *) entries; /* the same, but it stays once the ring is frozen */
static counter last_id;
static counter cleared_id;

static THREAD_LOCAL struct {
    uint32_t tid;
    uint64_t latest_id;
    bool polling; /* whether that call is a poll */
    const struct region *poll_region;
} own;

static size_t ring_bytes(void) {
    return settings.trace * sizeof(struct trace_entry);
}

void trace_start(void) {
    if (settings.trace == 0) {
        return;
    }
    if (!settings.dir[0]) {
        log_warning("GPUTIME_TRACE is ignored: set GPUTIME_DIR to a folder for the timeline");
        return;
    }
    STORE(entries, pages_map(ring_bytes()));
    STORE(trace_ring, LOAD(entries));
    if (!LOAD(entries)) {
        log_warning("GPUTIME_TRACE is ignored: its %zu MiB of memory were refused",
                    (ring_bytes() + MIB - 1) / MIB);
    }
}

void trace_clear(void) {
    STORE(cleared_id, LOAD(last_id));
}

void trace_freeze(void) {
    STORE(trace_ring, NULL);
}

static void reset_after_fork(void) {
    if (LOAD(entries)) {
        pages_unmap(LOAD(entries), ring_bytes());
    }
    STORE(entries, NULL);
    STORE(trace_ring, NULL);
    STORE(last_id, 0);
    STORE(cleared_id, 0);
    memset(&own, 0, sizeof own);
}
AFTER_FORK(reset_after_fork);

static struct trace_entry *entry_of(uint64_t id) {
    return &LOAD(entries)[(id - 1) % settings.trace];
}

/* Fails for a writer that was held up for a whole turn of the ring, and for one that meets it. */
static bool begin_writing(counter *stamp, uint64_t id) {
    uint64_t seen = LOAD(*stamp);
    return seen % 2 == 0 && seen <= 2 * id &&
           atomic_compare_exchange_strong(stamp, &seen, 2 * id + 1);
}

uint64_t trace_add(enum timeline_kind kind, unsigned detail, const void *subject, uint64_t amount,
                   uint64_t start_ns, uint64_t length_ns) {
    own.polling = false;
    own.latest_id = 0;
    if (LOAD(control.paused) || !LOAD(entries)) {
        return 0;
    }
    if (UNLIKELY(own.tid == 0)) {
        own.tid = (uint32_t)syscall(SYS_gettid);
    }
    uint64_t id = atomic_fetch_add(&last_id, 1) + 1;
    struct trace_entry *entry = entry_of(id);
    if (UNLIKELY(!begin_writing(&entry->stamp, id))) {
        return 0;
    }
    STORE(entry->start_ns, start_ns);
    STORE(entry->length_ns, length_ns);
    STORE(entry->subject, subject);
    STORE(entry->amount, amount);
    STORE(entry->tid, own.tid);
    STORE(entry->kind, (uint8_t)kind);
    STORE(entry->detail, (uint8_t)detail);
    STORE(entry->stamp, 2 * id);
    return own.latest_id = id;
}

/* NULL if the thread's latest call is no longer in the ring. */
static struct trace_entry *reopen_latest(void) {
    uint64_t stamp = 2 * own.latest_id;
    struct trace_entry *entry = own.latest_id > LOAD(cleared_id) ? entry_of(own.latest_id) : NULL;
    return entry && atomic_compare_exchange_strong(&entry->stamp, &stamp, stamp + 1) ? entry : NULL;
}

void trace_extend(uint64_t start_ns, uint64_t more_ns) {
    struct trace_entry *entry = reopen_latest();
    if (entry) {
        if (LOAD(entry->start_ns) >= start_ns) {
            STORE(entry->start_ns, start_ns);
            counter_add_own(&entry->length_ns, more_ns);
        }
        STORE(entry->stamp, 2 * own.latest_id);
    }
}

void trace_add_wait(enum wait_kind kind, uint64_t start_ns, uint64_t length_ns) {
    const struct region *region =
        this_thread.state ? LOAD(this_thread.state->regions.current) : NULL;
    bool polls_on = kind == WAIT_POLL && own.polling && own.poll_region == region;
    struct trace_entry *entry = polls_on && !LOAD(control.paused) ? reopen_latest() : NULL;
    if (entry) {
        STORE(entry->length_ns, excess(start_ns + length_ns, LOAD(entry->start_ns)));
        counter_add_own(&entry->amount, 1);
        STORE(entry->stamp, 2 * own.latest_id);
        return;
    }
    trace_add(TIMELINE_WAIT, kind, NULL, 1, start_ns, length_ns);
    own.polling = kind == WAIT_POLL;
    own.poll_region = region;
}

void trace_add_work(uint64_t id, const struct timeline_work *work) {
    struct trace_entry *entry = entry_of(id);
    if (begin_writing(&entry->work_stamp, id)) {
        STORE(entry->work_start_ns, work->span.start_ns);
        STORE(entry->work_length_ns, work->span.length_ns);
        STORE(entry->work_stream, work->stream);
        STORE(entry->work_device, (uint16_t)work->device);
        STORE(entry->work_stamp, 2 * id);
    }
}

struct trace_window trace_window(void) {
    uint64_t cleared = LOAD(cleared_id);
    uint64_t last = LOAD(last_id);
    uint64_t earlier = excess(last - cleared, settings.trace);
    return (struct trace_window){cleared + earlier + 1, last + 1, earlier};
}

static const char *name_of(enum timeline_kind kind, unsigned detail, const void *subject) {
    if (kind == TIMELINE_WAIT) {
        return wait_labels[detail].words;
    }
    if (kind == TIMELINE_COPY) {
        return copy_labels[detail & ~TRACE_BLOCKING].words;
    }
    if (kind != TIMELINE_LAUNCH) {
        return ((const struct region *)subject)->key.text;
    }
    const struct kernel *kernel = subject;
    const char *demangled = LOAD(kernel->name);
    return demangled ? demangled : kernel->key.text;
}

bool trace_read(uint64_t id, struct timeline_call *call) {
    const struct trace_entry *entry = entry_of(id);
    if (LOAD(entry->stamp) != 2 * id) {
        return false;
    }
    const void *subject = LOAD(entry->subject);
    unsigned detail = LOAD(entry->detail);
    *call = (struct timeline_call){.kind = LOAD(entry->kind),
                                   .id = id,
                                   .tid = LOAD(entry->tid),
                                   .span = {LOAD(entry->start_ns), LOAD(entry->length_ns), false},
                                   .amount = LOAD(entry->amount),
                                   .blocking = detail & TRACE_BLOCKING};
    if (LOAD(entry->work_stamp) == 2 * id) {
        call->work =
            (struct timeline_work){{LOAD(entry->work_start_ns), LOAD(entry->work_length_ns), false},
                                   LOAD(entry->work_device),
                                   LOAD(entry->work_stream)};
        call->has_work = LOAD(entry->work_stamp) == 2 * id;
    }
    if (LOAD(entry->stamp) != 2 * id) {
        return false;
    }
    call->name = name_of(call->kind, detail, subject);
    return true;
}
