/* Functions, places in them, and stacks of places, each stored once. Any thread, without a lock. */
#ifndef STACKS_PLACES_H
#define STACKS_PLACES_H

#include "base/table.h"

#define STACK_DEPTH_LIMIT 256
#define STACK_LIMIT 8192
#define PATH_BYTES 512
#define NAME_BYTES 256

/* How much a function is the program's own. */
enum standing {
    STANDING_SYSTEM, /* the standard library, the C library, the CUDA runtime */
    STANDING_FRAMEWORK,
    STANDING_PACKAGE,
    STANDING_OWN,
};

/* A Python function, a native one, or an ELF file, whose `name` is its build id. */
struct function {
    struct key key; /* first: the standing. second: the row of activity.c. text: path, 0, name */
    /* The collector writes the rest, from the stacks of launches and waits. */
    _Atomic bool feeds;     /* it was on such a stack */
    _Atomic bool is_shared; /* and there it had more than one caller */
    const struct function *first_caller;
};

struct place {
    struct key key; /* first: the function, or the ELF file. second: the line, or the address */
    _Atomic(struct function *) symbol; /* of a native place, once it has been looked up */
};

struct stack {
    struct key key; /* first: the caller's stack, or NULL. second: the place */
};

extern struct table places;
extern struct table stacks;

/* Stands for frames that were left out. Its function is NULL. */
extern struct place omitted_place;

static inline enum standing function_standing(const struct function *function) {
    return function ? (enum standing)(uintptr_t)function->key.first : STANDING_SYSTEM;
}

static inline size_t function_rule(const struct function *function) {
    return function ? (uintptr_t)function->key.second : 0;
}

static inline const char *function_name(const struct function *function) {
    return function->key.text + strlen(function->key.text) + 1;
}

static inline bool place_is_native(const struct place *place) {
    return place->key.length > 0;
}

static inline struct function *place_function(const struct place *place) {
    return place_is_native(place) ? LOAD(place->symbol) : (struct function *)place->key.first;
}

static inline struct place *stack_place(const struct stack *stack) {
    return (struct place *)stack->key.second;
}

static inline const struct stack *stack_caller(const struct stack *stack) {
    return stack->key.first;
}

/* Compiling and importing pass through more library code than any table holds. So the last rows
 * are kept for the program's own frames, and for those that name an activity. */
bool table_has_room_for(const struct table *table, enum standing standing, size_t rule);

/* Each gives NULL where there is no room. */
struct function *function_of(const char *path, const char *name, enum standing standing,
                             size_t rule);
struct place *place_in_python(const struct function *function, uint64_t line);
struct place *place_in_object(const struct function *object, uint64_t address);

/* `frames` has the innermost first; one that is NULL is marked as left out. */
const struct stack *stack_of(struct place *const *frames, size_t count);

#endif
