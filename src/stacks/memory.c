#include "stacks/memory.h"

#include "base/hooks.h"

struct arena stacks_memory = {.quota_bytes = 3 * MIB};

static void reset_after_fork(void) {
    arena_release(&stacks_memory);
}
AFTER_FORK(reset_after_fork);
