/* What a Python process is called: by its script or module, never with a folder or an argument. */
#ifndef PROCESS_TITLE_H
#define PROCESS_TITLE_H

#include <stddef.h>

enum title_kind {
    TITLE_NONE, /* not Python, or there is no script */
    TITLE_FOUND,
    TITLE_OF_WORKER,     /* multiprocessing started it, so its parent has the title */
    TITLE_OF_FORK_SERVER /* likewise, and it forks workers on that parent's behalf */
};

/* These write `title` only where they return TITLE_FOUND. */
enum title_kind title_from_arguments(int count, char *const *arguments, char *title, size_t size);
enum title_kind title_of_process(int pid, char *title, size_t size);

#endif
