/* gputime diff */
#include "analysis/focus.h"
#include "cli/debug_lines.h"
#include "cli/load.h"
#include "cli/options.h"
#include "cli/output.h"
#include "report/text/diff_text.h"
#include <stdio.h>
#include <stdlib.h>

enum {
    FAIL_OVER,
    TOP,
    REGION,
    UNIT,
    OLD_JOB,
    NEW_JOB,
    OPTION_COUNT
};

static const struct option_row options[OPTION_COUNT] = {
    [FAIL_OVER] = {"fail-over", "PERCENT",
                   "exit 1 if step time, GPU time, copies or idle time grew by more than this, "
                   "beyond noise; with --region, if that region's GPU time did"},
    [TOP] = {"top", "N", "rows per table (default 10)"},
    [REGION] = {"region", "NAME", "compare only this region, such as forward or step/forward"},
    [UNIT] = {"unit", "UNIT", "auto, s, ms or us"},
    [OLD_JOB] = {"old-job", "N", "which job of OLD, if it holds several (default: the newest)"},
    [NEW_JOB] = {"new-job", "N", "the same for NEW"},
};

static double read_limit(const char *value) {
    char number[32] = "";
    size_t length = strspn(value, "0123456789.,");
    const char *rest = value + length + strspn(value + length, " ");
    snprintf(number, sizeof number, "%.*s", (int)(length < 16 ? length : 0), value);
    char *comma = strchr(number, ',');
    /* "1,000" is one to some, and a thousand to others. */
    if (comma && strlen(comma + 1) != 3) {
        *comma = '.';
    }
    char *end = NULL;
    double percent = strtod(number, &end);
    if (end == number || *end || rest[*rest == '%']) {
        fail("--fail-over \"%.200s\" is not valid (accepted: a percentage, such as 10%% or 2.5%%)",
             value);
    }
    if (!*rest && percent > 0 && percent < 1) {
        fail("--fail-over %s is unclear: write %g%% or %g%%", value, percent, percent * 100);
    }
    return percent;
}

static bool has_region(const struct profile *profile, const char *name) {
    const struct profile_region *region = &profile->root;
    while (region && !region_is_within(region, name)) {
        region = profile_next_region(region);
    }
    return region != NULL;
}

static bool load_run(struct loaded *loaded, struct run_ending *ending, char **path, size_t job,
                     const char *region, struct pool *pool) {
    struct file_list list = files_find(path, 1, false, pool);
    load(loaded, &list, job);
    if (loaded->failed) {
        return false;
    }
    *ending = run_ending_of(loaded->profile);
    if (!has_region(loaded->profile, region)) {
        warn_user("%s has no region \"%s\"", *path, region);
        return false;
    }
    return true;
}

/* A gate that had nothing to look at must not pass. */
static bool can_judge(const struct diff *diff) {
    bool gpu = diff_overall(diff, CHANGE_GPU) != NULL;
    bool steps = diff->basis == BY_STEPS && diff_overall(diff, CHANGE_WALL);
    if (!gpu && diff->region) {
        warn_user("--fail-over has nothing to check: with --region it goes by GPU time alone, and "
                  "region \"%.200s\" has none%s in one run or both",
                  diff->region, diff->basis == BY_STEPS ? " within the steps" : "");
    } else if (!gpu) {
        warn_user(
            steps ? "a run has no GPU times, so only step time is checked"
                  : "--fail-over has nothing to check: it needs GPU times or steps in both runs");
    }
    return gpu || steps;
}

static int compare(const char *const *values, char **operands, size_t count) {
    if (count != 2) {
        fail("diff needs two files or folders, as in: gputime diff old new");
    }
    double limit_percent = values[FAIL_OVER] ? read_limit(values[FAIL_OVER]) : 0;
    size_t jobs[] = {load_job_option(values[OLD_JOB]), load_job_option(values[NEW_JOB])};
    struct layout layout = layout_options(values[UNIT], values[TOP]);
    struct pool pool = {0};
    struct loaded old = {0};
    struct loaded new = {0};
    struct run_ending endings[2] = {{0}};
    bool loaded = load_run(&old, &endings[0], &operands[0], jobs[0], values[REGION], &pool);
    loaded &= load_run(&new, &endings[1], &operands[1], jobs[1], values[REGION], &pool);
    int status = loaded ? 0 : EXIT_TROUBLE;
    if (loaded) {
        struct diff diff = diff_profiles(old.profile, new.profile, values[REGION], &pool);
        debug_lines_add(new.profile);
        struct page page = page_open(layout, NULL, NULL);
        if (values[FAIL_OVER] && !endings[1].hung && !can_judge(&diff)) {
            status = EXIT_TROUBLE;
        } else if (values[FAIL_OVER] && diff_write_gate(&diff, limit_percent, &endings[1], &page)) {
            status = EXIT_REGRESSION;
        }
        diff_write_findings(&diff, new.profile, &page);
        diff_write_ending(&page, "new", &endings[1]);
        diff_write_ending(&page, "old", &endings[0]);
        diff_write_basis(&diff, &page);
        diff_write_run(&page, "Old", operands[0], old.profile);
        diff_write_run(&page, "New", operands[1], new.profile);
        diff_write_tables(&diff, &page);
        page_close(&page, NULL);
    }
    load_release(&old);
    load_release(&new);
    pool_release(&pool);
    return status;
}

const struct subcommand diff_command = {
    .name = "diff",
    .purpose = "Show what changed between two runs, and fail on a regression",
    .operands = "OLD NEW",
    .details =
        "OLD and NEW are profiles, or folders of them. Figures are per steady step, so the runs "
        "may\ndiffer in length; without steps, whole runs are compared. The exit status is 1 for "
        "a regression\nor a hang, 2 for bad input, and else 0.\n\n"
        "Example:\n"
        "  gputime diff --fail-over 10% baseline.json profiles\n",
    .options = options,
    .option_count = OPTION_COUNT,
    .main = compare};
