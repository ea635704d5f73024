#include "analysis/diff_counts.h"

#include <math.h>
#include <stdbool.h>

static bool follows_steps(struct counted run) {
    return fmod(run.calls, run.steps) == 0;
}

enum count_cause count_cause_of(struct counted a, struct counted b) {
    bool a_is_shorter = a.steps / a.processes < b.steps / b.processes;
    struct counted shorter = a_is_shorter ? a : b;
    struct counted longer = a_is_shorter ? b : a;
    double more_steps = longer.steps / longer.processes - shorter.steps / shorter.processes;
    double more_calls = longer.calls / longer.processes - shorter.calls / shorter.processes;
    /* An unchanged program does all that the shorter run did, and then some. */
    if (more_steps == 0 || more_calls < 0 || (follows_steps(a) && follows_steps(b))) {
        return COUNT_IS_PER_STEP;
    }
    double each = more_calls / more_steps;
    if (each == floor(each) && each * shorter.steps <= shorter.calls) {
        return COUNT_HAS_FIXED_PART;
    }
    /* A run that has seen one period has seen over half of the true rate. */
    bool may_be_periodic =
        follows_steps(shorter) || longer.calls / longer.steps < 2 * shorter.calls / shorter.steps;
    return may_be_periodic ? COUNT_MAY_BE_PERIODIC : COUNT_IS_PER_STEP;
}
