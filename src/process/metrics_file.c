#include "process/metrics_file.h"

#include "base/io.h"
#include "base/wait.h"
#include "process/own_file.h"
#include "report/files/prometheus.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A file's first line, so that others can remove it if its owner can't. It goes on with the
 * expiry, the pid, and the place in which that pid has a meaning. */
#define OWNER_LINE "# gputime owner: "
#define PLACE_BYTES 80

/* A file is given up after this many intervals and seconds: a busy disk or machine delays one. */
#define GRACE_INTERVALS 3
#define GRACE_S 60

#define SWEEP_EVERY_NS (60 * SECOND_NS)
#define SWEEP_FOR_NS (200 * MS_NS)

static struct {
    int pid; /* a fork's child starts afresh */
    bool has_tried;
    uint64_t sweep_due;
    char place[PLACE_BYTES]; /* the boot and the pid namespace; empty if not known */
    struct prometheus_state state;
} own;

static void start_afresh(int pid) {
    memset(&own, 0, sizeof own);
    own.pid = pid;
    if (getrandom(&own.state.id, sizeof own.state.id, GRND_NONBLOCK) != sizeof own.state.id) {
        own.state.id = deadline_in(0) ^ (uint64_t)pid << 24;
    }
    char boot[40];
    struct stat pids;
    if (io_read_file("/proc/sys/kernel/random/boot_id", boot, sizeof boot) &&
        stat("/proc/self/ns/pid", &pids) == 0) {
        snprintf(own.place, sizeof own.place, " %.36s:%ju\n", boot, (uintmax_t)pids.st_ino);
    }
}

static bool is_abandoned(const char *path, uint64_t unix_s) {
    char line[160] = "";
    int fd = io_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0) {
        return false;
    }
    bool ours =
        read(fd, line, sizeof line - 1) > 0 && strncmp(line, OWNER_LINE, strlen(OWNER_LINE)) == 0;
    close(fd);
    if (!ours) {
        return false;
    }
    char *rest = line + strlen(OWNER_LINE);
    uint64_t expiry_s = strtoull(rest, &rest, 10);
    long pid = strtol(rest, &rest, 10);
    bool same_place = own.place[0] && strncmp(rest, own.place, strlen(own.place)) == 0;
    return expiry_s < unix_s ||
           (same_place && pid > 0 && syscall(SYS_kill, pid, 0) != 0 && errno == ESRCH);
}

/* No harm comes of removing the file of a process that was only stopped: it writes another.
 * getdents64, since opendir calls malloc. */
static void sweep(const char *folder, uint64_t unix_s) {
    int fd = io_open(folder, O_RDONLY | O_DIRECTORY);
    if (fd < 0) {
        return;
    }
    uint64_t deadline = deadline_in(SWEEP_FOR_NS);
    _Alignas(struct dirent64) char names[4096];
    for (long size; (size = syscall(SYS_getdents64, fd, names, sizeof names)) > 0 &&
                    !deadline_passed(deadline);) {
        for (long at = 0; at < size; at += ((struct dirent64 *)(names + at))->d_reclen) {
            const char *name = names + at + offsetof(struct dirent64, d_name);
            const char *extension = strrchr(name, '.');
            char path[PATH_MAX + NAME_MAX + 2];
            snprintf(path, sizeof path, "%s/%.255s", folder, name);
            if (extension && strcmp(extension, ".prom") == 0 && is_abandoned(path, unix_s)) {
                unlink(path);
            }
        }
    }
    close(fd);
}

/* A run shorter than the interval writes nothing, but should still reveal a bad folder. */
static int try_folder(const struct own_file *file, struct out *out) {
    int error = own_file_begin(file, out);
    if (!error) {
        out->error = ECANCELED;
        own_file_commit(file, out);
    }
    return error;
}

int metrics_file_save(const struct profile *profile, const char *folder, struct out *out,
                      struct arena *scratch) {
    struct own_file file = {&profile->process, folder, "prom"};
    if (own.pid != profile->process.pid) {
        start_afresh(profile->process.pid);
    }
    uint64_t unix_s = (uint64_t)time(NULL);
    if (deadline_passed(own.sweep_due)) {
        sweep(folder, unix_s);
        own.sweep_due = deadline_in(SWEEP_EVERY_NS);
    }
    if (profile->complete) {
        own_file_remove(&file);
        return own.has_tried ? 0 : try_folder(&file, out);
    }
    own.has_tried = true;
    int error = own_file_begin(&file, out);
    if (error) {
        return error;
    }
    struct prometheus_moment moment = {
        unix_s, unix_s + GRACE_INTERVALS * settings.interval_ns / SECOND_NS + GRACE_S,
        settings.hang_ns > 0};
    out_format(out, OWNER_LINE "%" PRIu64 " %d%s", moment.expiry_unix_s, own.pid,
               own.place[0] ? own.place : "\n");
    prometheus_write(profile, moment, &own.state, out, scratch);
    return own_file_commit(&file, out);
}
