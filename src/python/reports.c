/* The profile and the running totals, for the package's snapshot(), metrics() and notebooks. */
#include "python/binding.h"

#define FIRST_ROOM_BYTES ((size_t)1 << 20)

/* Arguments: the form, and the seconds to wait for the GPU's pending work. */
static PyObject *report(PyObject *module, PyObject *arguments) {
    (void)module;
    int form;
    double wait_seconds;
    if (!PyArg_ParseTuple(arguments, "id", &form, &wait_seconds)) {
        return NULL;
    }
    char *text = NULL;
    size_t length = 0;
    enum gputime_outcome_ outcome = GPUTIME_NO_ROOM_;
    PyThreadState *state = PyEval_SaveThread();
    api->binding->await_work((uint64_t)(wait_seconds * 1e9));
    for (size_t room = FIRST_ROOM_BYTES; outcome == GPUTIME_NO_ROOM_; room *= 8) {
        free(text);
        if (!(text = malloc(length = room))) {
            break;
        }
        outcome = api->binding->report((enum gputime_form_)form, text, &length);
    }
    PyEval_RestoreThread(state);

    PyObject *result = NULL;
    if (outcome == GPUTIME_WRITTEN_) {
        result = PyUnicode_DecodeUTF8(text, (Py_ssize_t)length, "replace");
    } else if (outcome == GPUTIME_DISABLED_) {
        result = Py_NewRef(Py_None);
    } else if (outcome == GPUTIME_NO_ROOM_) {
        PyErr_NoMemory();
    } else {
        PyErr_SetString(PyExc_TimeoutError, "gputime could not take a profile: it is out of "
                                            "memory, or blocked in writing a file or stderr");
    }
    free(text);
    return result;
}

static PyObject *totals(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    struct gputime_totals_ sums;
    api->binding->totals(&sums);
    Py_ssize_t devices = GPUTIME_DEVICES_;
    while (devices > 0 && sums.busy_ns[devices - 1] == 0) {
        devices--;
    }
    PyObject *busy = PyTuple_New(devices);
    for (Py_ssize_t i = 0; busy && i < devices; i++) {
        PyObject *ns = PyLong_FromUnsignedLongLong(sums.busy_ns[i]);
        if (!ns || PyTuple_SetItem(busy, i, ns) < 0) {
            Py_CLEAR(busy);
        }
    }
    return Py_BuildValue("kkkkkN", sums.steps, sums.steps_ns, sums.launches, sums.wait_ns,
                         sums.known_ns, busy);
}

static PyObject *interrupted(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    api->binding->interrupted();
    Py_RETURN_NONE;
}

int add_reports(PyObject *module) {
    static PyMethodDef functions[] = {{"report", report, METH_VARARGS, NULL},
                                      {"totals", totals, METH_NOARGS, NULL},
                                      {"interrupted", interrupted, METH_NOARGS, NULL},
                                      {0}};
    bool added =
        PyModule_AddStringConstant(module, "RELEASE", api->binding->release) == 0 &&
        PyModule_AddIntConstant(module, "JSON", GPUTIME_FORM_JSON_) == 0 &&
        PyModule_AddIntConstant(module, "SUMMARY", GPUTIME_FORM_SUMMARY_) == 0 &&
        PyModule_AddIntConstant(module, "SUMMARY_AND_FILES", GPUTIME_FORM_SUMMARY_AND_FILES_) == 0;
    return added ? PyModule_AddFunctions(module, functions) : -1;
}
