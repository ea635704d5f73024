#include "record/steps.h"

#include "record/region.h"

static counter marks;

void step_mark(void) {
    region_claim_main_thread();
    counter_add(&marks, 1);
}

bool steps_snapshot(struct profile *profile, struct arena *memory, uint64_t now_ns) {
    (void)memory;
    (void)now_ns;
    profile->steps.count = excess(LOAD(marks), 1);
    return true;
}

void steps_reset_after_fork(void) {
    STORE(marks, 0);
}
