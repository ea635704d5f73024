/* gputime report */
#include "analysis/focus.h"
#include "analysis/ranks.h"
#include "base/wait.h"
#include "cli/formats.h"
#include "cli/load.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/running.h"
#include <stdio.h>
#include <unistd.h>

enum {
    PID,
    FORMAT,
    OUTPUT,
    FULL,
    SORT,
    TOP,
    REGION,
    UNIT,
    WEIGHT,
    JOB,
    WATCH,
    OPTION_COUNT
};

static const struct option_row options[OPTION_COUNT] = {
    [PID] = {"pid", "PID", "a running process, or the workers below a launcher, in place of files"},
    [FORMAT] = {"format", "FORMAT", FORMAT_WORDS},
    [OUTPUT] = {"output", "FILE", "write to this file, not to standard output; also -o"},
    [FULL] = {"full", NULL, "every table, not the short summary"},
    [SORT] = {"sort", "KEY", "order of regions and kernels in text and CSV: " ORDER_WORDS},
    [TOP] = {"top", "N", "rows per table in text and CSV (default: as in the run; all in CSV)"},
    [REGION] = {"region", "NAME", "only this region, such as forward or step/forward"},
    [UNIT] = {"unit", "UNIT", "auto, s, ms or us (default: as in the run)"},
    [WEIGHT] = {"weight", "TIME", "the time that folded stacks carry: " FOLDED_WEIGHT_WORDS},
    [JOB] = {"job", "N", "which job, if the files are of several (default: the newest); or all"},
    [WATCH] = {"watch", "[=TIME]",
               "report again whenever the figures change, until the job ends; "
               "looks this often (default 1s)"},
};

struct request {
    enum format format;
    struct view view;
    struct layout layout;
    const char *output;
    const char *region;
    size_t job;
    bool redraws;
};

static bool has_ended(const struct profile *profile) {
    struct pool pool = {0};
    struct rank_set set = ranks_of(profile, &pool);
    bool ended = profile->member_count > 0 || profile->complete ||
                 profile->process.liveness == LIVENESS_GONE;
    for (size_t i = 0; i < profile->member_count; i++) {
        const struct profile_member *member = &profile->members[i];
        ended = ended && (member->complete || member->process.liveness == LIVENESS_GONE);
    }
    ended = ended && set.count == set.world_size;
    pool_release(&pool);
    return ended;
}

/* Returns the exit status. */
static int report_once(const struct request *request, struct file_list *list, bool *ended) {
    struct loaded loaded = {0};
    load(&loaded, list, request->job);
    struct profile *profile = loaded.profile;
    *ended = profile ? has_ended(profile) : false;
    if (profile && request->region && !focus_on(loaded.builder, request->region)) {
        warn_user("there is no region \"%s\"; --format csv lists them all", request->region);
        loaded.failed = true;
    } else if (profile) {
        struct page page = page_open(request->layout, profile, request->output);
        format_write(request->format, profile, &request->view, &page);
        page_close(&page, request->output);
    }
    int status = loaded.failed ? EXIT_TROUBLE : 0;
    load_release(&loaded);
    return status;
}

static void start_again(const struct request *request, bool first) {
    fputs(request->redraws ? "\033[H\033[2J" : first || request->output ? "" : "\n", stdout);
    fflush(stdout);
}

/* Once if `period_ns` is 0, and else until the process ends. */
static int report_running(const struct request *request, pid_t pid, uint64_t period_ns) {
    for (bool first = true;; first = false) {
        struct pool pool = {0};
        struct file_list list = running_fetch(pid, &pool);
        bool ended = false;
        int status = first ? EXIT_TROUBLE : 0;
        if (list.count > 0 && period_ns > 0) {
            start_again(request, first);
        }
        if (list.count > 0) {
            status = report_once(request, &list, &ended);
        }
        running_release(&list);
        pool_release(&pool);
        if (period_ns == 0 || status != 0) {
            return status;
        }
        wait_until(deadline_in(period_ns));
        if (running_has_ended(pid)) {
            return status;
        }
    }
}

static int watch(const struct request *request, char **paths, size_t count, uint64_t period_ns) {
    uint64_t shown = 1;
    for (bool first = true;; first = false) {
        struct pool pool = {0};
        struct file_list list = files_find(paths, count, true, &pool);
        bool ended = false;
        int status = 0;
        if (list.version != shown && list.count == 0) {
            warn_user("waiting for a profile in %s", paths[0]);
        } else if (list.version != shown) {
            start_again(request, first);
            status = report_once(request, &list, &ended);
        }
        shown = list.version;
        pool_release(&pool);
        if (ended) {
            return status;
        }
        wait_until(deadline_in(period_ns));
    }
}

static int report(const char *const *values, char **operands, size_t count) {
    if (count == 0 && !values[PID]) {
        fail(
            "report needs a profile or a folder of them, or --pid, as in: gputime report profiles");
    }
    if (count > 0 && values[PID]) {
        fail("report takes either --pid or files, not both");
    }
    struct request request = {
        .format = values[FORMAT]
                      ? (enum format)option_choice("format", values[FORMAT], FORMAT_WORDS)
                      : FORMAT_text,
        .view = {.order = values[SORT] ? &orders[option_choice("sort", values[SORT], ORDER_WORDS)]
                                       : NULL,
                 .top_chosen = values[TOP] != NULL,
                 .weight_chosen = values[WEIGHT] != NULL,
                 .weight = values[WEIGHT] ? (enum folded_weight)option_choice(
                                                "weight", values[WEIGHT], FOLDED_WEIGHT_WORDS)
                                          : FOLDED_GPU},
        .layout = layout_options(values[UNIT], values[TOP]),
        .output = values[OUTPUT] && strcmp(values[OUTPUT], "-") != 0 ? values[OUTPUT] : NULL,
        .region = values[REGION],
        .job = values[PID] && !values[JOB] ? JOB_ALL : load_job_option(values[JOB])};
    request.layout.full = values[FULL] != NULL;
    request.redraws = !request.output && isatty(STDOUT_FILENO);
    if (request.redraws && request.format == FORMAT_html) {
        fail("a web page is not for a terminal; add -o report.html");
    }
    for (size_t i = 0; request.output && i < count; i++) {
        if (files_same(operands[i], request.output)) {
            fail("--output %s is one of the profiles, and would be lost", request.output);
        }
    }
    const char *period = values[WATCH] && *values[WATCH] ? values[WATCH] : "1s";
    uint64_t period_ns = option_setting("watch", period, "INTERVAL")->interval_ns;
    if (values[PID]) {
        return report_running(&request, running_pid_option(values[PID]),
                              values[WATCH] ? period_ns : 0);
    }
    if (values[WATCH] && strcmp(operands[0], "-") == 0) {
        fail("--watch needs files or folders, not standard input");
    }
    if (values[WATCH]) {
        return watch(&request, operands, count, period_ns);
    }
    struct pool pool = {0};
    struct file_list list = files_find(operands, count, false, &pool);
    bool ended = false;
    int status = report_once(&request, &list, &ended);
    pool_release(&pool);
    return status;
}

const struct subcommand report_command = {
    .name = "report",
    .purpose = "Print the summary of a profile, a folder of ranks or a running process",
    .operands = "FILE_OR_FOLDER...",
    .details = "A folder stands for its *.json files, and - for standard input.\n\n"
               "Examples:\n"
               "  gputime report profiles\n"
               "  gputime report --pid 4242\n"
               "  gputime report --region forward --sort p99 --top 20 profiles\n"
               "  gputime report --format html -o report.html profiles\n",
    .options = options,
    .option_count = OPTION_COUNT,
    .main = report};
