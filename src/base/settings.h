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
    BACKEND_CPU
};

struct destination {
    enum summary_place place;
    char path[PATH_MAX];
};

typedef char folder_path[PATH_MAX];

/* name, field, type, parser, default, what is accepted. A choice lists its words in enum order. */
#define SETTINGS(X)                                                                   \
    X(ENABLE, enable, bool, parse_switch, "1", "1, 0, on, off, true, false, yes, no") \
    X(SUMMARY, summary, struct destination, parse_destination, "stderr",              \
      "stderr, stdout, none, or a file's path")                                       \
    X(DIR, dir, folder_path, parse_path, "", "a folder's path")                       \
    X(INTERVAL, interval_ns, uint64_t, parse_interval, "10s",                         \
      "a time from 10ms to 24h, such as 500ms, 10s or 2m")                            \
    X(UNIT, unit, enum time_unit, parse_choice, "auto", "auto, s, ms, us")            \
    X(TOP, top, uint32_t, parse_rows, "10", "a whole number from 1 to 1000000")       \
    X(CLOCK, clock, enum clock_choice, parse_choice, "auto", "auto, monotonic")       \
    X(BACKEND, backend, enum backend, parse_choice, "events", "events, cpu")          \
    X(BORROW, borrow, bool, parse_switch, "1", "1, 0, on, off, true, false, yes, no") \
    X(SIGNALS, signals, bool, parse_switch, "1", "1, 0, on, off, true, false, yes, no")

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
