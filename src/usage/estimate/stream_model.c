#include "usage/estimate/stream_model.h"

#include "base/clock.h"

/* Events change a kernel's dispatch, so each delay that they showed may be off by this much. */
#define DISPATCH_DOUBT_NS 1000.0
/* Even a length that never varied may have changed since, by about this part of it. */
#define LENGTH_DOUBT 0.05
/* Lengths that vary tend to do so together, as with the length of a batch's sequences. This is the
 * correlation that is assumed. */
#define CORRELATION 0.5
/* A wait for another stream that never varied may have changed by about this part of it. */
#define DELAY_DOUBT 0.25
/* A misfit up to this is the anchor's own jitter. It moves the work, but is in no kernel's time. */
#define JITTER_NS 50e3
/* A stream that ends later than expected by this, and by four deviations, ran a long launch. */
#define SURPRISE_NS 500e3
#define SURPRISE_DEVIATIONS 4.0
/* That launch lies so far back that it may cover this many times as much supposed idle time. */
#define SURPRISE_REACH 4

static uint64_t whole_ns(double ns) {
    return ns > 0 ? (uint64_t)(ns + 0.5) : 0;
}

static uint64_t follow(struct placed_call *call, uint64_t tail_ns) {
    call->start_ns = greater(tail_ns, call->ready_ns) + whole_ns(call->delay.mean);
    return call->end_ns = call->start_ns + whole_ns(call->length.mean);
}

void stream_place(struct stream_model *stream, struct placed_call *call) {
    if (!stream->first_open) {
        stream->closed_until_ns = stream->tail_ns;
    }
    *(stream->first_open ? &stream->last_open->next_open : &stream->first_open) = call;
    stream->last_open = call;
    stream->tail_ns = follow(call, stream->tail_ns);
    stream->tail_is_sure = false;
    call->next_open = NULL;
    call->open = true;
    call->counted_ns = call->length.mean;
}

void stream_close_first(struct stream_model *stream) {
    stream->first_open->open = false;
    stream->closed_until_ns = stream->first_open->end_ns;
    stream->first_open = stream->first_open->next_open;
}

void stream_close(struct stream_model *stream) {
    while (stream->first_open) {
        stream_close_first(stream);
    }
}

/* The square root within 6%, by halving the exponent. The exact one would need libm. */
static double length_deviation(const struct placed_call *call) {
    union {
        float value;
        uint32_t bits;
    } root = {call->length.variance};
    root.bits = root.bits / 2 + 0x1fc00000;
    return root.value;
}

static double own_weight(const struct placed_call *call) {
    double doubt = LENGTH_DOUBT * call->length.mean + 1;
    return call->length.variance + doubt * doubt;
}

static double delay_weight(const struct placed_call *call) {
    double doubt = DELAY_DOUBT * call->delay.mean;
    return call->delay.variance + doubt * doubt;
}

/* The open calls from `first` on, each of which was queued behind the one before. */
struct chain {
    struct placed_call *first;
    uint64_t after_ns; /* the end of the work before it */
    double count;
    double own_weights;
    double deviations;
    double delay_weights;
};

static void chain_add(struct chain *chain, const struct placed_call *call) {
    chain->count++;
    chain->own_weights += own_weight(call);
    chain->deviations += length_deviation(call);
    chain->delay_weights += delay_weight(call);
}

/* The covariance of its length with the chain's. */
static double length_weight(const struct chain *chain, const struct placed_call *call) {
    return own_weight(call) + CORRELATION * length_deviation(call) * chain->deviations;
}

static double length_weights(const struct chain *chain) {
    return chain->own_weights + CORRELATION * chain->deviations * chain->deviations;
}

/* The stream's last chain. Supposed idle time of up to `bridged_ns` in all does not break it. */
static struct chain last_chain(const struct stream_model *stream, uint64_t bridged_ns) {
    uint64_t idle_left_ns = 0;
    uint64_t tail_ns = stream->closed_until_ns;
    for (const struct placed_call *call = stream->first_open; call; call = call->next_open) {
        idle_left_ns += excess(call->ready_ns, tail_ns);
        tail_ns = call->end_ns;
    }
    struct chain chain = {0};
    tail_ns = stream->closed_until_ns;
    for (struct placed_call *call = stream->first_open; call; call = call->next_open) {
        if (!chain.first || (idle_left_ns > bridged_ns && call->ready_ns > tail_ns)) {
            chain = (struct chain){.first = call, .after_ns = tail_ns};
        }
        idle_left_ns -= excess(call->ready_ns, tail_ns);
        chain_add(&chain, call);
        tail_ns = call->end_ns;
    }
    return chain;
}

