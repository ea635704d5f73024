/* The functions that include/gputime.h looks up. */
#include "interpose/entry.h"
#include "process/life.h"
#include "record/region.h"
#include "record/steps.h"

EXPORTED void gputime_begin(const char *name) {
    if (life_recording()) {
        region_begin(name);
    }
}

/* An end alone starts nothing: a fork's child may just be leaving its parent's regions. */
EXPORTED void gputime_end(void) {
    if (life_enabled()) {
        region_end();
    }
}

EXPORTED void gputime_step(void) {
    if (life_recording()) {
        step_mark();
    }
}
