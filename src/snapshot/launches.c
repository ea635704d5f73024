/* A snapshot's kernels, copies, and each region's share of them, added up from the sites. */
#include "base/sort.h"
#include "snapshot/graph_names.h"
#include "state/site.h"
#include <stdio.h>

static struct profile_kernel **place_of(const struct snapshot *snapshot,
                                        const struct kernel *kernel) {
    if (!snapshot->kernels || !snapshot->profile->kernels) {
        return NULL;
    }
    if (kernel_is_folded(kernel)) {
        return &snapshot->kernels[snapshot->kernel_ids + (size_t)(kernel - folded_rows)];
    }
    return kernel->key.id < snapshot->kernel_ids ? &snapshot->kernels[kernel->key.id] : NULL;
}

struct profile_work snapshot_work_of(const struct snapshot *snapshot, const struct kernel *kernel) {
    struct profile_kernel **place =
        kernel && !kernel_is_copy(kernel) ? place_of(snapshot, kernel) : NULL;
    return (struct profile_work){place ? *place : NULL, kernel_copy_kind(kernel)};
}

static void name_twin(struct snapshot *snapshot, struct profile_kernel *row, uint64_t twin) {
    size_t bytes = strlen(row->name) + sizeof " #999";
    char *name = snapshot_allocate(snapshot, bytes, 1);
    if (name) {
        snprintf(name, bytes, "%s #%u", row->name, (unsigned)(twin % 1000));
        row->name = name;
    }
    row->twin = twin;
}

static void describe_graph(struct snapshot *snapshot, struct profile_kernel *row,
                           const struct kernel *kernel) {
    row->holds_collective = row->collective;
    row->collective = false;
    if (row->holds_collective && snapshot->collected) {
        row->split_ns = LOAD(kernel->split_ns);
        row->split_collective_ns = LOAD(kernel->split_collective_ns);
    }
    const struct graph *graph = LOAD(kernel->graph);
    const char *name = graph ? snapshot_graph_name(snapshot, graph) : NULL;
    if (name) {
        row->name = name;
        row->graph_nodes = graph->nodes;
        /* It may have been built before a reset, in a region that has no row since. */
        for (const struct region *region = graph->region;
             !(row->graph_region = snapshot_region(snapshot, region));) {
            region = region->key.first;
        }
    }
}

static struct profile_kernel *row_for(struct snapshot *snapshot, const struct kernel *kernel) {
    struct profile_kernel **place = place_of(snapshot, kernel);
    if (!place || *place || !(*place = snapshot_allocate(snapshot, 1, sizeof **place))) {
        return place ? *place : NULL;
    }
    static const struct histogram empty;
    const char *name = LOAD(kernel->name);
    **place =
        (struct profile_kernel){.symbol = kernel->key.text,
                                .name = name ? name : kernel->key.text,
                                .gpu = snapshot->collected ? &kernel->gpu : &empty,
                                .collective = LOAD(kernel->is_collective),
                                .too_short = snapshot->collected ? LOAD(kernel->too_short) : 0};
    if (LOAD(kernel->is_graph)) {
        describe_graph(snapshot, *place, kernel);
    } else if (kernel->key.second) {
        name_twin(snapshot, *place, (uintptr_t)kernel->key.second + 1);
    }
    return snapshot->profile->kernels[snapshot->profile->kernel_count++] = *place;
}

void snapshot_keep_kernel(struct snapshot *snapshot, const struct kernel *kernel) {
    if (!kernel_is_copy(kernel)) {
        row_for(snapshot, kernel);
    }
}

static struct copies read_tally(const struct snapshot *snapshot, const struct tally *tally) {
    return tally_read(tally, snapshot->collected);
}

static void add_share(struct snapshot *snapshot, struct profile_region *region,
                      const struct profile_kernel *kernel, const struct launches *launches) {
    if (!region || !region->parent || launches->calls == 0) {
        return;
    }
    struct profile_share *share = region->shares;
    if (!share || share->kernel != kernel) {
        if (!(share = snapshot_allocate(snapshot, 1, sizeof *share))) {
            return;
        }
        *share = (struct profile_share){.kernel = kernel, .next = region->shares};
        region->shares = share;
    }
    launches_add(&share->launches, launches);
    for (; region->parent; region = region->parent) {
        launches_add(&region->launches, launches);
    }
}

static void add_calls(struct snapshot *snapshot, const struct kernel *kernel,
                      const struct region *region, const struct copies *calls) {
    if (kernel_is_copy(kernel)) {
        copies_add(&snapshot->profile->copies[kernel_copy_kind(kernel)][(kernel - copy_rows) % 2],
                   calls);
        return;
    }
    struct profile_kernel *row = calls->work.calls > 0 ? row_for(snapshot, kernel) : NULL;
    if (row) {
        launches_add(&row->launches, &calls->work);
        launches_add(&snapshot->profile->launches, &calls->work);
        add_share(snapshot, snapshot_region(snapshot, region), row, &calls->work);
    }
}

