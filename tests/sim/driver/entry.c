/* What every call passes on its way in, and the driver's life: cuInit, teardown and fork. */
#include "driver.h"

#include <pthread.h>
#include <stdlib.h>

_Thread_local struct thread thread;

/* Of the checking kind, so that a signal handler that calls exit in the middle of a driver call
 * gets through the teardown instead of waiting for itself. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static bool configured, initialised, torn_down;
static bool forked_after_init;
static bool quiet_child; /* forked, and has made no call: it gets no ledger */
static bool exit_ledger_written;

void driver_lock(void) {
    pthread_mutex_lock(&lock);
    if (!configured) {
        settings_load();
        configured = true;
    }
}

void driver_unlock(void) {
    pthread_mutex_unlock(&lock);
}

void violation(const char *what) {
    ledger_violation(calls[thread.call].name, what);
    /* Neither a child that ends with _exit nor the last destructor has another chance to write. */
    if (forked_after_init || exit_ledger_written) {
        ledger_write();
    }
}

static CUresult check_life(void) {
    if (forked_after_init) {
        return refuse(CUDA_ERROR_NOT_INITIALIZED, "after fork");
    }
    if (torn_down) {
        return refuse(CUDA_ERROR_DEINITIALIZED, "after teardown");
    }
    return CUDA_SUCCESS;
}

static bool needs(int call, enum needs need) {
    return (calls[call].needs & need) == need;
}

CUresult call_enter(int call) {
    driver_lock();
    quiet_child = false;
    thread.call = call;
    if (thread.id == 0) {
        thread.id = next_id();
    }
    int family = settings.family[call];
    uint64_t number = ++ledger.by_family[family];
    ledger.by_symbol[call]++;
    observe_call(call);

    if (thread.next_call_ns > 0) {
        uint64_t cost_ns = thread.next_call_ns;
        thread.next_call_ns = 0;
        pay(cost_ns);
    }
    if ((uint64_t)calls[call].since > settings.driver_version) {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    if (needs(call, DRIVER)) {
        TRY(check_life());
        if (!initialised) {
            return CUDA_ERROR_NOT_INITIALIZED;
        }
    }
    if (number >= settings.fail_from[family] && number <= settings.fail_to[family]) {
        return CUDA_ERROR_UNKNOWN;
    }
    if (needs(call, CONTEXT)) {
        TRY(context_check(context_current()));
    }
    return needs(call, NO_CAPTURE) ? capture_check_unsafe_call() : CUDA_SUCCESS;
}

EXPORT void gpusim_next_call_costs(uint64_t ns) {
    thread.next_call_ns = ns;
}

static void tear_down(void) {
    driver_lock();
    torn_down = true;
    driver_unlock();
}

CUresult sim_cuInit(unsigned flags) {
    TRY(check_life());
    REQUIRE(flags == 0);
    if (settings.devices == 0) {
        return CUDA_ERROR_NO_DEVICE;
    }
    if (!initialised) {
        initialised = true;
        atexit(tear_down);
    }
    return CUDA_SUCCESS;
}

CUresult sim_cuDriverGetVersion(int *version) {
    REQUIRE(version);
    *version = (int)settings.driver_version;
    return CUDA_SUCCESS;
}

/* The lock is not taken across the fork, so that it can't deadlock with another library's handler.
 * What it guards may be half changed, but after cuInit the child is refused before it gets there.
 */
static void enter_child(void) {
    pthread_mutexattr_t checking;
    pthread_mutexattr_init(&checking);
    pthread_mutexattr_settype(&checking, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&lock, &checking);
    forked_after_init = initialised;
    quiet_child = true;
    ledger_forget();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, enter_child);
}

/* Destructors run after the exit handlers, so this sees calls that came after the teardown. */
__attribute__((destructor)) static void write_exit_ledger(void) {
    driver_lock();
    if (!quiet_child) {
        ledger_write();
    }
    exit_ledger_written = true;
    driver_unlock();
}
