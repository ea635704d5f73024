/* Compares a row of src/stacks/python_layout.h with that Python's own headers. */
#define Py_BUILD_CORE
#include <Python.h>
#include <opcode.h>
#include <stddef.h>

#if PY_MINOR_VERSION == 10
#include <frameobject.h>
#define FRAME PyFrameObject
#else
#include <internal/pycore_frame.h>
#define FRAME _PyInterpreterFrame
#endif
#if PY_MINOR_VERSION >= 13
#include <internal/pycore_runtime.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_debug_offsets.h>
#include <internal/pycore_interpframe_structs.h>
#endif

#include "stacks/python_layout.h"

#define SAME(ours, theirs)                                               \
    if ((ours) != (theirs)) {                                            \
        printf("%s is %d, not %d\n", #ours, (int)(theirs), (int)(ours)); \
    }
#define SHOW(name, value) SAME(row->name, value)
#define AT(name, type, member) SHOW(name, offsetof(type, member))

int main(void) {
    const struct python_layout *row = &python_layouts[PY_MINOR_VERSION - 10];
    SHOW(minor, PY_MINOR_VERSION);
    SAME(OBJECT_TYPE, offsetof(PyObject, ob_type));
    SAME(OBJECT_LENGTH, offsetof(PyASCIIObject, length));
    SAME(OBJECT_LENGTH, offsetof(PyVarObject, ob_size));
    SAME(TEXT_HASH, offsetof(PyASCIIObject, hash));
    SAME(TEXT_STATE, offsetof(PyASCIIObject, state));
    SAME(BYTES_DATA, offsetof(PyBytesObject, ob_sval));
    SAME(THREAD_INTERPRETER, offsetof(PyThreadState, interp));
    AT(code_flags, PyCodeObject, co_flags);
    AT(thread_id, PyThreadState, thread_id);
    AT(code_first_line, PyCodeObject, co_firstlineno);
    AT(code_file, PyCodeObject, co_filename);
    AT(code_name, PyCodeObject, co_name);
    AT(code_lines, PyCodeObject, co_linetable);
    SHOW(ascii_text, sizeof(PyASCIIObject));
    SHOW(wide_text, sizeof(PyCompactUnicodeObject));
    SHOW(return_value, RETURN_VALUE);
#ifdef RETURN_CONST
    SHOW(return_constant, RETURN_CONST);
#endif
#if PY_MINOR_VERSION == 10
    AT(thread_frame, PyThreadState, frame);
    AT(frame_previous, FRAME, f_back);
    AT(frame_instruction, FRAME, f_lasti);
    AT(code_instructions, PyCodeObject, co_code);
#else
    AT(frame_previous, FRAME, previous);
    AT(frame_owner, FRAME, owner);
    AT(code_instructions, PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    AT(thread_frame, PyThreadState, cframe);
    AT(cframe_frame, _PyCFrame, current_frame);
    AT(frame_instruction, FRAME, prev_instr);
#endif
#if PY_MINOR_VERSION <= 12
    AT(frame_code, FRAME, f_code);
#else
    AT(thread_frame, PyThreadState, current_frame);
    AT(frame_code, FRAME, f_executable);
    AT(frame_instruction, FRAME, instr_ptr);
    AT(debug_gc, _Py_DebugOffsets, interpreter_state.gc);
    AT(debug_collecting, _Py_DebugOffsets, gc.collecting);
#endif
    printf("3.%d agrees\n", PY_MINOR_VERSION);
    return 0;
}
