/* The calls by which a program becomes another. libc's own calls among them pass our exports by, so
 * each needs one. */
#include "interpose/libc_next.h"
#include "process/ending.h"
#include "process/life.h"
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

DECLARE_NEXT(execve, int, const char *, char *const *, char *const *)
DECLARE_NEXT(execv, int, const char *, char *const *)
DECLARE_NEXT(execvp, int, const char *, char *const *)
DECLARE_NEXT(execvpe, int, const char *, char *const *, char *const *)
DECLARE_NEXT(fexecve, int, int, char *const *, char *const *)

/* Python tries each folder of PATH in turn, and only the try that will succeed gets a report. */
static void before_exec(const char *path, bool searches) {
    int saved_errno = errno;
    if (life_owes_report() && ((searches && !strchr(path, '/')) || access(path, X_OK) == 0)) {
        ending_by_exec();
    }
    errno = saved_errno;
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[]) {
    before_exec(path, false);
    return next_execve()(path, argv, envp);
}

EXPORTED int execv(const char *path, char *const argv[]) {
    before_exec(path, false);
    return next_execv()(path, argv);
}

EXPORTED int execvp(const char *file, char *const argv[]) {
    before_exec(file, true);
    return next_execvp()(file, argv);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[]) {
    before_exec(file, true);
    return next_execvpe()(file, argv, envp);
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[]) {
    if (life_owes_report()) {
        ending_by_exec();
    }
    return next_fexecve()(fd, argv, envp);
}

enum list_form {
    PLAIN,
    SEARCHING,
    WITH_ENVIRONMENT
};

/* On the stack, since the child of a vfork must not allocate. */
static int exec_list(enum list_form form, const char *path, const char *first, va_list rest) {
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *)) {
        count++;
    }
    va_end(counted);
    char *words[count];
    for (size_t i = 0; i < count; i++) {
        words[i] = i == 0 ? (char *)first : va_arg(rest, char *);
    }
    return form == SEARCHING ? execvp(path, words)
           : form == PLAIN   ? execv(path, words)
                             : execve(path, words, va_arg(rest, char *const *));
}

#define LISTED(name, form)                                                             \
    EXPORTED int wrap_##name(const char *path, const char *first, ...) __asm__(#name); \
    int wrap_##name(const char *path, const char *first, ...) {                        \
        va_list rest;                                                                  \
        va_start(rest, first);                                                         \
        int result = exec_list(form, path, first, rest);                               \
        va_end(rest);                                                                  \
        return result;                                                                 \
    }
LISTED(execl, PLAIN)
LISTED(execlp, SEARCHING)
LISTED(execle, WITH_ENVIRONMENT)
