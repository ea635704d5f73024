#include "state/site.h"

#include "base/hooks.h"

#define FIRST_ROUTES 32
#define ROUTE_LIMIT 16384

struct table sites = TABLE_OF(struct site, SITE_LIMIT, 5 * MIB);
static struct arena route_memory = {.quota_bytes = 2 * MIB + MIB / 2};
static struct arena estimate_memory = {.quota_bytes = SITE_LIMIT * sizeof(struct site_estimate)};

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

/* Kept at most half full, since a route that is pushed out costs a slow look-up. */
static void remember(struct thread_state *state, struct route route, bool is_new) {
    size_t count = state->routes ? state->route_mask + 1 : 0;
    const struct route *pair = count ? route_pair(state, &route) : NULL;
    state->route_count +=
        is_new || !pair || (pair[1].site && pair[1].generation == route.generation);
    if (2 * (size_t)state->route_count > count && count < ROUTE_LIMIT) {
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
    /* A runtime's handle might equal a function's, and a folded kernel may yet earn a row. */
    if (account.site && kind != HANDLE_HOST_STUB && !kernel_is_folded(account.kernel)) {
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

struct site_estimate *site_estimate(struct site *site) {
    if (!LOAD(site->estimate)) {
        STORE(site->estimate, arena_alloc(&estimate_memory, sizeof(struct site_estimate)));
    }
    return LOAD(site->estimate);
}

static void add_gpu_time(const struct account *account, uint64_t gpu_ns, bool timed) {
    struct site *site = account->site;
    struct tally *tallies[] = {site ? &site->tally : &account->kernel->spilled,
                               site ? NULL : folded_share(account)};
    for (size_t i = 0; i < LENGTH(tallies) && tallies[i]; i++) {
        counter_add_own(&tallies[i]->gpu_ns, gpu_ns);
        counter_add_own(timed ? &tallies[i]->timed : &tallies[i]->estimated, 1);
    }
}

void account_add_gpu_time(const struct account *account, uint64_t gpu_ns) {
    histogram_add(&account->kernel->gpu, gpu_ns, &kernel_bucket_memory);
    add_gpu_time(account, gpu_ns, true);
}

void account_add_estimate(const struct account *account, uint64_t gpu_ns, double variance) {
    struct site_estimate *estimate = account->site ? site_estimate(account->site) : NULL;
    if (estimate) {
        STORE(estimate->variance, LOAD(estimate->variance) + variance);
    }
    add_gpu_time(account, gpu_ns, false);
}

/* A launch is counted before it is timed, so this order never shows more timed than made. */
struct copies tally_read(const struct tally *tally, bool collected) {
    struct copies read = {.bytes = 0};
    if (collected) {
        read.work.timed = LOAD(tally->timed);
        read.work.estimated = LOAD(tally->estimated);
        read.work.gpu_ns = LOAD(tally->gpu_ns);
    }
    read.work.calls = LOAD(tally->calls);
    read.work.launch_ns = LOAD(tally->launch_ns);
    read.bytes = LOAD(tally->bytes);
    return read;
}

struct copies site_read(const struct site *site, bool collected) {
    uint64_t skipped = LOAD(site->skipped);
    struct copies read = tally_read(&site->tally, collected);
    struct launches *work = &read.work;
    const struct site_estimate *estimate = LOAD(site->estimate);
    uint64_t behind = LOAD(site->usual_ns) ? excess(skipped, work->estimated) : 0;
    uint64_t usual_ns = excess(LOAD(site->usual_ns), 1);
    work->gpu_ns += behind * usual_ns;
    work->estimated += behind;
    work->margin_ns = estimate && collected ? estimate_margin_ns(LOAD(estimate->variance)) : 0;
    return read;
}

void sites_clear_gpu_times(void) {
    for (uint32_t id = 0; id < LOAD(sites.ids_used); id++) {
        struct site *site = table_at(&sites, id);
        if (site) {
            tally_clear_gpu_time(&site->tally);
        }
        if (site && LOAD(site->estimate)) {
            STORE(LOAD(site->estimate)->variance, 0);
        }
    }
}

static void reset_after_fork(void) {
    table_release(&sites);
    arena_release(&route_memory);
    arena_release(&estimate_memory);
}
AFTER_FORK(reset_after_fork);
