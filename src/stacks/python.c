#include "stacks/python.h"

#include "base/hooks.h"
#include "base/log.h"
#include "base/symbols.h"
#include "stacks/python_layout.h"
#include <dlfcn.h>
#include <stdlib.h>

/* A frame's owner from this value on is the interpreter's own, and runs no code of the program. */
#define OWNED_BY_INTERPRETER 3
#define GENERATOR_FLAGS 0x2a0
#define LONGEST_CHAIN 4096
#define READINGS 3

enum stage {
    UNSEARCHED,
    SEARCHING,
    ABSENT,
    UNREADABLE,
    UNTRIED, /* the layout has not yet been checked against a real stack */
    TRUSTED,
};

struct python python;
static _Atomic enum stage stage;

static enum stage search(void) {
    const char *(*get_version)(void) = symbols_find(RTLD_DEFAULT, "Py_GetVersion");
    if (!get_version) {
        return ABSENT;
    }
    const char *version = get_version();
    unsigned long minor = strncmp(version, "3.", 2) == 0 ? strtoul(version + 2, NULL, 10) : 0;
    for (size_t i = 0; i < LENGTH(python_layouts); i++) {
        python.at = python_layouts[i].minor == minor ? python_layouts[i] : python.at;
    }
    python.code_type = (uintptr_t)symbols_find(RTLD_DEFAULT, "PyCode_Type");
    python.text_type = (uintptr_t)symbols_find(RTLD_DEFAULT, "PyUnicode_Type");
    python.bytes_type = (uintptr_t)symbols_find(RTLD_DEFAULT, "PyBytes_Type");
    python.runtime = (uintptr_t)symbols_find(RTLD_DEFAULT, "_PyRuntime");
    python.this_thread = symbols_find(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    python.is_finalizing =
        symbols_find(RTLD_DEFAULT, minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing");
    bool free_threaded = strstr(version, "free-threading");
    if (python.at.minor && !free_threaded && python.code_type && python.this_thread &&
        python.is_finalizing) {
        return UNTRIED;
    }
    log_warning("can't read the stacks of %sPython %.*s, so no lines are named",
                free_threaded ? "free-threaded " : "", (int)strcspn(version, " "), version);
    return UNREADABLE;
}

/* A thread that comes while another searches goes without a stack, once. */
uintptr_t python_thread(void) {
    enum stage expected = UNSEARCHED;
    if (UNLIKELY(LOAD(stage) == UNSEARCHED) &&
        atomic_compare_exchange_strong(&stage, &expected, SEARCHING)) {
        STORE(stage, search());
    }
    return LOAD(stage) >= UNTRIED && !python.is_finalizing() ? (uintptr_t)python.this_thread() : 0;
}

bool python_runs(void) {
    enum stage now = LOAD(stage);
    return now == TRUSTED || now == UNREADABLE || now == SEARCHING;
}

/* Finalising frees the states of daemon threads, though not their frames, and no lock keeps it from
 * doing so just after python_thread has looked. This one word may thus come from freed heap. */
__attribute__((no_sanitize("address", "thread"), noinline)) static uintptr_t
word_of_own_state(uintptr_t address) {
    return *(const volatile uintptr_t *)address;
}

/* The flag is read again before anything that came from the state is followed. */
static HOT_PATH uintptr_t innermost_frame(struct peek how, uintptr_t thread) {
    uintptr_t at = thread + python.at.thread_frame;
    uintptr_t frame = how.copies || how.probes ? peek_word(how, at) : word_of_own_state(at);
    atomic_signal_fence(memory_order_acquire);
    if (!frame || python.is_finalizing()) {
        return 0;
    }
    bool through_cframe = python.at.minor == 11 || python.at.minor == 12;
    return through_cframe ? peek_word(how, frame + python.at.cframe_frame) : frame;
}

/* False for a frame that runs none of the program's code, or has not begun to. */
static HOT_PATH bool read_frame(struct peek how, uintptr_t address, struct python_frame *frame) {
    /* From 3.14 on the low bits say how the reference is counted. */
    uintptr_t code = peek_word(how, address + python.at.frame_code) & ~(uintptr_t)3;
    int64_t offset = -1;
    if (python.at.minor == 10) {
        int32_t index = -1;
        peek(how, &index, address + python.at.frame_instruction, sizeof index);
        offset = 2 * (int64_t)index;
    } else {
        uint8_t owner = OWNED_BY_INTERPRETER;
        peek(how, &owner, address + python.at.frame_owner, sizeof owner);
        uintptr_t instruction = peek_word(how, address + python.at.frame_instruction);
        offset = owner < OWNED_BY_INTERPRETER
                     ? (int64_t)(instruction - code - python.at.code_instructions)
                     : -1;
    }
    frame->address = address;
    frame->code = code;
    frame->offset = (uint32_t)offset;
    return offset >= 0 && offset <= INT32_MAX;
}

/* Of a stack that is too deep, the innermost frames are kept. */
static size_t walk(struct peek how, uintptr_t thread, struct python_frame *frames) {
    size_t count = 0;
    uintptr_t address = innermost_frame(how, thread);
    for (size_t steps = 0; address && count < STACK_DEPTH_LIMIT; steps++) {
        count += read_frame(how, address, &frames[count]);
        if (steps == LONGEST_CHAIN ||
            !peek(how, &address, address + python.at.frame_previous, sizeof address)) {
            return 0;
        }
    }
    return count;
}

static const struct stack *look_up_own_stack(uintptr_t thread) {
    struct peek how = {.probes = LOAD(stage) == UNTRIED};
    struct place *frames[STACK_DEPTH_LIMIT + 1];
    size_t count = 0;
    struct python_frame frame = {0};
    uintptr_t address = innermost_frame(how, thread);
    for (size_t steps = 0; address && count < STACK_DEPTH_LIMIT && steps < LONGEST_CHAIN; steps++) {
        if (read_frame(how, address, &frame)) {
            if (!python_code_identify(how, &frame)) {
                STORE(stage, UNREADABLE);
                LOG_ONCE("this build of Python lays out its frames in an unknown way, so no lines "
                         "are named");
                return NULL;
            }
            frame.place = frame.place ? frame.place : python_code_learn(how, &frame);
            frames[count] = frame.place;
            count += frame.place != &hidden_place;
        }
        address = peek_word(how, address + python.at.frame_previous);
    }
    if (how.probes && count > 0) {
        STORE(stage, TRUSTED);
    }
    frames[count] = NULL;
    return stack_of(frames, count + (address != 0));
}

/* 0 if a frame is not as expected. */
static uint64_t hash_own_stack(uintptr_t thread) {
    const struct peek how = {0};
    struct stack_mark mark = {0};
    uintptr_t address = innermost_frame(how, thread);
    for (size_t count = 0; address && count < STACK_DEPTH_LIMIT;) {
        struct python_frame frame;
        if (read_frame(how, address, &frame)) {
            if (!python_code_add_to_mark(&mark, &frame)) {
                return 0;
            }
            count++;
        }
        address = peek_word(how, address + python.at.frame_previous);
    }
    return mark.hash;
}

const struct stack *python_own_stack(uintptr_t thread, struct recent_stacks *recent) {
    uint64_t hash = LOAD(stage) == TRUSTED ? hash_own_stack(thread) : 0;
    struct recent_stack *known = &recent->by_hash[hash % LENGTH(recent->by_hash)];
    if (hash == 0 || known->hash != hash) {
        *known = (struct recent_stack){hash, look_up_own_stack(thread)};
    }
    return known->stack;
}

/* A frame that has returned stays in memory as it was, under whatever its caller runs next. */
static bool has_returned(struct peek how, const struct python_frame *frame) {
    uintptr_t start = frame->code + python.at.code_instructions;
    start = python.at.minor == 10 ? peek_word(how, start) + BYTES_DATA : start;
    uint8_t opcode = 0;
    return !peek(how, &opcode, start + frame->offset, 1) || opcode == python.at.return_value ||
           (opcode && opcode == python.at.return_constant);
}

/* A generator that has just yielded has lost its callers. */
static bool is_generator(struct peek how, const struct python_frame *frame) {
    uint32_t flags = GENERATOR_FLAGS;
    peek(how, &flags, frame->code + python.at.code_flags, sizeof flags);
    return flags & GENERATOR_FLAGS;
}

/* How many of the first reading's outer `kept` frames a new one has too. The last of them may have
 * moved on to another instruction. The last reading also checks that their code is the same. */
static size_t confirm(struct python_reader *reader, uintptr_t thread, size_t count, size_t kept,
                      bool is_last) {
    struct peek how = {.copies = &reader->copies};
    peek_afresh(how.copies);
    size_t count_again = walk(how, thread, reader->again);
    for (size_t depth = 0; depth < kept && depth < count_again; depth++) {
        const struct python_frame *first = &reader->first[count - 1 - depth];
        struct python_frame again = reader->again[count_again - 1 - depth];
        bool moved = again.offset != first->offset;
        again.offset = first->offset;
        bool is_library = first->place && first->place->key.first &&
                          function_standing(first->place->key.first) < STANDING_PACKAGE;
        if (again.address != first->address || again.code != first->code ||
            (is_last && !is_library &&
             (!python_code_identify(how, &again) || again.mark != first->mark))) {
            return depth;
        }
        if (moved) {
            return depth + 1;
        }
    }
    return lesser(kept, count_again);
}

const struct stack *python_sample(struct python_reader *reader, uintptr_t thread, uintptr_t id) {
    struct peek how = {.copies = &reader->copies};
    peek_afresh(how.copies);
    /* A state that was freed may be another thread's by now. */
    bool is_its_own = LOAD(stage) == TRUSTED && peek_word(how, thread + python.at.thread_id) == id;
    size_t count = is_its_own ? walk(how, thread, reader->first) : 0;
    bool is_cut = count == STACK_DEPTH_LIMIT;
    if (count == 0 || (!is_cut && is_generator(how, &reader->first[count - 1]))) {
        return NULL;
    }
    size_t kept = 0;
    for (struct python_frame *frame = &reader->first[count - 1]; kept < count; kept++, frame--) {
        if (!python_code_identify(how, frame) || has_returned(how, frame)) {
            break;
        }
    }
    for (int reading = 1; reading < READINGS && kept > 0; reading++) {
        kept = confirm(reader, thread, count, kept, reading == READINGS - 1);
    }
    struct place *frames[STACK_DEPTH_LIMIT + 1];
    size_t shown = 0;
    for (const struct python_frame *frame = &reader->first[count - kept];
         frame < &reader->first[count]; frame++) {
        frames[shown] = frame->place ? frame->place : python_code_learn(how, frame);
        shown += frames[shown] != &hidden_place;
    }
    frames[shown] = NULL;
    return shown ? stack_of(frames, shown + is_cut) : NULL;
}

/* Up to 3.12 the collector's state moves between releases. It is known by its pointer to the first
 * of the three generations just before it; one more generation and the statistics follow. */
static uintptr_t find_collecting_flag(struct peek how, uintptr_t interpreter) {
    enum {
        GENERATION_BYTES = 24,
        STATISTICS_BYTES = 72,
        SEARCHED_BYTES = 2048
    };
    if (python.at.debug_gc) {
        uintptr_t state = peek_word(how, python.runtime + python.at.debug_gc);
        uintptr_t flag = peek_word(how, python.runtime + python.at.debug_collecting);
        return state && flag ? interpreter + state + flag : 0;
    }
    for (uintptr_t at = interpreter; at < interpreter + SEARCHED_BYTES; at += sizeof at) {
        if (peek_word(how, at) == at - (uintptr_t)3 * GENERATION_BYTES) {
            return at + sizeof at + GENERATION_BYTES + STATISTICS_BYTES;
        }
    }
    return 0;
}

bool python_is_collecting(struct python_reader *reader, uintptr_t thread) {
    struct peek how = {.copies = &reader->copies};
    uintptr_t interpreter = peek_word(how, thread + THREAD_INTERPRETER);
    if (interpreter != reader->interpreter) {
        reader->interpreter = interpreter;
        reader->collecting = find_collecting_flag(how, interpreter);
    }
    int32_t collecting = 0;
    return peek(how, &collecting, reader->collecting, sizeof collecting) && collecting == 1;
}

/* The thread that was searching is gone. */
static void reset_after_fork(void) {
    if (LOAD(stage) == SEARCHING) {
        STORE(stage, UNSEARCHED);
    }
}
AFTER_FORK(reset_after_fork);
