#include "process/output.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "process/life.h"
#include "process/profile_file.h"
#include "record/snapshot.h"
#include "report/summary.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* A summary up to this size leaves in one write, so that ranks sharing a pipe don't mix. */
#define BUFFER_BYTES (MIB / 4)

static struct arena snapshot_memory = {.quota_bytes = 14 * MIB};
static struct arena page_memory = {.quota_bytes = 2 * MIB};
static char buffer[BUFFER_BYTES];
static char command[256];
static struct utsname machine;

void output_remember_identity(void) {
    const char *title = program_invocation_short_name;
    snprintf(command, sizeof command, "%s", title ? title : "");
    uname(&machine);
}

static bool take_profile(struct profile *profile, const char *ended) {
    uint64_t now_ns = clock_now_ns();
    for (int attempt = 0; attempt < 2; attempt++) {
        arena_release(&snapshot_memory);
        *profile = (struct profile){.complete = ended != NULL,
                                    .ended = ended,
                                    .pid = life_pid,
                                    .host = machine.nodename,
                                    .command = command,
                                    .wall_ns = excess(now_ns, life_start_ns)};
        if (snapshot_take(profile, &snapshot_memory, now_ns)) {
            return true;
        }
    }
    LOG_ONCE("out of memory; a report was not written");
    return false;
}

static void save_profile(const struct profile *profile) {
    struct out out = {.bytes = buffer, .capacity = sizeof buffer};
    int error = settings.dir[0] ? profile_file_save(profile, settings.dir, &out) : 0;
    if (error) {
        LOG_ONCE("can't write the profile in %.300s (GPUTIME_DIR): %s", settings.dir,
                 log_error_text(error));
    }
}

static int write_summary(const struct profile *profile, int fd) {
    struct out out = {.bytes = buffer, .capacity = sizeof buffer, .fd = fd};
    struct page page = {&out, &page_memory, settings.unit, settings.top};
    summary_write(profile, &page);
    arena_release(&page_memory);
    return out_flush(&out);
}

/* O_NONBLOCK, since opening a named pipe that nobody reads would never return. */
static bool append_summary(const struct profile *profile, const char *path) {
    int fd = io_open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK);
    int error = fd < 0 ? errno : write_summary(profile, fd);
    if (fd >= 0) {
        close(fd);
    }
    if (error) {
        log_warning("can't write the summary to %.300s (GPUTIME_SUMMARY): %s", path,
                    error == ELOOP ? "it is a symbolic link" : log_error_text(error));
    }
    return !error;
}

static void deliver_summary(const struct profile *profile) {
    enum summary_place place = settings.summary.place;
    if (place == SUMMARY_NONE ||
        (place == SUMMARY_FILE && append_summary(profile, settings.summary.path))) {
        return;
    }
    int fd = place == SUMMARY_STDOUT && io_stream_is_original(STDOUT_FILENO) ? STDOUT_FILENO
                                                                             : STDERR_FILENO;
    if (io_stream_is_original(fd)) {
        write_summary(profile, fd);
    }
}

void output_periodic_profile(void) {
    struct profile profile;
    if (take_profile(&profile, NULL)) {
        save_profile(&profile);
    }
    arena_release(&snapshot_memory);
}

/* The file comes first: stderr may be a pipe that is full. */
void output_last_report(const char *how_it_ended) {
    struct profile profile;
    if (take_profile(&profile, how_it_ended)) {
        save_profile(&profile);
        deliver_summary(&profile);
    }
    arena_release(&snapshot_memory);
}

void output_reset_after_fork(void) {
    arena_release(&snapshot_memory);
    arena_release(&page_memory);
    profile_file_reset_after_fork();
}
