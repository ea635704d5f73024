#include "usage/observers.h"

#define TELL(what, ...)                                           \
    FOR_EACH_LISTED(observers, const struct observer, observer) { \
        if ((*observer)->what) {                                  \
            (*observer)->what(__VA_ARGS__);                       \
        }                                                         \
    }

void observers_see_call(const struct call *call) {
    TELL(call, call)
}

void observers_see_work(int device, const struct gpu_work *work, uint64_t busy_ns) {
    TELL(work, device, work, busy_ns)
}

void observers_see_gap(const struct idle_gap *gap) {
    TELL(gap, gap)
}

void observers_see_slowdown(uint64_t at_ns, int64_t ns) {
    TELL(slowed, at_ns, ns)
}

void observers_reset(void) {
    TELL(reset)
}

void observers_end_pass(bool last) {
    TELL(pass_ended, last)
}
