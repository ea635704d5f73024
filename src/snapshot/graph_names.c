#include "snapshot/graph_names.h"

#include "base/text.h"
#include <stdio.h>

/* Without CUPTI or a warm-up, any kernel may be the main one, so the name lists all that fit. */
#define NAMED_PARTS 48
#define NAME_BYTES 768
#define MAIN_NAME_BYTES 400
#define OTHER_NAME_BYTES 60

/* The mean of the same kernel's launches outside graphs, as in the warm-up before a capture. */
static uint64_t usual_ns(const struct graph_part *part) {
    const struct key *symbol = &part->kernel->key;
    const struct kernel *alone =
        table_find(&kernels, (struct key){.text = symbol->text, .length = symbol->length});
    uint64_t count = alone ? LOAD(alone->gpu.count) : 0;
    return count ? LOAD(alone->gpu.sum_ns) / count : 0;
}

enum evidence {
    BY_CUPTI,
    BY_OTHER_LAUNCHES,
    BY_THREADS
};

static enum evidence evidence_for(const struct graph *graph) {
    uint32_t known = 0;
    for (uint32_t i = 0; i < graph->part_count; i++) {
        if (LOAD(graph->parts[i].gpu_ns) > 0) {
            return BY_CUPTI;
        }
        known += usual_ns(&graph->parts[i]) > 0;
    }
    return 2 * known > graph->part_count ? BY_OTHER_LAUNCHES : BY_THREADS;
}

static uint64_t weight_of(const struct graph_part *part, enum evidence evidence) {
    return evidence == BY_CUPTI     ? LOAD(part->gpu_ns)
           : evidence == BY_THREADS ? part->threads
                                    : usual_ns(part) * part->nodes;
}

static const char *name_of(const struct graph_part *part) {
    const char *demangled = LOAD(part->kernel->name);
    return part->symbol ? part->symbol : demangled ? demangled : part->kernel->key.text;
}

struct ranked {
    const char *name;
    uint64_t weight;
};

static void rank_parts(const struct graph *graph, struct ranked top[NAMED_PARTS + 1]) {
    enum evidence evidence = evidence_for(graph);
    for (uint32_t i = 0; i < graph->part_count; i++) {
        struct ranked part = {name_of(&graph->parts[i]), weight_of(&graph->parts[i], evidence)};
        size_t at = lesser(i, NAMED_PARTS);
        for (; at > 0 && top[at - 1].weight < part.weight; at--) {
            top[at] = top[at - 1];
        }
        top[at] = part;
    }
}

/* A name that is too long loses its template's arguments and its parameters. */
static int length_within(const char *name, size_t most_bytes) {
    if (strnlen(name, most_bytes + 1) <= most_bytes) {
        return (int)strlen(name);
    }
    size_t length = strcspn(name, "<");
    return (int)(length <= most_bytes ? length : text_clip(name, most_bytes));
}

const char *snapshot_graph_name(struct snapshot *snapshot, const struct graph *graph) {
    struct ranked top[NAMED_PARTS + 1] = {{"no kernels", 0}};
    rank_parts(graph, top);
    char name[NAME_BYTES + OTHER_NAME_BYTES + sizeof GRAPH_NAME_JOINT GRAPH_NAME_JOINT "999 more"];
    size_t length = (size_t)snprintf(name, sizeof name, GRAPH_NAME_START "%.*s",
                                     length_within(top[0].name, MAIN_NAME_BYTES), top[0].name);
    uint32_t named = 1;
    for (; named < lesser(graph->part_count, NAMED_PARTS) && length < NAME_BYTES; named++) {
        length +=
            (size_t)snprintf(name + length, sizeof name - length, GRAPH_NAME_JOINT "%.*s",
                             length_within(top[named].name, OTHER_NAME_BYTES), top[named].name);
    }
    if (named < graph->part_count) {
        length += (size_t)snprintf(name + length, sizeof name - length, GRAPH_NAME_JOINT "%u more",
                                   graph->part_count - named);
    }
    char *copy = snapshot_allocate(snapshot, length + 1, 1);
    return copy ? memcpy(copy, name, length) : NULL;
}
