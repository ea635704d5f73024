#include "stacks/sampler.h"

#include "base/hooks.h"
#include "base/log.h"
#include "base/settings.h"
#include "stacks/memory.h"
#include "stacks/notes.h"
#include "stacks/python.h"
#include "stacks/ring.h"
#include "stacks/watched.h"
#include "state/control.h"
#include "state/doorbell.h"
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BRISK_PERIOD_NS (4 * MS_NS)
/* Once the GPU has had no idle time to speak of for CALM_AFTER_NS. */
#define CALM_PERIOD_NS (20 * MS_NS)
#define CALM_AFTER_NS (2 * SECOND_NS)
#define LONGEST_PERIOD_NS (500 * MS_NS)
/* The period is at least this many times a sample's cost. */
#define PERIODS_PER_COST 150
/* A silence is sampled ever more thinly, to this part of its length so far. */
#define SILENCE_PARTS 4
/* A thread that runs for this part of a period is awake. */
#define WAKEFUL_PARTS 8

static _Atomic bool started;
static _Atomic(struct thread_state *) followed[2]; /* the latest first */
static _Atomic uint32_t signs_of_work;
static _Atomic uint32_t signs_of_idling;
static _Atomic bool dozing;
static _Atomic int refusal; /* errno, once the kernel has refused to copy memory */
static wait_word alarms;

static uint64_t cpu_time_ns(clockid_t clock) {
    struct timespec time = {0};
    syscall(SYS_clock_gettime, clock, &time);
    return (uint64_t)time.tv_sec * SECOND_NS + (uint64_t)time.tv_nsec;
}

static struct python_reader *new_reader(struct arena *memory) {
    struct python_reader *reader = arena_alloc(memory, sizeof *reader);
    if (reader) {
        reader->copies.reader = (int)syscall(SYS_gettid);
    }
    return reader;
}

static const struct stack *read_stack(struct python_reader *reader,
                                      const struct watched_thread *thread) {
    uintptr_t state = thread ? LOAD(thread->python) : 0;
    if (!state || !reader || reader->copies.error) {
        return NULL;
    }
    const struct stack *stack = python_sample(reader, state, LOAD(thread->id));
    if (reader->copies.error) {
        STORE(refusal, reader->copies.error);
    }
    return stack;
}

/* A thread that waits for another, while the main one listens, is a server's worker. */
static enum activity activity_of(const struct watched_thread *thread) {
    const struct watched_thread *first = watched_thread_of(LOAD(main_thread));
    bool listens = first && (first->sleep.activity == ACTIVITY_SOCKET ||
                             first->sleep.activity == ACTIVITY_REQUEST);
    return thread->sleep.activity == ACTIVITY_THREAD && listens ? ACTIVITY_REQUEST
                                                                : thread->sleep.activity;
}

/* A thread that polls, or that a busy machine wakes late, is now and then caught between two
 * sleeps. While it uses next to no CPU time, it counts as still asleep. */
static void update_sleep(const struct thread_state *state, struct watched_thread *thread,
                         uint64_t cpu_ns, uint64_t period_ns) {
    bool stands_still = cpu_time_ns(LOAD(thread->cpu_clock)) == cpu_ns;
    struct sleep sleep = stands_still ? sleep_of(LOAD(state->tid)) : (struct sleep){0};
    if (sleep.asleep || cpu_ns - thread->sampled_cpu_ns > period_ns / WAKEFUL_PARTS) {
        thread->sleep = sleep;
    }
}

static void sample(struct python_reader *reader, const struct thread_state *state,
                   uint64_t period_ns) {
    struct watched_thread *thread = watched_thread_of(state);
    if (!state || !thread || !LOAD(thread->id) || LOAD(state->call.since_ns)) {
        return;
    }
    uint32_t notes = LOAD(thread->notes);
    uint64_t cpu_ns = cpu_time_ns(LOAD(thread->cpu_clock));
    struct sighting seen = {.called_ns = clock_now_ns(),
                            .period_ns = (uint32_t)period_ns,
                            .thread = (uint16_t)state->index};
    seen.returned_ns = seen.called_ns;
    bool collecting = false;
    if (thread->sleep.asleep && cpu_ns == thread->sampled_cpu_ns) {
        seen.stack = thread->slept_at;
    } else {
        seen.stack = read_stack(reader, thread);
        update_sleep(state, thread, cpu_ns, period_ns);
        collecting = seen.stack && python_is_collecting(reader, LOAD(thread->python));
        thread->slept_at = seen.stack;
        thread->sampled_cpu_ns = collecting ? 0 : cpu_ns;
    }
    seen.asleep = thread->sleep.asleep;
    seen.activity = (uint8_t)(collecting ? ACTIVITY_GARBAGE : activity_of(thread));
    /* A backward pass runs on a thread without frames, for a call that the main one made. */
    if (!seen.stack && state != LOAD(main_thread)) {
        seen.stack = read_stack(reader, watched_thread_of(LOAD(main_thread)));
    }
    /* If the sampler lost its core meanwhile, the stack may be of a later time. */
    if (LOAD(thread->notes) == notes && !LOAD(state->call.since_ns)) {
        ring_add(&samples, seen);
    }
}

