#include "base/proc.h"

#include "base/hash.h"
#include "base/io.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* As proc(5) numbers the fields of /proc/PID/stat. */
enum {
    FIELD_NAME = 2,
    FIELD_PARENT = 4,
    FIELD_THREADS = 20,
    FIELD_START = 22
};

bool proc_read_status(int pid, struct proc_status *status) {
    char path[32] = "/proc/self/stat";
    char text[1024];
    if (pid != 0) {
        snprintf(path, sizeof path, "/proc/%d/stat", pid);
    }
    /* The name may hold spaces and parentheses. */
    const char *field = io_read_file(path, text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!field || !field[1]) {
        return false;
    }
    uint64_t numbers[FIELD_START + 1] = {0};
    status->state = field[2];
    for (int i = FIELD_NAME + 1; i <= FIELD_START && (field = strchr(field + 1, ' ')); i++) {
        numbers[i] = strtoull(field, NULL, 10);
    }
    status->parent = (int)numbers[FIELD_PARENT];
    status->threads = numbers[FIELD_THREADS];
    status->start_ticks = numbers[FIELD_START];
    return field != NULL;
}

const char *proc_place(char text[PROC_PLACE_BYTES]) {
    char boot[40];
    struct stat pids;
    if (!io_read_file("/proc/sys/kernel/random/boot_id", boot, sizeof boot) ||
        stat("/proc/self/ns/pid", &pids) != 0) {
        return NULL;
    }
    snprintf(text, PROC_PLACE_BYTES, "%016" PRIx64, hash_text(HASH_START, boot) + pids.st_ino);
    return text;
}
