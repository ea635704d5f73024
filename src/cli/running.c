#include "cli/running.h"

#include "base/io.h"
#include "cli/ask.h"
#include "cli/json_file.h"
#include "cli/options.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define DESCRIPTORS "/proc/self/fd/"

pid_t running_pid_option(const char *value) {
    char *end = NULL;
    long number = strtol(value, &end, 10);
    if (*end || number < 1 || number > INT_MAX) {
        fail("--pid \"%.200s\" is not valid (accepted: a process's id, as gputime top lists them)",
             value);
    }
    struct process process;
    if (!process_read((pid_t)number, &process)) {
        fail("there is no process %ld: it has ended, or is on another machine", number);
    }
    return process.pid;
}

bool running_has_ended(pid_t pid) {
    struct process process;
    return !process_read(pid, &process) || process.state == 'Z';
}

static void explain_absence(pid_t pid, bool of_others) {
    struct process process;
    if (running_has_ended(pid) || !process_read(pid, &process)) {
        warn_user("process %d has ended", pid);
    } else if (of_others || !process_is_readable(&process)) {
        warn_user("process %d belongs to another user; only that user and root can read it", pid);
    } else if (process_is_in_other_container(pid)) {
        warn_user("process %d is in another container; run gputime inside that container", pid);
    } else if (process_has_library(pid)) {
        warn_user("process %d is not profiled yet: it has the library, but neither it nor a child "
                  "has used the GPU, or GPUTIME_ENABLE is 0",
                  pid);
    } else {
        warn_user("process %d is not profiled, nor is any process below it; start it with "
                  "gputime run",
                  pid);
    }
}

static bool has_launched(const struct reply *reply) {
    struct problem problem = {""};
    json_t *totals =
        json_object_get(json_file_parse(reply->bytes, reply->length, &problem), "totals");
    return json_integer_value(json_object_get(totals, "launches")) > 0;
}

static void add_file(struct file_list *list, const struct reply *reply, bool named,
                     struct pool *pool) {
    int fd = memfd_create("profile", MFD_CLOEXEC);
    if (fd < 0 || !io_write(fd, reply->bytes, reply->length)) {
        fail("can't keep the profile of process %d: %s", reply->process.pid, strerror(errno));
    }
    char path[32];
    snprintf(path, sizeof path, DESCRIPTORS "%d", fd);
    list->files = pool_grow(pool, list->files, list->count, sizeof *list->files);
    list->files[list->count++] = (struct file){.path = pool_text(pool, path), .named = named};
}

/* A data loader's workers may have regions, but are no ranks of the job. */
static struct file_list list_replies(const struct reply *replies, size_t count, pid_t pid,
                                     struct pool *pool) {
    bool *launched = pool_alloc(pool, count, sizeof *launched);
    bool any_launched = false;
    for (size_t i = 0; count > 1 && i < count; i++) {
        launched[i] = !replies[i].fault && has_launched(&replies[i]);
        any_launched |= launched[i];
    }
    struct file_list list = {0};
    for (size_t i = 0; i < count; i++) {
        if (replies[i].fault) {
            warn_user("process %d %s", replies[i].process.pid, replies[i].fault);
        } else if (launched[i] || !any_launched) {
            add_file(&list, &replies[i], replies[i].process.pid == pid, pool);
        }
    }
    return list;
}

struct file_list running_fetch(pid_t pid, struct pool *pool) {
    struct process_list all = processes_profiled(pool);
    struct process_list job = {all.items, 0};
    bool of_others = false;
    for (size_t i = 0; i < all.count; i++) {
        if (!process_is_under(&all.items[i], pid)) {
            continue;
        }
        if (process_is_readable(&all.items[i])) {
            job.items[job.count++] = all.items[i];
        } else {
            of_others = true;
        }
    }
    if (job.count == 0) {
        explain_absence(pid, of_others);
    }
    return list_replies(ask(job, LIVE_PROFILE, pool), job.count, pid, pool);
}

void running_release(struct file_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        close((int)strtol(list->files[i].path + strlen(DESCRIPTORS), NULL, 10));
    }
    *list = (struct file_list){0};
}
