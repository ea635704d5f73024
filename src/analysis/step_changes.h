/* What a run's history says: where its steps changed, and which events are worth a line. The rules
 * are in docs/steps.md. */
#ifndef ANALYSIS_STEP_CHANGES_H
#define ANALYSIS_STEP_CHANGES_H

#include "profile/profile.h"

#define STEP_CHANGE_LIMIT 3
#define STEP_EVENT_LIMIT 3

/* A stretch of the history, without its slow steps as far as they can be told apart. */
struct step_level {
    uint64_t from_ns;
    uint64_t to_ns;
    uint64_t step_ns;
    struct step_figures mean;
    uint64_t parts_ns[HISTORY_PARTS];
};

struct step_change {
    uint64_t step;   /* the first at the new level */
    bool is_gradual; /* the levels are then those at the two ends */
    struct step_level before;
    struct step_level after;
};

struct step_changes {
    size_t count;
    struct step_change list[STEP_CHANGE_LIMIT]; /* by step */
};

struct step_changes step_changes_find(const struct profile_steps *steps);

/* The costliest first. `more` is the number of others that would have been worth a line. */
struct step_events {
    size_t count;
    size_t more;
    const struct step_event *list[STEP_EVENT_LIMIT];
};

struct step_events step_events_choose(const struct profile_steps *steps, bool recurring);

/* The time in the history's steps. In a job they are one rank's, while other totals are of all. */
uint64_t step_history_ns(const struct profile_steps *steps);

/* By how much each of its steps was longer than usual; 0 if only its kernels are known. */
uint64_t step_event_extra_ns(const struct step_event *event);

#endif
