#include "timing/cupti/session.h"

#include "base/arena.h"
#include "base/hooks.h"
#include "base/log.h"
#include "base/wait.h"
#include "device/capture.h"
#include "state/thread.h"
#include "timing/cupti/buffers.h"
#include "timing/cupti/library.h"
#include <stdio.h>
#include <string.h>

/* CUPTI 13 has some 800 callbacks for the driver. */
#define CALLBACK_LIMIT 2048
/* Every CUDA call may take an id, and no record is this many calls late. */
#define ARMED_WINDOW (1U << 18)
#define START_WAIT_NS (5 * SECOND_NS)

_Atomic enum cupti_state cupti_state;

static const unsigned kinds[] = {PTI_KIND_KERNEL, PTI_KIND_MEMCPY, PTI_KIND_PEER_MEMCPY,
                                 PTI_KIND_MEMSET};
static void *subscriber;
static struct arena memory = {.quota_bytes = ARMED_WINDOW};
/* Which correlation ids belong to our launches. Ids wrap round this table, so each entry holds the
 * lap in which it was set. */
static _Atomic uint8_t *armed_ids;
static THREAD_LOCAL struct {
    bool armed;
    bool finalises;
    uint32_t correlation;
} own;

static uint8_t lap_of(uint32_t correlation) {
    return (uint8_t)(correlation / ARMED_WINDOW % UINT8_MAX + 1);
}

static void call_seen(void *data, unsigned domain, uint32_t id, const void *details) {
    (void)data, (void)id;
    const char *fields = details;
    if (own.armed && domain == PTI_DOMAIN_DRIVER &&
        *(const uint32_t *)(fields + PTI_CALLBACK_SITE_AT) == PTI_API_ENTER) {
        own.armed = false;
        own.correlation = *(const uint32_t *)(fields + PTI_CALLBACK_CORRELATION_AT);
        STORE(armed_ids[own.correlation % ARMED_WINDOW], lap_of(own.correlation));
    }
}

static bool queues_work(const char *name) {
    static const char *const prefixes[] = {"cuLaunch", "cuGraphLaunch", "cuMemcpy", "cuMemset",
                                           "cuFabricCpy"};
    for (size_t i = 0; i < LENGTH(prefixes); i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0) {
            return true;
        }
    }
    return false;
}

/* By name, so that no table of ids has to follow CUPTI's releases. CUPTI refuses a callback that it
 * has retired, so this fails only if it refuses all. */
static unsigned watch_calls(void) {
    unsigned refusal = PTI_SUCCESS;
    bool any = false;
    for (uint32_t id = 1; id < CALLBACK_LIMIT; id++) {
        const char *name = NULL;
        if (pti.callback_name(PTI_DOMAIN_DRIVER, id, &name) == PTI_SUCCESS && name &&
            queues_work(name)) {
            refusal = pti.enable_callback(1, subscriber, PTI_DOMAIN_DRIVER, id);
            any = any || refusal == PTI_SUCCESS;
        }
    }
    return any ? PTI_SUCCESS : refusal;
}

/* The next client would be handed any buffer of ours that CUPTI still held, and might free it. So
 * the flush comes once nothing can ask for another. */
static void detach(void) {
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        pti.disable(kinds[i]);
    }
    pti.flush(PTI_FLUSH_FORCED);
    pti.unsubscribe(subscriber);
}

/* Only the subscription tells whether another tool has CUPTI, so it comes first. */
static unsigned attach(void) {
    unsigned result = pti.subscribe(&subscriber, call_seen, NULL);
    if (result != PTI_SUCCESS) {
        return result;
    }
    result = watch_calls();
    if (result == PTI_SUCCESS) {
        result = pti.register_buffers(cupti_buffer_lend, cupti_buffer_take_back);
    }
    for (size_t i = 0; result == PTI_SUCCESS && i < LENGTH(kinds); i++) {
        result = pti.enable(kinds[i]);
    }
    if (result != PTI_SUCCESS) {
        detach();
    }
    return result;
}

static void say_why_not(const char *reason) {
    log_warning("%s; using events", reason);
}

