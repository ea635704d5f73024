#include "python/entries.h"

#include "python/interpreter.h"
#include <stdatomic.h>

#define BUCKETS 1024
/* A launch from a helper thread can't afford to ask each of a server's thousands of tasks. */
#define NEWEST_TRIED 32

static PyTypeObject *entry_type;
static PyObject *context_get;
static PyObject *context_set;
static uint64_t entries_made;

/* False on a Python whose frames can't be read, and once it shuts down and frees its threads. */
static bool can_follow;

/* What follows, and each entry's `number`, changes under both the GIL and this lock. A launch has
 * only the lock. */
static pthread_mutex_t lists_lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *top_plain;
static struct entry *top_suspendable; /* a list apart, since a server may have thousands */
static struct entry *by_generator[BUCKETS];
static struct entry *last_to_launch; /* of the suspendable ones; a launch sets it too */
static size_t generator_count;
static _Atomic size_t suspendable_count;

/* Whether the library has been told to ask. Until then no launch reads the lists. */
static bool is_asked;

static void lock_lists(void) {
    if (is_asked) {
        pthread_mutex_lock(&lists_lock);
    }
}

static void unlock_lists(void) {
    if (is_asked) {
        pthread_mutex_unlock(&lists_lock);
    }
}

static struct entry **bucket_of(const void *frame) {
    return &by_generator[((uintptr_t)frame * 0x9e3779b97f4a7c15 >> 32) % BUCKETS];
}

/* The newest entry of the innermost generator that is running on this thread and has one. */
static struct entry *running_generator(void) {
    const void *frame = can_follow && generator_count > 0 ? interpreter_innermost_frame() : NULL;
    for (; frame; frame = interpreter_caller_of(frame)) {
        for (struct entry *entry = *bucket_of(frame); entry; entry = entry->same_hash) {
            /* A generator that has ended leaves its address to the next one. */
            if (entry->within == frame && interpreter_frame_of(entry->owner) == frame) {
                return entry;
            }
        }
    }
    return NULL;
}

static struct entry *first_open(struct entry *entry) {
    while (entry && entry->number == 0) {
        entry = entry->outer;
    }
    return entry;
}

/* An entry that was opened while the generator was suspended lies further out than the generator's,
 * even though it is newer. Any of the three may be NULL. */
static struct entry *innermost_of(struct entry *generator, struct entry *plain,
                                  struct entry *of_task) {
    struct entry *innermost = generator;
    struct entry *others[] = {plain, of_task};
    for (size_t i = 0; i < sizeof others / sizeof(void *); i++) {
        if (others[i] && (!generator || others[i]->within == generator->within) &&
            (!innermost || others[i]->number > innermost->number)) {
            innermost = others[i];
        }
    }
    return innermost;
}

static struct entry *innermost_running(struct entry *in_context) {
    struct entry *plain = top_plain;
    while (plain && plain->thread != pthread_self()) {
        plain = plain->below;
    }
    return innermost_of(running_generator(), plain, in_context);
}

static bool is_of(const struct entry *entry, const void *thread) {
    return entry->call[GPUTIME_CALL_THREAD_] == (uintptr_t)thread;
}

/* A frame has a caller only while it runs. */
static bool runs_on(const struct entry *entry, const void *thread) {
    return entry && is_of(entry, thread) &&
           interpreter_caller_of(interpreter_frame_of(entry->owner));
}

/* For a thread that borrows another's region, as PyTorch's backward pass does. That thread's frames
 * and context change under us, so this goes by the entries' own frames. */
static struct entry *innermost_running_on(const void *thread) {
    struct entry *plain = top_plain;
    while (plain && !is_of(plain, thread)) {
        plain = plain->below;
    }
    struct entry *running[] = {[OWNER_GENERATOR] = NULL, [OWNER_COROUTINE] = NULL};
    struct entry *entry = top_suspendable;
    for (int tried = 0; entry && tried < NEWEST_TRIED; tried++, entry = entry->below) {
        if (!running[entry->kind] && runs_on(entry, thread)) {
            running[entry->kind] = entry;
        }
    }
    if (runs_on(last_to_launch, thread) && !running[last_to_launch->kind]) {
        running[last_to_launch->kind] = last_to_launch;
    }
    return innermost_of(running[OWNER_GENERATOR], plain, running[OWNER_COROUTINE]);
}

