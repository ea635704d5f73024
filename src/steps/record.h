/* All that is kept of a loop's steps. It has a fixed size and no pointers, so a snapshot can copy
 * it and finish the copy. */
#ifndef STEPS_RECORD_H
#define STEPS_RECORD_H

#include "steps/history.h"
#include "steps/outliers.h"

/* Start-up is told from the steps after it, so this many wait before any is taken in. */
#define EARLY_STEPS 64

struct record {
    uint64_t steady_count;
    uint64_t start_ns; /* of the first steady step, with the pauses before it */
    uint64_t paused_ns;
    uint64_t other_ns;
    struct cadence after_others; /* the steps that followed such time */
    uint64_t untold;
    union figures sum;
    union figures first; /* the next two are of differences from it, to keep their digits */
    double differences[FIGURE_COUNT];
    double squares[FIGURE_COUNT];
    struct step_device devices[STEP_DEVICE_LIMIT];
    struct history history;
    struct outliers outliers;

    size_t early_count;
    bool is_settled;
    size_t startup_count; /* the first so many of `early` are start-up */
    struct step_with_devices early[EARLY_STEPS];
};

/* Both add the length of each steady step to `lengths`. */
void record_add(struct record *record, const struct step_with_devices *step,
                struct histogram *lengths, struct arena *memory);
/* Takes in the steps that are still waiting. No step may follow. */
void record_finish(struct record *record, struct histogram *lengths, struct arena *memory);

/* How many of the early steps are start-up, by what is known so far. */
size_t record_startup_steps(const struct record *record);

struct step_figures record_deviation(const struct record *record);

#endif
