#include "process/own_file.h"

#include "base/hooks.h"
#include "base/io.h"
#include "base/wait.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static char stem[192];

static void keep_to_plain_characters(char *text) {
    for (; *text; text++) {
        if (!strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.", *text)) {
            *text = '_';
        }
    }
}

/* Host and pid aren't enough: containers repeat both, and so does a restarted job. */
static void choose_stem(const struct profile_process *process) {
    uint64_t salt = 0;
    if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) != sizeof salt) {
        salt = deadline_in(0) ^ (uintptr_t)&salt;
    }
    char rank[32] = "";
    if (process->ranked) {
        snprintf(rank, sizeof rank, "-rank%" PRIu64, process->rank);
    }
    snprintf(stem, sizeof stem, "%.40s%s-%.64s-%d-%012" PRIx64, process->command, rank,
             process->host, process->pid, salt & 0xffffffffffff);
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

struct path {
    char text[PATH_MAX + sizeof stem + 32];
};

static const char *path_of(struct path *path, const struct own_file *file, bool draft) {
    if (!stem[0]) {
        choose_stem(file->process);
    }
    snprintf(path->text, sizeof path->text, "%s/%s%s.%s", file->folder, draft ? "." : "", stem,
             draft ? "tmp" : file->extension);
    return path->text;
}

/* O_EXCL refuses a planted link, and rename replaces one rather than following it. */
int own_file_begin(const struct own_file *file, struct out *out) {
    struct path draft;
    int error = make_folders(file->folder);
    unlink(path_of(&draft, file, true));
    if (!error && (out->fd = io_open(draft.text, O_WRONLY | O_CREAT | O_EXCL)) < 0) {
        error = errno;
    }
    return error;
}

int own_file_commit(const struct own_file *file, struct out *out) {
    struct path draft;
    struct path path;
    path_of(&draft, file, true);
    int error = out_flush(out);
    if (close(out->fd) != 0 && !error) {
        error = errno;
    }
    if (!error && rename(draft.text, path_of(&path, file, false)) != 0) {
        error = errno;
    }
    if (error) {
        unlink(draft.text);
    }
    return error;
}

void own_file_remove(const struct own_file *file) {
    struct path path;
    unlink(path_of(&path, file, false));
}

static void reset_after_fork(void) {
    stem[0] = '\0';
}
AFTER_FORK(reset_after_fork);
