/* This process's side of profile/live_protocol.h: a thread that sleeps until somebody rings. */
#include "base/hooks.h"
#include "base/wait.h"
#include "collect/collector.h"
#include "live/glance.h"
#include "live/render.h"
#include "process/reporter.h"
#include "profile/live_protocol.h"
#include "usage/observers.h"
#include <sys/mman.h>
#include <sys/shm.h>

/* For the collector to count what has ended, and for the reporter to finish what it is doing. */
#define CATCH_UP_NS (50 * MS_NS)
#define REPORTER_NS (1500 * MS_NS)

_Static_assert(sizeof(struct live_mailbox) <= LIVE_MAILBOX_BYTES, "it fits in its segment");

static _Atomic(struct live_mailbox *) own_mailbox;
static int mailbox_id;
static counter digest_due_ns;
static _Atomic bool digest_wanted;

/* NULL on failure. A fork's child must not keep the segment alive after its parent. */
static void *attach(int id, size_t bytes) {
    void *memory = shmat(id, NULL, 0);
    if ((intptr_t)memory == -1) {
        return NULL;
    }
    madvise(memory, bytes, MADV_DONTFORK);
    return memory;
}

static enum live_state answer_question(struct live_answer *answer, size_t room) {
    uint64_t deadline = deadline_in(REPORTER_NS);
    if (answer->question == LIVE_GLANCE) {
        answer->length = sizeof(struct live_glance);
        return reporter_with_profile(glance_take, answer->bytes, deadline) ? LIVE_ANSWERED
                                                                           : LIVE_BUSY;
    }
    collector_flush(NULL, deadline_in(CATCH_UP_NS));
    enum gputime_outcome_ outcome = live_render(GPUTIME_FORM_JSON_, answer->bytes, &room, deadline);
    answer->length = room;
    return outcome == GPUTIME_WRITTEN_   ? LIVE_ANSWERED
           : outcome == GPUTIME_NO_ROOM_ ? LIVE_NO_ROOM
                                         : LIVE_BUSY;
}

/* The asker may be gone by now, and its segment with it. */
static void answer_in(int id) {
    struct shmid_ds segment;
    if (shmctl(id, IPC_STAT, &segment) != 0 ||
        segment.shm_segsz < sizeof(struct live_answer) + sizeof(struct live_glance)) {
        return;
    }
    struct live_answer *answer = attach(id, segment.shm_segsz);
    if (!answer) {
        return;
    }
    if (answer->magic == LIVE_MAGIC && answer->mailbox == mailbox_id &&
        LOAD(answer->state) == LIVE_ASKED) {
        enum live_state state = answer_question(answer, segment.shm_segsz - sizeof *answer);
        STORE(answer->state, state);
        live_wake(&answer->state);
    }
    shmdt(answer);
}

static void *serve(void *unused) {
    struct live_mailbox *mailbox = LOAD(own_mailbox);
    for (;;) {
        uint32_t bell = LOAD(mailbox->bell);
        for (size_t i = 0; i < LIVE_SLOTS; i++) {
            uint32_t slot = atomic_exchange(&mailbox->slots[i], 0);
            if (slot) {
                answer_in((int)(slot - 1));
            }
        }
        if (atomic_exchange(&digest_wanted, false)) {
            reporter_with_profile(glance_keep_digest, NULL, deadline_in(REPORTER_NS));
        }
        live_sleep(&mailbox->bell, bell, NULL);
    }
    return unused;
}

/* Where the system has no segment to spare, the command says so to whoever asks. */
static void open_mailbox(void) {
    mailbox_id = shmget(IPC_PRIVATE, LIVE_MAILBOX_BYTES, 0600);
    if (mailbox_id < 0) {
        return;
    }
    struct live_mailbox *mailbox = attach(mailbox_id, LIVE_MAILBOX_BYTES);
    shmctl(mailbox_id, IPC_RMID, NULL);
    if (mailbox) {
        STORE(mailbox->magic, LIVE_MAGIC);
        STORE(digest_due_ns, clock_now_ns() + GLANCE_DIGEST_EVERY_NS);
        STORE(own_mailbox, mailbox);
        thread_spawn(serve, "gputime-live");
    }
}
AT_FIRST_USE(open_mailbox);

/* The collector is awake anyway, and goes by the profile's own clock. */
static void ring_for_digest(bool last) {
    struct live_mailbox *mailbox = LOAD(own_mailbox);
    uint64_t now_ns = clock_now_ns();
    if (mailbox && !last && now_ns >= LOAD(digest_due_ns)) {
        STORE(digest_due_ns, now_ns + GLANCE_DIGEST_EVERY_NS);
        STORE(digest_wanted, true);
        live_ring(mailbox);
    }
}

static const struct observer digest_timer = {.pass_ended = ring_for_digest};
OBSERVER(digest_timer);

static void reset_after_fork(void) {
    STORE(own_mailbox, NULL);
    STORE(digest_wanted, false);
}
AFTER_FORK(reset_after_fork);
