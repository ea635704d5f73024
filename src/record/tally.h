/* Running totals. Launching threads add the calls; the collector adds the GPU time. */
#ifndef RECORD_TALLY_H
#define RECORD_TALLY_H

#include "profile/profile.h"

struct tally {
    counter calls;
    counter launch_ns;
    counter timed;
    counter gpu_ns;
};

struct process_counts {
    counter untimed[UNTIMED_REASON_COUNT];
    counter notes[NOTE_COUNT];
};
extern struct process_counts process_counts;

void counts_clear(void);

static inline void count_note(enum note note) {
    counter_add(&process_counts.notes[note], 1);
}

static inline void count_untimed(enum untimed_reason reason) {
    counter_add(&process_counts.untimed[reason], 1);
}

/* A launch is counted before it is timed, so this order never shows more timed than made. */
static inline struct launches tally_read(const struct tally *tally) {
    struct launches launches = {0};
    launches.timed = LOAD(tally->timed);
    launches.gpu_ns = LOAD(tally->gpu_ns);
    launches.calls = LOAD(tally->calls);
    launches.launch_ns = LOAD(tally->launch_ns);
    return launches;
}

static inline void tally_clear_calls(struct tally *tally) {
    STORE(tally->calls, 0);
    STORE(tally->launch_ns, 0);
}

#endif
