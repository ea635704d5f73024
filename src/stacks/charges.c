#include "stacks/charges.h"

#include "base/settings.h"
#include "device/context.h"
#include "stacks/memory.h"
#include "stacks/native.h"
#include "stacks/notes.h"
#include "stacks/sampler.h"

static struct device_charges *by_device[DEVICE_LIMIT];
size_t charged_devices;
static uint64_t busy_in_pass_ns;
static uint64_t idle_in_pass_ns;

SLOW_PATH static struct device_charges *add_device(int device) {
    struct suspect *totals =
        suspect_of(NULL, (struct suspect_sort){SUSPECT_DEVICE, ACTIVITY_NONE, (uint8_t)device});
    struct device_charges *charges = totals ? arena_alloc(&stacks_memory, sizeof *charges) : NULL;
    if (charges) {
        charges->device = (uint8_t)device;
        charges->totals = totals;
        charged_devices++;
    }
    return by_device[device] = charges;
}

static struct device_charges *charges_of(int device) {
    return LIKELY(by_device[device]) ? by_device[device] : add_device(device);
}

static void flush(struct device_charges *charges) {
    busy_in_pass_ns += charges->pending.of[AMOUNT_BUSY] + charges->pending.of[AMOUNT_COUNT];
    idle_in_pass_ns += charges->pending.of[AMOUNT_IDLE];
    if (charges->pending_since_ns) {
        suspect_charge(charges->totals, charges->pending_since_ns - 1, charges->pending);
    }
    charges->pending = (struct amounts){{0}};
    charges->pending_since_ns = 0;
}

/* The amounts to which a gap or a piece of work that began at that time is added. */
static uint64_t *pending_at(struct device_charges *charges, uint64_t at_ns, uint64_t length_ns) {
    if (UNLIKELY(!charges->pending_since_ns ||
                 at_ns + length_ns > charges->pending_since_ns + MS_NS)) {
        flush(charges);
        charges->pending_since_ns = at_ns + 1;
    }
    return charges->pending.of;
}

bool cursor_take(struct cursor *cursor, struct ring *ring, uint64_t at_ns, struct sighting *event) {
    bool is_there = ring_read(ring, &cursor->index, event);
    bool is_due = is_there && event->returned_ns <= at_ns;
    cursor->due_ns = is_there && !is_due ? event->returned_ns : 0;
    cursor->index += is_due;
    STORE(ring->taken, greater(LOAD(ring->taken), cursor->index));
    return is_due;
}

struct reading charges_read(const struct stack *stack) {
    native_name_places(true);
    return stack_read(stack);
}

static void mark_as_feeding(const struct stack *stack) {
    native_name_places(true);
    for (; stack; stack = stack_caller(stack)) {
        struct function *function = place_function(stack_place(stack));
        const struct stack *outer = stack_caller(stack);
        const struct function *caller = outer ? place_function(stack_place(outer)) : NULL;
        if (function) {
            function->first_caller = function->first_caller ? function->first_caller : caller;
            STORE(function->feeds, true);
            STORE(function->is_shared,
                  LOAD(function->is_shared) || (caller && caller != function->first_caller));
        }
    }
}

/* Takes in the next call that returned before that work was launched. False if there is none. */
static bool follow_call(struct device_charges *charges, const struct gpu_work *work) {
    struct sighting call;
    if (!cursor_take(&charges->calls, &noted_calls, work->called_ns, &call)) {
        return false;
    }
    if (call.stack != charges->last_call.stack) {
        mark_as_feeding(call.stack);
    }
    if (call.wait != WAIT_KIND_COUNT) {
        call.stack =
            call.stack ? call.stack : blame_stack_near(charges, call.thread, call.called_ns);
        overlap_see_wait(charges, &call);
    }
    charges->last_call = call;
    return true;
}

static void follow_calls(struct device_charges *charges, const struct gpu_work *work) {
    while (UNLIKELY(cursor_is_due(charges->calls, &noted_calls, work->called_ns)) &&
           follow_call(charges, work)) {
    }
}

