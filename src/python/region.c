/* gputime.region: a name, and the entries into it that are open. */
#include "python/entries.h"

struct region {
    PyObject base;
    PyObject *name;
    PyObject *keeper;
    const char *text;
    struct entry *latest; /* a reference */
};

static PyObject *region_enter(PyObject *self, PyObject *unused) {
    (void)unused;
    struct region *region = (struct region *)self;
    struct entry *entry;
    BEGIN_EXCLUSIVE();
    entry = entry_open(region->text);
    if (entry) {
        entry->earlier = region->latest;
        region->latest = entry;
    }
    END_EXCLUSIVE();
    return entry ? Py_NewRef(self) : NULL;
}

static void close_entry(struct entry **link) {
    struct entry *entry = *link;
    *link = entry->earlier;
    entry_close(entry);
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
    BEGIN_EXCLUSIVE();
    struct entry **link =
        region->latest && region->latest->earlier ? own_entry(region) : &region->latest;
    if (*link) {
        close_entry(link);
    }
    END_EXCLUSIVE();
    Py_RETURN_NONE;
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
    if (region->latest) {
        BEGIN_EXCLUSIVE();
        while (region->latest) {
            close_entry(&region->latest);
        }
        END_EXCLUSIVE();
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

static PyObject *region_repr(PyObject *self) {
    return PyUnicode_FromFormat("gputime.region(%R)", ((struct region *)self)->name);
}

int add_regions(PyObject *module) {
    static PyMethodDef methods[] = {
        {"__enter__", region_enter, METH_NOARGS, NULL},
        {"__exit__", (PyCFunction)(void (*)(void))region_exit, METH_FASTCALL, NULL},
        {"__reduce__", region_reduce, METH_NOARGS, NULL},
        {0}};
    static PyType_Slot region_slots[] = {
        {Py_tp_doc,
         "region(name)\n--\n\nA named part of the profile: a `with` block or a decorator."},
        {Py_tp_new, region_new},
        {Py_tp_repr, region_repr},
        {Py_tp_call, region_call},
        {Py_tp_dealloc, region_dealloc},
        {Py_tp_traverse, region_traverse},
        {Py_tp_methods, methods},
        {0}};
    static PyType_Spec region_spec = {
        "gputime.region", sizeof(struct region), 0,
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_HAVE_GC, region_slots};
    PyObject *type = entries_prepare(module) == 0 ? PyType_FromSpec(&region_spec) : NULL;
    int result = PyModule_AddObjectRef(module, "region", type);
    Py_XDECREF(type);
    return result;
}
