#include "stacks/charges.h"

#include "base/settings.h"
#include "device/context.h"
#include "stacks/native.h"
#include "stacks/notes.h"
#include "stacks/sampler.h"

static struct arena memory = {.quota_bytes = ARENA_CHUNK_BYTES};
static struct device_charges *by_device[DEVICE_LIMIT];
static uint64_t busy_in_pass_ns;
static uint64_t idle_in_pass_ns;

static struct device_charges *charges_of(int device) {
    struct device_charges *charges = by_device[device];
    if (!charges && (charges = by_device[device] = arena_alloc(&memory, sizeof *charges))) {
        charges->device = (uint8_t)device;
        charges->totals =
            suspect_of(NULL, (struct suspect_sort){SUSPECT_DEVICE, ACTIVITY_NONE, charges->device});
    }
    return charges && charges->totals ? charges : NULL;
}

struct reading charges_read(const struct stack *stack) {
    native_name_places(true);
    return stack_read(stack);
}

static void mark_as_feeding(const struct stack *stack) {
    for (; stack; stack = stack_caller(stack)) {
        struct function *function = place_function(stack_place(stack));
        if (function) {
            function->feeds = true;
        }
    }
}

/* Takes in the next call that returned before that work was launched. False if there is none. */
static bool follow_call(struct device_charges *charges, const struct gpu_work *work) {
    struct sighting call;
    if (!ring_read(&noted_calls, &charges->next_call, &call) ||
        call.returned_ns > work->called_ns) {
        return false;
    }
    charges->next_call++;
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

static void see_gap(const struct idle_gap *gap) {
    struct device_charges *charges = charges_of(gap->device);
    if (!charges) {
        return;
    }
    uint64_t cpu_ns = gap->causes_ns[IDLE_CPU];
    bool is_long = cpu_ns >= LONG_GAP_NS;
    suspect_charge(charges->totals, gap->after->start_ns - gap->length_ns,
                   (struct amounts){{[AMOUNT_IDLE] = gap->length_ns,
                                     [AMOUNT_CPU] = cpu_ns,
                                     [AMOUNT_SHORT] = is_long ? 0 : cpu_ns}});
    idle_in_pass_ns += gap->length_ns;
    if (!settings.stacks) {
        return;
    }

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
    bool asleep = false;
    if (is_long) {
        /* A note that was lost would leave some other call with the blame. */
        longest = longest.length_ns >= LONG_GAP_NS / 2 ? longest : (struct silence){0};
        asleep = blame_long_gap(charges, gap, &longest, by_new_thread);
    } else {
        blame_short_gap(charges, gap);
    }
    overlap_see_gap(charges, gap, asleep);
}

static void see_work(int device, const struct gpu_work *work, uint64_t busy_ns) {
    struct device_charges *charges = charges_of(device);
    if (!charges) {
        return;
    }
    while (follow_call(charges, work)) {
    }
    suspect_charge(charges->totals, work->start_ns,
                   (struct amounts){{[AMOUNT_COUNT] = 1, [AMOUNT_BUSY] = busy_ns}});
    blame_skip_samples(charges, work->called_ns);
    busy_in_pass_ns += busy_ns + 1;
    charges->busy_until_ns = greater(charges->busy_until_ns, work->end_ns);
    charges->others_ns = 0;
    charges->open_wait = kernel_is_copy(work->kernel) ? charges->open_wait : NULL;
}

static void end_pass(bool last) {
    (void)last;
    native_name_places(true);
    if (busy_in_pass_ns > 0) {
        sampler_keep_up(idle_in_pass_ns > busy_in_pass_ns / 50);
    }
    busy_in_pass_ns = idle_in_pass_ns = 0;
}

static void reset(void) {
    ledger_clear();
    for (size_t device = 0; device < DEVICE_LIMIT; device++) {
        if (by_device[device]) {
            memset(by_device[device]->leads, 0, sizeof by_device[device]->leads);
            by_device[device]->open_wait = NULL;
            by_device[device]->short_ns = 0;
        }
    }
}

static const struct observer charger = {
    .work = see_work, .gap = see_gap, .reset = reset, .pass_ended = end_pass};
OBSERVER(charger);

static void reset_after_fork(void) {
    memset(by_device, 0, sizeof by_device);
    arena_release(&memory);
}
AFTER_FORK(reset_after_fork);
