/* The loops that a program has run: the marked one, and those that were found. One of them has the
 * profile's steps. The collector writes; another thread may read between loops_enter and
 * loops_leave. */
#ifndef STEPS_LOOPS_H
#define STEPS_LOOPS_H

#include "steps/pattern.h"
#include "steps/record.h"

#define FOUND_LOOP_LIMIT 4

struct loop {
    bool is_marked;
    bool is_part_of_another;
    uint64_t first_ns; /* where its first and its latest step began */
    uint64_t last_ns;
    uint64_t last_number;
    uint64_t count; /* with start-up and lost ones; without the warm-up, once that has ended */
    uint64_t lost_count;
    uint64_t seen_count;         /* those that are in `parts` */
    size_t startup_count;        /* as it was known when `parts` last began afresh */
    uint64_t regions_lost_count; /* steps whose time in regions is not known */
    uint64_t wall_ns;
    uint64_t gpu_ns;
    uint64_t tail_ns; /* in other loops after its last step */
    uint32_t inner_repeats;
    struct histogram lengths;
    struct parts parts;
    struct record record;
    struct pattern pattern; /* but for `seen`, which is the collector's alone */

    /* The collector's alone. */
    struct instant last_end;
    struct cursor cursor;
};

struct found_loops {
    size_t count;
    struct loop *all[FOUND_LOOP_LIMIT];
};
extern struct found_loops found_loops;

/* Both give NULL without memory. A loop that is like one known already is that one. */
struct loop *loops_marked(void);
struct loop *loops_adopt(const struct repeat *repeat);

/* Numbers the step, and adds its parts. False for the last of the warm-up, which is left out. */
bool loop_count_step(struct loop *loop, struct step *step, const struct parts *parts,
                     uint64_t number, bool regions_lost);
void loop_add_step(struct loop *loop, const struct step_with_devices *step);
/* For a time in which calls were lost. It held steps up to `number`, or if that is 0, as many as
 * fit into it. */
void loop_skip_lost(struct loop *loop, uint64_t ns, uint64_t number);
/* Before a step is taken: notes how often a shorter loop runs in it. */
void loop_look_inside(struct loop *loop, struct piece step);
/* For a step without figures: a first one that is unlike the others, or one that never ran. */
void loop_count_only(struct loop *loop);
void loops_note_end(struct instant end);
void loops_clear(void);

/* False if the collector doesn't let go of them in time. */
bool loops_enter(void);
void loops_leave(void);
/* The marked loop, else the found one with the most work; NULL if none has steps. */
const struct loop *loops_main(void);

#endif
