/* Timers, groups and trackers as capsules; the package's classes wrap them. The GIL is released
 * only where a call may wait, since getting it back can take milliseconds. */
#include "python/binding.h"

#define TIMER "gputime_timer"
#define GROUP "gputime_group"
#define TRACKER "gputime_tracker"
/* Enough for any name as the library shows it, with its figures. */
#define LINE_BYTES 2048

static PyObject *timer_error;

static PyObject *raise_status(int status) {
    PyErr_SetString(status == GPUTIME_NO_MEMORY ? PyExc_MemoryError
                    : status == GPUTIME_BAD_UNIT || status == GPUTIME_BAD_ARGUMENT
                        ? PyExc_ValueError
                        : timer_error,
                    api->status_text(status));
    return NULL;
}

static PyObject *none_or_raise(int status) {
    return status == GPUTIME_OK ? Py_NewRef(Py_None) : raise_status(status);
}

static PyObject *text_or_raise(int status, const char *text) {
    return status == GPUTIME_OK ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                                : raise_status(status);
}

static PyThreadState *release_if(bool waits) {
    return waits ? PyEval_SaveThread() : NULL;
}

static void reacquire(PyThreadState *state) {
    if (state) {
        PyEval_RestoreThread(state);
    }
}

/* None stands for one that is turned off. */
static PyObject *wrap(int status, void *handle, const char *kind, PyCapsule_Destructor destroy) {
    return status == GPUTIME_OK && handle ? PyCapsule_New(handle, kind, destroy)
                                          : none_or_raise(status);
}

#define HANDLE(type, kind)                                                       \
    static int to_##type(PyObject *object, gputime_##type **handle) {            \
        *handle = object == Py_None ? NULL : PyCapsule_GetPointer(object, kind); \
        return *handle || object == Py_None;                                     \
    }                                                                            \
    static void destroy_##type(PyObject *capsule) {                              \
        api->type##_free(PyCapsule_GetPointer(capsule, kind));                   \
    }
HANDLE(timer, TIMER)
HANDLE(group, GROUP)
HANDLE(tracker, TRACKER)

static int to_count(PyObject *object, uint64_t *count) {
    PyObject *number = PyNumber_Index(object);
    *count = number ? PyLong_AsUnsignedLongLong(number) : 0;
    Py_XDECREF(number);
    if (number && PyErr_Occurred()) {
        PyErr_Format(PyExc_ValueError, "a count must be from 0 to 2**64 - 1, not %R", object);
    }
    return !PyErr_Occurred();
}

#define FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *arguments)

FUNCTION(format_time) {
    double seconds;
    const char *unit;
    char text[64];
    return PyArg_ParseTuple(arguments, "dz", &seconds, &unit)
               ? text_or_raise(api->format_time(seconds, unit, text, sizeof text), text)
               : NULL;
}

FUNCTION(timer_new) {
    PyObject *name;
    PyObject *keeper;
    unsigned flags;
    const char *text =
        PyArg_ParseTuple(arguments, "OI", &name, &flags) ? name_as_text(name, &keeper) : NULL;
    if (!text) {
        return NULL;
    }
    gputime_timer *timer = NULL;
    int status = api->timer_new(&timer, text, flags, gputime_own_heap_());
    Py_DECREF(keeper);
    return wrap(status, timer, TIMER, destroy_timer);
}

FUNCTION(timer_start) {
    gputime_timer *timer;
    uint64_t stream;
    int device;
    int waits;
    if (!PyArg_ParseTuple(arguments, "O&O&ip", to_timer, &timer, to_count, &stream, &device,
                          &waits)) {
        return NULL;
    }
    PyThreadState *state = release_if(waits);
    int status = api->timer_start(timer, (void *)(uintptr_t)stream, device);
    reacquire(state);
    return none_or_raise(status);
}

