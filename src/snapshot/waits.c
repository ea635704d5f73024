/* A snapshot's waits, and what is stuck. */
#include "collect/hang.h"
#include "snapshot/frames.h"
#include "stacks/activity.h"
#include "stacks/native.h"
#include "stacks/notes.h"
#include "stacks/sampler.h"

#define WAIT_ROOM (WAIT_LIMIT + THREAD_LIMIT + 2 * WAIT_KIND_COUNT)
#define STACKS_IN_A_HANG 128

static bool same_row(const struct profile_wait *a, const struct profile_wait *b) {
    return a->region == b->region && a->kind == b->kind && a->other_thread == b->other_thread &&
           a->after.kernel == b->after.kernel && a->after.copy == b->after.copy;
}

/* Threads that are in the same wait share a row. Unfinished waits are the last to be added. */
static struct profile_wait *twin_of(const struct profile *profile,
                                    const struct profile_wait *wait) {
    for (size_t i = profile->wait_count; i > 0 && profile->waits[i - 1]->unfinished; i--) {
        if (same_row(profile->waits[i - 1], wait)) {
            return profile->waits[i - 1];
        }
    }
    return NULL;
}

static void add_wait(struct snapshot *snapshot, struct profile_wait wait) {
    struct profile *profile = snapshot->profile;
    if (!wait.region || wait.calls == 0 || profile->wait_count == WAIT_ROOM) {
        return;
    }
    struct profile_wait *row = twin_of(profile, &wait);
    if (row) {
        row->calls += wait.calls;
        row->bytes += wait.bytes;
        row->wait_ns += wait.wait_ns;
        row->max_ns = greater(row->max_ns, wait.max_ns);
    } else if ((row = snapshot_allocate(snapshot, 1, sizeof *row))) {
        *row = wait;
        profile->waits[profile->wait_count++] = row;
    }
    profile->syncs += wait_is_sync(wait.kind) ? wait.calls : 0;
    profile->sync_ns += wait_is_for_gpu(wait.kind) ? wait.wait_ns : 0;
}

static void add_row(struct snapshot *snapshot, const struct wait_row *row, struct wait_sort sort) {
    add_wait(snapshot, (struct profile_wait){.region = snapshot_region(snapshot, row->key.first),
                                             .kind = sort.kind,
                                             .after = snapshot_work_of(snapshot, row->key.second),
                                             .bytes = LOAD(row->bytes),
                                             .other_thread = sort.other_thread,
                                             .calls = LOAD(row->calls),
                                             .wait_ns = LOAD(row->wait_ns),
                                             .max_ns = LOAD(row->max_ns)});
}

/* Read after the finished waits, so one that ends meanwhile is missed once, never counted twice. */
static void add_unfinished(struct snapshot *snapshot, const struct thread_state *state) {
    uint64_t since_ns = LOAD(state->call.since_ns);
    enum wait_kind kind = LOAD(state->call.kind);
    if (since_ns == 0 || kind >= WAIT_POLL || LOAD(state->call.in_pause)) {
        return;
    }
    uint64_t wait_ns = control_since_reset_ns(since_ns - 1, snapshot->now_ns);
    struct awaited awaited = {0};
    if (kind == WAIT_STREAM || kind == WAIT_DEVICE) {
        awaited = wait_target(state, LOAD(state->call.stream));
    }
    struct profile_region *region = snapshot_region(snapshot, LOAD(state->regions.current));
    const struct stack *stack = notes_waiting_at(state);
    add_wait(snapshot, (struct profile_wait){.region = region,
                                             .kind = kind,
                                             .after = snapshot_work_of(snapshot, awaited.kernel),
                                             .bytes = awaited.bytes,
                                             .other_thread = !LOAD(state->regions.current) &&
                                                             state != LOAD(main_thread),
                                             .unfinished = true,
                                             .at = snapshot_frame(stack_read(stack).own),
                                             .calls = 1,
                                             .wait_ns = wait_ns,
                                             .max_ns = wait_ns});
    const struct profile_region *borrowed =
        snapshot_region(snapshot, LOAD(state->regions.borrowed_parent));
    for (; wait_is_for_gpu(kind) && region && region->parent && region != borrowed;
         region = region->parent) {
        region->syncs += wait_is_sync(kind);
        region->sync_ns += wait_ns;
    }
}

