/* Charges the CPU's part of a gap to the samples that fell in it. */
#include "stacks/charges.h"
#include "stacks/notes.h"

#define SHARE_LIMIT 16
#define DOUBTED_SAMPLES 5
/* A sample this close to a call may show that call's own code. */
#define MARGIN_NS (50 * US_NS)
#define NEAR_NS (50 * MS_NS)
#define SAMPLES_SEARCHED 64

/* One suspect's part of the time between two calls. */
struct share {
    struct suspect *suspect;
    uint64_t spent_ns; /* also while the GPU was still busy */
    uint64_t idle_ns;
    uint64_t asleep_ns;
};

struct division {
    struct device_charges *charges;
    uint64_t from_ns; /* the last call before the gap */
    uint64_t idle_from_ns;
    uint64_t to_ns;
    uint64_t cpu_ns;
    struct share shares[SHARE_LIMIT];
    size_t count;
};

/* A suspect is what one fix removes. Launching and garbage collection strike on any line, and are
 * fixed for all lines at once. A function that launches nothing is fixed as a whole. In one that
 * feeds the GPU, each line does something else. */
static struct suspect *suspect_for(const struct device_charges *charges,
                                   const struct sighting *sample, enum finding_kind kind,
                                   uint64_t idle_ns) {
    struct reading reading = charges_read(sample->stack);
    bool collects = sample->activity == ACTIVITY_GARBAGE;
    struct suspect_sort sort = {
        (uint8_t)kind, (uint8_t)(collects ? ACTIVITY_GARBAGE : reading.activity), charges->device};
    uint64_t stack_ns = stack_charge(sample->stack, sort, idle_ns);
    if (!reading.own) {
        return NULL;
    }
    const struct function *function = place_function(reading.own);
    const void *where = reading.own;
    if (kind == FINDING_LAUNCHES || collects) {
        where = NULL;
        sort.activity = kind == FINDING_LAUNCHES ? ACTIVITY_NONE : sort.activity;
    } else if (kind == FINDING_CPU && !LOAD(function->feeds)) {
        where = function;
    }
    struct suspect *suspect = suspect_of(where, sort);
    if (suspect && stack_ns >= suspect->stack_ns) {
        suspect->stack_ns = stack_ns;
        STORE(suspect->stack, sample->stack);
    }
    return suspect;
}

static void add_share(struct division *division, struct share more) {
    struct share *share = division->shares;
    while (share < division->shares + division->count && share->suspect != more.suspect) {
        share++;
    }
    if (!more.suspect || share == division->shares + SHARE_LIMIT) {
        return;
    }
    division->count += share == division->shares + division->count;
    share->suspect = more.suspect;
    share->spent_ns += more.spent_ns;
    share->idle_ns += more.idle_ns;
    share->asleep_ns += more.asleep_ns;
}

/* The sample stands for that stretch. Without a stack, the calls on either side must do. */
static void add_sample(struct division *division, struct sighting sample, uint64_t from_ns,
                       uint64_t to_ns, const struct silence *silence) {
    uint64_t in_gap_ns = excess(to_ns, greater(from_ns, division->idle_from_ns));
    uint64_t idle_ns =
        scaled(in_gap_ns, division->cpu_ns, division->to_ns - division->idle_from_ns);
    enum finding_kind kind = sample.stack ? FINDING_CPU : FINDING_BEFORE;
    sample.stack = sample.stack ? sample.stack : silence->after;
    struct suspect *suspect = suspect_for(division->charges, &sample, kind, idle_ns);
    if (suspect && kind == FINDING_BEFORE && silence->before) {
        STORE(suspect->before, silence->before);
    }
    if (suspect && sample.asleep) {
        suspect_sleeps(suspect, sample.activity, idle_ns);
    }
    add_share(division, (struct share){suspect, to_ns - from_ns - in_gap_ns + idle_ns, idle_ns,
                                       sample.asleep ? idle_ns : 0});
}

