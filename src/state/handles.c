#include "state/handles.h"

#include "base/hooks.h"
#include "base/text.h"
#include "device/driver.h"
#include <dlfcn.h>

#define HANDLE_LIMIT 32768
/* A kind of key beside enum handle_kind. */
#define HANDLE_MODULE ((enum handle_kind)(HANDLE_HOST_STUB + 1))

/* Enough of a graph that got no row to give it one later. */
struct waiting_graph {
    struct graph graph;
    struct graph_part parts[GRAPH_LARGEST_PARTS];
};

struct handle {
    struct key key; /* first: the handle. second: its kind */
    _Atomic(struct kernel *) kernel;
    union {
        _Atomic(const char *) given_name;
        _Atomic(struct waiting_graph *) waiting;
    };
    _Atomic uint32_t unloads_seen;
    union {
        _Atomic uint32_t image;
        _Atomic uint32_t updates;
    };
    _Atomic bool is_fat_binary;
};

_Atomic uint32_t handles_generation;

static struct table handles = UNLISTED_TABLE_OF(struct handle, HANDLE_LIMIT, 2 * MIB + MIB / 2);
/* Apart from the kernels, since most functions that a program looks up are never launched. */
static struct table given_names = UNLISTED_TABLE_OF(struct key, HANDLE_LIMIT, 3 * MIB);
static struct arena waiting_memory = {.quota_bytes = 2 * MIB};
static _Atomic uint32_t unloads;
static _Atomic bool saw_graphs;

static struct key key_of(const void *handle, enum handle_kind kind) {
    return (struct key){.first = handle, .second = (const void *)(uintptr_t)kind};
}

const char *handle_symbol(const void *function) {
    static _Atomic bool kernels_first;
    const char *name = NULL;
    /* Either kind of handle may be launched, and each has its own call. The kind that worked last
     * is tried first, which keeps refusals out of the logs of tools that watch the driver. */
    bool as_kernel = LOAD(kernels_first);
    for (int attempt = 0; attempt < 2; attempt++, as_kernel = !as_kernel) {
        CUresult result = as_kernel ? DRIVER(kernel_name, &name, function)
                                    : DRIVER(function_name, &name, function);
        if (result == CUDA_SUCCESS && name) {
            STORE(kernels_first, as_kernel);
            return name;
        }
    }
    const struct handle *entry = table_find(&handles, key_of(function, HANDLE_FUNCTION));
    name = entry ? LOAD(entry->given_name) : NULL;
    return name ? name : "(unnamed kernel)";
}

/* For a graph that got no row when it was read. */
static struct kernel *name_graph(const struct handle *entry) {
    struct waiting_graph *waiting = entry ? LOAD(entry->waiting) : NULL;
    if (!waiting || waiting->graph.nodes == 0) {
        return &folded_rows[FOLDED_GRAPHS];
    }
    for (uint32_t i = 0; i < waiting->graph.part_count; i++) {
        struct graph_part *part = &waiting->parts[i];
        part->symbol = part->symbol ? handle_symbol(part->function) : NULL;
    }
    struct kernel *row = graph_row(&waiting->graph, true);
    return row ? row : &folded_rows[FOLDED_GRAPHS + waiting->graph.holds_collective];
}

static struct kernel *name_host_stub(const void *handle) {
    Dl_info symbol;
    bool exported = dladdr(handle, &symbol) && symbol.dli_sname && symbol.dli_saddr == handle;
    return kernel_named(exported ? symbol.dli_sname : "(unnamed kernel)", 0);
}

SLOW_PATH static struct kernel *name_handle(const void *handle, enum handle_kind kind) {
    struct handle *entry = table_find_or_add(&handles, key_of(handle, kind));
    uint32_t unloads_seen = LOAD(unloads);
    struct kernel *kernel = kind == HANDLE_FUNCTION ? kernel_named(handle_symbol(handle),
                                                                   entry ? LOAD(entry->image) : 0)
                            : kind == HANDLE_GRAPH  ? name_graph(entry)
                                                    : name_host_stub(handle);
    if (entry && !kernel_is_folded(kernel)) {
        STORE(entry->kernel, kernel);
        STORE(entry->unloads_seen, unloads_seen);
    }
    return kernel;
}

struct kernel *handle_kernel(const void *handle, enum handle_kind kind) {
    if (kind == HANDLE_COPY) {
        return (struct kernel *)handle;
    }
    struct handle *entry = table_find(&handles, key_of(handle, kind));
    bool fresh = entry && (kind == HANDLE_GRAPH || LOAD(entry->unloads_seen) == LOAD(unloads));
    struct kernel *kernel = fresh ? LOAD(entry->kernel) : NULL;
    return LIKELY(kernel) ? kernel : name_handle(handle, kind);
}

