#include "cli/processes.h"

#include "cli/options.h"
#include "profile/live_protocol.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SEGMENTS "/proc/sysvipc/shm"

struct proc_path {
    char text[64];
};

static struct proc_path path_of(pid_t pid, const char *name) {
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, name);
    return path;
}

/* The number in that column, from 0, of a line with blanks between its columns. */
static long long column(const char *line, int index) {
    for (; index > 0; index--) {
        line += strspn(line, " \t");
        line += strcspn(line, " \t");
    }
    return strtoll(line, NULL, 10);
}

static bool starts_with(const char *line, const char *start) {
    return strncmp(line, start, strlen(start)) == 0;
}

bool process_read(pid_t pid, struct process *process) {
    FILE *file = fopen(path_of(pid, "status").text, "re");
    if (!file) {
        return false;
    }
    *process = (struct process){0};
    for (char line[256]; fgets(line, sizeof line, file);) {
        if (starts_with(line, "Tgid:")) {
            process->pid = (pid_t)column(line, 1);
        } else if (starts_with(line, "PPid:")) {
            process->parent = (pid_t)column(line, 1);
        } else if (starts_with(line, "Uid:")) {
            process->user = (uid_t)column(line, 2);
        } else if (starts_with(line, "State:\t")) {
            process->state = line[strlen("State:\t")];
        }
    }
    fclose(file);
    return process->pid > 0;
}

static int compare_pids(const void *a, const void *b) {
    return ((const struct process *)a)->pid - ((const struct process *)b)->pid;
}

struct process_list processes_profiled(struct pool *pool) {
    enum {
        KEY,
        ID,
        MODE,
        SIZE,
        CREATOR
    };
    FILE *file = fopen(SEGMENTS, "re");
    if (!file) {
        fail("can't look for running processes: " SEGMENTS ": %s", strerror(errno));
    }
    struct process_list list = {0};
    for (char line[512]; fgets(line, sizeof line, file);) {
        struct process process;
        if (column(line, KEY) == 0 && column(line, SIZE) == LIVE_MAILBOX_BYTES &&
            process_read((pid_t)column(line, CREATOR), &process)) {
            process.mailbox = (int)column(line, ID);
            list.items = pool_grow(pool, list.items, list.count, sizeof process);
            list.items[list.count++] = process;
        }
    }
    fclose(file);
    if (list.count > 0) {
        qsort(list.items, list.count, sizeof *list.items, compare_pids);
    }
    return list;
}

bool process_is_under(const struct process *process, pid_t ancestor) {
    struct process above = *process;
    while (above.pid != ancestor) {
        if (!process_read(above.parent, &above)) {
            return false;
        }
    }
    return true;
}

bool process_is_readable(const struct process *process) {
    return geteuid() == 0 || geteuid() == process->user;
}

bool process_has_library(pid_t pid) {
    FILE *file = fopen(path_of(pid, "maps").text, "re");
    if (!file) {
        return false;
    }
    bool found = false;
    for (char line[PATH_MAX + 128]; !found && fgets(line, sizeof line, file);) {
        found = strstr(line, "/libgputime.so") != NULL;
    }
    fclose(file);
    return found;
}

bool process_is_in_other_container(pid_t pid) {
    struct stat theirs;
    struct stat ours;
    return stat(path_of(pid, "ns/ipc").text, &theirs) == 0 &&
           stat("/proc/self/ns/ipc", &ours) == 0 && theirs.st_ino != ours.st_ino;
}
