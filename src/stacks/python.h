/* Python's stacks, read without the GIL and without touching a reference count. These may change
 * errno. */
#ifndef STACKS_PYTHON_H
#define STACKS_PYTHON_H

#include "stacks/python_code.h"

/* A thread waits at the same few lines over and over. */
struct recent_stacks {
    struct recent_stack {
        uint64_t hash;
        const struct stack *stack;
    } by_hash[16];
};

/* The calling thread's PyThreadState, or 0. The first call looks for the interpreter. */
uintptr_t python_thread(void);

/* Whether this is a Python program: a thread has had frames, or the version is not one we read. */
bool python_runs(void);

/* The calling thread's stack, or NULL. Its frames stand still while it is in our code. */
const struct stack *python_own_stack(uintptr_t thread, struct recent_stacks *recent);

/* The memory of one thread that reads others' stacks. */
struct python_reader {
    struct peek_copies copies;
    struct python_frame first[STACK_DEPTH_LIMIT];
    struct python_frame again[STACK_DEPTH_LIMIT];
    uintptr_t interpreter;
    uintptr_t collecting; /* the address of its flag, or 0 */
};

/* The outer frames of another thread that stood still while they were read, or NULL. `id` is its
 * pthread_t. */
const struct stack *python_sample(struct python_reader *reader, uintptr_t thread, uintptr_t id);

/* Whether that thread's interpreter is collecting garbage. Call it after python_sample. */
bool python_is_collecting(struct python_reader *reader, uintptr_t thread);

#endif
