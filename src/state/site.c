#include "state/site.h"

#include "base/hooks.h"

#define FIRST_ROUTES 64
#define ROUTE_LIMIT 32768

struct table sites = TABLE_OF(struct site, SITE_LIMIT, 4 * MIB + MIB / 2);
static struct arena route_memory = {.quota_bytes = 2 * MIB + MIB / 2};
static struct arena sample_memory = {.quota_bytes = 2 * MIB + MIB / 2};

static struct route *route_pair(const struct thread_state *state, const struct route *route) {
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t mixed = (uintptr_t)route->handle * odd + (uintptr_t)route->region + route->size_class;
    return &state->routes[((mixed ^ mixed >> 32) * odd >> 32) & state->route_mask & ~UINT64_C(1)];
}

static struct site *follow(struct thread_state *state, const struct route *route) {
    if (state->last_site) {
        state->last_site->onward = *route;
    }
    return state->last_site = route->site;
}

struct site *site_by_route(struct thread_state *state, const struct route *wanted) {
    const struct route *route = state->routes ? route_pair(state, wanted) : NULL;
    for (int way = 0; route && way < 2; way++, route++) {
        if (route_serves(route, wanted)) {
            return follow(state, route);
        }
    }
    return NULL;
}

static void place_route(struct thread_state *state, struct route route) {
    struct route *pair = route_pair(state, &route);
    if (pair[0].site && pair[0].generation == route.generation) {
        pair[1] = pair[0];
    }
    pair[0] = route;
}

/* Kept at most a quarter full, since a route that is pushed out costs a slow look-up. */
static void remember(struct thread_state *state, struct route route, bool is_new) {
    size_t count = state->routes ? state->route_mask + 1 : 0;
    const struct route *pair = count ? route_pair(state, &route) : NULL;
    state->route_count +=
        is_new || !pair || (pair[1].site && pair[1].generation == route.generation);
    if (4 * (size_t)state->route_count > count && count < ROUTE_LIMIT) {
        size_t larger = count ? 8 * count : FIRST_ROUTES;
        struct route *old = state->routes;
        struct route *fresh = arena_alloc(&route_memory, larger * sizeof *fresh);
        if (fresh) {
            state->routes = fresh;
            state->route_mask = (uint32_t)larger - 1;
        }
        for (size_t i = 0; fresh && i < count; i++) {
            if (old[i].site && old[i].generation == route.generation) {
                place_route(state, old[i]);
            }
        }
    }
    if (state->routes) {
        place_route(state, route);
    }
}

struct account account_open(struct thread_state *state, const void *handle, enum handle_kind kind,
                            struct region *region, uint32_t size_class) {
    uint32_t generation = LOAD(handles_generation);
    struct account account = {handle_kernel(handle, kind), region, NULL};
    if (!state) {
        return account;
    }
    const uint32_t variant[2] = {state->index, size_class};
    struct key key = {region, account.kernel, (const char *)variant, sizeof variant, 0};
    bool is_new = !(account.site = table_find(&sites, key));
    if (is_new) {
        account.site = table_add(&sites, key);
    }
    /* A runtime's handle might equal a function's. */
    if (account.site && kind != HANDLE_HOST_STUB) {
        struct route route = {handle, region, generation, size_class, account.site};
        remember(state, route, is_new);
        follow(state, &route);
    }
    return account;
}

bool site_is_in_steps(const struct site *site) {
    uint32_t variant[2];
    memcpy(variant, site->key.text, sizeof variant);
    return variant[1] % 2;
}

static struct tally *folded_share(const struct account *account) {
    bool has_one = account->region && !kernel_is_copy(account->kernel);
    return has_one ? &account->region->folded_shares : NULL;
}

void account_spill(const struct account *account, uint64_t calls, uint64_t launch_ns,
                   uint64_t bytes) {
    struct tally *tallies[] = {&account->kernel->spilled, folded_share(account)};
    for (size_t i = 0; i < LENGTH(tallies) && tallies[i]; i++) {
        counter_add(&tallies[i]->calls, calls);
        counter_add(&tallies[i]->launch_ns, launch_ns);
        counter_add(&tallies[i]->bytes, bytes);
    }
}

void site_enter_epoch(struct site *site, uint32_t epoch) {
    tally_clear_calls(&site->tally);
    STORE(site->skipped, 0);
    STORE(site->epoch, epoch);
}

static void add_sample(struct site *site, uint64_t gpu_ns, uint64_t weight) {
    struct sample *sample = LOAD(site->sample);
    if (!sample && (sample = arena_alloc(&sample_memory, sizeof *sample))) {
        STORE(site->sample, sample);
    }
    if (sample) {
        sample_add(sample, gpu_ns, weight);
        STORE(site->usual_log2, sample_usual_log2(sample));
    }
}

void account_add_gpu_time(const struct account *account, uint64_t gpu_ns, uint64_t weight) {
    struct site *site = account->site;
    histogram_add_many(&account->kernel->gpu, gpu_ns, weight, &kernel_bucket_memory);
    if (site && settings.budget_ppm) {
        add_sample(site, gpu_ns, weight);
    }
    struct tally *tallies[] = {site ? &site->tally : &account->kernel->spilled,
                               site ? NULL : folded_share(account)};
    for (size_t i = 0; i < LENGTH(tallies) && tallies[i]; i++) {
        counter_add_own(&tallies[i]->gpu_ns, gpu_ns);
        counter_add_own(&tallies[i]->timed, 1);
    }
}

void sites_clear_gpu_times(void) {
    for (uint32_t id = 0; id < LOAD(sites.ids_used); id++) {
        struct site *site = table_at(&sites, id);
        if (site) {
            tally_clear_gpu_time(&site->tally);
        }
        if (site && LOAD(site->sample)) {
            sample_clear(LOAD(site->sample));
        }
    }
}

static void reset_after_fork(void) {
    table_release(&sites);
    arena_release(&route_memory);
    arena_release(&sample_memory);
}
AFTER_FORK(reset_after_fork);
