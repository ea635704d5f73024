#include "calls/copy.h"

#include "calls/waits.h"
#include "stacks/notes.h"

/* An index of copy_rows. */
static size_t row_for(enum copy_form form, const struct transfer *transfer) {
    enum memory_kind to = memory_kind_of(transfer->to);
    enum memory_kind from = memory_kind_of(transfer->from);
    enum copy_kind kind = form == FORM_FILL       ? COPY_MEMSET
                          : to != MEMORY_DEVICE   ? (from != MEMORY_DEVICE ? COPY_HTOH : COPY_DTOH)
                          : from != MEMORY_DEVICE ? COPY_HTOD
                          : form == FORM_PEER     ? COPY_PEER
                                                  : COPY_DTOD;
    return 2 * (size_t)kind + (to == MEMORY_PAGEABLE || from == MEMORY_PAGEABLE);
}

static struct transfer item_of(const struct copy_call *call, size_t index) {
    if (call->form == FORM_BATCH_3D) {
        return transfer_of_3d_batch(call->operations, index);
    }
    return (struct transfer){{PLACE_EITHER, call->targets[index]},
                             {PLACE_EITHER, call->sources[index]},
                             call->sizes[index]};
}

/* Fills in `bytes`, and returns the row that has the most: a batch's one time goes to that. */
static size_t sort_into_rows(struct copy_call *call) {
    if (call->form < FORM_BATCH) {
        size_t row = row_for(call->form, &call->transfer);
        call->bytes[row] = call->transfer.bytes;
        return row;
    }
    size_t largest = (size_t)2 * COPY_DTOD;
    bool readable = call->operations || (call->targets && call->sources && call->sizes);
    for (size_t i = 0; readable && i < call->count; i++) {
        struct transfer transfer = item_of(call, i);
        size_t row = row_for(call->form, &transfer);
        call->bytes[row] += transfer.bytes;
        largest = call->bytes[row] > call->bytes[largest] ? row : largest;
    }
    return largest;
}

bool copy_before(struct copy_call *call, const void *real, bool per_thread) {
    if ((call->in_pause = LOAD(control.paused))) {
        return paused_call_begin(WAIT_COPY);
    }
    struct submission *work = &call->work;
    work->stream = call->stream;
    if (this_thread.in_runtime || !submission_enter(work, real, per_thread)) {
        return false;
    }
    size_t row = 0;
    AS_SETUP(work, row = work->capture == CAPTURE_ACTIVE ? 0 : sort_into_rows(call));

    enum copy_kind kind = (enum copy_kind)(row / 2);
    bool to_host = kind == COPY_DTOH || kind == COPY_HTOH;
    work->handle = &copy_rows[row];
    work->kind = HANDLE_COPY;
    work->size = call->bytes[row];
    work->blocking = work->expects_wait = call->synchronous
                                              ? to_host || kind == COPY_HTOD
                                              : kind == COPY_HTOH || (to_host && row % 2);
    if (work->expects_wait) {
        wait_read_stack();
    }
    submission_open(work);
    return true;
}

void copy_after(struct copy_call *call, int result) {
    if (call->in_pause) {
        paused_call_end();
        return;
    }
    struct submission *work = &call->work;
    if (!submission_close(work, result)) {
        notes_forget_wait();
        return;
    }
    for (size_t row = 0; call->form >= FORM_BATCH && row < LENGTH(copy_rows); row++) {
        if (&copy_rows[row] != work->handle && call->bytes[row] > 0) {
            account_spill(&(struct account){.kernel = &copy_rows[row]}, 1, 0, call->bytes[row]);
        }
    }
    if (work->expects_wait) {
        wait_count(WAIT_COPY, (struct awaited){work->account.kernel, NULL, work->size, NULL, 0},
                   work->cpu.called_ns, work->cpu.returned_ns, 1);
    }
}
