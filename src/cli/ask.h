/* The asker's side of profile/live_protocol.h. */
#ifndef CLI_ASK_H
#define CLI_ASK_H

#include "cli/processes.h"
#include "profile/live_protocol.h"

struct reply {
    struct process process;
    const char *fault; /* why there is no answer, such as "has ended"; else NULL */
    char *bytes;
    size_t length;
};

/* Asks them all at once, and returns a reply for each. It gives up within two seconds on one that
 * doesn't take the question. */
struct reply *ask(struct process_list processes, enum live_question question, struct pool *pool);

#endif
