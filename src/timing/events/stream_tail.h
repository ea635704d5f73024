/* Gives each moment of a stream to one launch or copy. The brackets of two threads can interleave,
 * and be read out of order. Times are on the GPU's clock. One thread at a time. */
#ifndef TIMING_EVENTS_STREAM_TAIL_H
#define TIMING_EVENTS_STREAM_TAIL_H

#include <stdbool.h>
#include <stdint.h>

/* A thread's work is read a batch at a time, so it is seldom further behind another's than this. */
#define TAIL_HOLES 32

static inline int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

struct interval {
    int64_t start_ns;
    int64_t end_ns;
};

struct stream_tail {
    bool known;
    unsigned holes_made;
    int64_t end_ns;       /* of the latest work */
    int64_t forgotten_ns; /* any time before this may be free */
    struct interval holes[TAIL_HOLES];
};

/* Takes the longest free part of `wanted`, which may be empty. Time that it passes over stays free,
 * unless it is no longer than `least_hole_ns`. */
struct interval tail_claim(struct stream_tail *tail, struct interval wanted, int64_t least_hole_ns);

#endif
