/* gputime top */
#include "base/text.h"
#include "base/wait.h"
#include "cli/ask.h"
#include "cli/options.h"
#include "report/figure.h"
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#define COMMAND_COLUMNS 16
#define VERDICT_COLUMNS 20
#define FINDING_COLUMNS 200
#define LEAST_FINDING_COLUMNS 16

enum {
    ONCE,
    INTERVAL,
    OPTION_COUNT
};

static const struct option_row options[OPTION_COUNT] = {
    [ONCE] = {"once", NULL, "print the list once, as happens where the output is no terminal"},
    [INTERVAL] = {"interval", "TIME", "list them again this often (default 2s on a terminal)"},
};

/* Escaped, and cut or padded to that width. */
static void print_cell(const char *text, size_t columns, bool pads) {
    char shown[TEXT_BYTES(FINDING_COLUMNS)];
    text_display(shown, text, columns);
    printf("  %s%*s", shown, pads ? (int)excess(columns, text_columns(text)) : 0, "");
}

struct line {
    struct figure pid;
    struct figure rank;
    struct figure step;
    struct figure busy;
    const char *command;
    const char *verdict;
    const char *finding;
};

static void print_line(const struct line *line, size_t width) {
    size_t used = (size_t)printf("%7s  %4s", line->pid.text, line->rank.text);
    print_cell(line->command, COMMAND_COLUMNS, true);
    used += (size_t)printf("  %9s  %4s", line->step.text, line->busy.text);
    used += COMMAND_COLUMNS + VERDICT_COLUMNS + 3 * strlen("  ");
    print_cell(line->verdict, VERDICT_COLUMNS, *line->finding);
    if (*line->finding) {
        size_t left = greater(excess(width, used), LEAST_FINDING_COLUMNS);
        print_cell(line->finding, lesser(left, FINDING_COLUMNS), false);
    }
    putchar('\n');
}

static void print_reply(const struct reply *reply, size_t width) {
    struct line line = {{""}, {"-"}, {"-"}, {"-"}, "-", "-", reply->fault};
    snprintf(line.pid.text, sizeof line.pid.text, "%d", reply->process.pid);
    struct live_glance glance = {0};
    if (!reply->fault) {
        memcpy(&glance, reply->bytes, lesser(reply->length, sizeof glance));
        glance.command[sizeof glance.command - 1] = '\0';
        glance.verdict[sizeof glance.verdict - 1] = '\0';
        glance.finding[sizeof glance.finding - 1] = '\0';
        line.command = glance.command;
        line.verdict = glance.verdict[0] ? glance.verdict : "-";
        line.finding = glance.finding;
    }
    if (glance.ranked) {
        line.rank = figure_count(glance.rank);
    }
    if (glance.steps > 0) {
        line.step = figure_time(glance.steps_ns / glance.steps, UNIT_AUTO);
    }
    if (glance.span_ns > 0) {
        line.busy = figure_percent(glance.busy_ns, glance.span_ns);
    }
    print_line(&line, width);
}

static size_t terminal_width(void) {
    struct winsize size = {0};
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : SIZE_MAX;
}

static void list_processes(const char *before) {
    struct pool pool = {0};
    struct process_list all = processes_profiled(&pool);
    struct process_list own = {all.items, 0};
    for (size_t i = 0; i < all.count; i++) {
        if (process_is_readable(&all.items[i])) {
            own.items[own.count++] = all.items[i];
        }
    }
    struct reply *replies = ask(own, LIVE_GLANCE, &pool);
    fputs(before, stdout);
    size_t width = terminal_width();
    if (own.count == 0) {
        puts("No profiled process of yours is using the GPU. Start one with gputime run.");
    } else {
        puts("Over the last half minute. gputime report --pid PID tells more.");
        struct line heading = {{"PID"},   {"Rank"},  {"Step"},       {"Busy"},
                               "Command", "Verdict", "First finding"};
        print_line(&heading, width);
    }
    for (size_t i = 0; i < own.count; i++) {
        print_reply(&replies[i], width);
    }
    if (all.count > own.count) {
        printf("Not shown: %zu of other users.\n", all.count - own.count);
    }
    pool_release(&pool);
}

static int top(const char *const *values, char **operands, size_t count) {
    if (count > 0) {
        fail("top takes no \"%.200s\"; for one process, use gputime report --pid PID", operands[0]);
    }
    bool redraws = isatty(STDOUT_FILENO);
    const char *period = values[INTERVAL] ? values[INTERVAL] : "2s";
    uint64_t period_ns = option_setting("interval", period, "INTERVAL")->interval_ns;
    if (values[ONCE] || !(redraws || values[INTERVAL])) {
        list_processes("");
        return 0;
    }
    for (bool first = true; fflush(stdout) == 0; first = false) {
        if (!first) {
            wait_until(deadline_in(period_ns));
        }
        list_processes(redraws ? "\033[H\033[2J" : first ? "" : "\n");
    }
    return EXIT_TROUBLE;
}

const struct subcommand top_command = {
    .name = "top",
    .purpose = "List this machine's profiled processes, live",
    .operands = "",
    .details =
        "Each line has a process's step time, its GPU's busy share, the verdict and the first\n"
        "finding, over the last half minute. End it with Ctrl-C.\n\n"
        "Examples:\n"
        "  gputime top\n"
        "  gputime top --interval 60s >> gpu.log\n",
    .options = options,
    .option_count = OPTION_COUNT,
    .main = top};
