/* Numbers that one thread writes while another reads them for a report. */
#ifndef BASE_COUNTER_H
#define BASE_COUNTER_H

#include <stdatomic.h>
#include <stdint.h>

typedef _Atomic uint64_t counter;

#define LOAD(object) atomic_load_explicit(&(object), memory_order_acquire)
#define STORE(object, value) atomic_store_explicit(&(object), value, memory_order_release)
#define CACHE_LINE_BYTES 64
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HOT_PATH inline __attribute__((always_inline))
#define SLOW_PATH __attribute__((noinline, cold))
/* The default model may call malloc on a thread's first access. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* For a counter with a single writer: no locked instruction. */
static inline void counter_add_own(counter *total, uint64_t amount) {
    STORE(*total, atomic_load_explicit(total, memory_order_relaxed) + amount);
}

static inline void counter_add(counter *total, uint64_t amount) {
    atomic_fetch_add_explicit(total, amount, memory_order_release);
}

static inline void counter_raise(counter *highest, uint64_t value) {
    uint64_t seen = LOAD(*highest);
    while (seen < value && !atomic_compare_exchange_weak(highest, &seen, value)) {
    }
}

static inline uint64_t lesser(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t greater(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* a - b, or 0 where b is larger: figures read a moment apart can cross. */
static inline uint64_t excess(uint64_t a, uint64_t b) {
    return a > b ? a - b : 0;
}

/* value * part / whole, without overflow. 0 if `whole` is. */
static inline uint64_t scaled(uint64_t value, uint64_t part, uint64_t whole) {
    return whole ? (uint64_t)((unsigned __int128)value * part / whole) : 0;
}

#endif
