#include "state/graph.h"

#include "base/hooks.h"
#include "base/text.h"

#define SYMBOL_BYTES 60

static struct arena graph_memory = {.quota_bytes = 2 * MIB};
/* Apart, so that large graphs can't take the room in which later ones get their names. */
static struct arena detail_memory = {.quota_bytes = 4 * MIB};

static void *copy_of(struct arena *memory, const void *bytes, size_t size) {
    void *copy = bytes && size > 0 ? arena_alloc(memory, size) : NULL;
    return copy ? memcpy(copy, bytes, size) : NULL;
}

/* The driver's text goes with its module. */
static void keep_symbols(struct graph *kept) {
    for (struct graph_part *part = kept->parts; part < kept->parts + kept->part_count; part++) {
        if (part->symbol) {
            part->symbol = arena_copy_text(&detail_memory, part->symbol,
                                           text_clip(part->symbol, SYMBOL_BYTES));
        }
    }
}

static struct graph *keep(const struct graph *graph) {
    struct graph *kept = copy_of(&graph_memory, graph, sizeof *graph);
    if (!kept) {
        return NULL;
    }
    kept->parts = copy_of(&detail_memory, graph->parts, graph->part_count * sizeof *graph->parts);
    kept->regions = kept->parts ? copy_of(&detail_memory, graph->regions,
                                          graph->kernel_nodes * sizeof *graph->regions)
                                : NULL;
    if (!kept->parts && graph->part_count > 0) {
        size_t count = lesser(graph->part_count, GRAPH_LARGEST_PARTS);
        kept->parts = copy_of(&graph_memory, graph->parts, count * sizeof *graph->parts);
        kept->part_count = kept->parts ? (uint32_t)count : 0;
    }
    keep_symbols(kept);
    return kept;
}

struct kernel *graph_row(const struct graph *graph, bool launched) {
    struct kernel *row = kernel_of_graph(graph->content, graph->family, launched);
    if (row && !LOAD(row->graph)) {
        STORE(row->is_collective, graph->holds_collective);
        struct graph *none = NULL;
        atomic_compare_exchange_strong(&row->graph, &none, keep(graph));
    }
    return row;
}

static void reset_after_fork(void) {
    arena_release(&graph_memory);
    arena_release(&detail_memory);
}
AFTER_FORK(reset_after_fork);
