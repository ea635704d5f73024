/* For libFuzzer: each line is a variable, after GPUTIME_. A setting must stay within its bounds. */
#include "base/clock.h"
#include "base/settings.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VARIABLE_LIMIT 64
#define ENDS(text) (memchr(text, '\0', sizeof(text)) != NULL)

static bool is_interval(uint64_t ns) {
    return ns >= 10 * MS_NS && ns <= SECOND_NS * 3600 * 24;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    char *variables[VARIABLE_LIMIT + 1] = {0};
    size_t count = 0;
    for (char *line = strtok(text, "\n"); line && count < VARIABLE_LIMIT;
         line = strtok(NULL, "\n")) {
        if (asprintf(&variables[count++], "GPUTIME_%s", line) < 0) {
            abort();
        }
    }
    struct settings read;
    memset(&read, 0xff, sizeof read);
    settings_read(&read, variables);
    bool sound = is_interval(read.interval_ns) && (!read.hang_ns || is_interval(read.hang_ns)) &&
                 read.top <= 1000000 && read.trace <= TRACE_LIMIT &&
                 (!read.budget_ppm || (read.budget_ppm >= 100 && read.budget_ppm <= 1000000)) &&
                 read.unit <= UNIT_US && read.backend <= BACKEND_CUPTI && ENDS(read.dir) &&
                 (!read.dir[0] || read.dir[0] == '/') && ENDS(read.nvtx_domains) &&
                 ENDS(read.complaints) && !strchr(read.complaints, '\033');
    if (!sound) {
        abort();
    }
    while (count > 0) {
        free(variables[--count]);
    }
    free(text);
    return 0;
}
