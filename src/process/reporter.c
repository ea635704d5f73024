#include "process/reporter.h"

#include "base/hooks.h"
#include "base/settings.h"
#include "base/wait.h"
#include "collect/collector.h"
#include "collect/hang.h"
#include "process/last_thread.h"
#include "process/output.h"
#include "process/signals.h"
#include <errno.h>
#include <stdlib.h>

/* Long enough to measure the cycle counter's rate to about a part per million. */
#define CALIBRATION_NS (50 * MS_NS)
/* A process that is killed early should still leave a file. */
#define FIRST_PROFILE_NS (500 * MS_NS)
#define PRINT_WORK_NS (250 * MS_NS)
#define PRINT_NS (10 * SECOND_NS)
#define ORPHAN_CHECK_NS (20 * MS_NS)

static _Atomic bool running;
static _Atomic bool finish_wanted;
static _Atomic bool finish_begun;
static _Atomic(const char *) ending;
static wait_word wakes;
static wait_word finished;
static _Atomic uint32_t prints_wanted;
static wait_word prints_done;
static _Atomic(report_writer) printer;

/* It lies on the asking thread's stack, so whoever takes it out of `request` must see it done. */
struct request {
    profile_user *use;
    void *data;
    bool served;
    _Atomic bool done;
};
static _Atomic(struct request *) request;
static wait_word requests_done;

static void serve_request(void) {
    struct request *taken = atomic_exchange(&request, NULL);
    if (taken) {
        taken->served = output_to_user(taken->use, taken->data);
        STORE(taken->done, true);
        wait_bump(&requests_done);
    }
}

static void write_last_report(void) {
    if (!atomic_exchange(&finish_begun, true)) {
        output_last_report(LOAD(ending));
        wait_bump(&finished);
    }
}

/* Speaks once each time that the process gets stuck. Returns when to look again. */
static uint64_t watch_for_hang(bool *was_stuck) {
    struct stuck_work found[2 * HANG_STREAM_LIMIT];
    bool stuck = hang_find(found) > 0;
    if (stuck && !*was_stuck) {
        output_hang();
    }
    *was_stuck = stuck;
    return deadline_in(lesser(settings.hang_ns / 4, SECOND_NS));
}

static void *report(void *unused) {
    bool calibrates = settings.clock == CLOCK_CHOICE_AUTO && clock_calibration_begin();
    uint64_t calibration_due = calibrates ? deadline_in(CALIBRATION_NS) : UINT64_MAX;
    uint64_t profile_due =
        settings.dir[0] || settings.prometheus[0] ? deadline_in(settings.interval_ns) : UINT64_MAX;
    uint64_t early_ns = FIRST_PROFILE_NS;
    uint64_t early_due = settings.dir[0] ? deadline_in(early_ns) : UINT64_MAX;
    uint64_t watch_due = settings.hang_ns ? 0 : UINT64_MAX;
    bool stuck = false;
    for (;;) {
        uint32_t wake = atomic_load(&wakes);
        if (LOAD(finish_wanted)) {
            write_last_report();
            early_due = profile_due = watch_due = UINT64_MAX;
        }
        while (LOAD(prints_done) != LOAD(prints_wanted)) {
            if (!LOAD(finish_begun)) {
                LOAD(printer)();
            }
            wait_bump(&prints_done);
        }
        serve_request();
        if (deadline_passed(calibration_due)) {
            clock_calibration_end();
            calibration_due = UINT64_MAX;
        }
        if (deadline_passed(profile_due)) {
            output_periodic_profile();
            profile_due = deadline_in(settings.interval_ns);
            early_due = UINT64_MAX;
        }
        if (deadline_passed(early_due)) {
            output_early_profile();
            early_due = deadline_in(early_ns);
            early_ns *= 2;
        }
        if (deadline_passed(watch_due)) {
            watch_due = watch_for_hang(&stuck);
        }
        uint64_t due = lesser(lesser(calibration_due, watch_due), lesser(early_due, profile_due));
        due = lesser(due, signals_watch_again());
        if (first_thread_is_gone()) {
            if (only_our_threads_remain()) {
                /* What libc does when the last thread ends; ours must not keep the process up. */
                STORE(running, false);
                exit(0);
            }
            due = lesser(due, deadline_in(ORPHAN_CHECK_NS));
        }
        wait_while_equal(&wakes, wake, due);
    }
    return unused;
}

bool reporter_start(void) {
    STORE(running, true);
    if (!thread_spawn(report, "gputime-report")) {
        STORE(running, false);
    }
    return LOAD(running);
}

void reporter_wake(void) {
    wait_bump(&wakes);
}

bool reporter_print(report_writer write_report, uint64_t deadline) {
    if (!LOAD(running)) {
        return false;
    }
    STORE(printer, write_report);
    uint32_t ticket = atomic_fetch_add(&prints_wanted, 1) + 1;
    reporter_wake();
    for (uint32_t done; (int32_t)((done = LOAD(prints_done)) - ticket) < 0;) {
        if (!wait_while_equal(&prints_done, done, deadline)) {
            return false;
        }
    }
    return true;
}

bool reporter_print_now(void) {
    collector_flush(NULL, deadline_in(PRINT_WORK_NS));
    return reporter_print(output_interim_report, deadline_in(PRINT_NS));
}

bool reporter_with_profile(profile_user *use, void *data, uint64_t deadline) {
    if (!LOAD(running)) {
        return false;
    }
    struct request own = {.use = use, .data = data};
    for (bool posted = false;;) {
        uint32_t seen = LOAD(requests_done);
        struct request *expected = posted ? &own : NULL;
        if (LOAD(own.done)) {
            return own.served;
        }
        if (!posted && (posted = atomic_compare_exchange_strong(&request, &expected, &own))) {
            reporter_wake();
        } else if (deadline_passed(deadline) &&
                   (!posted || atomic_compare_exchange_strong(&request, &expected, NULL))) {
            return false;
        }
        wait_while_equal(&requests_done, seen, greater(deadline, deadline_in(10 * MS_NS)));
    }
}

void reporter_name_ending(const char *how) {
    const char *none = NULL;
    atomic_compare_exchange_strong(&ending, &none, how);
}

void reporter_finish(const char *how, uint64_t deadline) {
    int saved_errno = errno;
    reporter_name_ending(how);
    STORE(finish_wanted, true);
    reporter_wake();
    if (!LOAD(running)) {
        write_last_report();
    }
    wait_while_equal(&finished, 0, deadline);
    errno = saved_errno;
}

static void reset_after_fork(void) {
    STORE(running, false);
    STORE(finish_wanted, false);
    STORE(finish_begun, false);
    STORE(ending, NULL);
    STORE(finished, 0);
    STORE(prints_wanted, 0);
    STORE(prints_done, 0);
    STORE(request, NULL);
}
AFTER_FORK(reset_after_fork);
