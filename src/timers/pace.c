#include "timers/pace.h"

#include "base/counter.h"
#include <stdbool.h>

/* How many times longer than the mean of those after it an iteration of start-up is. */
#define STARTUP_FACTOR 4
/* The very first is so often slow that less will do, once there are enough to compare it with. */
#define FIRST_FACTOR 1.5
#define FIRST_COMPARED_WITH 8

static uint64_t count_of(const struct pace *pace) {
    return pace->all[COMPANY_NONE].count + pace->all[COMPANY_ALIKE].count +
           pace->all[COMPANY_OTHER].count;
}

void pace_add(struct pace *pace, uint64_t ns, uint64_t samples, enum company company) {
    uint64_t index = count_of(pace);
    if (index < PACE_OPENING) {
        pace->opening[index].ns = ns;
        pace->opening[index].samples = samples;
        pace->opening[index].company = company;
    }
    pace->all[company] = iterations_sum(pace->all[company], (struct iterations){1, ns, samples});
}

/* A loop that runs in most iterations, such as one over micro-batches, is a part of them. */
static struct iterations uninterrupted(const struct iterations all[COMPANY_COUNT]) {
    struct iterations usual = all[COMPANY_NONE];
    if (all[COMPANY_ALIKE].count > usual.count) {
        usual = iterations_sum(usual, all[COMPANY_ALIKE]);
    }
    return usual.count > 0 ? usual : all[COMPANY_OTHER];
}

static bool ends_startup(const struct pace *pace, uint64_t index, struct iterations later) {
    if (later.count <= index) {
        return false;
    }
    double ns = (double)pace->opening[index].ns;
    double mean_ns = (double)later.ns / (double)later.count;
    bool first_stands_out = index == 0 && later.count >= FIRST_COMPARED_WITH &&
                            ns > FIRST_FACTOR * (double)pace->opening[1].ns;
    return ns > (first_stands_out ? FIRST_FACTOR : STARTUP_FACTOR) * mean_ns;
}

/* Start-up reaches to the last far slower iteration of the opening, since a program may compile
 * again after some quick ones. */
struct iterations pace_steady(const struct pace *pace) {
    struct iterations rest[COMPANY_COUNT] = {pace->all[0], pace->all[1], pace->all[2]};
    struct iterations steady = uninterrupted(rest);
    for (uint64_t i = 0; i < lesser(count_of(pace), PACE_OPENING); i++) {
        struct iterations *part = &rest[pace->opening[i].company];
        part->count--;
        part->ns -= pace->opening[i].ns;
        part->samples -= pace->opening[i].samples;
        struct iterations later = uninterrupted(rest);
        steady = ends_startup(pace, i, later) ? later : steady;
    }
    return steady;
}
