#include "cli/ask.h"

#include "base/wait.h"
#include <string.h>
#include <sys/shm.h>

#define PATIENCE_NS (1700 * MS_NS)
/* Once a process has taken the question an answer will come, and a late one beats none. */
#define WRITING_NS (30 * SECOND_NS)
#define LOOK_EVERY_NS (50 * MS_NS)
/* The process maps the answer's segment for a moment, so it is no larger than most profiles need.
 * The second size is the most that the reader takes. */
#define USUAL_ROOM_BYTES (4 * MIB)
#define LARGEST_ROOM_BYTES (128 * MIB)

struct exchange {
    struct reply *reply;
    enum live_question question;
    struct live_mailbox *mailbox;
    struct live_answer *answer;
    size_t room;
    uint32_t ticket; /* what was put in the mailbox */
};

static void *attach(int id) {
    void *memory = shmat(id, NULL, 0);
    return (intptr_t)memory == -1 ? NULL : memory;
}

/* Root hands the segment to the process's user, who could not write to it otherwise. */
static bool make_answer(struct exchange *exchange) {
    const struct process *process = &exchange->reply->process;
    int id = shmget(IPC_PRIVATE, sizeof *exchange->answer + exchange->room, 0600 | SHM_NORESERVE);
    exchange->answer = attach(id); /* which fails too if there is no segment */
    shmctl(id, IPC_RMID, NULL);
    struct shmid_ds owner = {.shm_perm = {.uid = process->user, .gid = getegid(), .mode = 0600}};
    if (!exchange->answer || shmctl(id, IPC_SET, &owner) != 0) {
        return false;
    }
    exchange->answer->magic = LIVE_MAGIC;
    exchange->answer->mailbox = process->mailbox;
    exchange->answer->question = exchange->question;
    exchange->ticket = (uint32_t)id + 1;
    return true;
}

static bool replace_slot(struct live_mailbox *mailbox, uint32_t old, uint32_t new) {
    for (size_t i = 0; i < LIVE_SLOTS; i++) {
        uint32_t expected = old;
        if (atomic_compare_exchange_strong(&mailbox->slots[i], &expected, new)) {
            return true;
        }
    }
    return false;
}

static const char *fault_of_state(pid_t pid) {
    struct process now;
    if (!process_read(pid, &now)) {
        return "has ended";
    }
    return now.state == 'T' || now.state == 't' ? "is stopped, and can't answer until it goes on"
                                                : NULL;
}

/* These three return the fault, or NULL. */
static const char *post(struct exchange *exchange, size_t room) {
    exchange->room = room;
    if (!make_answer(exchange)) {
        return "can't be asked: the system has no shared memory segment to spare (see ipcs -l)";
    }
    if (!replace_slot(exchange->mailbox, 0, exchange->ticket)) {
        return "has too many questions waiting";
    }
    live_ring(exchange->mailbox);
    return NULL;
}

static const char *begin(struct exchange *exchange) {
    const struct process *process = &exchange->reply->process;
    exchange->mailbox = attach(process->mailbox);
    if (!exchange->mailbox) {
        return fault_of_state(process->pid) ? "has ended" : "was started by another user";
    }
    if (LOAD(exchange->mailbox->magic) != LIVE_MAGIC) {
        return "has another release of the library; use the gputime command that came with it";
    }
    return post(exchange, USUAL_ROOM_BYTES);
}

static const char *await(const struct exchange *exchange, uint64_t deadline) {
    while (LOAD(exchange->answer->state) == LIVE_ASKED) {
        const char *fault = fault_of_state(exchange->reply->process.pid);
        if (fault || deadline_passed(deadline)) {
            bool withdrawn = replace_slot(exchange->mailbox, exchange->ticket, 0);
            if (fault || withdrawn || deadline_passed(deadline + WRITING_NS)) {
                return fault ? fault : "did not answer in time";
            }
        }
        live_sleep(&exchange->answer->state, LIVE_ASKED, &(struct timespec){0, LOOK_EVERY_NS});
    }
    return NULL;
}

static const char *finish(struct exchange *exchange, uint64_t deadline, struct pool *pool) {
    const char *fault = await(exchange, deadline);
    if (!fault && LOAD(exchange->answer->state) == LIVE_NO_ROOM) {
        shmdt(exchange->answer);
        fault = post(exchange, LARGEST_ROOM_BYTES);
        if (fault) {
            return fault;
        }
        fault = await(exchange, deadline_in(PATIENCE_NS));
    }
    if (fault) {
        return fault;
    }
    if (LOAD(exchange->answer->state) != LIVE_ANSWERED) {
        return "could not report: it is out of memory, or blocked in writing a file or its stderr";
    }
    struct reply *reply = exchange->reply;
    reply->length = lesser(exchange->answer->length, exchange->room);
    reply->bytes = pool_alloc(pool, reply->length + 1, 1);
    memcpy(reply->bytes, exchange->answer->bytes, reply->length);
    return NULL;
}

struct reply *ask(struct process_list processes, enum live_question question, struct pool *pool) {
    uint64_t deadline = deadline_in(PATIENCE_NS);
    struct reply *replies = pool_alloc(pool, processes.count, sizeof *replies);
    struct exchange *exchanges = pool_alloc(pool, processes.count, sizeof *exchanges);
    for (size_t i = 0; i < processes.count; i++) {
        replies[i].process = processes.items[i];
        exchanges[i] = (struct exchange){.reply = &replies[i], .question = question};
        replies[i].fault = begin(&exchanges[i]);
    }
    for (size_t i = 0; i < processes.count; i++) {
        if (exchanges[i].answer && !replies[i].fault) {
            replies[i].fault = finish(&exchanges[i], deadline, pool);
        }
        if (exchanges[i].answer) {
            shmdt(exchanges[i].answer);
        }
        if (exchanges[i].mailbox) {
            shmdt(exchanges[i].mailbox);
        }
    }
    return replies;
}
