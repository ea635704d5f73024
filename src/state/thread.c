#include "state/thread.h"

#include "base/arena.h"
#include "base/hooks.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

THREAD_LOCAL struct this_thread this_thread;
_Atomic(struct thread_state *) main_thread;
struct process_counts process_counts;

static struct arena memory = {.quota_bytes = 8 * MIB + MIB / 2};
static _Atomic(struct thread_state *) states[THREAD_LIMIT];
static _Atomic size_t states_used;
static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;
static counter cleared_overhead_ns;

static void release_state(void *unused) {
    (void)unused;
    struct thread_state *state = this_thread.state;
    if (!state) {
        return;
    }
    RUN_HOOKS(thread_exit);
    struct thread_state *expected = state;
    atomic_compare_exchange_strong(&main_thread, &expected, NULL);
    /* A thread can be cancelled inside a call. */
    STORE(state->call.since_ns, 0);
    STORE(state->call.in_pause, false);
    STORE(state->call.bracket_since_ns, 0);
    state->regions.borrowing = false;
    STORE(state->regions.borrowed_parent, NULL);
    streams_forget(&state->streams);
    state->lead_in = (struct lead_in){0};
    this_thread.state = NULL;
    STORE(state->taken, false);
}

uint64_t threads_overhead_ns(void) {
    uint64_t sum_ns = 0;
    for (size_t i = 0; i < thread_state_count(); i++) {
        sum_ns += thread_state_at(i) ? LOAD(thread_state_at(i)->overhead_ns) : 0;
    }
    return excess(sum_ns, LOAD(cleared_overhead_ns));
}

void counts_clear(void) {
    counter_add(&cleared_overhead_ns, threads_overhead_ns());
    STORE(process_counts.untimed_copies, 0);
    for (size_t i = 0; i < UNTIMED_REASON_COUNT; i++) {
        STORE(process_counts.untimed[i], 0);
    }
    for (size_t i = 0; i < NOTE_COUNT; i++) {
        STORE(process_counts.notes[i], 0);
    }
}

static void make_key(void) {
    has_key = pthread_key_create(&key, release_state) == 0;
}

size_t thread_state_count(void) {
    size_t count = LOAD(states_used);
    return count < THREAD_LIMIT ? count : THREAD_LIMIT;
}

struct thread_state *thread_state_at(size_t index) {
    return LOAD(states[index]);
}

static struct thread_state *take_state(void) {
    for (size_t i = 0; i < thread_state_count(); i++) {
        struct thread_state *state = thread_state_at(i);
        if (state && !LOAD(state->taken) && !atomic_exchange(&state->taken, true)) {
            return state;
        }
    }
    size_t index = atomic_fetch_add(&states_used, 1);
    struct thread_state *state = index < THREAD_LIMIT ? arena_alloc(&memory, sizeof *state) : NULL;
    if (state) {
        state->index = (uint32_t)index;
        STORE(state->taken, true);
        STORE(states[index], state);
    }
    return state;
}

struct thread_state *thread_claim_state(void) {
    if (this_thread.refused) {
        return NULL;
    }
    int saved_errno = errno;
    struct thread_state *state = this_thread.state = take_state();
    this_thread.refused = !state;
    pthread_once(&key_once, make_key);
    if (state && has_key) {
        pthread_setspecific(key, state);
    }
    struct thread_state *none = NULL;
    long tid = syscall(SYS_gettid);
    if (state) {
        STORE(state->tid, (uint32_t)tid);
    }
    if (tid == getpid()) {
        atomic_compare_exchange_strong(&main_thread, &none, state);
    }
    errno = saved_errno;
    return state;
}

static void reset_after_fork(void) {
    struct thread_state *state = this_thread.state;
    this_thread.unowned_depth +=
        state ? LOAD(state->regions.depth) + state->regions.skipped_depth : 0;
    this_thread.state = NULL;
    this_thread.refused = false;
    STORE(main_thread, NULL);
    STORE(states_used, 0);
    STORE(cleared_overhead_ns, 0);
    memset(states, 0, sizeof states);
    memset(&process_counts, 0, sizeof process_counts);
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);
