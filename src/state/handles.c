#include "state/handles.h"

#include "base/hooks.h"
#include "base/text.h"
#include "device/driver.h"
#include <dlfcn.h>
#include <stdio.h>

#define HANDLE_LIMIT 32768
/* A program that builds a graph per step must not use up the rows for kernels. */
#define GRAPH_LIMIT 256

struct handle {
    struct key key; /* first: the handle. second: its kind */
    _Atomic(struct kernel *) kernel;
    _Atomic(const char *) given_name;
    _Atomic uint64_t unloads_seen;
};

struct built_graph {
    struct key key; /* first: the handle */
    counter nodes;
    _Atomic(struct region *) region;
};

_Atomic uint32_t handles_generation;

static struct table handles = TABLE_OF(struct handle, HANDLE_LIMIT, 2 * MIB + MIB / 8);
/* Apart from the kernels, since most functions that a program looks up are never launched. */
static struct table given_names = TABLE_OF(struct key, HANDLE_LIMIT, 3 * MIB);
static struct table built_graphs = TABLE_OF(struct built_graph, 8 * GRAPH_LIMIT, MIB / 8);
static _Atomic uint64_t unloads;
static _Atomic unsigned graphs;

static struct key key_of(const void *handle, enum handle_kind kind) {
    return (struct key){.first = handle, .second = (const void *)(uintptr_t)kind};
}

static struct kernel *name_function(const void *handle, const struct handle *entry) {
    static _Atomic bool kernels_first;
    const char *name = NULL;
    /* Either kind of handle may be launched, and each has its own call. The kind that worked last
     * is tried first, which keeps refusals out of the logs of tools that watch the driver. */
    bool as_kernel = LOAD(kernels_first);
    for (int attempt = 0; attempt < 2; attempt++, as_kernel = !as_kernel) {
        CUresult result =
            as_kernel ? DRIVER(kernel_name, &name, handle) : DRIVER(function_name, &name, handle);
        if (result == CUDA_SUCCESS && name) {
            STORE(kernels_first, as_kernel);
            return kernel_named(name);
        }
    }
    name = entry ? LOAD(entry->given_name) : NULL;
    return kernel_named(name ? name : "(unnamed kernel)");
}

static struct kernel *name_graph(const struct handle *entry) {
    char name[32] = "graph (others)";
    unsigned number = entry && LOAD(graphs) < GRAPH_LIMIT ? atomic_fetch_add(&graphs, 1) + 1 : 0;
    if (number > 0) {
        snprintf(name, sizeof name, "graph %u", number);
    }
    struct kernel *row = kernel_named(name);
    const struct built_graph *built =
        number > 0 ? table_find(&built_graphs, (struct key){.first = entry->key.first}) : NULL;
    if (built && row != &other_kernels) {
        STORE(row->graph_nodes, LOAD(built->nodes));
        STORE(row->graph_region, LOAD(built->region));
        STORE(row->graph_described, true);
    }
    return row;
}

static struct kernel *name_host_stub(const void *handle) {
    Dl_info symbol;
    bool exported = dladdr(handle, &symbol) && symbol.dli_sname && symbol.dli_saddr == handle;
    return kernel_named(exported ? symbol.dli_sname : "(unnamed kernel)");
}

SLOW_PATH static struct kernel *name_handle(const void *handle, enum handle_kind kind) {
    struct handle *entry = table_find_or_add(&handles, key_of(handle, kind));
    uint64_t unloads_seen = LOAD(unloads);
    struct kernel *kernel = kind == HANDLE_FUNCTION ? name_function(handle, entry)
                            : kind == HANDLE_GRAPH  ? name_graph(entry)
                                                    : name_host_stub(handle);
    if (entry) {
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

static void rename_handle(const void *handle, const char *given_name) {
    struct key key = key_of(handle, HANDLE_FUNCTION);
    struct handle *entry =
        given_name ? table_find_or_add(&handles, key) : table_find(&handles, key);
    if (entry && atomic_exchange(&entry->given_name, given_name) != given_name) {
        forget_kernel(entry);
    }
}

void handle_named(const void *handle, const char *name) {
    const struct key *copy = NULL;
    if (name && !driver_gives_names()) {
        uint32_t length = (uint32_t)text_clip(name, KERNEL_NAME_LIMIT);
        copy = table_find_or_add(&given_names, (struct key){.text = name, .length = length});
    }
    rename_handle(handle, copy ? copy->text : NULL);
}

void handle_derived(const void *handle, const void *source) {
    struct handle *entry = table_find(&handles, key_of(source, HANDLE_FUNCTION));
    rename_handle(handle, entry ? LOAD(entry->given_name) : NULL);
}

void handle_graph_built(const void *handle, uint64_t nodes, struct region *region) {
    struct built_graph *built = table_find_or_add(&built_graphs, (struct key){.first = handle});
    if (built) {
        STORE(built->nodes, nodes);
        STORE(built->region, region);
    }
    /* The handle's earlier graph may have gone with its context. */
    handle_graph_destroyed(handle);
}

void handle_graph_destroyed(const void *handle) {
    struct handle *entry = table_find(&handles, key_of(handle, HANDLE_GRAPH));
    if (entry) {
        forget_kernel(entry);
    }
}

void handles_unloaded(void) {
    atomic_fetch_add(&unloads, 1);
    atomic_fetch_add(&handles_generation, 1);
}

static void reset_after_fork(void) {
    table_release(&handles);
    table_release(&given_names);
    table_release(&built_graphs);
    STORE(graphs, 0);
}
AFTER_FORK(reset_after_fork);
