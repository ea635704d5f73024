#include "stacks/notes.h"

#include "base/hooks.h"
#include "base/settings.h"
#include "stacks/memory.h"
#include "stacks/python.h"
#include "stacks/ring.h"
#include "stacks/sampler.h"
#include "stacks/watched.h"
#include "state/doorbell.h"
#include <errno.h>
#include <pthread.h>

THREAD_LOCAL struct launch_rhythm launch_rhythm = {.until_pause = 1};

static _Atomic(struct watched_thread *) watched[THREAD_LIMIT];

struct watched_thread *watched_thread_of(const struct thread_state *state) {
    return state ? LOAD(watched[state->index]) : NULL;
}

static struct watched_thread *watch_self(void) {
    struct thread_state *state = this_thread.state;
    if (!settings.stacks || !state) {
        return NULL;
    }
    struct watched_thread *self = watched_thread_of(state);
    if (UNLIKELY(!self) && (self = arena_alloc(&stacks_memory, sizeof *self))) {
        STORE(watched[state->index], self);
    }
    clockid_t clock;
    if (self && UNLIKELY(!LOAD(self->id)) && pthread_getcpuclockid(pthread_self(), &clock) == 0) {
        STORE(self->cpu_clock, clock);
        STORE(self->id, (uintptr_t)pthread_self());
    }
    return self;
}

/* A Python program's native frames are the interpreter's and the framework's, and name no line. */
static const struct stack *own_stack(struct watched_thread *self) {
    uintptr_t thread = python_thread();
    STORE(self->python, thread);
    const struct stack *stack = thread ? python_own_stack(thread, &self->recent) : NULL;
    return stack || python_runs() ? stack : native_own_stack(&self->blocks);
}

static void note(struct watched_thread *self, struct sighting call) {
    STORE(self->notes, LOAD(self->notes) + 1);
    call.thread = (uint16_t)this_thread.state->index;
    if (LOAD(collector_state) == COLLECTOR_RUNNING && settings.backend != BACKEND_CPU &&
        ring_add(&noted_calls, call)) {
        collector_wake();
    }
}

/* The launch before a pause can't be known in time, so it is guessed from the previous burst. */
static void follow_rhythm(struct watched_thread *self, bool after_pause) {
    self->launches += self->counted_from - launch_rhythm.until_pause;
    if (after_pause) {
        launch_rhythm.until_pause = self->launches - 1;
        self->launches = 0;
    }
    self->counted_from = launch_rhythm.until_pause;
}

SLOW_PATH void notes_take_at_launch(uint64_t called_ns) {
    int saved_errno = errno;
    struct watched_thread *self = watch_self();
    if (self) {
        bool is_first = !LOAD(self->has_launched);
        STORE(self->has_launched, true);
        follow_rhythm(self, called_ns - launch_rhythm.last_ns > LONG_GAP_NS);
        note(self, (struct sighting){.called_ns = called_ns,
                                     .returned_ns = called_ns,
                                     .stack = own_stack(self),
                                     .wait = WAIT_KIND_COUNT,
                                     .is_first = is_first});
        sampler_follow(this_thread.state);
    }
    errno = saved_errno;
}

void notes_see_thread(void) {
    if (LIKELY(watched_thread_of(this_thread.state))) {
        return;
    }
    int saved_errno = errno;
    struct watched_thread *self = watch_self();
    if (self) {
        STORE(self->python, python_thread());
    }
    errno = saved_errno;
}

void notes_before_wait(void) {
    int saved_errno = errno;
    struct watched_thread *self = watch_self();
    if (self) {
        STORE(self->waiting_at, own_stack(self));
        self->read_before_wait = true;
    }
    errno = saved_errno;
}

/* A thread that only waits, such as a watchdog, holds no launch back. */
void notes_after_wait(enum wait_kind kind, uint64_t bytes, uint64_t called_ns,
                      uint64_t returned_ns) {
    int saved_errno = errno;
    struct watched_thread *self = watch_self();
    if (self && (LOAD(self->has_launched) || this_thread.state == LOAD(main_thread))) {
        note(self, (struct sighting){.called_ns = called_ns,
                                     .returned_ns = returned_ns,
                                     .stack = self->read_before_wait ? LOAD(self->waiting_at)
                                                                     : own_stack(self),
                                     .bytes = (uint32_t)lesser(bytes, UINT32_MAX),
                                     .wait = (uint8_t)kind});
    }
    notes_forget_wait();
    errno = saved_errno;
}

void notes_forget_wait(void) {
    struct watched_thread *self = watched_thread_of(this_thread.state);
    if (self) {
        self->read_before_wait = false;
        STORE(self->waiting_at, NULL);
    }
}

const struct stack *notes_waiting_at(const struct thread_state *state) {
    const struct watched_thread *thread = watched_thread_of(state);
    return thread && LOAD(state->call.since_ns) ? LOAD(thread->waiting_at) : NULL;
}

static void leave(void) {
    struct watched_thread *self = watched_thread_of(this_thread.state);
    if (self) {
        STORE(self->id, 0);
        STORE(self->python, 0);
        STORE(self->has_launched, false);
        notes_forget_wait();
        self->blocks = (struct stack_blocks){{0}};
        self->launches = self->counted_from = 0;
    }
}
AT_THREAD_EXIT(leave);

static void reset_after_fork(void) {
    launch_rhythm = (struct launch_rhythm){.until_pause = 1};
    memset(watched, 0, sizeof watched);
}
AFTER_FORK(reset_after_fork);
