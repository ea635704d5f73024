#include "steps/steady.h"

#include "base/counter.h"

static counter steady_since_ns;

uint64_t steps_steady_since_ns(void) {
    return LOAD(steady_since_ns);
}
