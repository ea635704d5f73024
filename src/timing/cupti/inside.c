#include "timing/cupti/inside.h"

#include "base/sort.h"
#include "state/graph.h"

struct held {
    struct kernel *kernel;
    uint64_t start_ns;
    uint64_t end_ns;
    held_records next;
};

static struct arena memory = {.quota_bytes = 3 * MIB};
static struct room {
    struct held records[HELD_RECORD_LIMIT]; /* the first is not used */
    const struct held *ordered[HELD_RECORD_LIMIT];
    uint32_t runs[GRAPH_PART_LIMIT];
} * room;
static held_records spare;
static held_records last_used;

bool inside_hold(held_records *list, const struct cupti_record *record) {
    if (!room && !(room = arena_alloc(&memory, sizeof *room))) {
        return false;
    }
    if (!spare && last_used + 1 == HELD_RECORD_LIMIT) {
        return false;
    }
    held_records place = spare ? spare : ++last_used;
    spare = spare ? room->records[spare].next : 0;
    room->records[place] = (struct held){kernel_in_graphs(record->graph_kernel), record->start_ns,
                                         record->end_ns, *list};
    *list = place;
    return true;
}

void inside_release(held_records *list) {
    while (*list) {
        held_records place = *list;
        *list = room->records[place].next;
        room->records[place].next = spare;
        spare = place;
    }
}

/* A record names its node only by an id that no documented call ties to the captured node. So a
 * kernel's first run is taken for its first capture, and so on. That holds on any one stream. */
static void charge_part(struct graph *graph, const struct held *record) {
    uint32_t index = 0;
    while (index < graph->part_count && graph->parts[index].kernel != record->kernel) {
        index++;
    }
    if (index == graph->part_count) {
        return;
    }
    struct graph_part *part = &graph->parts[index];
    uint64_t gpu_ns = record->end_ns - record->start_ns;
    uint32_t run = room->runs[index]++;
    counter_add_own(&part->gpu_ns, gpu_ns);
    uint32_t id = graph->regions && run < part->nodes ? graph->regions[part->first + run] : 0;
    struct region *region = id ? table_at(&regions, id - 1) : NULL;
    if (region) {
        counter_add_own(&region->in_graph_calls, 1);
        counter_add_own(&region->in_graph_ns, gpu_ns);
    }
}

/* The length of a union of records that come in the order of their starts. */
struct coverage {
    uint64_t until_ns;
    uint64_t ns;
};

static void cover(struct coverage *coverage, const struct held *record) {
    coverage->ns += excess(record->end_ns, greater(record->start_ns, coverage->until_ns));
    coverage->until_ns = greater(coverage->until_ns, record->end_ns);
}

static bool starts_earlier(const void *a, const void *b) {
    return ((const struct held *)a)->start_ns < ((const struct held *)b)->start_ns;
}

void inside_count(held_records list, struct kernel *row, uint64_t launch_length_ns) {
    if (!list) {
        return;
    }
    size_t count = 0;
    for (; list; list = room->records[list].next) {
        room->ordered[count++] = &room->records[list];
    }
    sort_pointers(room->ordered, count, starts_earlier);
    struct graph *graph = LOAD(row->graph);
    memset(room->runs, 0, (graph ? graph->part_count : 0) * sizeof *room->runs);
    struct coverage all = {0};
    struct coverage compute = {0};
    for (size_t i = 0; i < count; i++) {
        const struct held *record = room->ordered[i];
        kernel_add_in_graph(record->kernel, record->end_ns - record->start_ns);
        cover(&all, record);
        if (!LOAD(record->kernel->is_collective)) {
            cover(&compute, record);
        }
        if (graph) {
            charge_part(graph, record);
        }
    }
    /* The bodies of conditional nodes can't be read beforehand. */
    if (all.ns > compute.ns) {
        STORE(row->is_collective, true);
    }
    counter_add_own(&row->split_ns, launch_length_ns);
    counter_add_own(&row->split_collective_ns, all.ns - compute.ns);
}
