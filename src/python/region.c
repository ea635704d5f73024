/* gputime.region. The library closes each call by its handle; the work here is to choose its
 * parent, which must not be a region that a suspended generator or another task left open. */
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
    PyObject *owner;       /* the frame that may be suspended while it is open, or NULL */
    struct entry *earlier; /* an open entry into the same region object; a reference */
    struct entry *outer;   /* a coroutine's: the one before it in its context; a reference */
    struct entry *below;   /* its neighbours in its list of open entries */
    struct entry *above;
    bool in_context;
};

struct region {
    PyObject base;
    PyObject *name;
    PyObject *keeper;
    const char *text;
    struct entry *latest; /* a reference */
};

static PyTypeObject *entry_type;
static PyObject *context_get;
static PyObject *context_set;
static struct entry *top;
static struct entry *top_in_contexts; /* a list apart, since a server's tasks may have thousands */
static uint64_t entries_made;

static void entry_dealloc(PyObject *object) {
    Py_XDECREF((PyObject *)((struct entry *)object)->outer);
    PyObject_Free(object);
    Py_DECREF(entry_type);
}

/* A task inherits its creator's context, so its regions nest under the creator's. */
static struct entry *innermost_in_context(void) {
    PyObject *found =
        top_in_contexts ? PyObject_CallFunctionObjArgs(context_get, Py_None, NULL) : NULL;
    struct entry *entry = found && found != Py_None ? (struct entry *)found : NULL;
    Py_XDECREF(found);
    if (top_in_contexts && !found) {
        PyErr_Clear();
    }
    while (entry && entry->number == 0) {
        entry = entry->outer;
    }
    return entry;
}

/* Asking a frame can start the garbage collector, whose finalisers may close any entry. */
static struct entry *innermost_running(pthread_t thread) {
    struct entry *entry = top;
    while (entry && (entry->thread != thread || entry->owner)) {
        if (entry->thread != thread) {
            entry = entry->below;
            continue;
        }
        Py_INCREF((PyObject *)entry);
        bool running = owner_is_running(entry->owner);
        struct entry *next = entry->number == 0 ? top : running ? entry : entry->below;
        bool found = running && entry->number != 0;
        Py_DECREF(entry);
        entry = next;
        if (found) {
            break;
        }
    }
    return entry;
}

static void open_call(struct entry *entry, const struct entry *parent) {
    struct entry **list = entry->in_context ? &top_in_contexts : &top;
    entry->below = *list;
    entry->above = NULL;
    if (*list) {
        (*list)->above = entry;
    }
    *list = entry;
    entry->number = ++entries_made;
    api->call_open(entry->call, entry->text, parent ? parent->call : NULL);
}

static void close_call(struct entry *entry) {
    struct entry **list = entry->in_context ? &top_in_contexts : &top;
    api->call_close(entry->call);
    entry->number = 0;
    *(entry->above ? &entry->above->below : list) = entry->below;
    if (entry->below) {
        entry->below->above = entry->above;
    }
}

static PyObject *region_enter(PyObject *self, PyObject *unused) {
    (void)unused;
    struct region *region = (struct region *)self;
    struct entry *entry = PyObject_New(struct entry, entry_type);
    if (!entry) {
        return NULL;
    }
    entry->number = 0;
    entry->thread = pthread_self();
    entry->in_context = owner_find(&entry->owner) == OWNER_COROUTINE;
    struct entry *outer = entry->outer =
        (struct entry *)Py_XNewRef((PyObject *)innermost_in_context());
    if (entry->in_context) {
        PyObject *token = PyObject_CallFunctionObjArgs(context_set, entry, NULL);
        if (!token) {
            Py_CLEAR(entry->owner);
            Py_DECREF(entry);
            return NULL;
        }
        Py_DECREF(token);
    }
    struct entry *parent = innermost_running(entry->thread);
    if (outer && outer->thread == entry->thread && outer->number > (parent ? parent->number : 0)) {
        parent = outer;
    }
    entry->text = region->text;
    entry->parent_id = parent ? parent->id : 0;
    entry->earlier = region->latest;
    region->latest = entry;
    open_call(entry, parent);
    entry->id = entry->number;
    return Py_NewRef(self);
}

static void close_entry(struct entry **link) {
    struct entry *entry = *link;
    if (entry->number != 0) {
        close_call(entry);
    }
    *link = entry->earlier;
    entry->text = NULL;
    Py_CLEAR(entry->owner);
    Py_DECREF(entry);
}

/* One object may be open in several tasks or threads at once. */
static struct entry **own_entry(struct region *region) {
    PyObject *owner;
    owner_find(&owner);
    struct entry **link = &region->latest;
    while (*link && ((*link)->owner != owner || (!owner && (*link)->thread != pthread_self()))) {
        link = &(*link)->earlier;
    }
    Py_XDECREF(owner);
    return *link ? link : &region->latest;
}

static PyObject *region_exit(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    (void)arguments;
    (void)count;
    struct region *region = (struct region *)self;
    struct entry **link =
        region->latest && region->latest->earlier ? own_entry(region) : &region->latest;
    if (*link) {
        close_entry(link);
    }
    Py_RETURN_NONE;
}

