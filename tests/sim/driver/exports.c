/* The exported cu* symbols and the table behind cuGetProcAddress, both made from calls.h. This is
 * the only file that differs in the 11.8 build. */
#include "driver.h"

/* clang-format off */
#define PICK(_0, _1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, name, ...) name
/* EACH(f, types...) applies f to each type and a name made up for it. */
#define EACH(...) PICK(__VA_ARGS__, EACH11, EACH10, EACH9, EACH8, EACH7, EACH6, EACH5, EACH4, \
    EACH3, EACH2, EACH1, EACH0, )(__VA_ARGS__)
#define EACH0(f) f##_NONE
#define EACH1(f, type) f(type, a1)
#define EACH2(f, type, ...) f(type, a2), EACH1(f, __VA_ARGS__)
#define EACH3(f, type, ...) f(type, a3), EACH2(f, __VA_ARGS__)
#define EACH4(f, type, ...) f(type, a4), EACH3(f, __VA_ARGS__)
#define EACH5(f, type, ...) f(type, a5), EACH4(f, __VA_ARGS__)
#define EACH6(f, type, ...) f(type, a6), EACH5(f, __VA_ARGS__)
#define EACH7(f, type, ...) f(type, a7), EACH6(f, __VA_ARGS__)
#define EACH8(f, type, ...) f(type, a8), EACH7(f, __VA_ARGS__)
#define EACH9(f, type, ...) f(type, a9), EACH8(f, __VA_ARGS__)
#define EACH10(f, type, ...) f(type, a10), EACH9(f, __VA_ARGS__)
#define EACH11(f, type, ...) f(type, a11), EACH10(f, __VA_ARGS__)
#define PARAMETER(type, name) type name
#define PARAMETER_NONE void
#define ARGUMENT(type, name) name
#define ARGUMENT_NONE

#define DEFINE_SYMBOL(symbol, work, ...) \
    EXPORT CUresult symbol(EACH(PARAMETER, ##__VA_ARGS__)) { \
        CUresult result = call_enter(CALL_##symbol); \
        if (result == CUDA_SUCCESS) { \
            result = work(EACH(ARGUMENT, ##__VA_ARGS__)); \
        } \
        driver_unlock(); \
        return result; \
    }
#define DEFINE(name, suffix, since, needs, ...) \
    DEFINE_SYMBOL(name##suffix, sim_##name##suffix, ##__VA_ARGS__)
#define DEFINE_BOTH(name, suffix, per_thread, since, needs, ...) \
    DEFINE_SYMBOL(name##suffix, sim_##name##suffix, __VA_ARGS__) \
    DEFINE_SYMBOL(name##suffix##per_thread, sim_##name##suffix, __VA_ARGS__)

#define ROW(name, suffix, since, needs, ...) \
    {#name, #name #suffix, (void *)name##suffix, since, needs, false},
/* Per-thread default streams came with CUDA 7. */
#define ROW_BOTH(name, suffix, per_thread, since, needs, ...) \
    ROW(name, suffix, since, needs) \
    {#name, #name #suffix #per_thread, (void *)name##suffix##per_thread, \
     (since) > 7000 ? (since) : 7000, needs, true},
#define ABSENT(name, suffix, since, needs, ...) {#name, #name #suffix, NULL, since, needs, false},
#define ABSENT_BOTH(name, suffix, per_thread, since, needs, ...) \
    ABSENT(name, suffix, since, needs) ABSENT(name, suffix##per_thread, since, needs)

#ifdef GPUSIM_OLD_DRIVER
CALLS_OF_CUDA_11(DEFINE, DEFINE_BOTH)
const int built_version = 11080;
const struct call calls[CALL_COUNT] = {
    CALLS_OF_CUDA_11(ROW, ROW_BOTH) CALLS_SINCE_CUDA_12(ABSENT, ABSENT_BOTH)
};
#else
ALL_CALLS(DEFINE, DEFINE_BOTH)
const int built_version = 13000;
const struct call calls[CALL_COUNT] = {ALL_CALLS(ROW, ROW_BOTH)};
#endif
/* clang-format on */
