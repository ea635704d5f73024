#include "usage/estimate/placing.h"

#include "base/clock.h"
#include "usage/observers.h"

/* A call that is later than usual by less than this, or two deviations, has not waited. */
#define JITTER_NS 10000
/* A wait returns within this of the end of its work. */
#define WAKE_UP_NS (50 * US_NS)
#define LEAST_VARIANCE 1e6F
#define LEAST_HELD_UP_NS (500 * US_NS)
#define MOST_DOUBT_NS (100 * MS_NS)
#define HELD_UP_MEMORY_NS (60 * SECOND_NS)
/* A blocking copy from pageable memory returns before its last part has gone, by less than this. */
#define EARLY_NS (500 * US_NS)

struct stream_model stream_models[MODELLED_STREAMS];
counter unassigned_gpu_ns;

static size_t streams_used;
static uint16_t pause_count;
/* Since each stream's last anchor: the time in long launch calls that its queue doesn't explain. */
static uint64_t blocked_ns[MODELLED_STREAMS];
static uint8_t thread_contexts[THREAD_LIMIT];
/* By row of copies. Where the GPU can reach pageable memory, a copy that should block may not. */
static bool returns_early[LENGTH(copy_rows)];

static bool *returns_early_of(const struct logged_call *call) {
    const struct kernel *kernel = call_account(call).kernel;
    return kernel_is_copy(kernel) ? &returns_early[kernel - copy_rows] : NULL;
}

static bool surely_blocks(const struct logged_call *call) {
    return call->flags & CALL_BLOCKS && !(returns_early_of(call) && *returns_early_of(call));
}

/* On a crowded machine a thread loses its core now and then. If that happens in a wait, it looks
 * like a long launch. So this is the longest that a thread was seen to be held up for no GPU work.
 */
static struct {
    uint64_t ns;
    uint64_t at_ns;
} held_up;

static uint64_t wait_doubt_ns(uint64_t now_ns) {
    return now_ns < held_up.at_ns + HELD_UP_MEMORY_NS ? lesser(3 * held_up.ns, MOST_DOUBT_NS) : 0;
}

static void note_held_up(uint64_t ns, uint64_t now_ns) {
    if (ns >= LEAST_HELD_UP_NS) {
        held_up.ns = wait_doubt_ns(now_ns) ? greater(held_up.ns, ns) : ns;
        held_up.at_ns = now_ns;
    }
}

static uint8_t context_of(const struct read_call *read) {
    uint8_t *latest = &thread_contexts[read->thread->index];
    if ((read->logged.flags & CALL_HAS_CONTEXT) && (read->logged.flags & CALL_IS_WORK)) {
        *latest = read->logged.context;
    }
    return read->logged.flags & CALL_HAS_CONTEXT ? read->logged.context : *latest;
}

static struct stream_model *find_stream(const struct read_call *read, uint8_t context) {
    CUstream handle = read->logged.stream;
    const struct thread_state *owner = handle == CU_STREAM_PER_THREAD ? read->thread : NULL;
    for (struct stream_model *stream = stream_models; stream < stream_models + streams_used;
         stream++) {
        if (stream->handle == handle && stream->owner == owner &&
            (stream->context == context || !driver_stream_is_default(handle))) {
            return stream;
        }
    }
    return NULL;
}

static struct stream_model *least_used_stream(void) {
    struct stream_model *oldest = stream_models;
    for (struct stream_model *stream = oldest; stream < stream_models + MODELLED_STREAMS;
         stream++) {
        oldest = stream->used_ns < oldest->used_ns ? stream : oldest;
    }
    return oldest;
}

static struct stream_model *stream_of(const struct read_call *read) {
    uint8_t context = context_of(read);
    struct stream_model *stream = find_stream(read, context);
    if (!stream) {
        CUstream handle = read->logged.stream;
        stream =
            streams_used < MODELLED_STREAMS ? &stream_models[streams_used++] : least_used_stream();
        stream_close(stream);
        *stream =
            (struct stream_model){.handle = handle,
                                  .owner = handle == CU_STREAM_PER_THREAD ? read->thread : NULL,
                                  .context = context,
                                  .tail_is_sure = true};
    }
    stream->context = read->logged.flags & CALL_IS_WORK ? context : stream->context;
    stream->used_ns = read->logged.returned_ns;
    return stream;
}

uint64_t placing_fixed_until_ns(const struct read_call *read) {
    const struct stream_model *stream = find_stream(read, read->logged.context);
    return !stream ? 0 : stream->first_open ? stream->closed_until_ns : stream->tail_ns;
}

