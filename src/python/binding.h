/* gputime._core: the library's interface for Python, on the stable ABI. All under the GIL. */
#ifndef PYTHON_BINDING_H
#define PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <gputime_binding.h>

/* Where Python has no GIL, these stand in for it around the regions' own data. Like the GIL, they
 * may let another thread in during a call that runs Python code. */
#ifdef Py_GIL_DISABLED
extern PyObject *exclusive_object;
#define BEGIN_EXCLUSIVE() Py_BEGIN_CRITICAL_SECTION(exclusive_object)
#define END_EXCLUSIVE() Py_END_CRITICAL_SECTION()
#else
#define BEGIN_EXCLUSIVE() (void)0
#define END_EXCLUSIVE() (void)0
#endif

/* Set before the module has any function. */
extern const struct gputime_api_ *api;

/* A name as UTF-8, which `*keeper` keeps alive. NULL with an exception set. */
const char *name_as_text(PyObject *name, PyObject **keeper);

/* Each returns -1 with an exception set. */
int add_regions(PyObject *module);
int add_reports(PyObject *module);
int add_timers(PyObject *module);

/* Who may suspend a region that the running Python code opens. */
enum owner_kind {
    OWNER_NONE,
    OWNER_GENERATOR,
    OWNER_COROUTINE
};

/* Gives that frame as a new reference, or NULL for OWNER_NONE. Sets no exception. */
enum owner_kind owner_find(PyObject **frame);
int owners_prepare(void);

#endif
