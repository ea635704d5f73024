/* Reads which frames and which context the calling thread is running. A launch is made without the
 * GIL, when Python's own functions can't be used, but neither can change while the thread is in a
 * call. Frames are named by the address that the interpreter links them by. */
#ifndef PYTHON_INTERPRETER_H
#define PYTHON_INTERPRETER_H

#include "python/binding.h"

/* Under the GIL. Finds this version's layout, and tries it out. Sets no exception. */
bool interpreter_learn(void);

/* After that has succeeded, these need no GIL. Each gives NULL where there is none. */
const void *interpreter_innermost_frame(void);
const void *interpreter_caller_of(const void *frame);
const void *interpreter_frame_of(const PyObject *frame_object);
/* The value of that type among the variables of the current contextvars.Context. */
PyObject *interpreter_context_value(const PyTypeObject *type);

#endif