/* Work that was not seen, in a pause or while the log was full, would be taken for a long launch.
 */
static void forget_across_holes(const struct logged_call *call) {
    if (call->pause_count != pause_count || call->flags & CALL_AFTER_LOSS) {
        pause_count = call->pause_count;
        for (size_t i = 0; i < streams_used; i++) {
            stream_close(&stream_models[i]);
            stream_models[i].tail_is_sure = false;
            stream_models[i].has_hole = true;
        }
    }
}

/* The stream whose work ends last, but for `other_than`; only of that context unless it is
 * negative. */
static struct stream_model *latest_stream(const struct stream_model *other_than, int context) {
    struct stream_model *latest = NULL;
    for (struct stream_model *stream = stream_models; stream < stream_models + streams_used;
         stream++) {
        if (stream != other_than && (context < 0 || stream->context == context) &&
            (!latest || stream->tail_ns > latest->tail_ns)) {
            latest = stream;
        }
    }
    return latest;
}

static void set_anchor(struct stream_model *stream, struct anchor anchor) {
    if (stream->has_hole && anchor.expected_ns > stream->tail_ns) {
        stream_close(stream);
        stream->tail_ns = anchor.expected_ns;
    }
    stream->has_hole = stream->has_hole && anchor.latest_ns == UINT64_MAX;
    if (stream->first_open) {
        const struct stream_model *other = latest_stream(stream, -1);
        anchor.other_tails_ns = other ? other->tail_ns : 0;
        anchor.blocked_ns = blocked_ns[stream - stream_models];
        anchor.variance += LEAST_VARIANCE;
        uint64_t unexplained_ns = stream_anchor(stream, &anchor);
        counter_add_own(&unassigned_gpu_ns, unexplained_ns);
        note_held_up(unexplained_ns ? 0 : anchor.blocked_ns, stream->used_ns);
    }
    stream->tail_ns = lesser(stream->tail_ns, anchor.latest_ns);
    blocked_ns[stream - stream_models] = 0;
}

/* For something that could have happened at `ready_ns`, and did at `at_ns`: when the stream let it,
 * or 0 if its usual delay explains the difference. */
static uint64_t held_until_ns(uint64_t ready_ns, uint64_t at_ns, struct expectation delay) {
    uint64_t freed_ns = excess(at_ns, (uint64_t)delay.mean);
    float late_ns = (float)excess(freed_ns, ready_ns + JITTER_NS);
    return late_ns > 0 && late_ns * late_ns >= 4 * delay.variance ? freed_ns : 0;
}

void place_timed(struct placed_call *call) {
    const struct logged_call *logged = &call->read.logged;
    forget_across_holes(logged);
    struct stream_model *stream = call->stream = stream_of(&call->read);
    /* Its start event, and the end event before it, lie between two launches' work. */
    uint64_t events_ns = (stream->first_open ? 1 : 2) * (uint64_t)call->event_ns;
    bool was_long_idle =
        stream->tail_ns + MS_NS < call->ready_ns && !stream->first_open && !stream->has_hole;
    if (stream->tail_is_sure || was_long_idle) {
        position_learn_delay(
            logged, excess(call->start_ns, greater(stream->tail_ns + events_ns, call->ready_ns)));
    }
    struct expectation delay = position_expect_delay(logged);
    uint64_t latest_ns = excess(call->start_ns, call->event_ns);
    set_anchor(stream,
               (struct anchor){.latest_ns = latest_ns,
                               .expected_ns = held_until_ns(call->ready_ns, latest_ns, delay),
                               .variance = delay.variance});
    if (logged->flags & CALL_BLOCKS && call->end_ns > logged->returned_ns + EARLY_NS &&
        returns_early_of(logged)) {
        *returns_early_of(logged) = true;
    }
    position_learn_length(logged, call->end_ns - call->start_ns);
    stream->tail_ns = greater(stream->tail_ns, call->end_ns);
    stream->tail_is_sure = true;
}

/* A blocking call's work starts before it returns, and ends about then. So may that of a copy from
 * pageable memory, but that can also return at once, or be held up by a full queue. */