/* Returns whether the gap may be a wait for work. */
SLOW_PATH static bool see_long_gap(struct device_charges *charges, const struct idle_gap *gap) {
    struct silence longest = {0};
    struct sighting previous = charges->last_call;
    if (previous.returned_ns < gap->before->called_ns) {
        previous = (struct sighting){.returned_ns = gap->before->returned_ns};
    }
    bool by_new_thread = false;
    for (; follow_call(charges, gap->after); previous = charges->last_call) {
        const struct sighting *call = &charges->last_call;
        uint64_t length_ns = excess(call->called_ns, previous.returned_ns);
        if (length_ns > longest.length_ns) {
            longest = (struct silence){length_ns, previous.stack, call->stack};
        }
        by_new_thread = call->is_first;
    }
    /* A note that was lost would leave some other call with the blame. */
    longest = longest.length_ns >= LONG_GAP_NS / 2 ? longest : (struct silence){0};
    return blame_long_gap(charges, gap, &longest, by_new_thread);
}

static void see_gap(const struct idle_gap *gap) {
    struct device_charges *charges = charges_of(gap->device);
    if (!charges) {
        return;
    }
    uint64_t cpu_ns = gap->causes_ns[IDLE_CPU];
    bool is_long = cpu_ns >= LONG_GAP_NS;
    uint64_t *pending = pending_at(charges, gap->after->start_ns - gap->length_ns, gap->length_ns);
    pending[AMOUNT_IDLE] += gap->length_ns;
    pending[AMOUNT_CPU] += cpu_ns;
    pending[AMOUNT_SHORT] += is_long ? 0 : cpu_ns;
    /* Between queued kernels there is only the GPU's own time to start one. */
    if (!settings.stacks || gap->after->returned_ns < gap->before->end_ns) {
        return;
    }
    bool asleep = false;
    if (is_long) {
        asleep = see_long_gap(charges, gap);
    } else {
        follow_calls(charges, gap->after);
        blame_short_gap(charges, gap);
    }
    if (charges->has_leads) {
        overlap_see_gap(charges, gap, asleep);
    }
}

static void see_work(int device, const struct gpu_work *work, uint64_t busy_ns) {
    struct device_charges *charges = charges_of(device);
    if (!charges) {
        return;
    }
    follow_calls(charges, work);
    struct sighting passed;
    while (UNLIKELY(cursor_is_due(charges->samples, &samples, work->called_ns)) &&
           cursor_take(&charges->samples, &samples, work->called_ns, &passed)) {
    }
    uint64_t *pending = pending_at(charges, work->start_ns, busy_ns);
    pending[AMOUNT_COUNT]++;
    pending[AMOUNT_BUSY] += busy_ns;
    charges->busy_until_ns = greater(charges->busy_until_ns, work->end_ns);
    charges->others_ns = 0;
    if (charges->open_wait && !kernel_is_copy(work->kernel)) {
        charges->open_wait = NULL;
    }
}

static void end_pass(bool last) {
    (void)last;
    native_name_places(true);
    for (size_t device = 0; device < DEVICE_LIMIT; device++) {
        if (by_device[device]) {
            flush(by_device[device]);
        }
    }
    sampler_keep_up(busy_in_pass_ns > 0, idle_in_pass_ns > busy_in_pass_ns / 50);
    busy_in_pass_ns = idle_in_pass_ns = 0;
}

static void reset(void) {
    ledger_clear();
    for (size_t device = 0; device < DEVICE_LIMIT; device++) {
        if (by_device[device]) {
            memset(by_device[device]->leads, 0, sizeof by_device[device]->leads);
            by_device[device]->open_wait = NULL;
            by_device[device]->short_ns = 0;
            by_device[device]->pending = (struct amounts){{0}};
            by_device[device]->pending_since_ns = 0;
        }
    }
}

static const struct observer charger = {
    .work = see_work, .gap = see_gap, .reset = reset, .pass_ended = end_pass};
OBSERVER(charger);

static void reset_after_fork(void) {
    memset(by_device, 0, sizeof by_device);
    charged_devices = 0;
}
AFTER_FORK(reset_after_fork);
