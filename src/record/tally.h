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
    counter steps;
};
extern struct process_counts process_counts;

static inline void count_note(enum note note) {
    counter_add(&process_counts.notes[note], 1);
}

static inline void count_untimed(enum untimed_reason reason) {
    counter_add(&process_counts.untimed[reason], 1);
}

/* A launch is counted before it is timed, so this order never shows more timed than made. */
static inline struct launches tally_read(const struct tally *tally) {
    struct launches launches;
    launches.timed = LOAD(tally->timed);
    launches.gpu_ns = LOAD(tally->gpu_ns);
    launches.calls = LOAD(tally->calls);
    launches.launch_ns = LOAD(tally->launch_ns);
    return launches;
}

#endif