static bool driver_gives_names(void) {
    int release = LOAD(driver.release);
    return LOAD(driver.function_name) && LOAD(driver.kernel_name) &&
           (release == 0 || release >= 12030);
}

static void forget_kernel(struct handle *entry) {
    if (atomic_exchange(&entry->kernel, NULL)) {
        atomic_fetch_add(&handles_generation, 1);
    }
}

static void rename_handle(const void *handle, const char *given_name, uint32_t image) {
    struct key key = key_of(handle, HANDLE_FUNCTION);
    struct handle *entry =
        given_name || image ? table_find_or_add(&handles, key) : table_find(&handles, key);
    if (!entry) {
        return;
    }
    bool renamed = atomic_exchange(&entry->given_name, given_name) != given_name;
    if (atomic_exchange(&entry->image, image) != image || renamed) {
        forget_kernel(entry);
    }
}

void handle_module_loaded(const void *module, struct image_id image) {
    struct key key = key_of(module, HANDLE_MODULE);
    struct handle *entry =
        image.hash ? table_find_or_add(&handles, key) : table_find(&handles, key);
    if (entry) {
        STORE(entry->image, image.hash);
        STORE(entry->is_fat_binary, image.is_fat_binary);
    }
}

/* Each file of a C++ program has its own copy of the templates that it uses, and they are all one
 * function, unless it is static. Code that is compiled as the program runs has no such rule. */
static uint32_t image_of(const char *name, const void *module) {
    const struct handle *entry = table_find(&handles, key_of(module, HANDLE_MODULE));
    bool is_one_function = strncmp(name, "_Z", 2) == 0 && name[2] != 'L';
    return !entry || (LOAD(entry->is_fat_binary) && is_one_function) ? 0 : LOAD(entry->image);
}

void handle_named(const void *handle, const char *name, const void *module) {
    const struct key *copy = NULL;
    if (!driver_gives_names()) {
        uint32_t length = (uint32_t)text_clip(name, KERNEL_NAME_LIMIT);
        copy = table_find_or_add(&given_names, (struct key){.text = name, .length = length});
    }
    rename_handle(handle, copy ? copy->text : NULL, image_of(name, module));
}

void handle_derived(const void *handle, const void *source) {
    struct handle *entry = table_find(&handles, key_of(source, HANDLE_FUNCTION));
    rename_handle(handle, entry ? LOAD(entry->given_name) : NULL, entry ? LOAD(entry->image) : 0);
}

/* CUDA allows only one thread at a time to use a graph, so this needs no lock. */
static void keep_waiting(struct handle *entry, const struct graph *graph) {
    struct waiting_graph *waiting = LOAD(entry->waiting);
    if (!waiting && !(waiting = arena_alloc(&waiting_memory, sizeof *waiting))) {
        return;
    }
    waiting->graph = *graph;
    waiting->graph.part_count = (uint32_t)lesser(graph->part_count, GRAPH_LARGEST_PARTS);
    waiting->graph.parts =
        memcpy(waiting->parts, graph->parts, waiting->graph.part_count * sizeof *graph->parts);
    waiting->graph.regions = NULL;
    STORE(entry->waiting, waiting);
}

void handle_graph_read(const void *handle, const struct graph *graph) {
    struct handle *entry = table_find_or_add(&handles, key_of(handle, HANDLE_GRAPH));
    struct kernel *row = entry ? graph_row(graph, false) : NULL;
    if (entry && row != LOAD(entry->kernel)) {
        forget_kernel(entry);
        STORE(entry->kernel, row);
        STORE(entry->updates, 0);
    }
    if (entry && !row) {
        keep_waiting(entry, graph);
    }
}

const struct kernel *handle_graph_row(const void *handle) {
    const struct handle *entry = table_find(&handles, key_of(handle, HANDLE_GRAPH));
    return entry ? LOAD(entry->kernel) : NULL;
}

bool handles_saw_graphs(void) {
    return LOAD(saw_graphs);
}

uint32_t handle_graph_updated(const void *handle) {
    struct handle *entry = table_find(&handles, key_of(handle, HANDLE_GRAPH));
    return entry ? atomic_fetch_add(&entry->updates, 1) + 1 : 0;
}

void handle_graph_destroyed(const void *handle) {
    STORE(saw_graphs, true);
    struct handle *entry = table_find(&handles, key_of(handle, HANDLE_GRAPH));
    if (entry) {
        forget_kernel(entry);
    }
    if (entry && LOAD(entry->waiting)) {
        LOAD(entry->waiting)->graph.nodes = 0;
    }
}

void handles_unloaded(void) {
    atomic_fetch_add(&unloads, 1);
    atomic_fetch_add(&handles_generation, 1);
}

static void reset_after_fork(void) {
    table_release(&handles);
    table_release(&given_names);
    arena_release(&waiting_memory);
}
AFTER_FORK(reset_after_fork);
