/* How `gputime report --pid` and `gputime top` ask a running process for its figures.
 *
 * Each process keeps a mailbox in a System V shared memory segment. Unlike a socket, that takes no
 * descriptor, which the program could close or a fork inherit. The segment has no key and mode
 * 0600, and is marked for removal at once, so it ends with the process, however that ends.
 *
 * An asker makes a segment of its own for the answer, puts its id in the mailbox and rings. So the
 * process never waits for an asker, and an asker that dies leaves nothing either. */
#ifndef PROFILE_LIVE_PROTOCOL_H
#define PROFILE_LIVE_PROTOCOL_H

#include "base/counter.h"
#include <limits.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* An odd size, so that an asker need not look into other programs' segments. */
#define LIVE_MAILBOX_BYTES 1879
/* "gputime", then a number that rises whenever anything in this file changes. */
#define LIVE_MAGIC UINT64_C(0x67707574696d6501)
#define LIVE_SLOTS 32

struct live_mailbox {
    counter magic;
    _Atomic uint32_t bell;
    _Atomic uint32_t slots[LIVE_SLOTS]; /* one more than an answer's segment id, or 0 */
};

enum live_question {
    LIVE_PROFILE, /* the JSON file's text */
    LIVE_GLANCE
};

enum live_state {
    LIVE_ASKED,
    LIVE_ANSWERED,
    LIVE_NO_ROOM,
    LIVE_BUSY
};

struct live_answer {
    uint64_t magic;
    int32_t mailbox; /* the id of the one that was asked, since ids are used again */
    uint32_t question;
    _Atomic uint32_t state;
    uint64_t length;
    char bytes[];
};

/* About the last half minute. The texts are not escaped. */
struct live_glance {
    char command[64];
    bool ranked;
    uint64_t rank;
    uint64_t steps;
    uint64_t steps_ns;
    uint64_t busy_ns;
    uint64_t span_ns; /* of which busy_ns is a part; 0 if that is not known */
    char verdict[64];
    char finding[256];
};

/* As in base/wait.h, but between processes. A NULL `span` is for ever. */
static inline void live_sleep(_Atomic uint32_t *word, uint32_t value, const struct timespec *span) {
    syscall(SYS_futex, word, FUTEX_WAIT, value, span, NULL, 0);
}

static inline void live_wake(_Atomic uint32_t *word) {
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static inline void live_ring(struct live_mailbox *mailbox) {
    atomic_fetch_add(&mailbox->bell, 1);
    live_wake(&mailbox->bell);
}

#endif
