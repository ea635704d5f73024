#include "interpose/look_up.h"

#include "base/symbols.h"
#include "device/capture.h"
#include "interpose/calls.h"
#include <errno.h>
#include <string.h>

const struct entry *look_up_symbol(const char *symbol) {
    for (size_t i = 0; i < entry_count; i++) {
        if (strcmp(entries[i]->symbol, symbol) == 0) {
            return entries[i];
        }
    }
    return NULL;
}

/* A capture that could begin unseen means asking the driver at every launch from now on. */
static void *leave_unwrapped(const struct entry *entry, void *real) {
    if (strstr(entry->name, "BeginCapture")) {
        atomic_fetch_or(&captures_open, 1 << 30);
    }
    return real;
}

void *look_up_wrapper(const struct entry *entry, void *real) {
    if (symbols_is_ours(real)) {
        return real;
    }
    for (size_t slot = 0; slot < ENTRY_SLOTS; slot++) {
        void *held = NULL;
        if (atomic_compare_exchange_strong(&entry->state->reals[slot], &held, real) ||
            held == real) {
            return entry->slots[slot];
        }
    }
    return leave_unwrapped(entry, real);
}

/* The newest signature that is no newer than asked, in the flavour asked for if it has two. */
static const struct entry *entry_for(const struct look_up_call *call) {
    bool per_thread = call->flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    const struct entry *best = NULL;
    for (size_t i = 0; i < entry_count; i++) {
        const struct entry *entry = entries[i];
        if (entry->since > 0 && entry->since <= call->version &&
            (per_thread || !entry->per_thread) && (!best || entry->since >= best->since) &&
            strcmp(entry->name, call->name) == 0) {
            best = entry;
        }
    }
    return best;
}

static bool is_known_signature(const struct look_up_call *call, const struct entry *entry) {
    typedef int (*old_form)(const char *, void **, int, uint64_t);
    typedef int (*new_form)(const char *, void **, int, uint64_t, int *);
    if (call->flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
        return false;
    }
    if (call->version <= CALLS_KNOWN_UP_TO) {
        return true;
    }
    void *known = NULL;
    int status = 0;
    int saved_errno = errno;
    int result =
        call->has_status
            ? ((new_form)call->real)(entry->name, &known, CALLS_KNOWN_UP_TO, call->flags, &status)
            : ((old_form)call->real)(entry->name, &known, CALLS_KNOWN_UP_TO, call->flags);
    errno = saved_errno;
    return result == CUDA_SUCCESS && known == *call->found;
}

bool look_up_before(struct look_up_call *call, const void *real, bool per_thread) {
    (void)per_thread;
    call->real = real;
    return call->name && call->found;
}

void look_up_after(struct look_up_call *call, int result) {
    const struct entry *entry = result == CUDA_SUCCESS && *call->found ? entry_for(call) : NULL;
    if (entry) {
        *call->found = is_known_signature(call, entry) ? look_up_wrapper(entry, *call->found)
                                                       : leave_unwrapped(entry, *call->found);
    }
}