void snapshot_waits(struct snapshot *snapshot) {
    if (!(snapshot->profile->waits = snapshot_allocate(snapshot, WAIT_ROOM, sizeof(void *)))) {
        return;
    }
    for (uint32_t id = 0; id < LOAD(wait_rows.ids_used); id++) {
        const struct wait_row *row = table_at(&wait_rows, id);
        if (row) {
            add_row(snapshot, row, *(const struct wait_sort *)row->key.text);
        }
    }
    for (size_t kind = 0; kind < WAIT_KIND_COUNT; kind++) {
        add_row(snapshot, &folded_waits[0][kind], (struct wait_sort){(uint8_t)kind, false, 0});
        add_row(snapshot, &folded_waits[1][kind], (struct wait_sort){(uint8_t)kind, true, 0});
    }
    for (size_t i = 0; i < thread_state_count(); i++) {
        if (thread_state_at(i)) {
            add_unfinished(snapshot, thread_state_at(i));
        }
    }
}

static const struct profile_region *region_or_root(const struct snapshot *snapshot,
                                                   const struct region *region) {
    const struct profile_region *row = snapshot_region(snapshot, region);
    return row ? row : &snapshot->profile->root;
}

static struct profile_stuck_thread describe_thread(const struct snapshot *snapshot,
                                                   const struct thread_state *state) {
    struct profile_stuck_thread thread = {
        .tid = LOAD(state->tid), .region = region_or_root(snapshot, LOAD(state->regions.current))};
    uint64_t since_ns = LOAD(state->call.since_ns);
    enum wait_kind kind = LOAD(state->call.kind);
    uint64_t polled_ns = LOAD(state->polls.until_ns);
    if (polled_ns && excess(snapshot->now_ns, polled_ns) <= POLL_PAUSE_NS) {
        kind = WAIT_POLL;
        since_ns = LOAD(state->polls.since_ns) + 1;
    }
    if (since_ns) {
        thread.in = kind == CALL_IS_LAUNCH ? "launch" : wait_labels[kind].words;
        thread.in_ns = excess(snapshot->now_ns, since_ns - 1);
    }
    return thread;
}

void snapshot_hang(struct snapshot *snapshot) {
    struct stuck_work found[2 * HANG_STREAM_LIMIT];
    size_t count = settings.hang_ns ? hang_find(found) : 0;
    size_t threads = thread_state_count();
    struct profile_hang *hang = &snapshot->profile->hang;
    if (count == 0 || !(hang->work = snapshot_allocate(snapshot, count, sizeof *hang->work)) ||
        !(hang->threads = snapshot_allocate(snapshot, threads, sizeof *hang->threads))) {
        return;
    }
    for (const struct stuck_work *stuck = found; stuck < found + count; stuck++) {
        if (stuck->work.kernel) {
            snapshot_keep_kernel(snapshot, stuck->work.kernel);
        }
        snapshot_keep_region(snapshot, stuck->work.region);
        hang->work[hang->work_count++] =
            (struct profile_stuck_work){snapshot_work_of(snapshot, stuck->work.kernel),
                                        region_or_root(snapshot, stuck->work.region),
                                        stuck->device,
                                        (uintptr_t)stuck->work.stream,
                                        stuck->pending_ns,
                                        stuck->certain};
    }
    struct python_reader *reader = NULL;
    for (size_t i = 0; i < threads; i++) {
        const struct thread_state *state = thread_state_at(i);
        if (state && LOAD(state->taken)) {
            struct profile_stuck_thread *thread = &hang->threads[hang->thread_count++];
            *thread = describe_thread(snapshot, state);
            const struct stack *stack =
                i < STACKS_IN_A_HANG ? sampler_stack_now(state, &reader, snapshot->memory) : NULL;
            native_name_places(false); /* the collector may be stuck too */
            thread->frames = snapshot_frames(snapshot, stack, &thread->frame_count);
        }
    }
}
