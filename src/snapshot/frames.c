#include "snapshot/frames.h"

#include "stacks/activity.h"

/* The same on every machine of a job, and without the user's folders: a library's path within
 * site-packages, and any other file's bare name. A package's main file needs its folder too. */
static const char *short_path(const char *path) {
    const char *slash = strrchr(path, '/');
    if (path_in_library(path) || !slash) {
        return slash ? path_in_library(path) : path;
    }
    const char *folder =
        strncmp(slash, "/__", 3) == 0 ? memrchr(path, '/', (size_t)(slash - path)) : slash;
    return folder ? folder + 1 : path;
}

struct profile_frame snapshot_frame(const struct place *place) {
    const struct function *function = place ? place_function(place) : NULL;
    if (!function) {
        return (struct profile_frame){.function = place ? "..." : NULL};
    }
    struct profile_frame frame = {.file = short_path(function->key.text),
                                  .function = function_name(function)};
    if (place_is_native(place)) {
        const struct function *object = place->key.first;
        frame.object = object->key.text;
        frame.build_id = *function_name(object) ? function_name(object) : NULL;
        frame.address = (uintptr_t)place->key.second;
    } else {
        frame.line = (uintptr_t)place->key.second;
    }
    return frame;
}

struct profile_frame *snapshot_frames(struct snapshot *snapshot, const struct stack *stack,
                                      size_t *count) {
    size_t depth = 0;
    for (const struct stack *frame = stack; frame; frame = stack_caller(frame)) {
        depth++;
    }
    struct profile_frame *frames = snapshot_allocate(snapshot, depth + 1, sizeof *frames);
    *count = frames ? depth : 0;
    for (; frames && stack; stack = stack_caller(stack)) {
        frames[--depth] = snapshot_frame(stack_place(stack));
    }
    return frames;
}
