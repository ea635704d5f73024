#include "state/estimate.h"

#include "base/root.h"

/* A launch that was certain to be timed stands for no other, unless there is nothing else. */
#define LEAST_WEIGHT 1e-6
/* Below this many equal samples' worth, the weighted ones say too little about their spread. */
#define FEW 16
#define NORMAL_95 1.96

static void add(_Atomic double *sum, double amount) {
    STORE(*sum, LOAD(*sum) + amount);
}

void sample_add(struct sample *sample, uint64_t gpu_ns, uint64_t weight) {
    double y = (double)gpu_ns;
    double v = (double)(weight - 1) + LEAST_WEIGHT;
    add(&sample->vvyy, v * v * y * y);
    add(&sample->vvy, v * v * y);
    add(&sample->vv, v * v);
    add(&sample->vyy, v * y * y);
    add(&sample->vy, v * y);
    add(&sample->v, v);
    add(&sample->yy, y * y);
    add(&sample->y, y);
    add(&sample->n, 1);
}

void sample_clear(struct sample *sample) {
    _Atomic double *sums[] = {&sample->n,   &sample->y,  &sample->yy,  &sample->v,   &sample->vy,
                              &sample->vyy, &sample->vv, &sample->vvy, &sample->vvyy};
    for (unsigned i = 0; i < LENGTH(sums); i++) {
        STORE(*sums[i], 0);
    }
}

int sample_usual_log2(const struct sample *sample) {
    double square = LOAD(sample->yy) / LOAD(sample->n);
    uint64_t whole = square < 1e19 ? (uint64_t)square : UINT64_MAX;
    return (64 - __builtin_clzll(whole | 2)) / 2;
}

struct estimate sample_estimate(const struct sample *sample, uint64_t untimed) {
    double n = LOAD(sample->n);
    double v = LOAD(sample->v);
    double vv = LOAD(sample->vv);
    if (!(n > 0 && v > 0 && vv > 0)) {
        return (struct estimate){0, 0};
    }
    double mean = LOAD(sample->vy) / v;
    double plain_mean = LOAD(sample->y) / n;
    /* A single launch shows no spread, so half its length is assumed. */
    double variance =
        n > 1 ? (LOAD(sample->yy) - n * plain_mean * plain_mean) / (n - 1) : mean * mean / 4;
    double worth = v * v / vv;
    /* With enough samples, a long launch that was sure to be timed, such as a first, says nothing
     * of the others. */
    variance = worth < FEW ? variance : LOAD(sample->vyy) / v - mean * mean;
    double residuals = LOAD(sample->vvyy) - 2 * mean * LOAD(sample->vvy) + mean * mean * vv;
    double mean_variance =
        worth < FEW ? variance / worth : residuals / (v * v) * worth / (worth - 1);
    double count = (double)untimed;
    double square = NORMAL_95 * NORMAL_95 * (count * count * mean_variance + count * variance);
    /* Rounding can leave the variance of equal lengths below zero. */
    uint64_t margin_ns =
        square > 0 && square < 0x1p128 ? square_root((unsigned __int128)square) : 0;
    return (struct estimate){(uint64_t)(count * mean + 0.5), margin_ns};
}
