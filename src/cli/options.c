#include "cli/options.h"

#include "base/counter.h"
#include "base/text.h"
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPTION_LIMIT 40
#define FIRST_OPTION 256
#define HELP_INDENT 24
#define HELP_COLUMNS 100
#define MESSAGE_BYTES (PATH_MAX + 1024)

static void say(const char *format, va_list arguments) {
    static char raw[MESSAGE_BYTES];
    static char shown[TEXT_BYTES(MESSAGE_BYTES)];
    vsnprintf(raw, sizeof raw, format, arguments);
    fprintf(stderr, "gputime: %s\n", text_display(shown, raw, MESSAGE_BYTES));
}

void warn_user(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    exit(EXIT_TROUBLE);
}

static void print_option(const struct option_row *row) {
    const char *value = row->value ? row->value : "";
    int column = printf("  --%s%s%s", row->name, *value && *value != '[' ? " " : "", value);
    bool fresh = true;
    for (const char *word = row->help; *word; word += strspn(word, " ")) {
        int length = (int)strcspn(word, " ");
        if (fresh ? column + 2 > HELP_INDENT : column + 1 + length > HELP_COLUMNS) {
            putchar('\n');
            column = 0;
        }
        column +=
            printf("%*s%.*s", column < HELP_INDENT ? HELP_INDENT - column : 1, "", length, word);
        word += length;
        fresh = false;
    }
    putchar('\n');
}

static void print_help(const struct subcommand *command) {
    printf("Usage: gputime %s [OPTION...]%s%s\n%s.\n\n", command->name,
           *command->operands ? " " : "", command->operands, command->purpose);
    for (size_t i = 0; i < command->option_count; i++) {
        print_option(&command->options[i]);
    }
    print_option(&(struct option_row){"help", NULL, "print this"});
    printf("\n%s", command->details);
}

int options_dispatch(const struct subcommand *command, int argc, char **argv) {
    struct option known[OPTION_LIMIT + 2] = {{"help", no_argument, NULL, 'h'}};
    const char *values[OPTION_LIMIT] = {0};
    int output = 0;
    for (size_t i = 0; i < command->option_count && i < OPTION_LIMIT; i++) {
        output = strcmp(command->options[i].name, "output") == 0 ? FIRST_OPTION + (int)i : output;
        const char *value = command->options[i].value;
        int argument = !value ? no_argument : *value == '[' ? optional_argument : required_argument;
        known[i + 1] =
            (struct option){command->options[i].name, argument, NULL, FIRST_OPTION + (int)i};
    }
    const char *letters = command->options_come_first ? "+:h" : output ? ":ho:" : ":h";
    for (int found; (found = getopt_long(argc, argv, letters, known, NULL)) != -1;) {
        if (found == 'h') {
            print_help(command);
            return 0;
        }
        if (found == ':') {
            fail("%s needs a value; see gputime %s --help", argv[optind - 1], command->name);
        }
        if (found == '?') {
            char letter[] = {'-', (char)optopt, '\0'};
            fail("%s is not an option of %s; see gputime %s --help",
                 optopt > 0 && optopt < FIRST_OPTION ? letter : argv[optind - 1], command->name,
                 command->name);
        }
        values[(found == 'o' ? output : found) - FIRST_OPTION] = optarg ? optarg : "";
    }
    return command->main(values, argv + optind, (size_t)(argc - optind));
}

static void reject(const char *option, const char *value, const char *accepted) {
    fail("--%s \"%.200s\" is not valid (accepted: %s)", option, value, accepted);
}

size_t option_choice(const char *option, const char *value, const char *words) {
    size_t index = 0;
    for (const char *word = words; *word; word += strspn(word, ", "), index++) {
        size_t length = strcspn(word, ",");
        if (strlen(value) == length && strncasecmp(value, word, length) == 0) {
            return index;
        }
        word += length;
    }
    reject(option, value, words);
    return 0;
}

const struct settings *option_setting(const char *option, const char *value, const char *setting) {
    static const struct {
        const char *name;
        const char *accepted;
    } rows[] = {
#define ROW(name, field, type, parse, fallback, accepted, help) {#name, accepted},
        SETTINGS(ROW)
#undef ROW
    };
    static struct settings parsed;
    char *variable = NULL;
    if (asprintf(&variable, "GPUTIME_%s=%s", setting, value) < 0) {
        fail("out of memory");
    }
    settings_read(&parsed, (char *[]){variable, NULL});
    free(variable);
    for (size_t i = 0; i < LENGTH(rows); i++) {
        if ((parsed.complaints[0] || !*value) && strcmp(rows[i].name, setting) == 0) {
            reject(option, value, rows[i].accepted);
        }
    }
    return &parsed;
}
