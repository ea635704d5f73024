#include "state/estimate.h"

#include "base/root.h"

/* Older samples lose weight as estimates are made: at this rate, but only down to LEAST_KEPT from
 * one sample to the next. Samples of one window weigh the same, since their order follows the loop
 * and would bias the mean. */
#define USES_TO_FORGET 256.0F
#define LEAST_KEPT 0.85F
#define MOST_WEIGHT 1024.0F
/* A sample beyond both the mean and this many deviations, by a millisecond, is an outlier. */
#define OUTLIER_DEVIATIONS 8.0F
#define OUTLIER_NS 1e6F
/* Two samples in a row that are this many deviations off, to one side, mean that it has changed. */
#define CHANGE_DEVIATIONS 3.5F
#define CHANGE_LEAST_NS 1e3F
#define NORMAL_95 1.96

static float next_weight(const struct usual *usual) {
    float kept = 1 - (float)usual->uses / USES_TO_FORGET;
    float weight = usual->weight * (kept > LEAST_KEPT ? kept : LEAST_KEPT) + 1;
    return weight < MOST_WEIGHT ? weight : MOST_WEIGHT;
}

static bool is_far(float error, float variance, float mean) {
    float beyond = error - OUTLIER_NS - mean;
    return beyond > 0 && beyond * beyond > OUTLIER_DEVIATIONS * OUTLIER_DEVIATIONS * variance;
}

static bool has_changed(struct usual *usual, float error) {
    float usual_square = usual->variance + CHANGE_LEAST_NS * CHANGE_LEAST_NS;
    bool is_surprise = error * error > CHANGE_DEVIATIONS * CHANGE_DEVIATIONS * usual_square;
    int8_t before = usual->surprise;
    usual->surprise = (int8_t)(!is_surprise ? 0 : error > 0 ? 1 : -1);
    return is_surprise && before == usual->surprise;
}

bool usual_learn(struct usual *usual, uint64_t ns) {
    float value = (float)ns;
    /* A first launch may have had to load or warm something. */
    if (usual->samples == 0 || (usual->samples == 1 && is_far(usual->mean - value, 0, value))) {
        /* One sample shows no spread, so a tenth of it is assumed. */
        *usual = (struct usual){.mean = value,
                                .variance = value * value / 100,
                                .weight = 1,
                                .samples = 1,
                                .mean_variance = 1};
        return true;
    }
    float error = value - usual->mean;
    if (is_far(error, usual->variance, usual->mean)) {
        /* The spread grows, so a few in a row are taken as the new usual. */
        usual->variance =
            4 * usual->variance + (usual->mean + OUTLIER_NS) * (usual->mean + OUTLIER_NS) / 16;
        return false;
    }
    usual->weight = has_changed(usual, error) ? 1 : next_weight(usual);
    float gain = 1 / usual->weight;
    /* The error has the mean's own variance in it too. */
    float spread_gain = usual->samples < 16 ? 1.0F / (float)usual->samples : 1.0F / 16;
    usual->variance += spread_gain * (error * error / (1 + usual->mean_variance) - usual->variance);
    usual->mean += gain * error;
    usual->mean_variance = (1 - gain) * (1 - gain) * usual->mean_variance + gain * gain;
    usual->covariance *= 1 - gain;
    usual->samples = (uint8_t)lesser(usual->samples + 1U, UINT8_MAX);
    usual->uses = 0;
    return true;
}

float usual_use(struct usual *usual) {
    float added = 1 + usual->mean_variance + 2 * usual->covariance;
    usual->covariance += usual->mean_variance;
    usual->uses = (uint16_t)lesser(usual->uses + 1U, UINT16_MAX);
    return added * usual->variance;
}

uint64_t estimate_margin_ns(double variance) {
    double square = NORMAL_95 * NORMAL_95 * variance;
    return square > 0 && square < 0x1p126 ? square_root((unsigned __int128)square) : 0;
}
