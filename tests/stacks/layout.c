/* Prints the row of src/stacks/python_layouts.c that one Python's own headers call for. */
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

#define SHOW(name, value) printf("%s %d\n", #name, (int)(value))
#define AT(name, type, member) SHOW(name, offsetof(type, member))

int main(void) {
    SHOW(minor, PY_MINOR_VERSION);
    AT(thread_interpreter, PyThreadState, interp);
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
    return 0;
}
