#include "state/kernel.h"

#include "base/hooks.h"
#include "base/text.h"

struct table kernels = TABLE_OF(struct kernel, KERNEL_LIMIT, 8 * MIB);
struct kernel other_kernels = {.key = {.text = "(other kernels)"}};
struct kernel other_kernels_in_graphs = {.key = {.first = &kernels, .text = "(other kernels)"}};
struct kernel copy_rows[COPY_KIND_COUNT * 2];
struct arena kernel_bucket_memory = {.quota_bytes = 3 * MIB};

static bool is_collective(const char *symbol) {
    return symbol_is_collective(symbol) || symbol_contains_any(symbol, settings.collectives);
}

struct kernel *kernel_named(const char *symbol) {
    size_t length = text_clip(symbol, KERNEL_NAME_LIMIT);
    if (symbol[length] != '\0') {
        count_note(NOTE_CUT_NAMES);
    }
    struct kernel *kernel =
        table_find_or_add(&kernels, (struct key){.text = symbol, .length = (uint32_t)length});
    if (!kernel) {
        return &other_kernels;
    }
    STORE(kernel->is_collective, is_collective(kernel->key.text));
    return kernel;
}

void kernel_add_in_graph(const char *symbol, uint64_t gpu_ns) {
    struct key key = {.first = &kernels,
                      .text = symbol,
                      .length = (uint32_t)text_clip(symbol, KERNEL_NAME_LIMIT)};
    struct kernel *kernel = table_find(&kernels, key);
    if (!kernel && (kernel = table_add(&kernels, key))) {
        STORE(kernel->is_collective, is_collective(kernel->key.text));
    }
    kernel = kernel ? kernel : &other_kernels_in_graphs;
    histogram_add(&kernel->gpu, gpu_ns, &kernel_bucket_memory);
    counter_add_own(&kernel->spilled.gpu_ns, gpu_ns);
    counter_add_own(&kernel->spilled.timed, 1);
}

static void each_row(void (*visit)(struct kernel *)) {
    for (uint32_t id = 0; id < LOAD(kernels.ids_used); id++) {
        struct kernel *kernel = table_at(&kernels, id);
        if (kernel) {
            visit(kernel);
        }
    }
    for (size_t i = 0; i < LENGTH(copy_rows); i++) {
        visit(&copy_rows[i]);
    }
    visit(&other_kernels);
    visit(&other_kernels_in_graphs);
}

static void clear_counts(struct kernel *kernel) {
    tally_clear_calls(&kernel->spilled);
}

static void clear_gpu_times(struct kernel *kernel) {
    tally_clear_gpu_time(&kernel->spilled);
    STORE(kernel->too_short, 0);
    histogram_clear(&kernel->gpu);
}

void kernels_clear_counts(void) {
    each_row(clear_counts);
}

void kernels_clear_gpu_times(void) {
    each_row(clear_gpu_times);
}

static void reset_after_fork(void) {
    table_release(&kernels);
    arena_release(&kernel_bucket_memory);
    other_kernels = (struct kernel){.key = other_kernels.key};
    other_kernels_in_graphs = (struct kernel){.key = other_kernels_in_graphs.key};
    memset(copy_rows, 0, sizeof copy_rows);
}
AFTER_FORK(reset_after_fork);
