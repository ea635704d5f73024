#include "base/clock.h"

#include "base/io.h"
#include <string.h>
#include <time.h>

struct cycle_scale cycle_scale;

struct reading {
    uint64_t cycles;
    uint64_t ns;
};
static struct reading first_reading;

uint64_t clock_monotonic_ns(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

/* The tightest of several tries, since the thread may be pre-empted between the two clocks. */
static struct reading read_both_clocks(void) {
    struct reading best = {0};
    uint64_t best_width = UINT64_MAX;
    for (int i = 0; i < 16; i++) {
        uint64_t before = clock_cycles();
        uint64_t ns = clock_monotonic_ns();
        uint64_t width = clock_cycles() - before;
        if (width < best_width) {
            best_width = width;
            best = (struct reading){before + width / 2, ns};
        }
    }
    return best;
}

bool clock_calibration_begin(void) {
#if defined(__x86_64__)
    const char *trusted = "tsc\n";
#else
    const char *trusted = "arch_sys_counter\n";
#endif
    char source[32];
    if (LOAD(cycle_scale.ns_per_cycle_q32) != 0 ||
        !io_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                      sizeof source) ||
        strcmp(source, trusted) != 0) {
        return false;
    }
    first_reading = read_both_clocks();
    return true;
}

void clock_calibration_end(void) {
    struct reading last = read_both_clocks();
    if (last.cycles <= first_reading.cycles || last.ns <= first_reading.ns) {
        return;
    }
    unsigned __int128 span_ns = last.ns - first_reading.ns;
    cycle_scale.origin_cycles = last.cycles;
    cycle_scale.origin_ns = last.ns;
    STORE(cycle_scale.ns_per_cycle_q32,
          (uint64_t)((span_ns << 32) / (last.cycles - first_reading.cycles)));
}
