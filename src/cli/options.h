/* A subcommand's options, from one table that also gives its --help. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "base/settings.h"
#include <stddef.h>

#define EXIT_REGRESSION 1
#define EXIT_TROUBLE 2

struct option_row {
    const char *name;
    const char *value; /* such as "N"; NULL for a flag; in brackets if it may be left out */
    const char *help;
};

struct subcommand {
    const char *name;
    const char *purpose; /* one line */
    const char *operands;
    const char *details; /* the end of --help, with the examples */
    const struct option_row *options;
    size_t option_count;
    bool options_come_first; /* the operands are a command, with options of its own */
    /* `values` has one for each option: NULL if it was not given, "" for a flag. */
    int (*main)(const char *const *values, char **operands, size_t count);
};

extern const struct subcommand run_command;
extern const struct subcommand report_command;
extern const struct subcommand top_command;
extern const struct subcommand diff_command;

/* argv[0] is the subcommand's name. Returns the exit status. */
int options_dispatch(const struct subcommand *command, int argc, char **argv);

/* These end the program with a message where the value is not valid. `words` is like "a, b". */
size_t option_choice(const char *option, const char *value, const char *words);
/* Reads the value as the library reads GPUTIME_`setting`. The result lasts until the next call. */
const struct settings *option_setting(const char *option, const char *value, const char *setting);

void fail(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));
/* One escaped line on stderr. */
void warn_user(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
