/* gputime report */
#include "cli/formats.h"
#include "cli/load.h"
#include "cli/options.h"

enum {
    FORMAT,
    OPTION_COUNT
};

static const struct option_row options[OPTION_COUNT] = {
    [FORMAT] = {"format", "FORMAT", FORMAT_WORDS},
};

static int report(const char *const *values, char **operands, size_t count) {
    size_t format = values[FORMAT] ? option_choice("format", values[FORMAT], FORMAT_WORDS) : 0;
    struct pool pool = {0};
    struct loaded loaded = {0};
    struct file_list list = files_find(operands, count, false, &pool);
    load(&loaded, &list, JOB_NEWEST);
    if (loaded.profile) {
        struct page page = page_open(loaded.profile);
        format_write(format, loaded.profile, &page);
        page_close(&page);
    }
    int status = loaded.failed ? EXIT_TROUBLE : 0;
    load_release(&loaded);
    pool_release(&pool);
    return status;
}

const struct subcommand report_command = {
    .name = "report",
    .purpose = "Print the summary of a profile, or of all the ranks in a folder",
    .operands = "FILE_OR_FOLDER...",
    .details = "Example:\n  gputime report profiles\n",
    .options = options,
    .option_count = OPTION_COUNT,
    .main = report};
