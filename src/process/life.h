/* The library's life in a process: dormant until the first launch, wait or marker, so that the
 * shells and tools that a job starts are left exactly as they were. */
#ifndef PROCESS_LIFE_H
#define PROCESS_LIFE_H

#include "base/counter.h"
#include <stdbool.h>
#include <sys/types.h>

enum life_stage {
    LIFE_UNREAD,
    LIFE_READING,
    LIFE_DISABLED,
    LIFE_DORMANT,
    LIFE_ACTIVE
};
extern _Atomic enum life_stage life_stage;

/* These belong to the process that is recording; a fork's child gets its own. */
extern pid_t life_pid;
extern uint64_t life_start_ns;

bool life_read_settings(void);
bool life_activate(void);

/* False with GPUTIME_ENABLE=0. Another library's constructor may ask before ours has run. */
static inline bool life_enabled(void) {
    enum life_stage stage = LOAD(life_stage);
    return LIKELY(stage >= LIFE_DISABLED) ? stage != LIFE_DISABLED : life_read_settings();
}

/* The same, for a call that is worth a report. */
static inline bool life_recording(void) {
    enum life_stage stage = LOAD(life_stage);
    return LIKELY(stage == LIFE_ACTIVE) || (stage != LIFE_DISABLED && life_activate());
}

extern _Atomic bool life_exit_hooked;
void life_hook_exit(void);

/* Call after the driver has accepted work. */
static inline void life_driver_in_use(void) {
    if (UNLIKELY(!LOAD(life_exit_hooked))) {
        life_hook_exit();
    }
}

/* True only where there is something to report: not in a vfork's child, which shares our memory.
 * Async-signal-safe. */
bool life_owes_report(void);

#endif