static void add_site(struct snapshot *snapshot, const struct site *site) {
    const struct kernel *kernel = site->key.second;
    uint64_t skipped = LOAD(site->skipped);
    struct copies calls = site_read(site, snapshot->collected);
    if (snapshot->tells_outside_steps && !kernel_is_copy(kernel) && !site_is_in_steps(site)) {
        calls.work.outside_steps = (struct launches_part){
            calls.work.calls, calls.work.timed + calls.work.estimated, calls.work.gpu_ns};
    }
    if (!kernel_is_copy(kernel)) {
        snapshot->profile
            ->untimed[settings.backend == BACKEND_CPU ? UNTIMED_CPU_BACKEND : UNTIMED_BUDGET] +=
            skipped;
    }
    add_calls(snapshot, kernel, site->key.first, &calls);
}

/* Brings a kernel's sites together, so that its share is the latest of each region. */
static bool has_later_kernel(const void *a, const void *b) {
    const struct kernel *first = ((const struct site *)a)->key.second;
    const struct kernel *second = ((const struct site *)b)->key.second;
    return first->key.id != second->key.id ? first->key.id > second->key.id : first > second;
}

static void add_sites(struct snapshot *snapshot) {
    uint32_t ids = LOAD(sites.ids_used);
    const struct site **current = snapshot_allocate(snapshot, ids, sizeof(void *));
    size_t count = 0;
    for (uint32_t id = 0; current && id < ids; id++) {
        const struct site *site = current[count] = table_at(&sites, id);
        count += site && LOAD(site->epoch) == snapshot->epoch;
    }
    sort_pointers(current, count, has_later_kernel);
    for (size_t i = 0; i < count; i++) {
        add_site(snapshot, current[i]);
    }
}

static void add_spilled(struct snapshot *snapshot, const struct kernel *kernel) {
    if (kernel) {
        struct copies calls = read_tally(snapshot, &kernel->spilled);
        add_calls(snapshot, kernel, NULL, &calls);
    }
}

static void add_graph_kernel(struct snapshot *snapshot, const struct kernel *kernel) {
    struct profile *profile = snapshot->profile;
    if (!kernel || !kernel->key.first) {
        return;
    }
    struct launches launches = read_tally(snapshot, &kernel->spilled).work;
    launches.calls = launches.timed;
    if (launches.calls > 0 && !profile->graph_kernels) {
        profile->graph_kernels = snapshot_allocate(
            snapshot, snapshot->kernel_ids + LENGTH(other_kernels_in_graphs), sizeof(void *));
    }
    struct profile_kernel *row = launches.calls > 0 && profile->graph_kernels
                                     ? snapshot_allocate(snapshot, 1, sizeof *row)
                                     : NULL;
    if (row) {
        const char *name = LOAD(kernel->name);
        *row = (struct profile_kernel){.symbol = kernel->key.text,
                                       .name = name ? name : kernel->key.text,
                                       .launches = launches,
                                       .collective = LOAD(kernel->is_collective),
                                       .gpu = &kernel->gpu};
        profile->graph_kernels[profile->graph_kernel_count++] = row;
    }
}

void snapshot_launches(struct snapshot *snapshot) {
    struct profile *profile = snapshot->profile;
    size_t room = snapshot->kernel_ids + (size_t)FOLDED_ROW_COUNT;
    snapshot->kernels = snapshot_allocate(snapshot, room, sizeof(void *));
    profile->kernels = snapshot_allocate(snapshot, room, sizeof(void *));
    if (snapshot->failed) {
        return;
    }
    for (uint32_t id = 0; id < snapshot->region_ids; id++) {
        const struct region *region = table_at(&regions, id);
        if (region) {
            struct launches folded = read_tally(snapshot, &region->folded_shares).work;
            profile->notes[NOTE_FOLDED_SHARES] += folded.calls;
            add_share(snapshot, snapshot->regions[id], NULL, &folded);
        }
    }
    add_sites(snapshot);
    for (uint32_t id = 0; id < snapshot->kernel_ids; id++) {
        add_spilled(snapshot, table_at(&kernels, id));
        add_graph_kernel(snapshot, table_at(&kernels, id));
    }
    for (size_t i = 0; i < LENGTH(other_kernels_in_graphs); i++) {
        add_graph_kernel(snapshot, &other_kernels_in_graphs[i]);
    }
    for (size_t i = 0; i < LENGTH(copy_rows); i++) {
        add_spilled(snapshot, &copy_rows[i]);
    }
    for (size_t i = 0; i < LENGTH(folded_rows); i++) {
        add_spilled(snapshot, &folded_rows[i]);
        const struct profile_kernel *row = *place_of(snapshot, &folded_rows[i]);
        profile->notes[i < FOLDED_GRAPHS ? NOTE_FOLDED_KERNELS : NOTE_FOLDED_GRAPHS] +=
            row ? row->launches.calls : 0;
    }
}
