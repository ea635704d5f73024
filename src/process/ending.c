#include "process/ending.h"

#include "base/settings.h"
#include "base/wait.h"
#include "process/life.h"
#include "process/reporter.h"
#include "record/collector.h"
#include "record/region.h"
#include <stdio.h>

/* How long each ending waits for kernels in flight, then for the collector to stop, then for the
 * report. Only an ordinary exit gives a slow disk more than two seconds. */
#define EXIT_WORK_NS (1600 * MS_NS)
#define IMMEDIATE_EXIT_WORK_NS (1000 * MS_NS)
#define SIGNAL_WORK_NS (250 * MS_NS)
#define COLLECTOR_STOP_NS (250 * MS_NS)
#define URGENT_REPORT_NS (1900 * MS_NS)
#define EXIT_REPORT_NS (10 * SECOND_NS)

static _Atomic bool signal_under_way;
static THREAD_LOCAL bool signal_is_mine;

static void close_collector(uint64_t work_ns) {
    collector_close(deadline_in(work_ns), deadline_in(work_ns + COLLECTOR_STOP_NS));
}

/* Without us the signal would have ended the process by now, so another thread's exit must not
 * overtake it and change the status. */
static void give_way_to_signal(void) {
    if (LOAD(signal_under_way) && !signal_is_mine) {
        wait_until(deadline_in(URGENT_REPORT_NS + 500 * MS_NS));
    }
}

void ending_drain_gpu(void) {
    if (life_owes_report()) {
        close_collector(EXIT_WORK_NS);
    }
}

void ending_by_exit(void) {
    if (!life_owes_report()) {
        return;
    }
    /* Work is pending here only if the exit handler never ran, and by now the driver is gone. */
    collector_forbid_driver();
    close_collector(0);
    regions_warn_if_open();
    /* libc flushes after this, which would put the program's last lines below the summary. */
    if (settings.summary.place == SUMMARY_STDOUT && ftrylockfile(stdout) == 0) {
        fflush_unlocked(stdout);
        funlockfile(stdout);
    }
    reporter_finish("exit", deadline_in(EXIT_REPORT_NS));
    give_way_to_signal();
}

static void end_urgently(const char *how, uint64_t work_ns) {
    uint64_t deadline = deadline_in(URGENT_REPORT_NS);
    close_collector(work_ns);
    reporter_finish(how, deadline);
}

void ending_by_immediate_exit(const char *call) {
    if (life_owes_report()) {
        end_urgently(call, IMMEDIATE_EXIT_WORK_NS);
        give_way_to_signal();
    }
}

void ending_by_signal(const char *name) {
    if (life_owes_report()) {
        signal_is_mine = true;
        STORE(signal_under_way, true);
        reporter_name_ending(name);
        end_urgently(name, SIGNAL_WORK_NS);
    }
}

void ending_reset_after_fork(void) {
    STORE(signal_under_way, false);
}
