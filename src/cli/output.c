#include "cli/output.h"

#include "cli/options.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char draft[PATH_MAX + 32];

struct layout layout_options(const char *unit, const char *top) {
    struct settings chosen;
    settings_read(&chosen, environ);
    struct layout layout = {.unit_chosen = unit || getenv("GPUTIME_UNIT"),
                            .unit =
                                unit ? option_setting("unit", unit, "UNIT")->unit : chosen.unit};
    if (top || getenv("GPUTIME_TOP")) {
        layout.top = top ? option_setting("top", top, "TOP")->top : chosen.top;
    }
    return layout;
}

/* A plain file is replaced in one step, so that a browser under --watch never sees half of it. */
static int open_output(const char *path) {
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    draft[0] = '\0';
    if (exists && !S_ISREG(status.st_mode)) {
        return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    }
    snprintf(draft, sizeof draft, "%s.%d.tmp", path, getpid());
    return open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                exists ? status.st_mode & 0777 : 0666);
}

struct page page_open(struct layout layout, const struct profile *profile, const char *path) {
    static char buffer[MIB / 4];
    static struct out out = {.bytes = buffer, .capacity = sizeof buffer};
    static struct arena scratch = {.quota_bytes = ARENA_MAX_BYTES};
    out.fd = path ? open_output(path) : STDOUT_FILENO;
    if (out.fd < 0) {
        fail("can't write %s: %s", path, strerror(errno));
    }
    size_t top = layout.top ? layout.top : profile ? profile->summary_top : 0;
    return (struct page){.out = &out,
                         .scratch = &scratch,
                         .unit =
                             layout.unit_chosen || !profile ? layout.unit : profile->summary_unit,
                         .top = top ? top : USUAL_ROWS_PER_TABLE,
                         .brief = !top && !layout.full};
}

void page_close(struct page *page, const char *path) {
    arena_release(page->scratch);
    int error = out_flush(page->out);
    if (path && close(page->out->fd) != 0 && !error) {
        error = errno;
    }
    if (path && draft[0] && !error && rename(draft, path) != 0) {
        error = errno;
    }
    if (path && draft[0] && error) {
        unlink(draft);
    }
    if (error == EPIPE) {
        /* As any filter ends under `| head`; out_flush holds the signal back. */
        raise(SIGPIPE);
    }
    if (error) {
        fail("can't write %s: %s", path ? path : "the output", strerror(error));
    }
}
