/* The GPUTIME_* environment variables. Read once, before any other thread looks at them. */
#ifndef BASE_SETTINGS_H
#define BASE_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum summary_place {
    SUMMARY_STDERR,
    SUMMARY_STDOUT,
    SUMMARY_NONE,
    SUMMARY_FILE
};
enum time_unit {
    UNIT_AUTO,
    UNIT_S,
    UNIT_MS,
    UNIT_US
};
enum clock_choice {
    CLOCK_CHOICE_AUTO,
    CLOCK_CHOICE_MONOTONIC
};
enum backend {
    BACKEND_EVENTS,
    BACKEND_CPU,
    BACKEND_CUPTI
};

struct destination {
    enum summary_place place;
    bool chosen; /* by the user, not by default */
    char path[PATH_MAX];
};

typedef char folder_path[PATH_MAX];
typedef char word_list[256];

#define SWITCH_WORDS "1, 0, on, off, true, false, yes, no"
#define TIME_WORDS "a time from 10ms to 24h, such as 500ms, 10s or 2m"
#define TRACE_LIMIT 10000000

/* name, field, type, parser, default, what is accepted, what it does.
 * A choice lists its words in enum order. */
/* clang-format off */
#define SETTINGS(X)                                                                                \
    X(ENABLE, enable, bool, parse_switch, "1", SWITCH_WORDS,                                       \
      "0 passes every call straight through")                                                      \
    X(SUMMARY, summary, struct destination, parse_destination, "stderr",                           \
      "stderr, stdout, none, or a file's path", "where the summary goes")                          \
    X(DIR, dir, folder_path, parse_path, "", "a folder's path",                                    \
      "folder for one JSON profile per process")                                                   \
    X(INTERVAL, interval_ns, uint64_t, parse_interval, "10s", TIME_WORDS,                          \
      "how often the profile and the metrics are replaced")                                        \
    X(UNIT, unit, enum time_unit, parse_choice, "auto", "auto, s, ms, us",                         \
      "unit of the summary's times")                                                               \
    X(TOP, top, uint32_t, parse_rows, "", "a whole number from 1 to 1000000",                      \
      "rows per table; setting it prints every table in the summary")                              \
    X(BACKEND, backend, enum backend, parse_choice, "events", "events, cpu, cupti",                \
      "where GPU times come from; cpu takes none")                                                 \
    X(CUPTI, cupti, folder_path, parse_path, "", "a file's path",                                  \
      "the libcupti to use, in place of a search")                                                 \
    X(BUDGET, budget_ppm, uint32_t, parse_percent, "0.5%",                                         \
      "off, or a share from 0.01% to 100%, such as 1% or 0.5",                                     \
      "how much the events may slow the run; off times every launch")                              \
    X(WARMUP, warmup, uint32_t, parse_count, "0", "a whole number from 0 to 999999999",            \
      "steps left out of the figures")                                                             \
    X(HANG, hang_ns, uint64_t, parse_interval, "", TIME_WORDS,                                     \
      "say what is stuck after this long without progress")                                        \
    X(TRACE, trace, uint32_t, parse_trace, "0", "a whole number from 0 to 10000000",               \
      "how many of the latest calls to keep as a timeline")                                        \
    X(PROMETHEUS, prometheus, folder_path, parse_path, "", "a folder's path",                      \
      "folder of node_exporter's textfile collector")                                              \
    X(NVTX, nvtx, bool, parse_switch, "1", SWITCH_WORDS, "turn NVTX ranges into regions")          \
    X(NVTX_DOMAINS, nvtx_domains, word_list, parse_text, "",                                       \
      "domain names with commas between them, or all",                                             \
      "NVTX domains of NVIDIA's libraries to record as well")                                      \
    X(STACKS, stacks, bool, parse_switch, "1", SWITCH_WORDS,                                       \
      "read the program's stacks, to name the lines at which the GPU waits")                       \
    X(NVML, nvml, bool, parse_switch, "1", SWITCH_WORDS,                                           \
      "read the GPU's clock, power and memory about once a second")                                \
    X(COLLECTIVES, collectives, word_list, parse_text, "",                                         \
      "parts of kernel names with commas between them",                                            \
      "more kernels to count as communication")                                                    \
    X(BORROW, borrow, bool, parse_switch, "1", SWITCH_WORDS,                                       \
      "a thread with no region charges its launches to the main thread's")                         \
    X(SIGNALS, signals, bool, parse_switch, "1", SWITCH_WORDS,                                     \
      "report when SIGTERM, SIGINT, SIGHUP or SIGABRT ends the run")                               \
    X(CLOCK, clock, enum clock_choice, parse_choice, "auto", "auto, monotonic",                    \
      "monotonic reads clock_gettime, not the cycle counter")
/* clang-format on */

struct settings {
#define FIELD(name, field, type, ...) type field;
    SETTINGS(FIELD)
#undef FIELD
    /* A line for each bad value or unknown name, kept until there is a reason to speak. */
    char complaints[4096];
};

extern struct settings settings;

/* Relative paths are made absolute, since the program may change folder later. */
void settings_read(struct settings *into, char *const *environment);

#endif
