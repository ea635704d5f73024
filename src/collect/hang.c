#include "collect/hang.h"

#include "base/hooks.h"
#include "base/wait.h"
#include "state/budget.h"

/* The oldest unread work of a stream. Times here are the kernel's: a program that replaces
 * clock_gettime may have stopped its own. */
struct front {
    counter id; /* 0 for a free place */
    counter since_ns;
    _Atomic(struct kernel *) kernel;
    _Atomic(struct region *) region;
    _Atomic(CUstream) stream;
    _Atomic int device;
    _Atomic bool certain;
};

static struct front fronts[HANG_STREAM_LIMIT];
static counter progress_ns; /* when work was last seen to leave the front of a stream */

struct sighting {
    const struct batch *batch;
    const struct pending_work *work;
    uint64_t id;
};

static bool same_stream(const struct sighting *seen, const struct batch *batch, CUstream stream) {
    return seen->work->stream == stream && seen->batch->context == batch->context &&
           (stream != CU_STREAM_PER_THREAD || seen->batch->thread == batch->thread);
}

static size_t find_fronts(struct batch *const *batches, size_t count, struct sighting *seen) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint32_t slots = backlog_unread(batches[i]); slots; slots &= slots - 1) {
            unsigned slot = (unsigned)__builtin_ctz(slots);
            const struct pending_work *work = &batches[i]->slots[slot];
            if (work->has_ended) {
                continue;
            }
            size_t at = 0;
            while (at < found && !same_stream(&seen[at], batches[i], work->stream)) {
                at++;
            }
            /* Of two threads' work on one stream, the earlier launch is ahead. */
            if (at < HANG_STREAM_LIMIT &&
                (at == found || work->cpu.called_ns < seen[at].work->cpu.called_ns)) {
                seen[at] =
                    (struct sighting){batches[i], work, batches[i]->sequence * BATCH_SLOTS + slot};
                found += at == found;
            }
        }
    }
    return found;
}

static struct front *front_with(uint64_t id) {
    for (struct front *front = fronts; front < fronts + HANG_STREAM_LIMIT; front++) {
        if (LOAD(front->id) == id) {
            return front;
        }
    }
    return NULL;
}

void hang_observe(struct batch *const *batches, size_t count) {
    struct sighting seen[HANG_STREAM_LIMIT];
    size_t found = find_fronts(batches, count, seen);
    for (struct front *front = fronts; front < fronts + HANG_STREAM_LIMIT; front++) {
        bool stays = false;
        for (size_t i = 0; i < found; i++) {
            stays = stays || seen[i].id == LOAD(front->id);
        }
        if (!stays && LOAD(front->id) != 0) {
            STORE(progress_ns, deadline_in(0));
            STORE(front->id, 0);
        }
    }
    for (size_t i = 0; i < found; i++) {
        const struct pending_work *work = seen[i].work;
        struct front *front = front_with(seen[i].id);
        if (!front && (front = front_with(0))) {
            STORE(front->since_ns, deadline_in(0));
            STORE(front->kernel, work->account.kernel);
            STORE(front->region, work->account.region);
            STORE(front->stream, work->stream);
            STORE(front->device, seen[i].batch->device);
        }
        if (front) {
            STORE(front->certain, work->unfinished_at_ns != 0 && work->has_started);
            STORE(front->id, seen[i].id);
        }
    }
}

/* Launches in a pause are not seen, so the last one that was may have ended long ago. */
static bool paused_since(uint64_t ns) {
    uint64_t resumed_ns = LOAD(control.frozen_ns) + LOAD(control.paused_ns);
    return LOAD(control.paused) || ns < resumed_ns;
}

/* Since when the thread has been in its present wait or polling loop, plus one; else 0. Untimed
 * work that is stuck also shows as a launch call that a full queue blocks. */
static uint64_t waiting_since_ns(const struct thread_state *state) {
    uint64_t polled_ns = LOAD(state->polls.until_ns);
    if (budget_has_left_out() && polled_ns &&
        excess(clock_now_ns(), polled_ns) <= settings.hang_ns / 2) {
        return wait_target(state, NULL).at_ns + 1; /* the same until there is new work */
    }
    enum wait_kind kind = LOAD(state->call.kind);
    bool counts = kind <= WAIT_COPY || (kind == CALL_IS_LAUNCH && budget_has_left_out());
    return counts ? LOAD(state->call.since_ns) : 0;
}

/* How long the reporter has seen the thread in the same wait, with no progress on the GPU. */
static uint64_t watch_wait(struct thread_state *state, uint64_t now_ns) {
    uint64_t mark = waiting_since_ns(state);
    if (mark != state->watched_mark) {
        state->watched_mark = mark;
        state->watched_since_ns = now_ns;
    }
    return mark ? excess(now_ns, greater(state->watched_since_ns, LOAD(progress_ns))) : 0;
}

static bool is_listed(const struct stuck_work *found, size_t count, const struct awaited *work) {
    for (size_t i = 0; i < count; i++) {
        if (found[i].work.kernel == work->kernel && found[i].work.stream == work->stream) {
            return true;
        }
    }
    return false;
}

static int first_device(void) {
    for (int index = 0; index < DEVICE_LIMIT; index++) {
        if (LOAD(devices[index].seen)) {
            return index;
        }
    }
    return 0;
}

size_t hang_find(struct stuck_work found[2 * HANG_STREAM_LIMIT]) {
    uint64_t now_ns = deadline_in(0);
    size_t count = 0;
    bool moving = false;
    bool certain = false;
    for (const struct front *front = fronts; front < fronts + HANG_STREAM_LIMIT; front++) {
        uint64_t id = LOAD(front->id);
        struct stuck_work stuck = {
            {LOAD(front->kernel), LOAD(front->region), 0, LOAD(front->stream), 0},
            excess(now_ns, LOAD(front->since_ns)),
            LOAD(front->device),
            LOAD(front->certain)};
        if (id != 0 && stuck.pending_ns >= settings.hang_ns && LOAD(front->id) == id) {
            size_t at = count++;
            for (; at > 0 && found[at - 1].pending_ns < stuck.pending_ns; at--) {
                found[at] = found[at - 1];
            }
            found[at] = stuck;
            certain = certain || stuck.certain;
        } else {
            moving = moving || id != 0;
        }
    }
    /* Where events don't tell, a wait that doesn't end points at the work launched last. */
    bool by_waits = !certain && (count > 0 || !moving);
    for (size_t i = 0; i < thread_state_count(); i++) {
        struct thread_state *state = thread_state_at(i);
        uint64_t waited_ns = state ? watch_wait(state, now_ns) : 0;
        if (by_waits && waited_ns >= settings.hang_ns && count < (size_t)2 * HANG_STREAM_LIMIT) {
            bool names_stream = LOAD(state->call.kind) == WAIT_STREAM;
            struct awaited work =
                wait_target(state, names_stream ? LOAD(state->call.stream) : NULL);
            bool hidden = paused_since(work.at_ns);
            work = hidden ? (struct awaited){0} : work;
            if ((work.kernel || hidden) && !is_listed(found, count, &work)) {
                int device = count ? found[0].device : first_device();
                found[count++] = (struct stuck_work){work, waited_ns, device, false};
            }
        }
    }
    return count;
}

static void reset_after_fork(void) {
    memset(fronts, 0, sizeof fronts);
    STORE(progress_ns, 0);
}
AFTER_FORK(reset_after_fork);
