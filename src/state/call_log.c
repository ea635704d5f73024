#include "state/call_log.h"

#include "base/arena.h"
#include "base/hooks.h"
#include "state/doorbell.h"

/* At a real driver's pace the collector's own period is enough, and no launch makes a system call.
 * Only past this many pages in use is it woken, each time so many more have been taken. */
#define CROWDED_PAGES 128
#define PAGES_PER_WAKE 32

static struct arena memory = {.quota_bytes = LOG_PAGE_LIMIT * sizeof(struct log_page)};
static counter pages_made;

/* A queue that the collector fills and any thread empties. Its two counts only rise. */
static _Atomic(struct log_page *) free_pages[LOG_PAGE_LIMIT];
static counter pages_freed;
static counter pages_reused;

static struct log_page *take_page(void) {
    for (uint64_t reused = LOAD(pages_reused); reused < LOAD(pages_freed);) {
        struct log_page *page = LOAD(free_pages[reused % LOG_PAGE_LIMIT]);
        if (atomic_compare_exchange_weak(&pages_reused, &reused, reused + 1)) {
            return page;
        }
    }
    struct log_page *page =
        LOAD(pages_made) < LOG_PAGE_LIMIT ? arena_alloc(&memory, sizeof *page) : NULL;
    counter_add(&pages_made, page != NULL);
    return page;
}

SLOW_PATH struct logged_call *call_log_turn_page(struct thread_log *log) {
    call_log_publish(log);
    struct log_page *page = take_page();
    if (!page) {
        log->lost = true;
        return NULL;
    }
    uint64_t taken = LOAD(pages_made) + LOAD(pages_reused);
    if (taken % PAGES_PER_WAKE == 0 && excess(taken, LOAD(pages_freed)) > CROWDED_PAGES) {
        collector_wake();
    }
    STORE(*(log->page ? &log->page->next : &log->first), page);
    log->page = page;
    log->written = 1;
    log->flags = log->lost ? CALL_AFTER_LOSS : 0;
    log->lost = false;
    return page->calls;
}

struct logged_call *call_log_peek(struct thread_log *log) {
    if (!log->reading || log->read == LOG_PAGE_CALLS) {
        struct log_page *next = LOAD(*(log->reading ? &log->reading->next : &log->first));
        if (!next) {
            return NULL;
        }
        log->oldest = log->oldest ? log->oldest : next;
        log->reading = next;
        log->read = 0;
    }
    return log->read < LOAD(log->reading->published) ? &log->reading->calls[log->read] : NULL;
}

void call_log_take(struct thread_log *log) {
    log->read++;
}

/* A page goes back only with the first call of the next, when its thread has surely left it. */
void call_log_release(struct thread_log *log) {
    if (log->released++ < LOG_PAGE_CALLS) {
        return;
    }
    struct log_page *page = log->oldest;
    log->oldest = LOAD(page->next);
    log->released = 1;
    STORE(page->next, NULL);
    STORE(page->published, 0);
    STORE(free_pages[LOAD(pages_freed) % LOG_PAGE_LIMIT], page);
    counter_add_own(&pages_freed, 1);
}

static void reset_after_fork(void) {
    STORE(pages_made, 0);
    STORE(pages_freed, 0);
    STORE(pages_reused, 0);
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);
