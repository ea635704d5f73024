#include "analysis/ranks_straggler.h"

#include <stdlib.h>

/* Three standard deviations, in median absolute deviations. */
#define NOISE_DEVIATIONS 4.5
/* Below this, over the whole run, a difference is start-up jitter and costs nothing. */
#define MIN_EXCESS_NS 1e6

enum measure {
    OWN_GPU,
    /* A full queue makes a fast rank wait in its launch calls, so look without them first. */
    OWN_CPU_WITHOUT_LAUNCHES,
    OWN_CPU,
    MEASURE_COUNT
};

struct comparison {
    const struct profile_member **ranks;
    double *scales; /* what makes each rank's times comparable */
    double *values; /* scratch, one for each rank */
    size_t count;
};

static int compare_values(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The lower one, so that of two ranks the slower stands out. Reorders the values. */
static double median(const struct comparison *comparison) {
    qsort(comparison->values, comparison->count, sizeof(double), compare_values);
    return comparison->values[(comparison->count - 1) / 2];
}

static uint64_t whole_ns(double ns) {
    return ns <= 0 ? 0 : ns < 0x1p63 ? (uint64_t)(ns + 0.5) : INT64_MAX;
}

static struct comparison prepare(const struct rank_set *set, struct pool *pool) {
    struct comparison comparison = {pool_alloc(pool, set->count, sizeof(void *)),
                                    pool_alloc(pool, set->count, sizeof(double)),
                                    pool_alloc(pool, set->count, sizeof(double)), 0};
    bool stepped = ranks_have_steps(set);
    size_t complete = 0;
    for (size_t i = 0; i < set->count; i++) {
        complete += set->ranks[i]->complete;
    }
    /* Without steps, a run that is cut short has done an unknown part of the work. */
    bool only_complete = !stepped && 2 * complete > set->count;
    for (size_t i = 0; i < set->count; i++) {
        const struct profile_member *member = set->ranks[i];
        if (stepped ? member->steps > 0 : member->complete || !only_complete) {
            comparison.values[comparison.count] = (double)member->span_ns;
            comparison.ranks[comparison.count++] = member;
        }
    }
    double span_ns = comparison.count > 0 ? median(&comparison) : 0;
    for (size_t i = 0; i < comparison.count; i++) {
        const struct profile_member *member = comparison.ranks[i];
        comparison.scales[i] = stepped ? 1 / (double)member->steps
                               : only_complete || member->span_ns == 0
                                   ? 1
                                   : span_ns / (double)member->span_ns;
    }
    return comparison;
}

static uint64_t pick(enum measure measure, uint64_t gpu_ns, uint64_t cpu_ns, uint64_t launch_ns) {
    return measure == OWN_GPU ? gpu_ns : excess(cpu_ns, measure == OWN_CPU ? 0 : launch_ns);
}

/* Of the kernel if there is one, else of the region, else of the whole process. */
static double own_work(const struct comparison *comparison, size_t i, enum measure measure,
                       const struct profile_region *region, const struct profile_kernel *kernel) {
    const struct profile_member *member = comparison->ranks[i];
    uint64_t ns = 0;
    if (kernel) {
        ns = member_kernel_ns(member, kernel);
    } else if (region) {
        struct member_region part = member_region_of(member, region);
        ns = pick(measure, part.own_gpu_ns, part.own_cpu_ns, part.launch_ns);
    } else {
        ns = pick(measure, excess(member->launches.gpu_ns, member->collective_ns),
                  member->own_cpu_ns, member->launches.launch_ns);
    }
    return (double)ns * comparison->scales[i];
}

static double median_work(const struct comparison *comparison, enum measure measure,
                          const struct profile_region *region,
                          const struct profile_kernel *kernel) {
    for (size_t i = 0; i < comparison->count; i++) {
        comparison->values[i] = own_work(comparison, i, measure, region, kernel);
    }
    return median(comparison);
}

static double median_deviation(const struct comparison *comparison, double middle) {
    for (size_t i = 0; i < comparison->count; i++) {
        double deviation = comparison->values[i] - middle;
        comparison->values[i] = deviation < 0 ? -deviation : deviation;
    }
    return median(comparison);
}

static void find_kernel(const struct comparison *comparison, size_t slow,
                        struct stragglers *found) {
    const struct profile_member *member = comparison->ranks[slow];
    for (size_t i = 0; i < member->kernel_count; i++) {
        const struct profile_kernel *kernel = member->kernels[i].kernel;
        double own_ns = own_work(comparison, slow, OWN_GPU, NULL, kernel);
        if (whole_ns(own_ns) > found->kernel_excess_ns && !symbol_is_collective(kernel->symbol)) {
            uint64_t excess_ns = whole_ns(own_ns - median_work(comparison, OWN_GPU, NULL, kernel));
            if (excess_ns > found->kernel_excess_ns) {
                found->kernel = kernel;
                found->kernel_excess_ns = excess_ns;
            }
        }
    }
}

/* From the root down, into the child that holds more than half of the excess. */
static void find_region(const struct comparison *comparison, size_t slow, enum measure measure,
                        uint64_t total_ns, struct stragglers *found) {
    const struct profile_member *member = comparison->ranks[slow];
    const struct profile_region *parent = NULL;
    for (size_t i = 0; i < member->region_count; i++) {
        const struct profile_region *region = member->regions[i].region;
        double own_ns = own_work(comparison, slow, measure, region, NULL);
        bool candidate = parent ? region->parent == parent : !region->parent->parent;
        if (candidate && whole_ns(own_ns) > total_ns / 2) {
            uint64_t excess_ns = whole_ns(own_ns - median_work(comparison, measure, region, NULL));
            if (excess_ns > total_ns / 2) {
                found->region = parent = region;
                found->region_excess_ns = excess_ns;
            }
        }
    }
}

static uint64_t lag_ns(const struct straggler *straggler) {
    return excess(straggler->own_ns, straggler->median_ns);
}

static int compare_stragglers(const void *left, const void *right) {
    const struct straggler *a = left;
    const struct straggler *b = right;
    return lag_ns(a) != lag_ns(b) ? (lag_ns(a) < lag_ns(b) ? 1 : -1)
                                  : (a->member > b->member) - (a->member < b->member);
}

struct stragglers stragglers_of(const struct rank_set *set, struct pool *pool) {
    struct comparison comparison = prepare(set, pool);
    struct stragglers found = {.compared = comparison.count};
    if (comparison.count < 2) {
        return found;
    }
    for (size_t i = 0; i < comparison.count; i++) {
        comparison.values[i] = (double)comparison.ranks[i]->span_ns * comparison.scales[i];
    }
    double least_ns = median(&comparison) * STRAGGLER_MIN_PERCENT / 100;
    struct straggler *worst = pool_alloc(pool, comparison.count, sizeof *worst);
    size_t slowest = 0;
    enum measure slowest_measure = OWN_GPU;
    for (enum measure measure = OWN_GPU; measure < MEASURE_COUNT; measure++) {
        if (measure == OWN_CPU && worst[slowest].member) {
            break;
        }
        double middle_ns = median_work(&comparison, measure, NULL, NULL);
        double noise_ns = NOISE_DEVIATIONS * median_deviation(&comparison, middle_ns);
        for (size_t i = 0; i < comparison.count; i++) {
            double own_ns = own_work(&comparison, i, measure, NULL, NULL);
            double over_ns = own_ns - middle_ns;
            struct straggler candidate = {comparison.ranks[i], measure == OWN_GPU, whole_ns(own_ns),
                                          whole_ns(middle_ns)};
            if (over_ns >= least_ns && over_ns > noise_ns &&
                over_ns >= MIN_EXCESS_NS * comparison.scales[i] &&
                lag_ns(&candidate) > lag_ns(&worst[i])) {
                if (lag_ns(&candidate) > lag_ns(&worst[slowest])) {
                    slowest = i;
                    slowest_measure = measure;
                }
                worst[i] = candidate;
            }
        }
    }
    if (!worst[slowest].member) {
        return found;
    }
    find_region(&comparison, slowest, slowest_measure, lag_ns(&worst[slowest]), &found);
    if (slowest_measure == OWN_GPU) {
        find_kernel(&comparison, slowest, &found);
    }
    found.slow = worst;
    for (size_t i = 0; i < comparison.count; i++) {
        if (worst[i].member) {
            found.slow[found.count++] = worst[i];
        }
    }
    qsort(found.slow, found.count, sizeof *found.slow, compare_stragglers);
    return found;
}