/* Closes the calls that this thread has opened since `mark`, and lists them, the innermost first.
 */
static PyObject *suspend_regions(PyObject *module, PyObject *mark_object) {
    (void)module;
    uint64_t mark = PyLong_AsUnsignedLongLong(mark_object);
    PyObject *held = PyErr_Occurred() ? NULL : PyList_New(0);
    for (struct entry *plain = top, *in_context = top_in_contexts; held;) {
        bool plain_is_later = !in_context || (plain && plain->number > in_context->number);
        struct entry **next = plain_is_later ? &plain : &in_context;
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
    return held;
}

static struct entry *held_at(PyObject *held, Py_ssize_t index) {
    return (struct entry *)PyList_GetItem(held, index);
}

/* Opens those calls again, under the innermost region. Returns the mark for suspend_regions. */
static PyObject *resume_regions(PyObject *module, PyObject *held) {
    (void)module;
    struct entry *innermost = innermost_running(pthread_self());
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
            entry->thread = pthread_self();
            open_call(entry, parent && parent->number != 0 ? parent : innermost);
        }
    }
    return count < 0 ? NULL : PyLong_FromUnsignedLongLong(mark);
}

static PyObject *decorate(PyObject *name, PyObject *function) {
    PyObject *module = PyImport_ImportModule("gputime._decorators");
    PyObject *wrapper =
        module ? PyObject_CallMethod(module, "in_region", "OO", name, function) : NULL;
    Py_XDECREF(module);
    return wrapper;
}

static PyObject *region_call(PyObject *self, PyObject *arguments, PyObject *keywords) {
    PyObject *function;
    return PyArg_ParseTupleAndKeywords(arguments, keywords, "O:region", (char *[]){"", NULL},
                                       &function)
               ? decorate(((struct region *)self)->name, function)
               : NULL;
}

static PyObject *region_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    PyObject *name;
    if (!keywords && PyTuple_Size(arguments) == 1) {
        name = PyTuple_GetItem(arguments, 0);
    } else if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:region",
                                            (char *[]){"name", NULL}, &name)) {
        return NULL;
    }
    if (!PyUnicode_CheckExact(name) && PyCallable_Check(name)) {
        return decorate(Py_None, name);
    }
    PyObject *keeper;
    const char *text = name_as_text(name, &keeper);
    struct region *region = text ? PyObject_GC_New(struct region, type) : NULL;
    if (!region) {
        Py_XDECREF(keeper);
        return NULL;
    }
    region->name = Py_NewRef(name);
    region->keeper = keeper;
    region->text = text;
    region->latest = NULL;
    PyObject_GC_Track(region);
    return (PyObject *)region;
}

/* In Python 3.10 a frame owns its variables, so an abandoned generator is in a cycle with us. */
static int region_traverse(PyObject *self, visitproc visit, void *arg) {
    for (struct entry *entry = ((struct region *)self)->latest; entry; entry = entry->earlier) {
        Py_VISIT(entry->owner);
    }
    Py_VISIT(Py_TYPE(self));
    return 0;
}

static void region_dealloc(PyObject *self) {
    struct region *region = (struct region *)self;
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    while (region->latest) {
        close_entry(&region->latest);
    }
    Py_DECREF(region->name);
    Py_DECREF(region->keeper);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

/* A model that keeps a region as an attribute can still be copied and pickled. */
static PyObject *region_reduce(PyObject *self, PyObject *unused) {
    (void)unused;
    return Py_BuildValue("O(O)", Py_TYPE(self), ((struct region *)self)->name);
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

int add_regions(PyObject *module) {
    static PyMethodDef methods[] = {
        {"__enter__", region_enter, METH_NOARGS, NULL},
        {"__exit__", (PyCFunction)(void (*)(void))region_exit, METH_FASTCALL, NULL},
        {"__reduce__", region_reduce, METH_NOARGS, NULL},
        {0}};
    static PyMethodDef functions[] = {{"suspend_regions", suspend_regions, METH_O, NULL},
                                      {"resume_regions", resume_regions, METH_O, NULL},
                                      {0}};
    static PyType_Slot region_slots[] = {
        {Py_tp_doc,
         "region(name)\n--\n\nA named part of the profile: a `with` block or a decorator."},
        {Py_tp_new, region_new},
        {Py_tp_call, region_call},
        {Py_tp_dealloc, region_dealloc},
        {Py_tp_traverse, region_traverse},
        {Py_tp_methods, methods},
        {0}};
    static PyType_Slot entry_slots[] = {{Py_tp_dealloc, entry_dealloc}, {0}};
    static PyType_Spec region_spec = {
        "gputime.region", sizeof(struct region), 0,
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_HAVE_GC, region_slots};
    static PyType_Spec entry_spec = {"gputime._core.entry", sizeof(struct entry), 0,
                                     Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                                     entry_slots};
    entry_type = (PyTypeObject *)PyType_FromSpec(&entry_spec);
    PyObject *type =
        entry_type && make_context_variable() == 0 ? PyType_FromSpec(&region_spec) : NULL;
    int result = PyModule_AddObjectRef(module, "region", type);
    Py_XDECREF(type);
    return result < 0 ? result : PyModule_AddFunctions(module, functions);
}
