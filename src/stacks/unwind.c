#include "stacks/unwind.h"

#include <string.h>

/* DWARF's numbers for the registers. */
#if defined(__x86_64__)
#define FRAME_POINTER 6
#define STACK_POINTER 7
#else
#define FRAME_POINTER 29
#define STACK_POINTER 31
#endif
#define NO_REGISTER UINT64_MAX
#define REMEMBERED_LIMIT 8

struct row {
    uint64_t base; /* the register that the frame's address is counted from */
    int64_t frame_offset;
    int64_t return_offset;
    int64_t saved_offset;
};

struct program {
    const uint8_t *next;
    uint64_t code_unit;
    int64_t data_unit;
    uint64_t return_register;
    uintptr_t pc; /* from which `row` holds */
    struct row row;
    struct row initial;
    struct row remembered[REMEMBERED_LIMIT];
    size_t remembered_count;
};

static uint32_t take(struct program *program, size_t bytes) {
    uint32_t value = 0;
    memcpy(&value, program->next, bytes);
    program->next += bytes;
    return value;
}

static uint64_t take_variable(struct program *program, bool is_signed) {
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *program->next++;
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

static uint64_t take_unsigned(struct program *program) {
    return take_variable(program, false);
}

static int64_t take_offset(struct program *program, bool is_signed) {
    return (int64_t)take_variable(program, is_signed) * program->data_unit;
}

static void skip_block(struct program *program) {
    uint64_t bytes = take_unsigned(program);
    program->next += bytes;
}

static void set_saved(struct program *program, uint64_t number, int64_t offset) {
    if (number == FRAME_POINTER) {
        program->row.saved_offset = offset;
    } else if (number == program->return_register) {
        program->row.return_offset = offset;
    }
}

static void restore(struct program *program, uint64_t number) {
    set_saved(program, number,
              number == FRAME_POINTER ? program->initial.saved_offset
                                      : program->initial.return_offset);
}

/* The instructions that describe one register. A place that isn't on the stack counts as none. */
static void run_for_register(struct program *program, uint8_t code) {
    uint64_t number = take_unsigned(program);
    if (code == 0x05 || code == 0x11) { /* offset_extended, and its signed form */
        set_saved(program, number, take_offset(program, code == 0x11));
    } else if (code == 0x06) { /* restore_extended */
        restore(program, number);
    } else {
        set_saved(program, number, 0);
    }
    if (code == 0x10 || code == 0x16) { /* expression, val_expression */
        skip_block(program);
    } else if (code == 0x09 || code == 0x14 || code == 0x15) { /* register, val_offset */
        take_unsigned(program);
    }
}

static bool run_extended(struct program *program, uint8_t code) {
    struct row *row = &program->row;
    switch (code) {
    case 0x00: /* nop */
    case 0x2d: /* AArch64's return address is signed from here on */
        return true;
    case 0x02 ... 0x04: /* advance_loc1, 2 and 4 */
        program->pc += take(program, (size_t)1 << (code - 2)) * program->code_unit;
        return true;
    case 0x05 ... 0x09:
    case 0x10 ... 0x11:
    case 0x14 ... 0x16:
        run_for_register(program, code);
        return true;
    case 0x0a: /* remember_state */
        if (program->remembered_count == REMEMBERED_LIMIT) {
            return false;
        }
        program->remembered[program->remembered_count++] = *row;
        return true;
    case 0x0b: /* restore_state */
        if (program->remembered_count == 0) {
            return false;
        }
        *row = program->remembered[--program->remembered_count];
        return true;
    case 0x0c: /* def_cfa */
        row->base = take_unsigned(program);
        row->frame_offset = (int64_t)take_unsigned(program);
        return true;
    case 0x0d: /* def_cfa_register */
        row->base = take_unsigned(program);
        return true;
    case 0x0e: /* def_cfa_offset */
        row->frame_offset = (int64_t)take_unsigned(program);
        return true;
    case 0x0f: /* def_cfa_expression */
        row->base = NO_REGISTER;
        skip_block(program);
        return true;
    case 0x2e: /* GNU_args_size */
        take_unsigned(program);
        return true;
    default:
        return false;
    }
}

static bool run(struct program *program, const uint8_t *end, uintptr_t pc) {
    while (program->next < end && program->pc <= pc) {
        uint8_t code = *program->next++;
        uint64_t operand = code & 0x3f;
        if (code >> 6 == 1) { /* advance_loc */
            program->pc += operand * program->code_unit;
        } else if (code >> 6 == 2) { /* offset */
            set_saved(program, operand, take_offset(program, false));
        } else if (code >> 6 == 3) {
            restore(program, operand);
        } else if (!run_extended(program, code)) {
            return false;
        }
    }
    return true;
}

/* The entry that a group of functions shares. */
static bool run_common(struct program *program, const uint8_t *entry) {
    program->next = entry;
    const uint8_t *end = entry + 4 + take(program, 4);
    program->next += 5;
    const char *augmentation = (const char *)program->next;
    if (augmentation[0] != 'z') {
        return false;
    }
    program->next += strlen(augmentation) + 1;
    program->code_unit = take_unsigned(program);
    program->data_unit = (int64_t)take_variable(program, true);
    program->return_register = take_unsigned(program);
    skip_block(program);
    bool understood = run(program, end, UINTPTR_MAX);
    program->initial = program->row;
    return understood;
}

/* Linkers write the index in one form: pairs of 32-bit offsets, sorted by the functions' starts. */
static const int32_t *find_function(const uint8_t *index, uintptr_t pc) {
    if (memcmp(index, "\x01\x1b\x03\x3b", 4) != 0) {
        return NULL;
    }
    const int32_t *pairs = (const int32_t *)index + 3;
    size_t low = 0;
    for (size_t high = (uint32_t)pairs[-1]; low < high;) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)(index + pairs[2 * middle]) <= pc) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low ? &pairs[2 * (low - 1)] : NULL;
}

bool unwind_rule_at(const uint8_t *index, uintptr_t pc, struct unwind_rule *rule) {
    const int32_t *pair = index ? find_function(index, pc) : NULL;
    if (!pair) {
        return false;
    }
    const uint8_t *entry = index + pair[1];
    struct program program = {.next = entry, .row.base = NO_REGISTER};
    const uint8_t *end = entry + 4 + take(&program, 4);
    const uint8_t *common = entry + 4 - take(&program, 4);
    uintptr_t start = (uintptr_t)(entry + 8 + (int32_t)take(&program, 4));
    uint32_t length = take(&program, 4);
    /* The first test fails where addresses are not in the usual form, 32 bits from the field. */
    if (start != (uintptr_t)(index + pair[0]) || pc - start >= length ||
        !run_common(&program, common)) {
        return false;
    }
    program.next = entry + 16;
    program.pc = start;
    skip_block(&program);
    const struct row *row = &program.row;
    if (!run(&program, end, pc) || row->return_offset == 0 || row->frame_offset > INT32_MAX ||
        (row->base != FRAME_POINTER && row->base != STACK_POINTER)) {
        return false;
    }
    *rule = (struct unwind_rule){(int32_t)row->frame_offset, (int32_t)row->return_offset,
                                 (int32_t)row->saved_offset, row->base == FRAME_POINTER};
    return true;
}
