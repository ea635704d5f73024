#include "base/counter.h"
#include "cli/options.h"
#include <errno.h>
#include <stdio.h>
#include <string.h>

static const struct subcommand *const commands[] = {&run_command, &report_command, &top_command,
                                                    &diff_command};

static void print_help(FILE *stream) {
    fputs("Usage: gputime COMMAND [OPTION...]\n"
          "Find where a CUDA program's time goes.\n\n",
          stream);
    for (size_t i = 0; i < LENGTH(commands); i++) {
        fprintf(stream, "  %-8s%s\n", commands[i]->name, commands[i]->purpose);
    }
    fputs("\nExample:\n"
          "  gputime run --dir today -- python train.py\n"
          "  gputime top\n"
          "  gputime report today\n"
          "  gputime diff --fail-over 10% last-week today\n\n"
          "gputime COMMAND --help lists the options, and gputime --version prints the version.\n",
          stream);
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_TROUBLE;
    }
    const char *word = argv[1];
    bool help = strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
    for (size_t i = 0; i < LENGTH(commands); i++) {
        if (strcmp(word, commands[i]->name) == 0) {
            return options_dispatch(commands[i], argc - 1, argv + 1);
        }
        if (help && argc > 2 && strcmp(argv[2], commands[i]->name) == 0) {
            return options_dispatch(commands[i], 2, (char *[]){argv[2], "--help", NULL});
        }
    }
    if (help) {
        print_help(stdout);
    } else if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        puts("gputime " GPUTIME_RELEASE);
    } else {
        fail("\"%.200s\" is not a command (accepted: run, report, top, diff); see gputime --help",
             word);
    }
    return 0;
}

int main(int argc, char **argv) {
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0) {
        fail("can't write the output: %s", strerror(errno));
    }
    return status;
}
