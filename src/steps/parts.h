/* Totals by kernel and by region: of one step, or of all the steps of a loop. */
#ifndef STEPS_PARTS_H
#define STEPS_PARTS_H

#include "steps/tokens.h"

#define PART_LIMIT 2048
#define MAIN_PARTS 5

struct part {
    uint64_t calls; /* a region's are the launches in it; no figure includes its children */
    uint64_t gpu_ns;
    uint64_t begun; /* these three are a region's */
    uint64_t wall_ns;
    uint64_t wait_ns;
    /* A loop's: in how many steps it ran, and how often at the same distance as the time before. */
    uint64_t last_step;
    uint32_t steps;
    uint32_t regular;
    uint32_t every;
    uint16_t token;
};

struct parts {
    uint32_t count;
    bool overflowed;
    uint16_t rows[TOKEN_LIMIT];       /* one more than the index in `list`, or 0 */
    struct part list[PART_LIMIT + 1]; /* the last takes what is past the limit */
};

static inline const struct part *parts_find(const struct parts *parts, unsigned token) {
    return parts->rows[token] ? &parts->list[parts->rows[token] - 1] : NULL;
}

static inline struct part *parts_get(struct parts *parts, uint16_t token) {
    if (!parts->rows[token]) {
        if (UNLIKELY(parts->count == PART_LIMIT)) {
            parts->overflowed = true;
            return &parts->list[PART_LIMIT];
        }
        parts->list[parts->count++] = (struct part){.token = token};
        parts->rows[token] = (uint16_t)parts->count;
    }
    return &parts->list[parts->rows[token] - 1];
}

void parts_clear(struct parts *parts);

/* Moves that share of each total. `into` may be NULL. */
void parts_move(struct parts *into, struct parts *from, uint64_t part, uint64_t whole);

/* Adds one step's totals to a loop's. */
void parts_add_step(struct parts *loop, const struct parts *step, uint64_t number);

/* The kernels with the most GPU time, or the regions with the most time of their own. An unused
 * place has no time. */
struct main_parts {
    uint64_t ns[MAIN_PARTS];
    uint16_t tokens[MAIN_PARTS];
};

/* Adds to that part's time. A new part displaces the least, if it is larger. */
void main_parts_add(struct main_parts *parts, uint16_t token, uint64_t ns);
void main_parts_merge(struct main_parts *into, const struct main_parts *more);
uint64_t main_parts_ns(const struct main_parts *parts, uint16_t token);

#endif
