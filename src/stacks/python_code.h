/* From a code object and an instruction in it to a file, function and line. Any thread. */
#ifndef STACKS_PYTHON_CODE_H
#define STACKS_PYTHON_CODE_H

#include "stacks/peek.h"
#include "stacks/places.h"

struct python_frame {
    uintptr_t address;
    uintptr_t code;
    uint32_t offset; /* of the instruction, in bytes */
    /* Code objects are freed and their addresses used again, so a place is found by this hash. */
    uint64_t mark;
    struct place *place; /* NULL while the mark is new */
};

/* Stands for the frames that the interpreter adds, and hides from tracebacks. */
extern struct place hidden_place;

/* Fills in `mark` and `place`. False if that is no code object. */
bool python_code_identify(struct peek how, struct python_frame *frame);

/* A hash of a whole stack of the calling thread, which takes no look-up. Start from zeros. */
struct stack_mark {
    uint64_t hash;
    uintptr_t file; /* of the last frame that was added */
};
/* False if that is no code object. */
bool python_code_add_to_mark(struct stack_mark *mark, const struct python_frame *frame);

/* For a frame with a new mark. NULL if the code has changed since, or if there is no room. */
struct place *python_code_learn(struct peek how, const struct python_frame *frame);

#endif
