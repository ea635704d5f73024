#include "process/ending.h"

#include "base/hooks.h"
#include "base/settings.h"
#include "base/wait.h"
#include "calls/region.h"
#include "collect/collector.h"
#include "device/visit.h"
#include "process/life.h"
#include "process/reporter.h"
#include <stdio.h>
#include <stdlib.h>

/* How long each ending waits for kernels in flight, then for the collector to stop, then for the
 * report. Only an ordinary exit gives a slow disk more than two seconds. */
#define EXIT_WORK_NS (1600 * MS_NS)
#define IMMEDIATE_EXIT_WORK_NS (1000 * MS_NS)
#define SIGNAL_WORK_NS (250 * MS_NS)
#define COLLECTOR_STOP_NS (250 * MS_NS)
#define URGENT_REPORT_NS (1900 * MS_NS)
#define EXIT_REPORT_NS (10 * SECOND_NS)

/* After our delay, the time that the first ending gets to finish before others go ahead. */
#define HEAD_START_NS (500 * MS_NS)
#define EXIT_GUARDS 8

/* Without us the first ending would have been over by now, so another thread's must not overtake
 * it, change the status or take the driver away. A signal goes before an exit. */
static THREAD_LOCAL char this_ending; /* its address names the thread */
static _Atomic(const char *) first_ending;
static counter others_wait_until;

static bool must_give_way(void) {
    return LOAD(first_ending) != &this_ending && !deadline_passed(LOAD(others_wait_until));
}

static void give_way(void) {
    while (must_give_way()) {
        wait_until(deadline_in(10 * MS_NS));
    }
}

static void hold_others_back(uint64_t delay_ns) {
    const char *none = NULL;
    atomic_compare_exchange_strong(&first_ending, &none, &this_ending);
    if (LOAD(first_ending) == &this_ending) {
        STORE(others_wait_until, deadline_in(delay_ns + HEAD_START_NS));
    }
    give_way();
}

/* Each exit handler runs once, on whichever thread takes it, so this one puts itself back. */
static void hold_back_exit(void) {
    if (must_give_way()) {
        atexit(hold_back_exit);
        give_way();
    }
}

/* Several, since threads that exit together can get past one before it is back. */
static void guard_exit(void) {
    for (int i = 0; i < EXIT_GUARDS; i++) {
        atexit(hold_back_exit);
    }
}

static void close_collector(uint64_t work_ns) {
    collector_close(deadline_in(work_ns), deadline_in(work_ns + COLLECTOR_STOP_NS));
}

void ending_drain_gpu(void) {
    if (life_owes_report()) {
        guard_exit();
        hold_others_back(EXIT_WORK_NS + COLLECTOR_STOP_NS);
        close_collector(EXIT_WORK_NS);
        hold_others_back(0);
    }
}

void ending_by_exit(void) {
    if (!life_owes_report()) {
        return;
    }
    guard_exit();
    hold_others_back(EXIT_REPORT_NS);
    /* Work is pending here only if the exit handler never ran, and by now the driver is gone. */
    visits_forbid();
    close_collector(0);
    regions_warn_if_open();
    /* libc flushes after this, which would put the program's last lines below the summary. */
    if (settings.summary.place == SUMMARY_STDOUT && ftrylockfile(stdout) == 0) {
        fflush_unlocked(stdout);
        funlockfile(stdout);
    }
    reporter_finish("exit", deadline_in(EXIT_REPORT_NS));
    hold_others_back(0);
}

static void end_urgently(const char *how, uint64_t work_ns) {
    hold_others_back(URGENT_REPORT_NS);
    uint64_t deadline = deadline_in(URGENT_REPORT_NS);
    close_collector(work_ns);
    reporter_finish(how, deadline);
}

void ending_by_immediate_exit(const char *call) {
    if (life_owes_report()) {
        end_urgently(call, IMMEDIATE_EXIT_WORK_NS);
        hold_others_back(0);
    }
}

bool ending_has_begun(void) {
    return LOAD(first_ending) != NULL;
}

void ending_by_exec(void) {
    uint64_t deadline = deadline_in(URGENT_REPORT_NS);
    collector_flush(NULL, deadline_in(IMMEDIATE_EXIT_WORK_NS));
    reporter_print(output_before_exec, deadline);
}

void ending_by_signal(const char *name) {
    if (life_owes_report()) {
        STORE(others_wait_until, deadline_in(URGENT_REPORT_NS));
        STORE(first_ending, &this_ending);
        reporter_name_ending(name);
        end_urgently(name, SIGNAL_WORK_NS);
    }
}

static void reset_after_fork(void) {
    STORE(first_ending, NULL);
    STORE(others_wait_until, 0);
}
AFTER_FORK(reset_after_fork);
