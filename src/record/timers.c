#include "record/timers.h"

bool timers_snapshot(struct profile *profile, struct arena *memory, uint64_t now_ns) {
    (void)profile;
    (void)memory;
    (void)now_ns;
    return true;
}

void timers_reset_after_fork(void) {}
