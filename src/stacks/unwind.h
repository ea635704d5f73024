/* Reads from .eh_frame how to get from a function's frame to its caller's. The compiler's own
 * unwinder would load libgcc_s into the program, and takes microseconds a frame. Any thread. */
#ifndef STACKS_UNWIND_H
#define STACKS_UNWIND_H

#include <stdbool.h>
#include <stdint.h>

/* The frame's address is the caller's stack pointer. */
struct unwind_rule {
    int32_t frame_offset;  /* from the stack pointer, or from the frame pointer */
    int32_t return_offset; /* where the return address is saved, from the frame's address */
    int32_t saved_offset;  /* the same for the caller's frame pointer; 0 if it is unchanged */
    bool from_frame_pointer;
};

/* `index` is the .eh_frame_hdr of the object that holds `pc`. False for the outermost frame, and
 * for one whose rule needs more than those two registers. */
bool unwind_rule_at(const uint8_t *index, uintptr_t pc, struct unwind_rule *rule);

#endif
