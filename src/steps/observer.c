#include "steps/steady.h"

#include "base/counter.h"

static counter steady_since_ns;

uint64_t steps_steady_since_ns(void) {
    return LOAD(steady_since_ns);
}

struct step_totals steps_found_so_far(void) {
    return (struct step_totals){0};
}
