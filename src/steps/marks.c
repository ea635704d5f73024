#include "steps/marks.h"

#include "base/hooks.h"
#include "state/doorbell.h"
#include "steps/queue.h"
#include "usage/spans.h"

/* The collector is woken at so many, and stops waiting for later calls at twice as many. */
#define CROWDED_MARKS UINT64_C(4096)

_Static_assert(sizeof(struct mark) <= QUEUE_ITEM_BYTES, "a mark fits into the queue");

static struct arena memory = {.quota_bytes = MIB};
static struct queue marks;
static bool lost;

void marks_add(enum mark_kind kind, struct moment at, uint64_t number) {
    struct mark *mark = queue_reserve(&marks, &memory);
    if (mark) {
        *mark = (struct mark){.ns = at.ns,
                              .paused_ns = excess(at.ns, at.recorded_ns),
                              .number = (uint32_t)number,
                              .epoch = (uint16_t)at.epoch,
                              .kind = (uint8_t)kind,
                              .after_loss = lost};
        queue_publish(&marks);
    }
    lost = !mark;
    if (mark && queue_length(&marks) == CROWDED_MARKS) {
        collector_wake();
    }
}

const struct mark *marks_peek(void) {
    for (const struct mark *mark; (mark = queue_peek(&marks)); queue_take(&marks)) {
        int16_t ahead = (int16_t)(mark->epoch - (uint16_t)LOAD(collected_epoch));
        if (ahead >= 0) {
            return ahead == 0 ? mark : NULL;
        }
    }
    return NULL;
}

void marks_take(void) {
    queue_take(&marks);
}

bool marks_are_piling_up(void) {
    return queue_length(&marks) > 2 * CROWDED_MARKS;
}

static void reset_after_fork(void) {
    marks = (struct queue){0};
    lost = false;
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);