static void skip_samples(struct device_charges *charges, uint64_t until_ns) {
    struct sighting sample;
    while (cursor_take(&charges->samples, &samples, until_ns, &sample)) {
    }
}

static bool next_sample(const struct division *division, uint16_t thread, uint64_t *index,
                        struct sighting *sample) {
    while (ring_read(&samples, index, sample) && sample->called_ns + MARGIN_NS < division->to_ns) {
        ++*index;
        if (sample->thread == thread) {
            return true;
        }
    }
    return false;
}

/* Shares the time out among the samples, in their order and by their periods. Returns how many
 * there were; `chosen` is the first in the gap itself. */
static size_t divide(struct division *division, uint16_t thread, const struct silence *silence,
                     struct sighting *chosen) {
    struct sighting sample;
    uint64_t all_ns = 0;
    size_t count = 0;
    uint64_t first = division->charges->samples.index;
    for (uint64_t index = first; next_sample(division, thread, &index, &sample); count++) {
        all_ns += sample.period_ns;
        *chosen = count == 0 || chosen->called_ns < division->idle_from_ns ? sample : *chosen;
    }
    uint64_t length_ns = division->to_ns - division->from_ns;
    uint64_t from_ns = division->from_ns;
    for (uint64_t index = first, done_ns = 0;
         done_ns < all_ns && next_sample(division, thread, &index, &sample);) {
        done_ns = lesser(done_ns + sample.period_ns, all_ns);
        uint64_t to_ns = division->from_ns + scaled(length_ns, done_ns, all_ns);
        add_sample(division, sample, from_ns, to_ns, silence);
        from_ns = to_ns;
    }
    return count;
}

