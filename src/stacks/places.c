#include "stacks/places.h"

#include "base/hooks.h"

static struct table functions = TABLE_OF(struct function, 2048, MIB / 2);
struct table places = TABLE_OF(struct place, 4096, MIB / 4);
struct table stacks = TABLE_OF(struct stack, STACK_LIMIT, MIB / 2);
struct place omitted_place;

bool table_has_room_for(const struct table *table, enum standing standing, size_t rule) {
    size_t quarters = standing == STANDING_OWN || rule ? 4 : standing == STANDING_PACKAGE ? 3 : 2;
    return LOAD(table->ids_used) < table->limit / 4 * quarters &&
           LOAD(table->memory.used_bytes) < table->memory.quota_bytes / 4 * quarters;
}

static void *find_or_add(struct table *table, struct key key, enum standing standing, size_t rule) {
    void *entry = table_find(table, key);
    return LIKELY(entry) || !table_has_room_for(table, standing, rule) ? entry
                                                                       : table_add(table, key);
}

struct function *function_of(const char *path, const char *name, enum standing standing,
                             size_t rule) {
    char text[PATH_BYTES + NAME_BYTES];
    size_t path_bytes = strnlen(path, PATH_BYTES - 1);
    size_t name_bytes = strnlen(name, NAME_BYTES - 1);
    memcpy(text, path, path_bytes);
    text[path_bytes] = '\0';
    memcpy(text + path_bytes + 1, name, name_bytes);
    struct key key = {(void *)(uintptr_t)standing, (void *)rule, text,
                      (uint32_t)(path_bytes + 1 + name_bytes), 0};
    return find_or_add(&functions, key, standing, rule);
}

struct place *place_in_python(const struct function *function, uint64_t line) {
    struct key key = {.first = function, .second = (void *)line};
    return function
               ? find_or_add(&places, key, function_standing(function), function_rule(function))
               : NULL;
}

/* The key's text only tells it from a place in Python. */
struct place *place_in_object(const struct function *object, uint64_t address) {
    struct key key = {object, (void *)address, "n", 1, 0};
    return object ? find_or_add(&places, key, function_standing(object), 0) : NULL;
}

static const struct stack *extended(const struct stack *stack, const struct place *place) {
    struct key key = {.first = stack, .second = place};
    const struct stack *known = table_find(&stacks, key);
    if (LIKELY(known)) {
        return known;
    }
    const struct function *function = place->key.first;
    enum standing standing = function ? function_standing(function) : STANDING_OWN;
    return find_or_add(&stacks, key, standing, function_rule(function));
}

const struct stack *stack_of(struct place *const *frames, size_t count) {
    const struct stack *stack = NULL;
    for (size_t i = count; i-- > 0;) {
        const struct stack *longer = frames[i] ? extended(stack, frames[i]) : NULL;
        if (LIKELY(longer)) {
            stack = longer;
            continue;
        }
        bool is_marked = stack && stack_place(stack) == &omitted_place;
        stack = is_marked ? stack : extended(stack, &omitted_place);
        /* Without the program's own frame, its caller would get the blame. */
        if (!stack || (frames[i] && function_standing(frames[i]->key.first) == STANDING_OWN)) {
            return NULL;
        }
    }
    return stack;
}

static void reset_after_fork(void) {
    table_release(&functions);
    table_release(&places);
    table_release(&stacks);
}
AFTER_FORK(reset_after_fork);
