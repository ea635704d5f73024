/* The open entries into regions, and which of them the running code is in. A generator or a task
 * that is suspended leaves its entries open, but they take no other code's launches or regions. */
#ifndef PYTHON_ENTRIES_H
#define PYTHON_ENTRIES_H

#include "python/binding.h"
#include <pthread.h>

/* One entry into a region. It is an object so that a context variable can hold it. */
struct entry {
    PyObject base;
    uint64_t call[GPUTIME_CALL_WORDS_];
    uint64_t number; /* rises with each opening; 0 while it is suspended, and once it is closed */
    uint64_t id;     /* its first number */
    uint64_t parent_id;
    const char *text; /* its region's name; NULL once it is closed */
    pthread_t thread;
    enum owner_kind kind;
    PyObject *owner; /* the frame that may be suspended while it is open, or NULL */
    /* A generator's own frame. For any other, the innermost generator that had an entry and was
     * running when this one was opened, or NULL. */
    const void *within;
    struct entry *earlier; /* an open entry into the same region object; a reference */
    struct entry *outer;   /* a coroutine's: the one before it in its context; a reference */
    struct entry *below;   /* its neighbours in its list of open entries */
    struct entry *above;
    struct entry *same_hash; /* the next older generator's entry in its bucket */
};

/* All need the GIL. Those that return int or a pointer may fail with an exception set. */
int entries_prepare(PyObject *module);

/* Opened under the entry that the running code is in. The caller gets the reference. */
struct entry *entry_open(const char *text);
void entry_close(struct entry *entry);

#endif
