#include "process/profile_file.h"

#include "base/io.h"
#include "base/wait.h"
#include "report/profile_json.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static char stem[160];

static void keep_to_plain_characters(char *text) {
    for (; *text; text++) {
        if (!strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.", *text)) {
            *text = '_';
        }
    }
}

/* Host and pid aren't enough: containers repeat both, and so does a restarted job. */
static void choose_stem(const struct profile *profile) {
    uint64_t salt = 0;
    if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) != sizeof salt) {
        salt = deadline_in(0) ^ (uintptr_t)&salt;
    }
    snprintf(stem, sizeof stem, "%.40s-%.64s-%d-%012" PRIx64, profile->command, profile->host,
             profile->pid, salt & 0xffffffffffff);
    keep_to_plain_characters(stem);
    if (stem[0] == '.' || stem[0] == '-') {
        stem[0] = '_';
    }
}

/* Returns the errno of the first folder that is missing and can't be made, or 0. */
static int make_folders(const char *folder) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", folder);
    for (char *end = path; end;) {
        if ((end = strchr(end + 1, '/'))) {
            *end = '\0';
        }
        if (access(path, F_OK) != 0 && mkdir(path, 0777) != 0 && errno != EEXIST) {
            return errno;
        }
        if (end) {
            *end = '/';
        }
    }
    return 0;
}

int profile_file_save(const struct profile *profile, const char *folder, struct out *out) {
    char path[PATH_MAX + sizeof stem + 8];
    char draft[sizeof path];
    if (!stem[0]) {
        choose_stem(profile);
    }
    snprintf(path, sizeof path, "%s/%s.json", folder, stem);
    snprintf(draft, sizeof draft, "%s/.%s.tmp", folder, stem);

    /* O_EXCL refuses a planted link, and rename replaces one rather than following it. */
    int error = make_folders(folder);
    unlink(draft);
    if (error || (out->fd = io_open(draft, O_WRONLY | O_CREAT | O_EXCL)) < 0) {
        return error ? error : errno;
    }
    profile_write_json(profile, out);
    error = out_flush(out);
    if (close(out->fd) != 0 && !error) {
        error = errno;
    }
    if (!error && rename(draft, path) != 0) {
        error = errno;
    }
    if (error) {
        unlink(draft);
    }
    return error;
}

void profile_file_reset_after_fork(void) {
    stem[0] = '\0';
}
