#include "python/interpreter.h"

/* A thread's state has its frame and its context among this many words. */
#define STATE_WORDS 40
#define NOWHERE SIZE_MAX

/* Places, in words. */
struct layout {
    size_t state_frame;  /* in a PyThreadState: the innermost frame, or a _PyCFrame that has it */
    size_t cframe_frame; /* in that _PyCFrame */
    size_t object_frame; /* in a frame object, which in 3.10 is the frame itself */
    size_t frame_caller;
};

#define HEAD_WORDS (sizeof(PyObject) / sizeof(void *))

static const struct layout layouts_from_3_10[] = {
    {3, NOWHERE, NOWHERE, HEAD_WORDS + 1},
    {7, 1, HEAD_WORDS + 1, 6},
    {7, 0, HEAD_WORDS + 1, 1},
    /* From 3.13 on the place in the thread's state is searched for. */
    {NOWHERE, NOWHERE, HEAD_WORDS + 1, 1},
};

static struct layout layout;
static size_t state_context = NOWHERE;

static void *word_at(const void *object, size_t place) {
    return object && place != NOWHERE ? ((void *const *)object)[place] : (void *)object;
}

const void *interpreter_innermost_frame(void) {
    return word_at(word_at(PyGILState_GetThisThreadState(), layout.state_frame),
                   layout.cframe_frame);
}

const void *interpreter_caller_of(const void *frame) {
    return word_at(frame, layout.frame_caller);
}

const void *interpreter_frame_of(const PyObject *frame_object) {
    return word_at(frame_object, layout.object_frame);
}

struct search {
    const PyTypeObject *type;
    PyObject *found;
};

static int search_in(PyObject *object, struct search *search);

/* A context keeps its variables in a tree that never changes, whose types are named hamt... */
static int visit_part(PyObject *object, void *argument) {
    struct search *search = argument;
    if (Py_TYPE(object) == search->type) {
        search->found = object;
        return 1;
    }
    const char *type_name = word_at(Py_TYPE(object), sizeof(PyVarObject) / sizeof(void *));
    return strncmp(type_name, "hamt", strlen("hamt")) == 0 ? search_in(object, search) : 0;
}

/* The garbage collector's walk only reads, and spares us the layouts of the tree's nodes. */
static int search_in(PyObject *object, struct search *search) {
    traverseproc traverse = PyType_GetSlot(Py_TYPE(object), Py_tp_traverse);
    return traverse ? traverse(object, visit_part, search) : 0;
}

PyObject *interpreter_context_value(const PyTypeObject *type) {
    PyObject *context = word_at(PyGILState_GetThisThreadState(), state_context);
    struct search search = {type, NULL};
    if (context) {
        search_in(context, &search);
    }
    return search.found;
}

static size_t place_in_state(const void *value) {
    for (size_t place = 0; place < STATE_WORDS; place++) {
        if (word_at(PyThreadState_Get(), place) == value) {
            return place;
        }
    }
    return NOWHERE;
}

static PyObject *note_context(PyObject *context, PyObject *unused) {
    (void)unused;
    state_context = place_in_state(context);
    Py_RETURN_NONE;
}

static bool learn_context(void) {
    static PyMethodDef method = {"note_context", note_context, METH_NOARGS, NULL};
    PyObject *module = PyImport_ImportModule("contextvars");
    PyObject *context = module ? PyObject_CallMethod(module, "Context", NULL) : NULL;
    PyObject *function = context ? PyCFunction_NewEx(&method, context, NULL) : NULL;
    Py_XDECREF(function ? PyObject_CallMethod(context, "run", "O", function) : NULL);
    Py_XDECREF(function);
    Py_XDECREF(context);
    Py_XDECREF(module);
    return state_context != NOWHERE;
}

/* The import that runs this has frames of its own, with no C code between the innermost two. */
static bool learn_frames(void) {
    size_t minor = strtoul(Py_GetVersion() + strlen("3."), NULL, 10);
    layout = layouts_from_3_10[minor < 13 ? minor - 10 : 3];
    PyObject *innermost = (PyObject *)PyEval_GetFrame();
    PyObject *caller = innermost ? PyObject_GetAttrString(innermost, "f_back") : NULL;
    const void *frame = interpreter_frame_of(innermost);
    if (layout.state_frame == NOWHERE) {
        layout.state_frame = place_in_state(frame);
    }
    bool agrees = caller && caller != Py_None && layout.state_frame != NOWHERE &&
                  interpreter_innermost_frame() == frame &&
                  interpreter_caller_of(frame) == interpreter_frame_of(caller);
    Py_XDECREF(caller);
    return agrees;
}

bool interpreter_learn(void) {
    bool learnt = learn_frames() && learn_context();
    PyErr_Clear();
    return learnt;
}
