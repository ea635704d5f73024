#include "process/identity.h"

#include "base/clock.h"
#include "base/proc.h"
#include "process/life.h"
#include "process/rank.h"
#include "process/title.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define HASH_BYTES 17
/* A worker may have workers, each behind a fork server. */
#define ANCESTOR_LIMIT 8

static char command[256];
static struct utsname machine;
static uint64_t started_unix_ms;
static int parent_pid;
static bool is_worker;
static bool is_fork_server;

static struct rank rank_at_start;
/* A worker may still change these while a report is being written. */
static struct {
    counter launcher, number, world_size, job, master;
    _Atomic bool set_by_program;
} rank;

static uint64_t unix_ms(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / MS_NS;
}

static void store_rank(struct rank found) {
    STORE(rank.number, found.number);
    STORE(rank.world_size, found.world_size);
    STORE(rank.job, found.job);
    STORE(rank.master, found.master);
    STORE(rank.launcher, found.launcher);
}

void identity_remember(void) {
    const char *name = program_invocation_short_name;
    snprintf(command, sizeof command, "%s", name ? name : "");
    uname(&machine);
    started_unix_ms = unix_ms();
    parent_pid = getppid();
    rank_at_start = rank_read();
    store_rank(rank_at_start);
}

void identity_read_arguments(int count, char *const *arguments) {
    int saved_errno = errno;
    enum title_kind kind = title_from_arguments(count, arguments, command, sizeof command);
    is_worker = kind >= TITLE_OF_WORKER;
    is_fork_server = kind == TITLE_OF_FORK_SERVER;
    struct proc_status ancestor = {.parent = parent_pid};
    for (int i = 0; i < ANCESTOR_LIMIT && kind >= TITLE_OF_WORKER; i++) {
        kind = title_of_process(ancestor.parent, command, sizeof command);
        if (kind >= TITLE_OF_WORKER && !proc_read_status(ancestor.parent, &ancestor)) {
            break;
        }
    }
    errno = saved_errno;
}

/* The environment is not read here: the fork may have caught another thread changing it. */
void identity_become_worker(int forked_from) {
    parent_pid = is_fork_server ? parent_pid : forked_from;
    is_fork_server = false;
    is_worker = true;
    rank_at_start = (struct rank){.launcher = LOAD(rank.launcher), .number = LOAD(rank.number)};
    STORE(rank.set_by_program, false);
}

/* A program that clears its environment keeps the rank that it started with. */
void identity_read_rank(void) {
    struct rank found = rank_read();
    if (found.launcher) {
        store_rank(found);
    }
}

/* A process that is no worker, and sets RANK after it has begun its work, means it for a child. */
void identity_variable_set(const char *assignment) {
    if ((is_worker || LOAD(life_stage) == LIFE_DORMANT) && rank_depends_on(assignment)) {
        identity_read_rank();
        if (strncmp(assignment, "RANK", strlen("RANK")) == 0) {
            STORE(rank.set_by_program, true);
        }
    }
}

static const char *hash_digits(uint64_t hash, char digits[HASH_BYTES]) {
    snprintf(digits, HASH_BYTES, "%016" PRIx64, hash);
    return hash ? digits : NULL;
}

struct profile_process identity_now(void) {
    static char job[HASH_BYTES];
    static char master[HASH_BYTES];
    static char place[PROC_PLACE_BYTES];
    static struct proc_status status;
    static int status_pid;
    if (status_pid != life_pid) {
        status_pid = life_pid;
        if (!proc_read_status(0, &status) || !proc_place(place)) {
            place[0] = '\0';
        }
    }
    uint64_t launcher = LOAD(rank.launcher);
    bool unchanged = !LOAD(rank.set_by_program) && launcher == rank_at_start.launcher &&
                     LOAD(rank.number) == rank_at_start.number;
    return (struct profile_process){.pid = life_pid,
                                    .host = machine.nodename,
                                    .command = command,
                                    .started_unix_ms = started_unix_ms,
                                    .written_unix_ms = unix_ms(),
                                    .ranked = launcher != 0,
                                    .rank = LOAD(rank.number),
                                    .world_size = LOAD(rank.world_size),
                                    .job = hash_digits(LOAD(rank.job), job),
                                    .master = hash_digits(LOAD(rank.master), master),
                                    .parent_pid = (uint64_t)parent_pid,
                                    .worker = is_worker,
                                    .rank_inherited = is_worker && launcher != 0 && unchanged,
                                    .place = place[0] ? place : NULL,
                                    .start_ticks = place[0] ? status.start_ticks : 0,
                                    .liveness = LIVENESS_RUNNING};
}
