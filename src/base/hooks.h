/* Lets a file ask for a call at a moment that another layer sees, without that layer naming it.
 * The linker gathers the hooks, so they exist before any constructor runs. Their order is not
 * defined: a hook may touch only its own file's data. */
#ifndef BASE_HOOKS_H
#define BASE_HOOKS_H

/* Adds a pointer to the list of that name, and walks such a list. A list may be empty. */
#define ENLIST(list, type, name) \
    static type *name##_in_##list __attribute__((used, section("gputime_" #list))) = &name
#define FOR_EACH_LISTED(list, type, item)                                              \
    extern type *__start_gputime_##list[] __attribute__((weak, visibility("hidden"))); \
    extern type *__stop_gputime_##list[] __attribute__((weak, visibility("hidden")));  \
    for (type **item = __start_gputime_##list; item != __stop_gputime_##list; item++)

typedef void hook(void);

/* At a process's first launch, copy, wait or marker, once the reporter is running. */
#define AT_FIRST_USE(function) ENLIST(first_use, hook, function)
/* In the child of a fork, which must forget its parent's figures, threads and locks. */
#define AFTER_FORK(function) ENLIST(after_fork, hook, function)
/* On a thread that is ending, while it still has its state. */
#define AT_THREAD_EXIT(function) ENLIST(thread_exit, hook, function)

#define RUN_HOOKS(moment)                     \
    do {                                      \
        FOR_EACH_LISTED(moment, hook, next) { \
            (*next)();                        \
        }                                     \
    } while (0)

#endif