FUNCTION(timer_stop) {
    gputime_timer *timer;
    int waits;
    if (!PyArg_ParseTuple(arguments, "O&p", to_timer, &timer, &waits)) {
        return NULL;
    }
    PyThreadState *state = release_if(waits);
    int status = api->timer_stop(timer);
    reacquire(state);
    return none_or_raise(status);
}

FUNCTION(timer_reset) {
    gputime_timer *timer;
    if (!PyArg_ParseTuple(arguments, "O&", to_timer, &timer)) {
        return NULL;
    }
    api->timer_reset(timer);
    Py_RETURN_NONE;
}

FUNCTION(timer_running) {
    gputime_timer *timer;
    return PyArg_ParseTuple(arguments, "O&", to_timer, &timer)
               ? PyBool_FromLong(api->timer_running(timer))
               : NULL;
}

FUNCTION(timer_read) {
    gputime_timer *timer;
    unsigned flags;
    if (!PyArg_ParseTuple(arguments, "O&I", to_timer, &timer, &flags)) {
        return NULL;
    }
    struct gputime_reading reading;
    PyThreadState *state = release_if(flags != GPUTIME_CPU);
    int status = api->timer_read(timer, flags, &reading);
    reacquire(state);
    return status == GPUTIME_OK
               ? Py_BuildValue("dddddK", reading.cpu, reading.gpu, reading.elapsed, reading.mean,
                               reading.trimmed_mean, (unsigned long long)reading.count)
               : raise_status(status);
}

FUNCTION(timer_line) {
    gputime_timer *timer;
    const char *unit;
    if (!PyArg_ParseTuple(arguments, "O&z", to_timer, &timer, &unit)) {
        return NULL;
    }
    char text[LINE_BYTES];
    PyThreadState *state = release_if(true);
    int status = api->timer_line(timer, unit, text, sizeof text);
    reacquire(state);
    return text_or_raise(status, text);
}

FUNCTION(group_new) {
    unsigned flags;
    if (!PyArg_ParseTuple(arguments, "I", &flags)) {
        return NULL;
    }
    gputime_group *group = NULL;
    int status = api->group_new(&group, flags, gputime_own_heap_());
    return wrap(status, group, GROUP, destroy_group);
}

