#include "usage/reset.h"

#include "state/site.h"
#include "usage/busy.h"
#include "usage/observers.h"

_Atomic uint32_t collected_epoch;
counter collected_event_ns;
counter collected_by_cupti;

void spans_follow_reset(void) {
    uint32_t epoch = LOAD(control.epoch);
    if (epoch != LOAD(collected_epoch)) {
        kernels_clear_gpu_times();
        sites_clear_gpu_times();
        regions_clear_gpu_times();
        usage_clear();
        observers_reset();
        STORE(collected_event_ns, 0);
        STORE(collected_by_cupti, 0);
        STORE(collected_epoch, epoch);
    }
}

static void reset_after_fork(void) {
    STORE(collected_epoch, 0);
    STORE(collected_event_ns, 0);
    STORE(collected_by_cupti, 0);
}
AFTER_FORK(reset_after_fork);
