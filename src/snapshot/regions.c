/* A snapshot's region tree: calls and wall time. */
#include "calls/outside_steps.h"
#include "snapshot/parts.h"

/* Apart from the snapshot's memory: if it runs out, only percentiles are lost. */
static struct arena bucket_memory = {.quota_bytes = 3 * MIB, .for_reports = true};

void snapshot_release_buckets(void) {
    arena_release(&bucket_memory);
}

static struct histogram *wall_of(struct snapshot *snapshot, struct profile_region *row) {
    if (!row->wall) {
        row->wall = snapshot_allocate(snapshot, 1, sizeof *row->wall);
    }
    return row->wall;
}

static void merge_calls(struct snapshot *snapshot, struct profile_region *row,
                        const struct region *region) {
    for (size_t i = 0; i < thread_state_count(); i++) {
        const struct thread_state *state = thread_state_at(i);
        const struct region_stats *stats = state ? region_stats_of(state, region->key.id) : NULL;
        if (stats && wall_of(snapshot, row)) {
            region_stats_merge(row->wall, stats, &bucket_memory);
        }
    }
    uint64_t spilled_calls = LOAD(region->spilled_calls);
    if (spilled_calls > 0 && wall_of(snapshot, row)) {
        struct histogram spilled = {.count = spilled_calls,
                                    .unplaced = spilled_calls,
                                    .sum_ns = LOAD(region->spilled_ns),
                                    .min_ns = ~LOAD(region->spilled_min_inverted_ns),
                                    .max_ns = LOAD(region->spilled_max_ns)};
        histogram_merge(row->wall, &spilled, &bucket_memory);
    }
    row->parent->children_ns += excess(profile_region_wall_ns(row), LOAD(region->borrowed_ns));
}

/* Read after the finished calls, so one that ends meanwhile is missed once, never counted twice. */
static void add_open_calls(struct snapshot *snapshot, const struct thread_state *state) {
    for (uint32_t depth = LOAD(state->regions.depth); depth-- > 0;) {
        const struct frame *frame = &state->frames[depth];
        struct profile_region *row = snapshot_region(snapshot, LOAD(frame->region));
        uint64_t wall_ns =
            control_span_ns(LOAD(frame->start_ns), control_clock_ns(snapshot->now_ns));
        if (row && row->parent && LOAD(frame->serial) != FRAME_CLOSED && wall_of(snapshot, row)) {
            histogram_add(row->wall, wall_ns, &bucket_memory);
            row->parent->children_ns += LOAD(frame->flags) & FRAME_BORROWED ? 0 : wall_ns;
            row->open++;
        }
    }
}

/* The capture may have come before a reset, so its regions need not have a row yet. */
static void add_time_in_graphs(struct snapshot *snapshot) {
    for (uint32_t id = 0; snapshot->collected && id < snapshot->region_ids; id++) {
        const struct region *region = table_at(&regions, id);
        uint64_t calls = region ? LOAD(region->in_graph_calls) : 0;
        if (calls == 0) {
            continue;
        }
        uint64_t gpu_ns = LOAD(region->in_graph_ns);
        snapshot_keep_region(snapshot, region);
        for (struct profile_region *row = snapshot->regions[id]; row && row->parent;
             row = row->parent) {
            row->in_graph_calls += calls;
            row->in_graph_ns += gpu_ns;
        }
    }
}

void snapshot_regions(struct snapshot *snapshot) {
    struct profile_region *root = &snapshot->profile->root;
    snapshot->profile->region_count = 0;
    for (uint32_t id = 0; id < snapshot->region_ids; id++) {
        const struct region *region = table_at(&regions, id);
        const struct region *above = region ? region->key.first : NULL;
        struct profile_region *parent = above ? snapshot_region(snapshot, above) : root;
        struct profile_region *row =
            region && parent ? snapshot_allocate(snapshot, 1, sizeof *row) : NULL;
        if (row) {
            *row = (struct profile_region){.name = region->key.text,
                                           .parent = parent,
                                           .syncs = LOAD(region->syncs),
                                           .sync_ns = LOAD(region->sync_ns)};
            merge_calls(snapshot, row, region);
            snapshot->regions[id] = row;
        }
    }
    for (size_t i = 0; i < thread_state_count(); i++) {
        if (thread_state_at(i)) {
            add_open_calls(snapshot, thread_state_at(i));
        }
    }
    /* Children come later than their parent. One without calls is left over from before a reset. */
    for (uint32_t id = snapshot->region_ids; id-- > 0;) {
        struct profile_region *row = snapshot->regions[id];
        if (row && (row->wall || row->first_child)) {
            if (snapshot->tells_outside_steps) {
                row->outside_steps = outside_steps_of(table_at(&regions, id), row);
            }
            row->next_sibling = row->parent->first_child;
            row->parent->first_child = row;
            snapshot->profile->region_count++;
        } else if (row) {
            snapshot->regions[id] = NULL;
        }
    }
    add_time_in_graphs(snapshot);
}

void snapshot_keep_region(struct snapshot *snapshot, const struct region *region) {
    if (!region || region->key.id >= snapshot->region_ids || snapshot_region(snapshot, region)) {
        return;
    }
    snapshot_keep_region(snapshot, region->key.first);
    struct profile_region *parent = snapshot_region(snapshot, region->key.first);
    struct profile_region *row = parent ? snapshot_allocate(snapshot, 1, sizeof *row) : NULL;
    if (row) {
        *row = (struct profile_region){
            .name = region->key.text, .parent = parent, .next_sibling = parent->first_child};
        parent->first_child = snapshot->regions[region->key.id] = row;
        snapshot->profile->region_count++;
    }
}
