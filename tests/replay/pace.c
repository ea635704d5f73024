#include "pace.h"

#include <dirent.h>
#include <gpusim.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MS UINT64_C(1000000)
#define STRIDE_NS (10 * MS)
#define STRIDE_STEPS 512
/* A longer gap in the recording would give a sleeping thread nothing more to do. */
#define LONGEST_SLEEP_NS (150 * MS)
#define LONGEST_YIELD_NS (2000 * MS)
#define YIELD_US 200

static uint64_t real_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000 * MS + (uint64_t)now.tv_nsec;
}

static bool is_runnable(const char *task) {
    char text[512];
    snprintf(text, sizeof text, "/proc/self/task/%s/stat", task);
    FILE *file = fopen(text, "re");
    if (!file) {
        return false;
    }
    const char *name_end = fgets(text, sizeof text, file) ? strrchr(text, ')') : NULL;
    fclose(file);
    return name_end && strncmp(name_end, ") R", 3) == 0;
}

static bool another_thread_is_runnable(void) {
    DIR *tasks = opendir("/proc/self/task");
    bool found = false;
    for (const struct dirent *task; tasks && !found && (task = readdir(tasks));) {
        long id = strtol(task->d_name, NULL, 10);
        found = id > 0 && id != gettid() && is_runnable(task->d_name);
    }
    if (tasks) {
        closedir(tasks);
    }
    return found;
}

void pace(unsigned speed) {
    static uint64_t virtual_mark_ns, real_mark_ns, steps;
    uint64_t played_ns = gpusim_now() - virtual_mark_ns;
    if (speed == 0 || (played_ns < STRIDE_NS && ++steps < STRIDE_STEPS)) {
        return;
    }
    uint64_t owed_ns = played_ns / speed < LONGEST_SLEEP_NS ? played_ns / speed : LONGEST_SLEEP_NS;
    uint64_t spent_ns = real_now() - real_mark_ns;
    if (spent_ns < owed_ns) {
        usleep((useconds_t)((owed_ns - spent_ns) / 1000));
    }
    /* On a busy machine a thread may be awake and still not have had its turn. */
    uint64_t limit_ns = real_now() + LONGEST_YIELD_NS;
    while (another_thread_is_runnable() && real_now() < limit_ns) {
        usleep(YIELD_US);
    }
    virtual_mark_ns = gpusim_now();
    real_mark_ns = real_now();
    steps = 0;
}
