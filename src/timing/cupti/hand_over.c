#include "timing/cupti/hand_over.h"

#include "base/hooks.h"
#include "base/wait.h"
#include "timing/cupti/match.h"

#define WORK_WAIT_NS (1500 * MS_NS)
#define READ_WAIT_NS (500 * MS_NS)

static _Atomic enum {
    NOT_BEGUN,
    UNDER_WAY,
    DONE
} hand_over;

void cupti_give_up(const char *reason) {
    int saved_errno = errno;
    uint64_t deadline = deadline_in(WORK_WAIT_NS);
    if (cupti_leave(reason)) {
        cupti_wait_for_collector(deadline);
        cupti_stop();
    }
    while (LOAD(cupti_state) == CUPTI_LEAVING && !deadline_passed(deadline + READ_WAIT_NS)) {
        wait_until(deadline_in(CUPTI_WAIT_STEP_NS));
    }
    errno = saved_errno;
}

/* The records point into CUPTI's memory, so the collector must have read them before it is freed,
 * by us or by the program. */
void cupti_hand_over(const char *reason) {
    int saved_errno = errno;
    __typeof__(LOAD(hand_over)) state = NOT_BEGUN;
    if (atomic_compare_exchange_strong(&hand_over, &state, UNDER_WAY)) {
        cupti_give_up(reason);
        if (LOAD(cupti_state) == CUPTI_STOPPED &&
            cupti_wait_for_collector(deadline_in(READ_WAIT_NS))) {
            this_thread.in_driver = true;
            cupti_finalise(handles_saw_graphs());
            this_thread.in_driver = false;
        }
        STORE(hand_over, DONE);
    }
    uint64_t deadline = deadline_in(WORK_WAIT_NS + READ_WAIT_NS);
    while (LOAD(hand_over) != DONE && !deadline_passed(deadline)) {
        wait_until(deadline_in(CUPTI_WAIT_STEP_NS));
    }
    errno = saved_errno;
}

static void reset_after_fork(void) {
    if (LOAD(hand_over) == UNDER_WAY) {
        STORE(hand_over, DONE);
    }
}
AFTER_FORK(reset_after_fork);
