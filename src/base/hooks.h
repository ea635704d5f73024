/* Lets a file ask for a call at a moment that another layer sees, without that layer naming it.
 * The linker gathers the hooks, so they exist before any constructor runs. Their order is not
 * defined: a hook may touch only its own file's data. */
#ifndef BASE_HOOKS_H
#define BASE_HOOKS_H

typedef void (*hook)(void);

#define HOOK(moment, function) \
    static hook function##_hook __attribute__((used, section("gputime_" #moment))) = function

/* In the child of a fork, which must forget its parent's figures, threads and locks. */
#define AFTER_FORK(function) HOOK(after_fork, function)
/* On a thread that is ending, while it still has its state. */
#define AT_THREAD_EXIT(function) HOOK(thread_exit, function)

#define RUN_HOOKS(moment)                                                                      \
    do {                                                                                       \
        extern hook __start_gputime_##moment[] __attribute__((visibility("hidden")));          \
        extern hook __stop_gputime_##moment[] __attribute__((visibility("hidden")));           \
        for (hook *next = __start_gputime_##moment; next != __stop_gputime_##moment; next++) { \
            (*next)();                                                                         \
        }                                                                                      \
    } while (0)

#endif
