#include "state/kernel.h"

#include "base/hooks.h"
#include "base/text.h"
#include "state/admission.h"
#include <inttypes.h>
#include <stdio.h>

#define GRAPH_LIMIT 6144
#define TWIN_LIMIT 256
/* The last of the rows, and of their memory, are for latecomers that are used often. */
#define RESERVED_ROWS 2048
#define OPEN_BYTES (9 * MIB)

struct table kernels = TABLE_OF(struct kernel, KERNEL_LIMIT, 11 * MIB);
struct kernel folded_rows[FOLDED_ROW_COUNT] = {
    [FOLDED_KERNELS] = {.key = {.text = "(other kernels)"}},
    [FOLDED_COLLECTIVES] = {.key = {.text = "(other collectives)"}, .is_collective = true},
    [FOLDED_GRAPHS] = {.key = {.text = "graph (others)"}, .is_graph = true},
    [FOLDED_GRAPHS_WITH_COLLECTIVES] = {.key = {.text = "graph (others, with collectives)"},
                                        .is_graph = true,
                                        .is_collective = true}};
struct kernel other_kernels_in_graphs[2] = {
    {.key = {.first = &kernels, .text = "(other kernels)"}},
    {.key = {.first = &kernels, .text = "(other collectives)"}, .is_collective = true}};
struct kernel copy_rows[COPY_KIND_COUNT * 2];
struct arena kernel_bucket_memory = {.quota_bytes = 4 * MIB};

static struct admission latecomers;
static _Atomic uint32_t kernel_rows, graph_rows, rows_in_graphs;

/* `rows` counts those of its kind. */
static bool take_open_row(_Atomic uint32_t *rows, uint32_t limit) {
    bool is_open = LOAD(*rows) < limit && LOAD(kernels.ids_used) < KERNEL_LIMIT - RESERVED_ROWS &&
                   LOAD(kernels.memory.used_bytes) < OPEN_BYTES;
    atomic_fetch_add(rows, is_open);
    return is_open;
}

static bool is_collective(const char *symbol) {
    return symbol_is_collective(symbol) || symbol_contains_any(symbol, settings.collectives);
}

/* NULL if there is no room for it. */
static struct kernel *find_or_add(struct key key, _Atomic uint32_t *rows, uint32_t limit) {
    struct kernel *kernel = table_find(&kernels, key);
    if (kernel) {
        return kernel;
    }
    bool welcome = take_open_row(rows, limit) ||
                   admission_grants(&latecomers, &key, admission_family(key.text), RESERVED_ROWS);
    kernel = welcome ? table_add(&kernels, key) : NULL;
    if (kernel) {
        STORE(kernel->is_collective, is_collective(kernel->key.text));
    }
    return kernel;
}

static struct key key_of(const char *symbol) {
    return (struct key){.text = symbol, .length = (uint32_t)text_clip(symbol, KERNEL_NAME_LIMIT)};
}

/* A row whose image is not known yet takes the first that asks. */
static bool is_of_image(struct kernel *kernel, uint32_t image) {
    uint32_t held = 0;
    return image == 0 || atomic_compare_exchange_strong(&kernel->image, &held, image) ||
           held == image;
}

struct kernel *kernel_named(const char *symbol, uint32_t image) {
    struct key key = key_of(symbol);
    if (symbol[key.length] != '\0') {
        count_note(NOTE_CUT_NAMES);
    }
    for (uintptr_t twins = 0; twins < TWIN_LIMIT; twins++) {
        key.second = (const void *)twins;
        struct kernel *kernel = find_or_add(key, &kernel_rows, KERNEL_NAMES_LIMIT);
        if (!kernel) {
            break;
        }
        if (is_of_image(kernel, image)) {
            return kernel;
        }
    }
    return &folded_rows[is_collective(symbol) ? FOLDED_COLLECTIVES : FOLDED_KERNELS];
}

struct kernel *kernel_in_graphs(const char *symbol) {
    struct key key = key_of(symbol);
    key.first = &kernels;
    struct kernel *kernel = find_or_add(key, &rows_in_graphs, GRAPH_LIMIT);
    return kernel ? kernel : &other_kernels_in_graphs[is_collective(symbol)];
}

struct kernel *kernel_of_graph(uint64_t content, uint32_t family, bool launched) {
    char symbol[32];
    snprintf(symbol, sizeof symbol, "graph %016" PRIx64, content);
    struct key key = key_of(symbol);
    struct kernel *kernel = table_find(&kernels, key);
    if (kernel) {
        return kernel;
    }
    bool welcome = take_open_row(&graph_rows, GRAPH_LIMIT) ||
                   (launched && admission_grants(&latecomers, &key, family, RESERVED_ROWS));
    kernel = welcome ? table_add(&kernels, key) : NULL;
    if (kernel) {
        STORE(kernel->is_graph, true);
    }
    return kernel;
}

void kernel_add_in_graph(struct kernel *kernel, uint64_t gpu_ns) {
    histogram_add(&kernel->gpu, gpu_ns, &kernel_bucket_memory);
    counter_add_own(&kernel->spilled.gpu_ns, gpu_ns);
    counter_add_own(&kernel->spilled.timed, 1);
}

static void each_fixed_row(void (*visit)(struct kernel *)) {
    for (size_t i = 0; i < LENGTH(copy_rows); i++) {
        visit(&copy_rows[i]);
    }
    for (size_t i = 0; i < LENGTH(folded_rows); i++) {
        visit(&folded_rows[i]);
    }
    for (size_t i = 0; i < LENGTH(other_kernels_in_graphs); i++) {
        visit(&other_kernels_in_graphs[i]);
    }
}

static void each_row(void (*visit)(struct kernel *)) {
    for (uint32_t id = 0; id < LOAD(kernels.ids_used); id++) {
        struct kernel *kernel = table_at(&kernels, id);
        if (kernel) {
            visit(kernel);
        }
    }
    each_fixed_row(visit);
}

static void clear_counts(struct kernel *kernel) {
    tally_clear_calls(&kernel->spilled);
}

static void clear_gpu_times(struct kernel *kernel) {
    tally_clear_gpu_time(&kernel->spilled);
    STORE(kernel->too_short, 0);
    STORE(kernel->split_ns, 0);
    STORE(kernel->split_collective_ns, 0);
    histogram_clear(&kernel->gpu);
}

void kernels_clear_counts(void) {
    each_row(clear_counts);
}

void kernels_clear_gpu_times(void) {
    each_row(clear_gpu_times);
}

static void start_again(struct kernel *kernel) {
    *kernel = (struct kernel){.key = kernel->key,
                              .is_collective = LOAD(kernel->is_collective),
                              .is_graph = LOAD(kernel->is_graph)};
}

static void reset_after_fork(void) {
    table_release(&kernels);
    arena_release(&kernel_bucket_memory);
    each_fixed_row(start_again);
    admission_clear(&latecomers);
    STORE(kernel_rows, 0);
    STORE(graph_rows, 0);
    STORE(rows_in_graphs, 0);
}
AFTER_FORK(reset_after_fork);
