/* A site is one thread's launches of one kernel in one region, either in steps or outside them, and
 * under a budget of one size. Each has counters of its own, so that threads don't contend; a
 * snapshot adds them up. */
#ifndef STATE_SITE_H
#define STATE_SITE_H

#include "state/control.h"
#include "state/estimate.h"
#include "state/handles.h"

#define SITE_LIMIT 32768

/* How a call leads to its site, without asking what the handle stands for. */
struct route {
    const void *handle;
    const struct region *region;
    uint32_t generation;
    uint32_t size_class;
    struct site *site;
};

struct site {
    struct key key; /* first: the region. second: the kernel. text: thread and size */
    /* Where its thread went next the last time. In a loop that guess is right, and thousands of
     * sites are then read in the order that they lie in memory. */
    struct route onward;
    _Atomic uint32_t epoch;    /* of the calls */
    _Atomic uint32_t usual_ns; /* one more than its usual length; 0 until one is timed */
    counter skipped;           /* untimed by choice: the budget, or the cpu back end */
    struct tally tally;
    _Atomic(struct site_estimate *) estimate; /* the collector's, under a budget */
};

/* Where a call is counted. Past the limit there is no site, and shared counters stand in. */
struct account {
    struct kernel *kernel;
    struct region *region;
    struct site *site;
};

extern struct table sites;

/* What the functions below take as `size_class`: the budget's, and whether a step is under way. */
static inline uint32_t site_class(uint32_t budget_class) {
    return 2 * budget_class + LOAD(control.in_steps);
}
bool site_is_in_steps(const struct site *site);

static inline bool route_serves(const struct route *route, const struct route *wanted) {
    return route->handle == wanted->handle && route->region == wanted->region &&
           route->generation == wanted->generation && route->size_class == wanted->size_class;
}

struct site *site_by_route(struct thread_state *state, const struct route *wanted);

/* The site that followed the thread's last one the time before, if it is the right one. */
static inline struct site *site_guessed(const struct thread_state *state,
                                        const struct route *wanted) {
    const struct site *last = state->last_site;
    return LIKELY(last && route_serves(&last->onward, wanted)) ? last->onward.site : NULL;
}

static inline void site_enter(struct thread_state *state, struct site *site) {
    state->last_site = site;
    __builtin_prefetch(site->onward.site);
    __builtin_prefetch((const void *)((uintptr_t)site->onward.site + offsetof(struct site, tally)));
}

/* From the calling thread's own caches; NULL the first time. */
static inline struct site *site_cached(struct thread_state *state, const void *handle,
                                       const struct region *region, uint32_t size_class) {
    struct route wanted = {handle, region, LOAD(handles_generation), size_class, NULL};
    struct site *site = site_guessed(state, &wanted);
    if (UNLIKELY(!site)) {
        return site_by_route(state, &wanted);
    }
    site_enter(state, site);
    return site;
}

/* For a call that succeeded. `state` may be NULL. */
struct account account_open(struct thread_state *state, const void *handle, enum handle_kind kind,
                            struct region *region, uint32_t size_class);

static inline struct account account_of(struct site *site) {
    return (struct account){(struct kernel *)site->key.second, (struct region *)site->key.first,
                            site};
}

void account_spill(const struct account *account, uint64_t calls, uint64_t launch_ns,
                   uint64_t bytes);
void site_enter_epoch(struct site *site, uint32_t epoch);

static inline void account_add(const struct account *account, uint32_t epoch, uint64_t calls,
                               uint64_t launch_ns, uint64_t bytes) {
    struct site *site = account->site;
    if (UNLIKELY(!site)) {
        account_spill(account, calls, launch_ns, bytes);
        return;
    }
    if (UNLIKELY(LOAD(site->epoch) != epoch)) {
        site_enter_epoch(site, epoch);
    }
    counter_add_own(&site->tally.calls, calls);
    counter_add_own(&site->tally.launch_ns, launch_ns);
    counter_add_own(&site->tally.bytes, bytes);
}

/* For the collector alone: timed work, and work that the budget left out. */
void account_add_gpu_time(const struct account *account, uint64_t gpu_ns);
void account_add_estimate(const struct account *account, uint64_t gpu_ns, double variance);

/* Makes it if need be. NULL without memory. */
struct site_estimate *site_estimate(struct site *site);

/* For a snapshot. The collector's figures are left out unless they are `collected` in its epoch.
 * Launches that it has yet to estimate count at the site's usual length. */
struct copies tally_read(const struct tally *tally, bool collected);
struct copies site_read(const struct site *site, bool collected);

void sites_clear_gpu_times(void);

#endif
