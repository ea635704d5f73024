#include "steps/marks.h"

#include "base/arena.h"
#include "base/hooks.h"
#include "state/doorbell.h"
#include "usage/spans.h"

#define MARK_LIMIT 16384

static struct arena memory = {.quota_bytes = MARK_LIMIT * sizeof(struct mark)};
static struct mark *ring; /* set before `written` first rises */
static counter written;
static counter taken;
static bool lost;

void marks_add(enum mark_kind kind, struct moment at, uint64_t number) {
    uint64_t index = LOAD(written);
    uint64_t waiting = index - LOAD(taken);
    if (!ring) {
        ring = arena_alloc(&memory, memory.quota_bytes);
    }
    if (!ring || waiting == MARK_LIMIT) {
        lost = true;
        return;
    }
    ring[index % MARK_LIMIT] = (struct mark){.ns = at.ns,
                                             .paused_ns = excess(at.ns, at.recorded_ns),
                                             .number = (uint32_t)number,
                                             .epoch = (uint16_t)at.epoch,
                                             .kind = (uint8_t)kind,
                                             .after_loss = lost};
    lost = false;
    STORE(written, index + 1);
    if (waiting == MARK_LIMIT / 4) {
        collector_wake();
    }
}

const struct mark *marks_peek(void) {
    for (; LOAD(taken) != LOAD(written); marks_take()) {
        const struct mark *mark = &ring[LOAD(taken) % MARK_LIMIT];
        int16_t ahead = (int16_t)(mark->epoch - (uint16_t)LOAD(collected_epoch));
        if (ahead >= 0) {
            return ahead == 0 ? mark : NULL;
        }
    }
    return NULL;
}

void marks_take(void) {
    counter_add_own(&taken, 1);
}

bool marks_are_piling_up(void) {
    return LOAD(written) - LOAD(taken) > MARK_LIMIT / 2;
}

static void reset_after_fork(void) {
    ring = NULL;
    lost = false;
    STORE(written, 0);
    STORE(taken, 0);
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);
