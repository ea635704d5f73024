#include "python/binding.h"

#include <dlfcn.h>

const struct gputime_api_ *api;
#ifdef Py_GIL_DISABLED
PyObject *exclusive_object;
#endif

/* A name from a file system may hold surrogates, and any name a NUL: both are shown as escapes. */
const char *name_as_text(PyObject *name, PyObject **keeper) {
    *keeper = NULL;
    if (!PyUnicode_Check(name)) {
        PyErr_Format(PyExc_TypeError, "a name must be a str, not %R", (PyObject *)Py_TYPE(name));
        return NULL;
    }
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(name, &length);
    if (text && strlen(text) == (size_t)length) {
        *keeper = Py_NewRef(name);
        return text;
    }
    PyErr_Clear();
    PyObject *bytes = PyUnicode_AsEncodedString(name, "utf-8", "backslashreplace");
    *keeper =
        bytes ? PyObject_CallMethod(bytes, "replace", "y#y", "", (Py_ssize_t)1, "\\x00") : NULL;
    Py_XDECREF(bytes);
    return *keeper ? PyBytes_AsString(*keeper) : NULL;
}

static PyObject *begin(PyObject *module, PyObject *name) {
    (void)module;
    PyObject *keeper;
    const char *text = name_as_text(name, &keeper);
    if (!text) {
        return NULL;
    }
    api->begin(text);
    Py_DECREF(keeper);
    Py_RETURN_NONE;
}

#define PLAIN_FUNCTION(name)                                      \
    static PyObject *call_##name(PyObject *module, PyObject *_) { \
        (void)module;                                             \
        (void)_;                                                  \
        api->name();                                              \
        Py_RETURN_NONE;                                           \
    }
PLAIN_FUNCTION(end)
PLAIN_FUNCTION(step)
PLAIN_FUNCTION(pause)
PLAIN_FUNCTION(resume)
PLAIN_FUNCTION(reset)

static PyObject *print(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    PyThreadState *state = PyEval_SaveThread();
    int status = api->print();
    PyEval_RestoreThread(state);
    return PyBool_FromLong(status == GPUTIME_OK);
}

static PyObject *inside(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    return PyBool_FromLong(api->inside());
}

/* RTLD_LOCAL: opened this late the library would catch only some of the program's CUDA calls. */
static void *open_own_copy(void) {
    Dl_info self;
    const char *slash = dladdr(&api, &self) ? strrchr(self.dli_fname, '/') : NULL;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*slibgputime.so", slash ? (int)(slash + 1 - self.dli_fname) : 0,
             slash ? self.dli_fname : "");
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        PyErr_Format(PyExc_ImportError, "gputime can't load its library: %s", dlerror());
    }
    return library;
}

static int find_library(void) {
    void *library = dlsym(RTLD_DEFAULT, "gputime_step") ? RTLD_DEFAULT : open_own_copy();
    if (PyErr_Occurred()) {
        return -1;
    }
    union gputime_entry_ entry = {.address = dlsym(library, "gputime_api")};
    api = entry.address ? entry.api() : NULL;
    if (!api || api->size < sizeof *api || api->binding->size != sizeof *api->binding) {
        PyErr_SetString(PyExc_ImportError,
                        "the libgputime.so in this process is not that of the gputime package; "
                        "start the program with the package's own `gputime run`");
        return -1;
    }
    api->take_nvtx();
    return 0;
}

static PyMethodDef functions[] = {
    {"begin", begin, METH_O, "Open a region on this thread; end() closes it."},
    {"end", call_end, METH_NOARGS, "Close the innermost region that begin() opened."},
    {"step", call_step, METH_NOARGS, "End one iteration and begin the next."},
    {"pause", call_pause, METH_NOARGS, "Stop recording the profile."},
    {"resume", call_resume, METH_NOARGS, "Record the profile again."},
    {"reset", call_reset, METH_NOARGS, "Forget the profile so far."},
    {"print", print, METH_NOARGS, NULL},
    {"inside", inside, METH_NOARGS, "Whether this thread is inside a region or a timer."},
    {0}};

PyMODINIT_FUNC PyInit__core(void) {
    static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gputime._core",
                                            .m_size = -1, .m_methods = functions};
    PyObject *module = find_library() == 0 ? PyModule_Create(&definition) : NULL;
    if (module && (owners_prepare() < 0 || add_regions(module) < 0 || add_timers(module) < 0 ||
                   add_reports(module) < 0)) {
        Py_CLEAR(module);
    }
#ifdef Py_GIL_DISABLED
    /* Otherwise the import would turn the GIL on for the whole program. */
    if (module) {
        exclusive_object = Py_NewRef(module);
        PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
    }
#endif
    return module;
}
