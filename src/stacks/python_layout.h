/* Where each version of CPython keeps what a stack is read from. tests/stacks/layout.c checks the
 * figures against that version's own headers. */
#ifndef STACKS_PYTHON_LAYOUT_H
#define STACKS_PYTHON_LAYOUT_H

#include <stdint.h>

/* The same in all of them. */
#define OBJECT_TYPE 8
#define OBJECT_LENGTH 16
#define TEXT_HASH 24
#define TEXT_STATE 32
#define BYTES_DATA 32
#define THREAD_INTERPRETER 16

/* Offsets in bytes, and two opcodes. What a version lacks is 0. */
struct python_layout {
    uint16_t minor;
    uint16_t thread_id, thread_frame; /* in 3.11 and 3.12 the latter leads to a _PyCFrame */
    uint16_t cframe_frame;
    uint16_t frame_previous, frame_code, frame_instruction, frame_owner;
    uint16_t code_flags, code_first_line, code_file, code_name, code_lines, code_instructions;
    uint16_t ascii_text, wide_text;
    uint16_t return_value, return_constant;
    uint16_t debug_gc, debug_collecting; /* in _Py_DebugOffsets */
};

/* clang-format off */
static const struct python_layout python_layouts[] = {
    {10, 176, 24, 0,  24, 32, 96,  0,  36, 40, 104, 112, 120,  48,  48, 72,  83,   0,   0,   0},
    {11, 152, 56, 8,  48, 32, 56, 69,  48, 72, 112, 120, 136, 184,  48, 72,  83,   0,   0,   0},
    {12, 136, 56, 0,   8,  0, 56, 70,  48, 68, 112, 120, 136, 192,  40, 56,  83, 121,   0,   0},
    {13, 152, 72, 0,   8,  0, 56, 70,  48, 68, 112, 120, 136, 200,  40, 56,  36, 103,  80, 576},
    {14, 152, 72, 0,   8,  0, 56, 74,  48, 68, 112, 120, 136, 208,  40, 56,  35,   0,  88, 656},
};
/* clang-format on */

/* The interpreter in this process. python.c fills it in before any stack is read. */
struct python {
    struct python_layout at;
    uintptr_t code_type, text_type, bytes_type;
    uintptr_t runtime;
    void *(*this_thread)(void);
    int (*is_finalizing)(void);
};
extern struct python python;

#endif
