/* For the simulator's own tests. Each case runs in a process of its own, since the driver reads its
 * settings once and can't be started twice. */
#ifndef GPUSIM_HARNESS_H
#define GPUSIM_HARNESS_H

#include "gpusim.h"

#include <cuda.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include <cmocka.h>

#define US UINT64_C(1000)
#define MS UINT64_C(1000000)

struct sim_case {
    const char *name;
    void (*run)(void);
    const char *settings; /* "NAME=value NAME=value" */
};

#define CASE(function, settings) \
    { #function, function, settings }
#define RUN_CASES(cases) run_cases(cases, sizeof cases / sizeof *cases)
int run_cases(const struct sim_case *cases, size_t count);

#define OK(call) assert_int_equal(call, 0)
/* The call fails with that error, and is recorded as that misuse. */
#define REFUSED(call, error, misuse)                          \
    do {                                                      \
        uint64_t violations = gpusim_violation_count();       \
        assert_int_equal(call, error);                        \
        assert_true(gpusim_violation_count() > violations);   \
        assert_string_equal(gpusim_last_violation(), misuse); \
    } while (0)

/* Initialises the driver and makes device 0's primary context current. */
CUcontext start(void);
CUfunction function_named(const char *name);
CUstream new_stream(unsigned flags);
CUevent new_event(void);
CUevent recorded_on(CUstream stream);
CUresult launch(CUfunction function, CUstream stream);
/* Launches a kernel of that length, from a new module in the current context. */
CUresult spin(CUstream stream, uint64_t ns);
/* Rounded to the nanosecond. */
int64_t elapsed_ns(CUevent start, CUevent end);
/* Synchronises the context, and says how long that took. */
uint64_t drain(void);
void on_another_thread(void *(*run)(void *), void *argument);

/* The text of a process's ledger, or NULL if it has none; valid until the next call. */
const char *ledger_of(pid_t pid);
/* These write this process's ledger first. The number is that of the first such key. */
bool ledger_has(const char *text);
uint64_t ledger_number(const char *key);

#endif
