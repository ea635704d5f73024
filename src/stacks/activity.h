/* What a stack says: whose code each frame is, and what the thread is doing. Any thread. */
#ifndef STACKS_ACTIVITY_H
#define STACKS_ACTIVITY_H

#include "profile/parts/stacks.h"
#include "stacks/places.h"

enum standing standing_in_python(const char *path, const char *name);
enum standing standing_of_object(const char *path);
enum standing standing_of_symbol(const struct function *object, const char *name);

/* The part of a library's path that follows site-packages or the standard library's folder, or
 * NULL for any other. */
const char *path_in_library(const char *path);

/* The row of the table of activities that a Python function matches, or 0. */
size_t activity_rule_for(const char *path, const char *name);

struct reading {
    struct place *own;  /* the innermost of the highest standing; NULL if none is known */
    struct place *via;  /* the innermost package's frame below it, or a helper's; or NULL */
    struct place *call; /* the innermost own line in a function that feeds the GPU, or NULL */
    enum activity activity;
    bool awaits_workers; /* of a loader, which run ahead of the program */
    bool does_a_chore;   /* a function of the program's is named as if it loaded or saved */
};
struct reading stack_read(const struct stack *stack);

#endif