static void release_group(PyObject *capsule) {
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

/* The timer's capsule keeps the group's alive. */
FUNCTION(group_timer) {
    gputime_group *group;
    PyObject *name;
    PyObject *keeper;
    const char *text = PyArg_ParseTuple(arguments, "O&O", to_group, &group, &name)
                           ? name_as_text(name, &keeper)
                           : NULL;
    if (!text) {
        return NULL;
    }
    gputime_timer *timer = api->group_timer(group, text);
    Py_DECREF(keeper);
    PyObject *capsule =
        wrap(timer || !group ? GPUTIME_OK : GPUTIME_NO_MEMORY, timer, TIMER, release_group);
    if (capsule && timer) {
        PyCapsule_SetContext(capsule, Py_NewRef(PyTuple_GetItem(arguments, 0)));
    }
    return capsule;
}

FUNCTION(group_line) {
    gputime_group *group;
    PyObject *names;
    double normalizer;
    unsigned flags;
    const char *unit;
    if (!PyArg_ParseTuple(arguments, "O&O!dIz", to_group, &group, &PyTuple_Type, &names,
                          &normalizer, &flags, &unit)) {
        return NULL;
    }
    size_t count = (size_t)PyTuple_Size(names);
    const char **texts = PyMem_Calloc(count + 1, sizeof *texts);
    PyObject **keepers = PyMem_Calloc(count + 1, sizeof(PyObject *));
    char *text = PyMem_Calloc(count + 1, LINE_BYTES);
    bool ready = texts && keepers && text;
    if (!ready) {
        PyErr_NoMemory();
    }
    for (size_t i = 0; ready && i < count; i++) {
        texts[i] = name_as_text(PyTuple_GetItem(names, (Py_ssize_t)i), &keepers[i]);
        ready = texts[i];
    }
    PyObject *line = NULL;
    if (ready) {
        PyThreadState *state = release_if(true);
        int status =
            api->group_line(group, texts, normalizer, flags, unit, text, (count + 1) * LINE_BYTES);
        reacquire(state);
        line = text_or_raise(status, text);
    }
    for (size_t i = 0; keepers && i < count; i++) {
        Py_XDECREF(keepers[i]);
    }
    PyMem_Free(texts);
    PyMem_Free(keepers);
    PyMem_Free(text);
    return line;
}

FUNCTION(tracker_new) {
    PyObject *name;
    PyObject *keeper;
    int mode;
    uint64_t total;
    uint64_t start;
    const char *text =
        PyArg_ParseTuple(arguments, "OiO&O&", &name, &mode, to_count, &total, to_count, &start)
            ? name_as_text(name, &keeper)
            : NULL;
    if (!text) {
        return NULL;
    }
    gputime_tracker *tracker = NULL;
    int status = api->tracker_new(&tracker, text, mode, total, start, gputime_own_heap_());
    Py_DECREF(keeper);
    return wrap(status, tracker, TRACKER, destroy_tracker);
}

FUNCTION(tracker_mark) {
    gputime_tracker *tracker;
    int mark;
    uint64_t count;
    return PyArg_ParseTuple(arguments, "O&iO&", to_tracker, &tracker, &mark, to_count, &count)
               ? none_or_raise(api->tracker_mark(tracker, mark, count))
               : NULL;
}

#define STATS(stats)                                                                         \
    (unsigned long long)(stats).count, (stats).last, (stats).mean, (stats).min, (stats).max, \
        (stats).sum

FUNCTION(tracker_read) {
    gputime_tracker *tracker;
    if (!PyArg_ParseTuple(arguments, "O&", to_tracker, &tracker)) {
        return NULL;
    }
    struct gputime_progress now = {0};
    api->tracker_read(tracker, &now);
    return Py_BuildValue("((Kddddd)(Kddddd)(Kddddd)(Kddddd))KKKdd", STATS(now.data),
                         STATS(now.step), STATS(now.iter), STATS(now.epoch),
                         (unsigned long long)now.done, (unsigned long long)now.total,
                         (unsigned long long)now.samples, now.samples_per_second, now.eta);
}

int add_timers(PyObject *module) {
#define ROW(name) \
    { #name, name, METH_VARARGS, NULL }
    static PyMethodDef functions[] = {ROW(format_time),  ROW(timer_new),    ROW(timer_start),
                                      ROW(timer_stop),   ROW(timer_reset),  ROW(timer_running),
                                      ROW(timer_read),   ROW(timer_line),   ROW(group_new),
                                      ROW(group_timer),  ROW(group_line),   ROW(tracker_new),
                                      ROW(tracker_mark), ROW(tracker_read), {0}};
#define CONSTANT(name) \
    { #name, GPUTIME_##name }
    static const struct {
        const char *name;
        long value;
    } constants[] = {CONSTANT(CPU),           CONSTANT(GPU),
                     CONSTANT(SYNC),          CONSTANT(OFF),
                     CONSTANT(RESET),         CONSTANT(MEMORY),
                     CONSTANT(TRAIN),         CONSTANT(VAL),
                     CONSTANT(TEST),          CONSTANT(MARK_ITER),
                     CONSTANT(MARK_DATA),     CONSTANT(MARK_STEP),
                     CONSTANT(MARK_EPOCH),    CONSTANT(MARK_EPOCH_BEGIN),
                     CONSTANT(MARK_EPOCH_END)};
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++) {
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) < 0) {
            return -1;
        }
    }
    timer_error = PyErr_NewExceptionWithDoc(
        "gputime.TimerError", "A timer was started twice, stopped while idle, or read too early.",
        PyExc_RuntimeError, NULL);
    return PyModule_AddObjectRef(module, "TimerError", timer_error) < 0
               ? -1
               : PyModule_AddFunctions(module, functions);
}
