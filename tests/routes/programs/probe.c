/* Does what its arguments say, in order, and prints a line for each look-up. It links no CUDA.
 *
 *   local FILE, global FILE        dlopen; libraries are then known by their number, from 0
 *   close N                        dlclose
 *   call N NAME                    calls a function that takes nothing
 *   dlsym N|default|next NAME      prints the owner of the answer, and whether dlerror has a text
 *   get N NAME VERSION FLAGS       asks cuGetProcAddress_v2: prints the owner, address and codes
 *   get_old N NAME VERSION FLAGS   the same with cuGetProcAddress
 *   fork N NAME COUNT              forks children that dlopen, while a thread calls the function
 *   threads                        prints how many the process has */
#include "expect.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

static char **words;
static void *libraries[16];
static size_t library_count;

static const char *take(void) {
    EXPECT(*words);
    return *words++;
}

static int take_number(void) {
    return (int)strtol(take(), NULL, 10);
}

static void *take_handle(void) {
    const char *word = take();
    return is(word, "default") ? RTLD_DEFAULT
           : is(word, "next")  ? RTLD_NEXT
                               : libraries[strtol(word, NULL, 10)];
}

static void *take_function(void) {
    void *handle = take_handle();
    void *function = dlsym(handle, take());
    EXPECT(function);
    return function;
}

static void open_library(int scope) {
    const char *file = take();
    EXPECT(libraries[library_count++] = dlopen(*file ? file : NULL, RTLD_NOW | scope));
}

static void probe_dlsym(void) {
    void *handle = take_handle();
    const char *name = take();
    errno = EDOM;
    void *found = dlsym(handle, name);
    EXPECT(!found || errno == EDOM);
    const char *error = dlerror();
    EXPECT(!error || strstr(error, name));
    printf("%s%s\n", owner_of(found), error ? " error" : "");
}

static void probe_driver(bool old) {
    int (*get)(const char *, void **, int, uint64_t, int *) =
        dlsym(take_handle(), old ? "cuGetProcAddress" : "cuGetProcAddress_v2");
    const char *name = take();
    int version = take_number();
    void *found = NULL;
    int status = -1;
    int result = get(name, &found, version, (uint64_t)take_number(), &status);
    Dl_info info = {0};
    dladdr(found, &info);
    printf("%s +%tx %d %d\n", owner_of(found), (char *)found - (char *)info.dli_fbase, result,
           status);
}

static atomic_bool stopping;

static void *keep_calling(void *function) {
    while (!stopping) {
        ((void (*)(void))function)();
    }
    return NULL;
}

static void fork_meanwhile(void) {
    void *function = take_function();
    ((void (*)(void))function)();
    pthread_t caller;
    CHECK(pthread_create(&caller, NULL, keep_calling, function));
    for (int left = take_number(); left > 0; left--) {
        pid_t child = fork();
        if (child == 0) {
            alarm(20);
            _exit(dlopen("libplugin.so", RTLD_NOW) ? 0 : 1);
        }
        int status;
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
    }
    stopping = true;
    CHECK(pthread_join(caller, NULL));
}

static void count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    EXPECT(tasks);
    int count = 0;
    for (const struct dirent *task; (task = readdir(tasks));) {
        count += task->d_name[0] != '.';
    }
    closedir(tasks);
    printf("%d\n", count);
}

int main(int argc, char **argv) {
    (void)argc;
    for (words = argv + 1; *words;) {
        const char *verb = take();
        if (is(verb, "local") || is(verb, "global")) {
            open_library(is(verb, "local") ? RTLD_LOCAL : RTLD_GLOBAL);
        } else if (is(verb, "close")) {
            CHECK(dlclose(take_handle()));
        } else if (is(verb, "call")) {
            ((void (*)(void))take_function())();
        } else if (is(verb, "dlsym")) {
            probe_dlsym();
        } else if (is(verb, "get") || is(verb, "get_old")) {
            probe_driver(is(verb, "get_old"));
        } else if (is(verb, "fork")) {
            fork_meanwhile();
        } else {
            EXPECT(is(verb, "threads"));
            count_threads();
        }
    }
    return 0;
}