void place_untimed(struct placed_call *call) {
    const struct logged_call *logged = &call->read.logged;
    forget_across_holes(logged);
    struct stream_model *stream = call->stream = stream_of(&call->read);
    bool blocks = surely_blocks(logged);
    bool may_block = blocks || logged->wait == WAIT_COPY;
    call->ready_ns = may_block ? logged->called_ns : logged->returned_ns;
    call->length = position_expect_length(logged, &call->sum_variance);
    call->is_known = call->length.variance >= 0;
    call->length.variance = call->is_known ? call->length.variance : 0;
    call->delay = position_expect_delay(logged);
    bool was_draining = stream->tail_ns < logged->returned_ns;
    stream_place(stream, call);
    uint64_t call_ns = excess(logged->returned_ns, logged->called_ns);
    if (blocks) {
        set_anchor(stream, (struct anchor){.latest_ns = logged->returned_ns,
                                           .expected_ns = logged->returned_ns,
                                           .doubt_ns = wait_doubt_ns(logged->returned_ns)});
        stream->tail_is_sure = true;
    } else if (may_block && logged->returned_ns > stream->tail_ns) {
        set_anchor(stream, (struct anchor){.latest_ns = UINT64_MAX,
                                           .expected_ns = logged->returned_ns,
                                           .doubt_ns = wait_doubt_ns(logged->returned_ns)});
    } else if (call_ns >= MS_NS && was_draining && !may_block) {
        blocked_ns[stream - stream_models] += call_ns;
    }
}

/* For a wait that names no stream. If it outlasted the timed work, it waited for untimed work,
 * even if that was expected to end sooner. */
static struct stream_model *awaited_stream(const struct logged_call *wait, int context) {
    struct stream_model *latest = latest_stream(NULL, context);
    if (!latest || latest->first_open ||
        wait->returned_ns < greater(latest->tail_ns, wait->called_ns) + WAKE_UP_NS) {
        return latest;
    }
    struct stream_model *open = NULL;
    for (struct stream_model *stream = stream_models; stream < stream_models + streams_used;
         stream++) {
        if (stream->first_open && (context < 0 || stream->context == context) &&
            (!open || stream->tail_ns > open->tail_ns)) {
            open = stream;
        }
    }
    return open ? open : latest;
}

void place_wait(struct placed_call *call) {
    const struct logged_call *logged = &call->read.logged;
    forget_across_holes(logged);
    bool names_work = logged->wait == WAIT_STREAM || logged->wait == WAIT_DEVICE;
    if (!names_work && logged->wait != WAIT_EVENT && logged->wait != WAIT_POLL) {
        return;
    }
    int context = names_work ? context_of(&call->read) : -1;
    struct stream_model *stream = call->stream =
        logged->wait == WAIT_STREAM ? stream_of(&call->read) : awaited_stream(logged, context);
    if (!stream) {
        return;
    }
    /* Another thread may have launched more while this one waited. */
    bool is_whole =
        !stream->first_open || stream->last_open->read.logged.returned_ns <= logged->called_ns;
    if (stream->tail_is_sure && stream->tail_ns <= logged->returned_ns) {
        uint64_t late_ns = logged->returned_ns - greater(stream->tail_ns, logged->called_ns);
        position_learn_delay(logged, late_ns);
        note_held_up(names_work && !stream->has_hole ? late_ns : 0, logged->returned_ns);
    }
    if (stream->tail_is_sure && !names_work) {
        position_learn_overhang(logged, excess(stream->tail_ns, logged->returned_ns));
    }
    struct expectation delay = position_expect_delay(logged);
    struct anchor anchor = {.latest_ns = logged->returned_ns,
                            .expected_ns =
                                held_until_ns(logged->called_ns, logged->returned_ns, delay),
                            .variance = delay.variance};
    anchor.doubt_ns = wait_doubt_ns(logged->returned_ns);
    if (!is_whole || !(names_work || position_awaits_all(logged))) {
        /* It shows only that some work ran until then. */
        anchor.latest_ns = UINT64_MAX;
        if (anchor.expected_ns > stream->tail_ns) {
            set_anchor(stream, anchor);
        }
        return;
    }
    set_anchor(stream, anchor);
    for (size_t i = 0; logged->wait == WAIT_DEVICE && i < streams_used; i++) {
        struct stream_model *other = &stream_models[i];
        if (other->context == context &&
            (!other->first_open ||
             other->last_open->read.logged.returned_ns <= logged->called_ns)) {
            set_anchor(other, (struct anchor){.latest_ns = logged->returned_ns});
        }
    }
}

static void clear_figures(void) {
    STORE(unassigned_gpu_ns, 0);
}

static const struct observer of_resets = {.reset = clear_figures};
OBSERVER(of_resets);

static void reset_after_fork(void) {
    memset(stream_models, 0, sizeof stream_models);
    streams_used = 0;
    pause_count = 0;
    held_up.ns = 0;
    clear_figures();
}
AFTER_FORK(reset_after_fork);
