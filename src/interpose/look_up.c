#include "interpose/look_up.h"

#include "base/symbols.h"
#include "device/capture.h"
#include <errno.h>
#include <string.h>

#define PER_THREAD_STREAMS_SINCE 7000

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
    if (strstr(entry->name, "StreamBegin")) {
        captures_may_begin_unseen();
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
static const struct entry *entry_for(const struct look_up_call *call, bool per_thread) {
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

/* Whether the driver gives the same function for another version and flags. */
static bool is_same_function(const struct look_up_call *call, int version, uint64_t flags) {
    typedef int (*old_form)(const char *, void **, int, uint64_t);
    typedef int (*new_form)(const char *, void **, int, uint64_t, int *);
    void *other = NULL;
    int status = 0;
    int saved_errno = errno;
    int result = call->has_status
                     ? ((new_form)call->real)(call->name, &other, version, flags, &status)
                     : ((old_form)call->real)(call->name, &other, version, flags);
    errno = saved_errno;
    return result == CUDA_SUCCESS && other == *call->found;
}

static bool is_known_signature(const struct look_up_call *call) {
    return call->flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM &&
           (call->version <= CALLS_KNOWN_UP_TO ||
            is_same_function(call, CALLS_KNOWN_UP_TO, call->flags));
}

bool look_up_before(struct look_up_call *call, const void *real, bool per_thread) {
    (void)per_thread;
    call->real = real;
    return call->name && call->found;
}

void look_up_after(struct look_up_call *call, int result) {
    bool per_thread = call->flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    const struct entry *entry =
        result == CUDA_SUCCESS && *call->found ? entry_for(call, per_thread) : NULL;
    /* Asked for a version without per-thread streams, a driver may give the legacy function. */
    if (entry && entry->per_thread && call->version < PER_THREAD_STREAMS_SINCE &&
        is_same_function(call, call->version, CU_GET_PROC_ADDRESS_LEGACY_STREAM)) {
        entry = entry_for(call, false);
    }
    if (entry) {
        *call->found = is_known_signature(call) ? look_up_wrapper(entry, *call->found)
                                                : leave_unwrapped(entry, *call->found);
    }
}
