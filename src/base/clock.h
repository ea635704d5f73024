/* The clock of every CPU figure. Any thread. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include "base/counter.h"
#include <stdbool.h>

#define US_NS UINT64_C(1000)
#define MS_NS UINT64_C(1000000)
#define SECOND_NS UINT64_C(1000000000)

struct cycle_scale {
    counter ns_per_cycle_q32; /* 0 while clock_gettime is in use */
    uint64_t origin_cycles;
    uint64_t origin_ns;
};
extern struct cycle_scale cycle_scale;

uint64_t clock_monotonic_ns(void);

/* The cycle counter's rate is measured between these two calls, which one thread makes some tens
 * of milliseconds apart. The first returns false where the kernel doesn't trust the counter. */
bool clock_calibration_begin(void);
void clock_calibration_end(void);

static inline uint64_t clock_cycles(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t cycles;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
#endif
}

static HOT_PATH uint64_t clock_now_ns(void) {
    uint64_t scale = LOAD(cycle_scale.ns_per_cycle_q32);
    if (UNLIKELY(scale == 0)) {
        return clock_monotonic_ns();
    }
    /* Signed, since another core's counter may lie a little behind the origin. */
    __int128 cycles = (int64_t)(clock_cycles() - cycle_scale.origin_cycles);
    return cycle_scale.origin_ns + (uint64_t)((cycles * (int64_t)scale) >> 32);
}

#endif