static uint64_t class_hash(const struct idle_gap *gap, const struct silence *silence) {
    uint64_t size = (uint64_t)__builtin_clzll(gap->length_ns) / 2;
    const void *end = silence->after ? (const void *)silence->after : gap->after->kernel;
    return ((uintptr_t)end * 64 + size) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Work that ran while the GPU was still busy has delayed the gap's end just as much, so its gain is
 * all its time, up to the gap's length. Where samples are few, each overstates its function in one
 * gap and misses it in the next. So what exceeds one gap is kept for the next of its class, up to
 * `doubt_ns`. */
static uint64_t gain_of(struct gap_class *class, const struct share *share, uint64_t cpu_ns,
                        uint64_t doubt_ns) {
    struct lead *spare = class->spares;
    for (struct lead *other = spare;
         other < class->spares + SPARES && spare->suspect != share->suspect; other++) {
        spare = other->suspect == share->suspect || other->ns < spare->ns ? other : spare;
    }
    uint64_t ns = share->spent_ns + (spare->suspect == share->suspect ? spare->ns : 0);
    if (spare->suspect == share->suspect || ns > cpu_ns) {
        *spare = (struct lead){share->suspect, lesser(excess(ns, cpu_ns), doubt_ns)};
    }
    return lesser(ns, cpu_ns);
}

static void settle(const struct division *division, const struct share *share, uint64_t gain_ns) {
    struct suspect *suspect = share->suspect;
    uint64_t shorter_ns = lesser(suspect->last_length_ns, share->idle_ns);
    bool uneven = shorter_ns > 0 &&
                  greater(suspect->last_length_ns, share->idle_ns) > shorter_ns + shorter_ns / 4;
    suspect->last_length_ns = share->idle_ns ? share->idle_ns : suspect->last_length_ns;
    suspect_charge(suspect, division->idle_from_ns,
                   (struct amounts){{[AMOUNT_COUNT] = share->spent_ns > 0,
                                     [AMOUNT_IDLE] = share->idle_ns,
                                     [AMOUNT_GAIN] = gain_ns,
                                     [AMOUNT_ASLEEP] = share->asleep_ns,
                                     [AMOUNT_UNEVEN] = uneven}});
}

bool blame_long_gap(struct device_charges *charges, const struct idle_gap *gap,
                    const struct silence *silence, bool by_new_thread) {
    uint64_t idle_from_ns = gap->after->start_ns - gap->length_ns;
    struct division division = {
        .charges = charges,
        .from_ns = lesser(idle_from_ns, greater(gap->before->returned_ns, charges->last_wait_ns)),
        .idle_from_ns = idle_from_ns,
        .to_ns = greater(gap->after->called_ns, idle_from_ns + 1),
        .cpu_ns = gap->causes_ns[IDLE_CPU]};
    bool ends_wait = charges->last_wait_ns < idle_from_ns + LONG_GAP_NS;
    skip_samples(charges,
                 greater(division.from_ns, ends_wait ? charges->last_wait_ns : 0) + MARGIN_NS);

    /* A server may start a thread for each request, while its main thread waits for the next. */
    const struct thread_state *first = LOAD(main_thread);
    uint16_t thread = by_new_thread && first ? (uint16_t)first->index : gap->after->launcher;
    uint64_t hash = class_hash(gap, silence);
    struct gap_class *class = &charges->classes[(hash >> 32) % GAP_CLASSES];
    struct sighting chosen = {0};
    size_t count = divide(&division, thread, silence, &chosen);
    if (count > 0 && class->hash != hash) {
        *class = (struct gap_class){.hash = hash};
    }
    struct gap_class unsampled = {0};
    class = class->hash == hash ? class : &unsampled;
    if (count > 0) {
        class->sample = chosen;
    } else {
        add_sample(&division, class->sample, division.from_ns, division.to_ns, silence);
    }
    for (const struct lead *spare = class->spares; spare < class->spares + SPARES; spare++) {
        add_share(&division, (struct share){.suspect = spare->ns ? spare->suspect : NULL});
    }
    uint64_t doubt_ns = DOUBTED_SAMPLES * (division.to_ns - division.from_ns) / greater(count, 1);

    uint64_t asleep_ns = 0;
    for (const struct share *share = division.shares; share < division.shares + division.count;
         share++) {
        settle(&division, share, gain_of(class, share, division.cpu_ns, doubt_ns));
        enum activity activity = sort_of(&share->suspect->key).activity;
        asleep_ns += activity == ACTIVITY_LOADER ? 0 : share->asleep_ns;
    }
    return asleep_ns > division.cpu_ns / 2;
}

/* Few short gaps hold a sample, so each that does stands for all since the last. What comes soon
 * after a wait is that wait's doing, and no finding of its own. */
void blame_short_gap(struct device_charges *charges, const struct idle_gap *gap) {
    uint64_t from_ns = gap->after->start_ns - gap->length_ns;
    if (from_ns < charges->last_wait_ns + LONG_GAP_NS) {
        return;
    }
    charges->short_ns += gap->causes_ns[IDLE_CPU] + gap->causes_ns[IDLE_LAUNCH];
    struct sighting sample;
    while (cursor_is_due(charges->samples, &samples, gap->after->called_ns) &&
           cursor_take(&charges->samples, &samples, gap->after->called_ns, &sample)) {
        if (sample.called_ns <= from_ns || sample.thread != gap->after->launcher || !sample.stack) {
            continue;
        }
        uint64_t ns = charges->short_ns;
        charges->short_ns = 0;
        struct suspect *suspect = suspect_for(charges, &sample, FINDING_LAUNCHES, ns);
        if (suspect) {
            suspect_charge(suspect, from_ns,
                           (struct amounts){{[AMOUNT_IDLE] = ns, [AMOUNT_GAIN] = ns}});
        }
    }
}

const struct stack *blame_stack_near(const struct device_charges *charges, uint16_t thread,
                                     uint64_t at_ns) {
    const struct stack *stack = NULL;
    struct sighting sample;
    for (uint64_t index = excess(charges->samples.index, SAMPLES_SEARCHED);
         ring_read(&samples, &index, &sample) && sample.called_ns <= at_ns; index++) {
        stack =
            sample.thread == thread && sample.called_ns + NEAR_NS > at_ns ? sample.stack : stack;
    }
    return stack;
}
