#include "process/bypass.h"

#include "base/log.h"
#include "base/symbols.h"
#include "device/driver.h"
#include "process/life.h"
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char rival[128];
static pid_t loaded_in;

/* What C++ uses for thread_local. Unlike any exit handler that could be registered at load, such a
 * destructor runs before the driver shuts down. */
extern int __cxa_thread_atexit_impl(void (*destructor)(void *), void *data, void *library);

/* A process in which we saw no GPU work may have no report to say it in. The driver answers this
 * call only once the program has initialised it. */
static void warn_if_driver_used(void *unused) {
    (void)unused;
    int saved_errno = errno;
    bool unseen = life_enabled() && !LOAD(life_exit_hooked) && getpid() == loaded_in;
    void *library = unseen ? symbols_open_loaded("libcuda.so.1") : NULL;
    CUresult (*ask)(CUcontext *) = library ? symbols_find(library, "cuCtxGetCurrent") : NULL;
    CUcontext current;
    if (ask && ask(&current) == CUDA_SUCCESS) {
        bypass_warn();
    }
    errno = saved_errno;
}

/* At load, since the dynamic linker can't be asked while a signal is ending the process. */
__attribute__((constructor)) static void find_rival(void) {
    int saved_errno = errno;
    static const char *const names[] = {"dlsym", "cuLaunchKernel"};
    void *program = symbols_ahead_of_libc() ? symbols_open_loaded(NULL) : NULL;
    for (size_t i = 0; program && i < LENGTH(names) && !rival[0]; i++) {
        Dl_info owner;
        void *first = symbols_find(program, names[i]);
        if (first && dladdr(first, &owner) && !strstr(owner.dli_fname, "libcuda.so")) {
            snprintf(rival, sizeof rival, "%s", basename(owner.dli_fname));
            loaded_in = getpid();
            __cxa_thread_atexit_impl(warn_if_driver_used, NULL, rival);
        }
    }
    errno = saved_errno;
}

bool bypass_is_possible(void) {
    return rival[0];
}

void bypass_warn(void) {
    LOG_ONCE("bypassed: launches did not reach gputime, since %s is preloaded before it. Put "
             "libgputime.so first in LD_PRELOAD, or use `gputime run`.",
             rival);
}
