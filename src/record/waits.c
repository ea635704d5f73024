#include "record/waits.h"

#include "base/clock.h"

struct table region_waits = TABLE_OF(struct wait_row, WAIT_LIMIT, MIB * 3 / 4);
struct wait_row loose_waits[2][WAIT_KIND_COUNT];

bool wait_before(struct wait_call *call, const void *real, bool per_thread) {
    (void)real;
    (void)per_thread;
    if (this_thread.in_runtime || this_thread.in_driver) {
        return false;
    }
    struct thread_state *state = thread_state();
    this_thread.in_driver = true;
    call->called_ns = clock_now_ns();
    if (state) {
        STORE(state->waiting_in, call->kind);
        STORE(state->waiting_since_ns, call->called_ns + 1);
    }
    return true;
}

static struct wait_row *row_for(const struct thread_state *state, enum wait_kind kind) {
    struct key key = {.first = state ? LOAD(state->current) : NULL,
                      .second = &loose_waits[0][kind]};
    struct wait_row *row = key.first ? table_find_or_add(&region_waits, key) : NULL;
    if (key.first && !row) {
        count_note(NOTE_FOLDED_WAITS);
    }
    return row ? row : &loose_waits[!state || state != LOAD(main_thread)][kind];
}

/* A wait that ends in an error counts too: it is how a kernel's fault comes to light. */
void wait_after(struct wait_call *call, int result) {
    (void)result;
    uint64_t wait_ns = excess(clock_now_ns(), call->called_ns);
    struct thread_state *state = this_thread.state;
    if (state) {
        STORE(state->waiting_since_ns, 0);
    }
    struct wait_row *row = row_for(state, call->kind);
    counter_raise(&row->max_ns, wait_ns);
    counter_add(&row->wait_ns, wait_ns);
    counter_add(&row->calls, 1);
    /* Only this thread's own regions, so that a region's wait never exceeds its wall time. */
    for (uint32_t depth = state ? LOAD(state->depth) : 0; depth-- > 0;) {
        struct region *region = LOAD(state->frames[depth].region);
        counter_add(&region->sync_ns, wait_ns);
        counter_add(&region->syncs, 1);
    }
    this_thread.in_driver = false;
}

void waits_clear(void) {}

void waits_reset_after_fork(void) {
    table_release(&region_waits);
    memset(loose_waits, 0, sizeof loose_waits);
}
