#include "cli/formats.h"

#include "cli/options.h"
#include "report/html.h"
#include "report/profile_json.h"
#include "report/summary_ranks.h"
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define DEFAULT_TOP 10

static void write_text(const struct profile *profile, struct page *page) {
    if (profile->member_count > 0) {
        summary_ranks_findings(profile, page);
        summary_ranks_tables(profile, page);
    }
    summary_write(profile, page);
}

static void write_json(const struct profile *profile, struct page *page) {
    profile_write_json(profile, page->out);
}

static void write_findings(const struct profile *profile, struct page *page) {
    if (profile->member_count > 0) {
        summary_ranks_findings(profile, page);
    }
    summary_conclusion(profile, page);
}

static void write_html(const struct profile *profile, struct page *page) {
    if (isatty(page->out->fd)) {
        fail("the page is for a browser; send it to a file with `> report.html`");
    }
    int error = html_write(profile, write_findings, page);
    if (error) {
        fail("can't make the page: %s", strerror(error));
    }
}

void format_write(size_t format, const struct profile *profile, struct page *page) {
#define WRITER(name, write) write,
    static void (*const writers[])(const struct profile *, struct page *) = {FORMATS(WRITER)};
#undef WRITER
    writers[format](profile, page);
}

struct page page_open(const struct profile *profile) {
    static char buffer[MIB / 4];
    static struct out out = {.bytes = buffer, .capacity = sizeof buffer, .fd = STDOUT_FILENO};
    static struct arena scratch = {.quota_bytes = ARENA_MAX_BYTES};
    return (struct page){.out = &out,
                         .scratch = &scratch,
                         .unit = profile->summary_unit,
                         .top = profile->summary_top ? profile->summary_top : DEFAULT_TOP};
}

void page_close(struct page *page) {
    arena_release(page->scratch);
    int error = out_flush(page->out);
    if (error == EPIPE) {
        /* As any filter ends under `| head`; out_flush holds the signal back. */
        raise(SIGPIPE);
    }
    if (error) {
        fail("can't write the output: %s", strerror(error));
    }
}
