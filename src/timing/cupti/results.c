#include "timing/cupti/results.h"

#include "base/arena.h"

/* Twice what the backlog holds. */
#define RESULT_BITS 16
#define RESULT_LIMIT (1U << RESULT_BITS)
#define PROBES 32

static struct arena memory = {.quota_bytes = RESULT_LIMIT * sizeof(struct cupti_result)};
static struct cupti_result *results;
static uint32_t age;

bool cupti_results_allocate(void) {
    return (results = arena_alloc(&memory, memory.quota_bytes));
}

struct cupti_result *cupti_result_get(uint32_t correlation) {
    uint32_t home = correlation * 0x9e3779b1U >> (32 - RESULT_BITS);
    struct cupti_result *spare = &results[home];
    for (uint32_t i = 0; i < PROBES; i++) {
        struct cupti_result *result = &results[(home + i) % RESULT_LIMIT];
        if (result->correlation == correlation) {
            result->used_at = age;
            return result;
        }
        if (spare->correlation != 0 &&
            (result->correlation == 0 || age - result->used_at > age - spare->used_at)) {
            spare = result;
        }
    }
    inside_release(&spare->inside);
    *spare = (struct cupti_result){.correlation = correlation, .used_at = age};
    return spare;
}

void cupti_result_forget(struct cupti_result *result) {
    inside_release(&result->inside);
    result->correlation = 0;
}

void cupti_results_age(void) {
    age++;
}
