/* Running totals. Launching threads add the calls; the collector adds the GPU time. */
#ifndef STATE_TALLY_H
#define STATE_TALLY_H

#include "profile/profile.h"

struct tally {
    counter calls;
    counter launch_ns;
    counter bytes;
    counter timed;
    counter estimated;
    counter gpu_ns; /* of both */
};

struct process_counts {
    counter untimed[UNTIMED_REASON_COUNT]; /* but see `skipped` in site.h */
    counter untimed_copies;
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

static inline void tally_clear_calls(struct tally *tally) {
    STORE(tally->calls, 0);
    STORE(tally->launch_ns, 0);
    STORE(tally->bytes, 0);
}

static inline void tally_clear_gpu_time(struct tally *tally) {
    STORE(tally->timed, 0);
    STORE(tally->estimated, 0);
    STORE(tally->gpu_ns, 0);
}

#endif