static struct entry *innermost_at_launch(void) {
    struct entry *entry =
        innermost_running(first_open((struct entry *)interpreter_context_value(entry_type)));
    if (entry && entry->kind != OWNER_NONE) {
        last_to_launch = entry;
    }
    return entry;
}

/* For the library, on any thread, with or without the GIL. */
static bool find_running_call(const void *thread, uint64_t *call) {
    if (suspendable_count == 0) {
        return false;
    }
    pthread_mutex_lock(&lists_lock);
    bool follows = can_follow;
    if (follows) {
        struct entry *entry = thread ? innermost_running_on(thread) : innermost_at_launch();
        for (size_t i = 0; i < GPUTIME_CALL_WORDS_; i++) {
            call[i] = entry ? entry->call[i] : 0;
        }
    }
    pthread_mutex_unlock(&lists_lock);
    return follows;
}

static struct entry **list_of(const struct entry *entry) {
    return entry->kind == OWNER_NONE ? &top_plain : &top_suspendable;
}

static void open_call(struct entry *entry, const struct entry *parent) {
    entry->thread = pthread_self();
    entry->within = entry->kind == OWNER_GENERATOR ? interpreter_frame_of(entry->owner)
                    : parent                       ? parent->within
                                                   : NULL;
    api->call_open(entry->call, entry->text, parent ? parent->call : NULL);

    lock_lists();
    struct entry **list = list_of(entry);
    entry->below = *list;
    entry->above = NULL;
    if (*list) {
        (*list)->above = entry;
    }
    *list = entry;
    entry->number = ++entries_made;
    if (entry->kind == OWNER_GENERATOR) {
        entry->same_hash = *bucket_of(entry->within);
        *bucket_of(entry->within) = entry;
        generator_count++;
    }
    unlock_lists();
    if (entry->kind != OWNER_NONE && suspendable_count++ == 0) {
        is_asked = true;
        api->binding->follow(find_running_call);
    }
}

static void close_call(struct entry *entry) {
    lock_lists();
    entry->number = 0;
    if (entry == last_to_launch) {
        last_to_launch = NULL;
    }
    *(entry->above ? &entry->above->below : list_of(entry)) = entry->below;
    if (entry->below) {
        entry->below->above = entry->above;
    }
    if (entry->kind == OWNER_GENERATOR) {
        struct entry **link = bucket_of(entry->within);
        while (*link != entry) {
            link = &(*link)->same_hash;
        }
        *link = entry->same_hash;
        generator_count--;
    }
    unlock_lists();
    if (entry->kind != OWNER_NONE) {
        suspendable_count--;
    }
    api->call_close(entry->call);
}

/* A task inherits its creator's context, so its regions nest under the creator's. */
static struct entry *innermost_in_context(void) {
    if (!top_suspendable) {
        return NULL;
    }
    PyObject *found = PyObject_CallFunctionObjArgs(context_get, Py_None, NULL);
    if (!found) {
        PyErr_Clear();
    }
    struct entry *entry = found && found != Py_None ? (struct entry *)found : NULL;
    Py_XDECREF(found);
    return first_open(entry);
}

static struct entry *parent_among(struct entry *in_context) {
    in_context = first_open(in_context);
    return innermost_running(in_context && in_context->thread == pthread_self() ? in_context
                                                                                : NULL);
}

struct entry *entry_open(const char *text) {
    struct entry *entry = PyObject_New(struct entry, entry_type);
    if (!entry) {
        return NULL;
    }
    entry->number = 0;
    entry->text = text;
    entry->kind = owner_find(&entry->owner);
    if (entry->kind == OWNER_GENERATOR && !can_follow) {
        entry->kind = OWNER_NONE;
    }
    entry->outer = (struct entry *)Py_XNewRef((PyObject *)innermost_in_context());
    if (entry->kind == OWNER_COROUTINE) {
        PyObject *token = PyObject_CallFunctionObjArgs(context_set, entry, NULL);
        if (!token) {
            Py_CLEAR(entry->owner);
            Py_DECREF(entry);
            return NULL;
        }
        Py_DECREF(token);
    }
    /* Only now, since a call above may have run the garbage collector, which can close any. */
    struct entry *parent = parent_among(entry->outer);
    entry->parent_id = parent ? parent->id : 0;
    open_call(entry, parent);
    entry->id = entry->number;
    return entry;
}