static bool try_to_start(bool (*allocate)(void)) {
    char reason[512];
    if (!cupti_library_open(reason, sizeof reason)) {
        say_why_not(reason);
        return false;
    }
    if (!(armed_ids = arena_alloc(&memory, memory.quota_bytes)) || !allocate()) {
        say_why_not("there is no memory for CUPTI's records");
        return false;
    }
    unsigned result = attach();
    if (result == PTI_MULTIPLE_SUBSCRIBERS) {
        say_why_not("another tool is using CUPTI");
    } else if (result != PTI_SUCCESS) {
        const char *text = NULL;
        pti.result_text(result, &text);
        snprintf(reason, sizeof reason, "CUPTI can't start: %s (%u)", text ? text : "error",
                 result);
        say_why_not(reason);
    }
    return result == PTI_SUCCESS;
}

static bool change_state(enum cupti_state from, enum cupti_state to) {
    return atomic_compare_exchange_strong(&cupti_state, &from, to);
}

/* Starting allocates on the device, which would invalidate a capture. */
bool cupti_start(bool (*allocate)(void)) {
    if (capture_seen_open() || !change_state(CUPTI_UNTRIED, CUPTI_STARTING)) {
        return false;
    }
    bool started = try_to_start(allocate);
    STORE(cupti_state, started ? CUPTI_RUNNING : CUPTI_REFUSED);
    return started;
}

bool cupti_arm(void) {
    own.correlation = 0;
    return own.armed = LOAD(cupti_state) == CUPTI_RUNNING;
}

uint32_t cupti_correlation(void) {
    own.armed = false;
    return own.correlation;
}

bool cupti_was_armed_for(uint32_t correlation) {
    return LOAD(armed_ids[correlation % ARMED_WINDOW]) == lap_of(correlation);
}

bool cupti_flush(bool forced) {
    size_t dropped = 0;
    pti.flush(forced ? PTI_FLUSH_FORCED : 0);
    bool discarded = cupti_buffers_discarded();
    return (pti.dropped(NULL, 0, &dropped) == PTI_SUCCESS && dropped > 0) || discarded;
}

bool cupti_leave(const char *reason) {
    if (change_state(CUPTI_UNTRIED, CUPTI_REFUSED)) {
        say_why_not(reason);
    }
    uint64_t deadline = deadline_in(START_WAIT_NS);
    while (LOAD(cupti_state) == CUPTI_STARTING && !deadline_passed(deadline)) {
        wait_until(deadline_in(MS_NS));
    }
    if (!change_state(CUPTI_RUNNING, CUPTI_LEAVING)) {
        return false;
    }
    log_warning("%s; using events from here on", reason);
    return true;
}

void cupti_stop(void) {
    bool in_driver = this_thread.in_driver;
    this_thread.in_driver = true; /* CUPTI's own calls are not the program's */
    detach();
    this_thread.in_driver = in_driver;
    STORE(cupti_state, CUPTI_STOPPED);
}

static void finalise_on_exit(void *data, unsigned domain, uint32_t id, const void *details) {
    (void)data, (void)domain, (void)id;
    if (own.finalises &&
        *(const uint32_t *)((const char *)details + PTI_CALLBACK_SITE_AT) == PTI_API_EXIT) {
        own.finalises = pti.finalize() != PTI_SUCCESS;
    }
}

/* CUPTI's header allows it at the exit of any driver call, and elsewhere only once the GPU is idle.
 * So we subscribe again, for one call that does nothing. */
void cupti_finalise(bool graphs_were_used) {
    if ((graphs_were_used && pti.api_version < PTI_FINALIZE_WITH_GRAPHS_SINCE) ||
        capture_seen_open() || pti.subscribe(&subscriber, finalise_on_exit, NULL) != PTI_SUCCESS) {
        return;
    }
    for (uint32_t id = 1; id < CALLBACK_LIMIT; id++) {
        const char *name = NULL;
        if (pti.callback_name(PTI_DOMAIN_DRIVER, id, &name) == PTI_SUCCESS && name &&
            strcmp(name, "cuCtxGetCurrent") == 0) {
            pti.enable_callback(1, subscriber, PTI_DOMAIN_DRIVER, id);
        }
    }
    CUcontext context;
    own.finalises = true;
    DRIVER(context_current, &context);
    if (own.finalises) {
        own.finalises = false;
        pti.unsubscribe(subscriber);
    }
}

/* A child of a process that has used the driver can't use it, nor CUPTI. */
static void reset_after_fork(void) {
    if (LOAD(cupti_state) != CUPTI_UNTRIED) {
        STORE(cupti_state, CUPTI_REFUSED);
    }
}
AFTER_FORK(reset_after_fork);
