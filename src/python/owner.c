/* Finds the generator, coroutine or greenlet whose suspension would leave a region open. */
#include "python/binding.h"

/* inspect.CO_GENERATOR and its relatives. */
#define GENERATOR_FLAGS (0x20 | 0x200)
#define COROUTINE_FLAGS (0x80 | 0x100)
#define CACHE_SIZE 512

/* A context manager's own code opens a region on behalf of its caller. */
struct code_facts {
    PyObject *code;
    enum owner_kind kind;
    bool acts_for_caller;
};

static PyObject *back_name;
static PyObject *greenlet_name;
static PyObject *parent_name;
static PyObject *modules;

int owners_prepare(void) {
    back_name = PyUnicode_InternFromString("f_back");
    greenlet_name = PyUnicode_InternFromString("greenlet");
    parent_name = PyUnicode_InternFromString("parent");
    modules = Py_NewRef(PyImport_GetModuleDict());
    return back_name && greenlet_name && parent_name ? 0 : -1;
}

static struct code_facts examine(PyObject *code) {
    static const char *const entering[] = {"__enter__", "__aenter__", "enter_context",
                                           "enter_async_context"};
    PyObject *flags_object = PyObject_GetAttrString(code, "co_flags");
    PyObject *name = flags_object ? PyObject_GetAttrString(code, "co_name") : NULL;
    long flags = name ? PyLong_AsLong(flags_object) : 0;
    struct code_facts facts = {code,
                               flags & GENERATOR_FLAGS   ? OWNER_GENERATOR
                               : flags & COROUTINE_FLAGS ? OWNER_COROUTINE
                                                         : OWNER_NONE,
                               false};
    for (size_t i = 0; name && i < sizeof entering / sizeof *entering; i++) {
        facts.acts_for_caller |= PyUnicode_CompareWithASCIIString(name, entering[i]) == 0;
    }
    Py_XDECREF(flags_object);
    Py_XDECREF(name);
    PyErr_Clear();
    return facts;
}

/* The cache keeps its code objects alive, so that no other can take an address in it. */
static struct code_facts facts_of(PyObject *frame) {
    static struct code_facts cache[CACHE_SIZE];
    PyObject *code = (PyObject *)PyFrame_GetCode((PyFrameObject *)frame);
    struct code_facts *slot = &cache[((uintptr_t)code * 0x9e3779b97f4a7c15 >> 32) % CACHE_SIZE];
    struct code_facts facts = slot->code == code ? *slot : examine(code);
    PyObject *evicted = slot->code;
    *slot = facts;
    Py_XDECREF(evicted);
    return facts;
}

static PyObject *caller_of(PyObject *frame) {
    PyObject *caller = PyObject_GetAttr(frame, back_name);
    if (!caller) {
        PyErr_Clear();
    } else if (caller == Py_None) {
        Py_CLEAR(caller);
    }
    return caller;
}

static enum owner_kind find_among_frames(PyObject **frame) {
    *frame = Py_XNewRef((PyObject *)PyEval_GetFrame());
    while (*frame) {
        struct code_facts facts = facts_of(*frame);
        if (!facts.acts_for_caller && facts.kind == OWNER_NONE) {
            Py_CLEAR(*frame);
            break;
        }
        if (!facts.acts_for_caller && facts.kind == OWNER_COROUTINE) {
            return OWNER_COROUTINE;
        }
        /* A generator that __enter__ runs is contextlib's kind of context manager. */
        PyObject *caller = caller_of(*frame);
        if (!facts.acts_for_caller && !(caller && facts_of(caller).acts_for_caller)) {
            Py_XDECREF(caller);
            return OWNER_GENERATOR;
        }
        Py_DECREF(*frame);
        *frame = caller;
    }
    return OWNER_NONE;
}

/* Other than the thread's main one, which has no parent. */
static bool is_in_greenlet(void) {
    static PyObject *get_current;
    if (!get_current) {
        PyObject *module = PyDict_GetItemWithError(modules, greenlet_name);
        if (!module) {
            return false;
        }
        get_current = PyObject_GetAttrString(module, "getcurrent");
    }
    PyObject *current = get_current ? PyObject_CallNoArgs(get_current) : NULL;
    PyObject *parent = current ? PyObject_GetAttr(current, parent_name) : NULL;
    bool has_parent = parent && parent != Py_None;
    Py_XDECREF(current);
    Py_XDECREF(parent);
    PyErr_Clear();
    return has_parent;
}

enum owner_kind owner_find(PyObject **frame) {
    enum owner_kind kind = find_among_frames(frame);
    /* Under gevent any call may be suspended. Like a task, a greenlet has a context of its own. */
    if (kind == OWNER_NONE && is_in_greenlet()) {
        *frame = Py_XNewRef((PyObject *)PyEval_GetFrame());
        return OWNER_COROUTINE;
    }
    return kind;
}
