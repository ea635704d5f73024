#include "timing/cupti/results.h"

#include "base/arena.h"

/* Twice what the backlog holds. */
#define ARRIVAL_BITS 16
#define ARRIVAL_LIMIT (1U << ARRIVAL_BITS)
#define PROBES 32

static struct arena memory = {.quota_bytes = ARRIVAL_LIMIT * sizeof(struct arrival)};
static struct arrival *arrivals;
static uint32_t age;

bool arrivals_allocate(void) {
    return (arrivals = arena_alloc(&memory, memory.quota_bytes));
}

struct arrival *arrival_get(uint32_t correlation) {
    uint32_t home = correlation * 0x9e3779b1U >> (32 - ARRIVAL_BITS);
    struct arrival *spare = &arrivals[home];
    for (uint32_t i = 0; i < PROBES; i++) {
        struct arrival *arrival = &arrivals[(home + i) % ARRIVAL_LIMIT];
        if (arrival->correlation == correlation) {
            arrival->used_at = age;
            return arrival;
        }
        if (spare->correlation != 0 &&
            (arrival->correlation == 0 || age - arrival->used_at > age - spare->used_at)) {
            spare = arrival;
        }
    }
    *spare = (struct arrival){.correlation = correlation, .used_at = age};
    return spare;
}

void arrival_forget(struct arrival *arrival) {
    arrival->correlation = 0;
}

void arrivals_age(void) {
    age++;
}
