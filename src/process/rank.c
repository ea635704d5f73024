#include "process/rank.h"

void rank_read(struct profile_process *process) {
    (void)process;
}