void entry_close(struct entry *entry) {
    if (entry->number != 0) {
        close_call(entry);
    }
    entry->text = NULL;
    Py_CLEAR(entry->owner);
}

/* Closes the calls that this thread has opened since the mark. Lists them, the innermost first. */
static PyObject *suspend_regions(PyObject *module, PyObject *mark_object) {
    (void)module;
    uint64_t mark = PyLong_AsUnsignedLongLong(mark_object);
    PyObject *held = PyErr_Occurred() ? NULL : PyList_New(0);
    BEGIN_EXCLUSIVE();
    for (struct entry *plain = top_plain, *suspendable = top_suspendable; held;) {
        bool plain_is_later = !suspendable || (plain && plain->number > suspendable->number);
        struct entry **next = plain_is_later ? &plain : &suspendable;
        struct entry *entry = *next;
        if (!entry || entry->number <= mark) {
            break;
        }
        *next = entry->below;
        if (entry->thread == pthread_self()) {
            close_call(entry);
            if (PyList_Append(held, (PyObject *)entry) < 0) {
                Py_CLEAR(held);
            }
        }
    }
    END_EXCLUSIVE();
    return held;
}

static struct entry *held_at(PyObject *held, Py_ssize_t index) {
    return (struct entry *)PyList_GetItem(held, index);
}

static PyObject *reopen(PyObject *held) {
    struct entry *innermost = parent_among(NULL);
    uint64_t mark = entries_made;
    Py_ssize_t count = PyList_Size(held);
    for (Py_ssize_t i = count - 1; i >= 0; i--) {
        struct entry *entry = held_at(held, i);
        if (!Py_IS_TYPE((PyObject *)entry, entry_type)) {
            return PyErr_Format(PyExc_TypeError, "the list must come from suspend_regions");
        }
        struct entry *parent = NULL;
        for (Py_ssize_t j = i + 1; j < count && !parent; j++) {
            parent = held_at(held, j)->id == entry->parent_id ? held_at(held, j) : NULL;
        }
        if (entry->text && entry->number == 0) {
            open_call(entry, parent && parent->number != 0 ? parent : innermost);
        }
    }
    return count < 0 ? NULL : PyLong_FromUnsignedLongLong(mark);
}

/* Opens those calls again, under the innermost region. Returns the mark for suspend_regions. */
static PyObject *resume_regions(PyObject *module, PyObject *held) {
    (void)module;
    PyObject *mark;
    BEGIN_EXCLUSIVE();
    mark = reopen(held);
    END_EXCLUSIVE();
    return mark;
}

/* Python frees the states of daemon threads as it shuts down, and they may still launch. */
static PyObject *stop_following(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    pthread_mutex_lock(&lists_lock);
    can_follow = false;
    pthread_mutex_unlock(&lists_lock);
    Py_RETURN_NONE;
}

static void renew_lock_in_child(void) {
    pthread_mutex_init(&lists_lock, NULL);
}

static void entry_dealloc(PyObject *object) {
    Py_XDECREF((PyObject *)((struct entry *)object)->outer);
    PyObject_Free(object);
    Py_DECREF(entry_type);
}

static int make_context_variable(void) {
    PyObject *module = PyImport_ImportModule("contextvars");
    PyObject *variable =
        module ? PyObject_CallMethod(module, "ContextVar", "s", "gputime.region") : NULL;
    context_get = variable ? PyObject_GetAttrString(variable, "get") : NULL;
    context_set = context_get ? PyObject_GetAttrString(variable, "set") : NULL;
    Py_XDECREF(module);
    Py_XDECREF(variable);
    return context_set ? 0 : -1;
}

int entries_prepare(PyObject *module) {
    static PyMethodDef functions[] = {{"suspend_regions", suspend_regions, METH_O, NULL},
                                      {"resume_regions", resume_regions, METH_O, NULL},
                                      {"stop_following", stop_following, METH_NOARGS, NULL},
                                      {0}};
    static PyType_Slot slots[] = {{Py_tp_dealloc, entry_dealloc}, {0}};
    static PyType_Spec spec = {"gputime._core.entry", sizeof(struct entry), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    can_follow = interpreter_learn();
    pthread_atfork(NULL, NULL, renew_lock_in_child);
    entry_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return entry_type && make_context_variable() == 0 ? PyModule_AddFunctions(module, functions)
                                                      : -1;
}
