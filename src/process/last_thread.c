#include "process/last_thread.h"

#include "base/proc.h"
#include "base/wait.h"
#include "process/life.h"
#include "process/reporter.h"
#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ID_LIMIT (1 << 22) /* Linux gives no thread a higher id */
#define IDS_PER_CALL (ID_LIMIT / 16)

static _Atomic bool gone;
static pthread_key_t key;
static bool has_key;

/* The search without /proc: the thread that it last found, and how many ids it has tried since. */
static int found_id;
static int ids_tried;

static void note_gone(void *unused) {
    (void)unused;
    STORE(gone, true);
    reporter_wake();
}

/* Any thread may dlopen the library, and that thread's end says nothing about the process. */
void first_thread_watch(void) {
    STORE(gone, false);
    found_id = ids_tried = 0;
    has_key = has_key || pthread_key_create(&key, note_gone) == 0;
    if (has_key && syscall(SYS_gettid) == getpid()) {
        pthread_setspecific(key, &key);
    }
}

bool first_thread_is_gone(void) {
    return LOAD(gone);
}

static bool is_programs_thread(int id) {
    return id > 0 && (syscall(SYS_tgkill, life_pid, id, 0) == 0 || errno != ESRCH) &&
           !thread_is_ours(id);
}

/* Ids are tried in the order in which they are given out. So a thread that ends before its turn
 * can't leave a successor among those that were tried already. */
static bool search_finds_no_thread(void) {
    if (is_programs_thread(found_id)) {
        return false;
    }
    found_id = 0;
    for (int i = 0; i < IDS_PER_CALL; i++) {
        if (++ids_tried >= ID_LIMIT) {
            return true;
        }
        int id = (life_pid + ids_tried) % ID_LIMIT;
        if (is_programs_thread(id)) {
            found_id = id;
            ids_tried = 0;
            break;
        }
    }
    return false;
}

/* The first thread stays in the kernel's count after it has ended. Ours are counted before and
 * after, so that one which starts or ends meanwhile can't make up for the program's last. */
bool only_our_threads_remain(void) {
    unsigned ours = threads_spawned();
    struct proc_status status;
    if (!proc_read_status(0, &status)) {
        return search_finds_no_thread();
    }
    return status.threads == 1 + ours && threads_spawned() == ours;
}
