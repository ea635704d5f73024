/* Totals by kernel and by region: of one step, or of all the steps of a loop. */
#ifndef STEPS_PARTS_H
#define STEPS_PARTS_H

#include "steps/tokens.h"

#define MAIN_PARTS 5

/* In which steps something comes. */
struct cadence {
    uint64_t last_step;
    uint32_t count;
    uint32_t every;   /* the usual distance */
    uint32_t regular; /* how often it came at that distance */
};

void cadence_add(struct cadence *cadence, uint64_t step);
/* The distance, if it came at least that often and nearly always kept to it; otherwise 0. */
uint32_t cadence_every(const struct cadence *cadence, uint32_t least_count);

struct part {
    uint64_t calls; /* a region's are the launches in it; no figure includes its children */
    uint64_t gpu_ns;
    uint64_t begun; /* these three are a region's */
    uint64_t wall_ns;
    uint64_t wait_ns;
    struct cadence
        steps; /* these two are a loop's: the steps that it ran in, and all their launches */
    uint64_t step_launches;
    double gpu_squares; /* a loop's too: the sum of the squares of each step's gpu_ns */
    uint16_t subject;
};

/* All 0 is empty. It grows as it needs to, up to a limit. */
struct parts {
    uint32_t count;
    uint32_t capacity;
    bool overflowed;
    struct part *list;
    uint16_t *rows; /* a hash table of twice the capacity: one more than an index of `list`, or 0 */
};

/* Everything in src/steps/ that the collector keeps, but for the pending calls. */
extern struct arena steps_memory;

static inline uint16_t *parts_row(const struct parts *parts, uint16_t subject) {
    for (uint32_t at = subject * 0x9e3779b1U >> 16;; at++) {
        uint16_t *row = &parts->rows[at & (2 * parts->capacity - 1)];
        if (!*row || parts->list[*row - 1].subject == subject) {
            return row;
        }
    }
}

static inline struct part *parts_find(const struct parts *parts, uint16_t subject) {
    uint16_t row = parts->count > 0 ? *parts_row(parts, subject) : 0;
    return row ? &parts->list[row - 1] : NULL;
}

/* For a subject that it lacks. Past the limit, this gives a part that nothing reads. */
struct part *parts_add(struct parts *parts, uint16_t subject);

static inline struct part *parts_get(struct parts *parts, uint16_t subject) {
    struct part *part = parts_find(parts, subject);
    return part ? part : parts_add(parts, subject);
}

void parts_clear(struct parts *parts);

/* Moves that share of each total. `into` may be NULL. */
void parts_move(struct parts *into, struct parts *from, uint64_t part, uint64_t whole);

/* Adds one step's totals to a loop's. */
void parts_add_step(struct parts *loop, const struct parts *step, uint64_t number,
                    uint64_t launches);

/* The kernels with the most GPU time, or the regions with the most time of their own. An unused
 * place has no time. */
struct main_parts {
    uint64_t ns[MAIN_PARTS];
    uint16_t subjects[MAIN_PARTS];
};

/* Adds to that part's time. A new part displaces the least, if it is larger. */
void main_parts_add(struct main_parts *parts, uint16_t subject, uint64_t ns);
void main_parts_merge(struct main_parts *into, const struct main_parts *more);
uint64_t main_parts_ns(const struct main_parts *parts, uint16_t subject);

#endif
