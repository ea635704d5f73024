#include "process/life.h"

#include "base/arena.h"
#include "base/hooks.h"
#include "base/io.h"
#include "base/log.h"
#include "base/proc.h"
#include "base/settings.h"
#include "base/wait.h"
#include "calls/launch.h"
#include "collect/collector.h"
#include "process/ending.h"
#include "process/identity.h"
#include "process/reporter.h"
#include "process/signals.h"
#include "state/trace.h"
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Of the 64 MiB that the library promises to stay under, these leave 7 for its tables' slots, its
 * static data and the stacks of its threads. */
#define RECORDING_BYTES (38 * MIB)
#define REPORT_BYTES (19 * MIB)

_Atomic enum life_stage life_stage;
_Atomic bool life_exit_hooked;
pid_t life_pid;
uint64_t life_start_ns;

static _Atomic bool first_thread_gone;
static pthread_key_t first_thread_key;
static bool has_first_thread_key;

static void note_first_thread_gone(void *unused) {
    (void)unused;
    STORE(first_thread_gone, true);
    reporter_wake();
}

static void begin_process(void) {
    life_pid = getpid();
    life_start_ns = clock_now_ns();
    STORE(first_thread_gone, false);
}

/* Any thread may dlopen the library, and that thread's end says nothing about the process. */
static void watch_first_thread(void) {
    if (has_first_thread_key && syscall(SYS_gettid) == getpid()) {
        pthread_setspecific(first_thread_key, &first_thread_key);
    }
}

/* The child has none of our threads, and must not repeat the parent's figures. */
static void start_afresh_in_child(void) {
    int saved_errno = errno;
    if (LOAD(life_stage) == LIFE_ACTIVE) {
        signals_uninstall();
        RUN_HOOKS(after_fork);
        threads_forget();
        settings.complaints[0] = '\0';
        STORE(life_exit_hooked, false);
        STORE(life_stage, LIFE_DORMANT);
    }
    identity_become_worker(life_pid);
    begin_process();
    watch_first_thread();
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
        identity_settle();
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

bool life_first_thread_gone(void) {
    return LOAD(first_thread_gone);
}

/* The first thread stays in the kernel's count after it has ended. Ours are counted first, so that
 * one which starts meanwhile is not mistaken for the program's last. */
bool life_only_our_threads_remain(void) {
    unsigned ours = threads_spawned();
    struct proc_status status;
    return proc_read_status(0, &status) && status.threads == 1 + ours;
}

static void on_quick_exit(void) {
    ending_by_immediate_exit("quick_exit");
}

/* glibc hands constructors the program's arguments. */
__attribute__((constructor)) static void on_load(int count, char **arguments) {
    if (life_enabled()) {
        identity_read_arguments(count, arguments);
        has_first_thread_key = pthread_key_create(&first_thread_key, note_first_thread_gone) == 0;
        watch_first_thread();
        pthread_atfork(NULL, NULL, start_afresh_in_child);
        /* libc's own call to _exit passes our wrapper by. The first handler runs last. */
        at_quick_exit(on_quick_exit);
    }
}

/* After the program's exit handlers and static destructors, which may still close regions. */
__attribute__((destructor)) static void on_unload(void) {
    ending_by_exit();
}
