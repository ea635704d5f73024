/* Turns each row of calls.h into functions. */
#include "interpose/binding.h"
#include "interpose/calls.h"
#include "interpose/kinds.h"

/* CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND, and the runtime's error of the same meaning. */
#define SYMBOL_NOT_FOUND 302

/* clang-format off */
#define BODY(per_thread, kind, parameters, arguments, ...)                                         \
    typedef int (*function_type) parameters;                                                       \
    if (!kind##_wanted()) {                                                                        \
        return ((function_type)real) arguments;                                                    \
    }                                                                                              \
    struct kind##_call call = {__VA_ARGS__};                                                       \
    bool watched = kind##_before(&call, real, per_thread);                                         \
    int result = ((function_type)real) arguments;                                                  \
    if (watched) {                                                                                 \
        kind##_after(&call, result);                                                               \
        kind##_done(&call, result);                                                                \
    }                                                                                              \
    return result;

#define SLOT(id, index, per_thread, kind, parameters, ...)                                         \
    static int id##_slot##index parameters {                                                       \
        void *real = LOAD(id##_state.reals[index]);                                                \
        BODY(per_thread, kind, parameters, __VA_ARGS__)                                            \
    }

/* The assembler name keeps the export clear of cuda.h's declarations and macros. */
#define FLAVOUR(id, symbol, name, since, per_thread, kind, parameters, ...)                        \
    static struct entry_state id##_state;                                                          \
    EXPORTED int id parameters __asm__(symbol);                                                    \
    SLOT(id, 0, per_thread, kind, parameters, __VA_ARGS__)                                         \
    SLOT(id, 1, per_thread, kind, parameters, __VA_ARGS__)                                         \
    SLOT(id, 2, per_thread, kind, parameters, __VA_ARGS__)                                         \
    SLOT(id, 3, per_thread, kind, parameters, __VA_ARGS__)                                         \
    static const struct entry id##_entry = {                                                       \
        symbol, name, since, per_thread,                                                           \
        {id##_slot0, id##_slot1, id##_slot2, id##_slot3}, &id##_state};                            \
    int id parameters {                                                                            \
        void *real = binding_for(&id##_entry, __builtin_return_address(0));                        \
        if (UNLIKELY(!real)) {                                                                     \
            return SYMBOL_NOT_FOUND;                                                               \
        }                                                                                          \
        BODY(per_thread, kind, parameters, __VA_ARGS__)                                            \
    }

#define ONE(F, id, symbol, name, since, ...) F(id, symbol, name, since, false, __VA_ARGS__)
#define TWINS(ending, F, id, symbol, name, since, ...)                                             \
    F(id, symbol, name, since, false, __VA_ARGS__)                                                 \
    F(id##ending, symbol #ending, name, since, true, __VA_ARGS__)
#define PTSZ(...) TWINS(_ptsz, __VA_ARGS__)
#define PTDS(...) TWINS(_ptds, __VA_ARGS__)

#define DEFINE(name, suffix, since, flavours, ...)                                                 \
    flavours(FLAVOUR, wrap_##name##suffix, #name #suffix, #name, since, __VA_ARGS__)
CALLS(DEFINE)

#define ADDRESS(id, ...) &id##_entry,
#define LIST(name, suffix, since, flavours, ...) flavours(ADDRESS, wrap_##name##suffix, "", , , )
const struct entry *const entries[] = {CALLS(LIST)};
const size_t entry_count = LENGTH(entries);
/* clang-format on */
