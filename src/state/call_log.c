#include "state/call_log.h"

#include "base/arena.h"
#include "base/hooks.h"
#include "state/doorbell.h"
#include <string.h>

/* At a real driver's pace the collector's own period is enough, and no launch makes a system call.
 * Only past this many pages in use is it woken, each time so many more have been taken. */
#define CROWDED_PAGES 128
#define PAGES_PER_WAKE 32
/* Threads wait for a page for at most one part in this many of the time. */
#define WAITING_DIVISOR 2000
#define WAIT_STEP_NS (200 * US_NS)
#define PATIENCE_NS (250 * MS_NS)

static struct arena memory = {.quota_bytes = LOG_PAGE_LIMIT * sizeof(struct log_page)};
static counter pages_made;

/* A queue that the collector fills and any thread empties. Its two counts only rise. */
static _Atomic(struct log_page *) free_pages[LOG_PAGE_LIMIT];
static counter pages_freed;
static counter pages_reused;

/* Where the collector is in each thread's chain. */
static struct reader {
    struct log_page *page;
    uint32_t read;
} readers[THREAD_LIMIT];

static struct log_page *take_page(void) {
    for (uint64_t reused = LOAD(pages_reused); reused < LOAD(pages_freed);) {
        struct log_page *page = LOAD(free_pages[reused % LOG_PAGE_LIMIT]);
        if (atomic_compare_exchange_weak(&pages_reused, &reused, reused + 1)) {
            return page;
        }
    }
    struct log_page *page = LOAD(pages_made) < LOG_SHARED_PAGES + thread_state_count()
                                ? arena_alloc(&memory, sizeof *page)
                                : NULL;
    counter_add(&pages_made, page != NULL);
    return page;
}

/* A full log means that the collector is short of a core. Waiting for it keeps the figures whole,
 * which is worth a small part of the run, but only while it is making progress. */
SLOW_PATH static struct log_page *wait_for_page(void) {
    static counter first_ns, waited_ns, given_up_at;
    uint64_t began_ns = clock_now_ns();
    uint64_t none = 0;
    atomic_compare_exchange_strong(&first_ns, &none, began_ns);
    uint64_t deadline = 0;
    struct log_page *page = NULL;
    while (!page && LOAD(collector_state) == COLLECTOR_RUNNING &&
           LOAD(given_up_at) != LOAD(pages_freed) + 1 &&
           LOAD(waited_ns) <= excess(began_ns, LOAD(first_ns)) / WAITING_DIVISOR) {
        deadline = deadline ? deadline : deadline_in(PATIENCE_NS);
        collector_wake();
        wait_until(deadline_in(WAIT_STEP_NS));
        uint64_t ns = excess(clock_now_ns(), began_ns);
        began_ns += ns;
        counter_add(&waited_ns, ns);
        counter_add_own(&this_thread.state->overhead_ns, ns);
        if (!(page = take_page()) && deadline_passed(deadline)) {
            STORE(given_up_at, LOAD(pages_freed) + 1);
        }
    }
    return page;
}

/* The collector was the last to touch it, and this thread is likely to be the next. */
static void prefetch_next_page(void) {
    const char *page = (const char *)LOAD(free_pages[LOAD(pages_reused) % LOG_PAGE_LIMIT]);
    for (size_t line = 0; page && line < LOG_PREFETCHED_CALLS + 2; line++) {
        __builtin_prefetch(page + line * CACHE_LINE_BYTES, 1);
    }
}

struct logged_call *call_log_turn_page(struct thread_log *log) {
    call_log_publish(log);
    struct log_page *page = take_page();
    if (!page && !(page = wait_for_page())) {
        log->lost = true;
        return NULL;
    }
    uint64_t taken = LOAD(pages_made) + LOAD(pages_reused);
    if (taken % PAGES_PER_WAKE == 0 && excess(taken, LOAD(pages_freed)) > CROWDED_PAGES) {
        collector_wake();
    }
    STORE(*(log->page ? &log->page->next : &log->first), page);
    prefetch_next_page();
    log->page = page;
    log->written = 1;
    log->flags = log->lost ? CALL_AFTER_LOSS : 0;
    log->lost = false;
    return page->calls;
}

bool call_log_is_nearly_full(void) {
    uint64_t freed = LOAD(pages_freed);
    return excess(LOAD(pages_made) + LOAD(pages_reused), freed) >
           LOG_SHARED_PAGES * 7 / 8 + thread_state_count();
}

static void free_page(struct log_page *page) {
    STORE(page->next, NULL);
    STORE(page->published, 0);
    STORE(free_pages[LOAD(pages_freed) % LOG_PAGE_LIMIT], page);
    counter_add_own(&pages_freed, 1);
}

const struct logged_call *call_log_peek(const struct thread_state *thread) {
    struct reader *reader = &readers[thread->index];
    if (!reader->page || reader->read == LOG_PAGE_CALLS) {
        struct log_page *next = reader->page ? LOAD(reader->page->next) : LOAD(thread->log.first);
        if (!next) {
            return NULL;
        }
        if (reader->page) {
            free_page(reader->page);
        }
        *reader = (struct reader){next, 0};
    }
    return reader->read < LOAD(reader->page->published) ? &reader->page->calls[reader->read] : NULL;
}

void call_log_take(const struct thread_state *thread) {
    readers[thread->index].read++;
}

static void reset_after_fork(void) {
    memset(readers, 0, sizeof readers);
    STORE(pages_made, 0);
    STORE(pages_freed, 0);
    STORE(pages_reused, 0);
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);
