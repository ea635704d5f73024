/* The time of a site's untimed launches, estimated from its timed ones. The collector adds; any
 * thread may read. docs/overhead.md gives the method. */
#ifndef STATE_ESTIMATE_H
#define STATE_ESTIMATE_H

#include "base/counter.h"

/* Sums over the timed launches, of length y. One timed with a chance of 1 in w stands for
 * v = w - 1 untimed ones. */
struct sample {
    _Atomic double n, y, yy;
    _Atomic double v, vy, vyy;
    _Atomic double vv, vvy, vvyy;
};

struct estimate {
    uint64_t gpu_ns;
    uint64_t margin_ns; /* half of the 95% interval */
};

void sample_add(struct sample *sample, uint64_t gpu_ns, uint64_t weight);
void sample_clear(struct sample *sample);

/* Of the root mean square length, which a rare long launch raises more than the mean. At least 1.
 */
int sample_usual_log2(const struct sample *sample);

/* The sample must not be empty. */
struct estimate sample_estimate(const struct sample *sample, uint64_t untimed);

#endif