static void sample_all(struct python_reader *reader, uint64_t period_ns) {
    const struct thread_state *latest = LOAD(followed[0]);
    const struct thread_state *earlier = LOAD(followed[1]);
    const struct thread_state *first = LOAD(main_thread);
    sample(reader, first, period_ns);
    sample(reader, latest != first ? latest : NULL, period_ns);
    sample(reader, earlier != first && earlier != latest ? earlier : NULL, period_ns);
}

/* When a count last changed. */
struct change {
    uint32_t count;
    uint64_t at_ns;
};

static uint64_t time_since(struct change *change, uint32_t count, uint64_t now_ns) {
    if (count != change->count || change->at_ns == 0) {
        *change = (struct change){count, now_ns};
    }
    return now_ns - change->at_ns;
}

static void *run(void *unused) {
    struct python_reader *reader = NULL;
    this_thread.in_driver = true;
    sleep_prepare();
    struct change work = {0};
    struct change idling = {0};
    uint64_t used_ns = cpu_time_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t cost_ns = 0;
    uint64_t period_ns = BRISK_PERIOD_NS;
    for (uint64_t random = 1; LOAD(collector_state) == COLLECTOR_RUNNING;) {
        uint32_t alarm = LOAD(alarms);
        reader = reader || !python_runs() ? reader : new_reader(&stacks_memory);
        if (!LOAD(control.paused)) {
            sample_all(reader, period_ns);
        }
        uint64_t before_ns = used_ns;
        used_ns = cpu_time_ns(CLOCK_THREAD_CPUTIME_ID);
        cost_ns = (7 * cost_ns + used_ns - before_ns) / 8;

        uint64_t now_ns = deadline_in(0);
        bool calm = time_since(&idling, LOAD(signs_of_idling), now_ns) > CALM_AFTER_NS;
        uint64_t thinned_ns = time_since(&work, LOAD(signs_of_work), now_ns) / SILENCE_PARTS;
        period_ns = greater(calm ? CALM_PERIOD_NS : BRISK_PERIOD_NS,
                            greater(PERIODS_PER_COST * cost_ns, thinned_ns));
        period_ns = lesser(period_ns, LONGEST_PERIOD_NS);
        STORE(dozing, thinned_ns > greater(CALM_PERIOD_NS, PERIODS_PER_COST * cost_ns));
        /* A fixed period could keep step with the program's loop. */
        random = random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        if (wait_while_equal(&alarms, alarm, now_ns + period_ns / 2 + (random >> 32) % period_ns)) {
            period_ns = BRISK_PERIOD_NS;
        }
    }
    return unused;
}

static void see_work(void) {
    STORE(signs_of_work, LOAD(signs_of_work) + 1);
    if (LOAD(dozing) && atomic_exchange(&dozing, false)) {
        wait_bump(&alarms);
    }
}

void sampler_follow(struct thread_state *state) {
    if (LOAD(followed[0]) != state) {
        STORE(followed[1], atomic_exchange(&followed[0], state));
    }
    see_work();
    if (UNLIKELY(!LOAD(started)) && LOAD(collector_state) == COLLECTOR_RUNNING &&
        settings.backend != BACKEND_CPU && !atomic_exchange(&started, true)) {
        if (!thread_spawn(run, "gputime-sample")) {
            log_warning("can't start the thread that samples stacks");
        }
    }
}

void sampler_keep_up(bool gpu_works, bool gpu_idles) {
    /* The first work after a silence is old news by now: its launch has called sampler_follow. */
    static bool worked_before;
    if (gpu_works && worked_before) {
        see_work();
    }
    worked_before = gpu_works;
    STORE(signs_of_idling, LOAD(signs_of_idling) + gpu_idles);
    if (LOAD(refusal)) {
        LOG_ONCE("can't sample Python's stack (process_vm_readv: %s), so only the lines of waits "
                 "and launches are named",
                 log_error_text(LOAD(refusal)));
    }
}

const struct stack *sampler_stack_now(const struct thread_state *state,
                                      struct python_reader **reader, struct arena *scratch) {
    const struct stack *stack = notes_waiting_at(state);
    *reader = *reader || !python_runs() ? *reader : new_reader(scratch);
    return stack ? stack : read_stack(*reader, watched_thread_of(state));
}

static void reset_after_fork(void) {
    STORE(started, false);
    STORE(dozing, false);
    STORE(followed[0], NULL);
    STORE(followed[1], NULL);
}
AFTER_FORK(reset_after_fork);