/* Shares the misfit out among the chain's lengths and delays, and the anchor's own delay, in
 * proportion to how uncertain each is. */
static uint64_t spread(const struct chain *chain, double misfit_ns, double anchor_variance) {
    bool tells_lengths = misfit_ns > JITTER_NS || misfit_ns < -JITTER_NS;
    double doubt_ns = clamped(misfit_ns / (chain->count + 1), DISPATCH_DOUBT_NS);
    misfit_ns -= doubt_ns;
    for (struct placed_call *call = chain->first; call; call = call->next_open) {
        double change_ns = doubt_ns < -call->delay.mean ? -call->delay.mean : doubt_ns;
        call->delay.mean += (float)change_ns;
        misfit_ns -= change_ns;
    }
    double scale = misfit_ns / (length_weights(chain) + chain->delay_weights + anchor_variance);
    uint64_t tail_ns = chain->after_ns;
    for (struct placed_call *call = chain->first; call; call = call->next_open) {
        call->length.mean += (float)(scale * length_weight(chain, call));
        call->delay.mean += (float)(scale * delay_weight(call));
        call->counted_ns = tells_lengths ? (float)whole_ns(call->length.mean) : call->counted_ns;
        tail_ns = follow(call, tail_ns);
    }
    return tail_ns;
}

/* One of the chain's launches was long, and nothing tells which. So the stream was busy all the
 * while, and the time is shared out. Among several kernels, each share may be all wrong. Returns
 * that time. */
static uint64_t fill(const struct chain *chain, uint64_t end_ns) {
    double extra_ns = (double)excess(end_ns, chain->first->start_ns) + chain->first->delay.mean;
    bool is_mixed = false;
    for (const struct placed_call *call = chain->first; call; call = call->next_open) {
        is_mixed = is_mixed || call->read.logged.subject != chain->first->read.logged.subject;
        extra_ns -= call->length.mean + call->delay.mean;
    }
    uint64_t tail_ns = chain->after_ns;
    double carried_ns = 0;
    for (struct placed_call *call = chain->first; call; call = call->next_open) {
        double share_ns = extra_ns * length_weight(chain, call) / length_weights(chain);
        call->sum_variance += is_mixed ? (float)(share_ns * extra_ns) : 0;
        call->ready_ns = call == chain->first ? call->ready_ns : 0;
        follow(call, tail_ns);
        carried_ns += share_ns;
        tail_ns = call->end_ns += whole_ns(carried_ns);
        carried_ns -= (double)whole_ns(carried_ns);
        call->counted_ns = (float)(call->end_ns - call->start_ns);
    }
    return whole_ns(extra_ns);
}

static bool is_surprise(double misfit_ns, double variance) {
    double beyond_ns = misfit_ns - SURPRISE_NS;
    return beyond_ns > 0 &&
           beyond_ns * beyond_ns > SURPRISE_DEVIATIONS * SURPRISE_DEVIATIONS * variance;
}

uint64_t stream_anchor(struct stream_model *stream, const struct anchor *anchor) {
    uint64_t end_ns =
        anchor->expected_ns ? anchor->expected_ns : lesser(anchor->latest_ns, stream->tail_ns);
    double misfit_ns = (double)(int64_t)(end_ns - stream->tail_ns);
    uint64_t unexplained_ns = 0;
    bool is_in_doubt = misfit_ns > JITTER_NS && misfit_ns <= (double)anchor->doubt_ns;
    misfit_ns = is_in_doubt ? 0 : misfit_ns;
    if (stream->first_open && misfit_ns != 0) {
        struct chain chain = last_chain(stream, 0);
        if (!is_surprise(misfit_ns,
                         length_weights(&chain) + chain.delay_weights + anchor->variance)) {
            stream->tail_ns = spread(&chain, misfit_ns, anchor->expected_ns ? anchor->variance : 0);
        } else if (anchor->other_tails_ns < stream->tail_ns + (end_ns - stream->tail_ns) / 2) {
            /* With other streams at work meanwhile, it has more likely waited for one of them. */
            chain = last_chain(stream,
                               SURPRISE_REACH * (end_ns - stream->tail_ns + anchor->blocked_ns));
            unexplained_ns = fill(&chain, end_ns);
            stream->tail_ns = stream->last_open->end_ns;
        }
    }
    for (struct placed_call *call = stream->first_open; call; call = call->next_open) {
        call->start_ns = lesser(call->start_ns, anchor->latest_ns);
        call->end_ns = lesser(call->end_ns, anchor->latest_ns);
    }
    stream->tail_ns = lesser(stream->tail_ns, anchor->latest_ns);
    stream_close(stream);
    return unexplained_ns;
}
