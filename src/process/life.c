#include "process/life.h"

#include "base/arena.h"
#include "base/hooks.h"
#include "base/io.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/wait.h"
#include "calls/launch.h"
#include "collect/collector.h"
#include "device/driver.h"
#include "process/ending.h"
#include "process/identity.h"
#include "process/last_thread.h"
#include "process/reporter.h"
#include "process/signals.h"
#include "state/trace.h"
#include "timers/timers.h"
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/* Of the 64 MiB that the library promises to stay under, these leave 7 for its tables' slots, its
 * static data and the stacks of its threads. */
#define RECORDING_BYTES (38 * MIB)
#define REPORT_BYTES (19 * MIB)

_Atomic enum life_stage life_stage;
_Atomic bool life_exit_hooked;
pid_t life_pid;
uint64_t life_start_ns;

static void begin_process(void) {
    life_pid = getpid();
    life_start_ns = clock_now_ns();
}

/* The child has none of our threads, and must not repeat the parent's figures. Any lock may have
 * been held by a thread that it lacks. The hooks renew them all, but touch so much memory that a
 * shell's forks are spared them. Without the driver or recording, only timers take a lock. */
static void start_afresh_in_child(void) {
    int saved_errno = errno;
    if (LOAD(life_stage) == LIFE_ACTIVE || LOAD(driver.loaded)) {
        signals_uninstall();
        RUN_HOOKS(after_fork);
        threads_forget();
    } else {
        timers_renew_locks();
    }
    if (LOAD(life_stage) == LIFE_ACTIVE) {
        settings.complaints[0] = '\0';
        STORE(life_exit_hooked, false);
        STORE(life_stage, LIFE_DORMANT);
    }
    if (settings.enable) {
        identity_become_worker(life_pid);
        begin_process();
        first_thread_watch();
    }
    errno = saved_errno;
}

bool life_read_settings(void) {
    enum life_stage expected = LIFE_UNREAD;
    if (atomic_compare_exchange_strong(&life_stage, &expected, LIFE_READING)) {
        int saved_errno = errno;
        arenas_limit(RECORDING_BYTES, REPORT_BYTES);
        settings_read(&settings, environ);
        io_remember_standard_streams();
        identity_remember();
        begin_process();
        STORE(life_stage, settings.enable ? LIFE_DORMANT : LIFE_DISABLED);
        errno = saved_errno;
    }
    while (LOAD(life_stage) == LIFE_READING) {
        sched_yield();
    }
    return settings.enable;
}

static void voice_complaints(void) {
    for (const char *line = settings.complaints; *line;) {
        size_t length = strcspn(line, "\n");
        log_warning("%.*s", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

/* Other threads don't wait for the one that does this: recording needs none of it. */
bool life_activate(void) {
    enum life_stage expected = LIFE_DORMANT;
    if (!life_enabled()) {
        return false;
    }
    if (atomic_compare_exchange_strong(&life_stage, &expected, LIFE_ACTIVE)) {
        int saved_errno = errno;
        const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
        STORE(launches_block, blocking && strtol(blocking, NULL, 10) == 1);
        identity_read_rank();
        voice_complaints();
        trace_start();
        if (reporter_start()) {
            signals_install();
            RUN_HOOKS(first_use);
        } else {
            /* Only the reporter can end a process that our threads alone keep alive. */
            collector_refuse();
        }
        errno = saved_errno;
    }
    return true;
}

/* Exit handlers run last in, first out, so only one registered now precedes the driver's own. */
void life_hook_exit(void) {
    if (!atomic_exchange(&life_exit_hooked, true)) {
        int saved_errno = errno;
        atexit(ending_drain_gpu);
        errno = saved_errno;
    }
}

bool life_owes_report(void) {
    return LOAD(life_stage) == LIFE_ACTIVE && getpid() == life_pid;
}

static void on_quick_exit(void) {
    ending_by_immediate_exit("quick_exit");
}

/* glibc hands constructors the program's arguments. */
__attribute__((constructor)) static void on_load(int count, char **arguments) {
    pthread_atfork(NULL, NULL, start_afresh_in_child);
    if (life_enabled()) {
        identity_read_arguments(count, arguments);
        first_thread_watch();
        /* libc's own call to _exit passes our wrapper by. The first handler runs last. */
        at_quick_exit(on_quick_exit);
    }
}

/* After the program's exit handlers and static destructors, which may still close regions. */
__attribute__((destructor)) static void on_unload(void) {
    ending_by_exit();
}
