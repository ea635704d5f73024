/* The simulated driver's own interfaces. One lock guards all of its state: every function here is
 * called with it held, and those marked "waits" drop it meanwhile, so that any handle may be stale
 * afterwards. Times are those of gpusim_now(). */
#ifndef GPUSIM_DRIVER_H
#define GPUSIM_DRIVER_H

#include "../allocate.h"
#include "calls.h"
#include "gpusim.h"

#include <stdbool.h>
#include <stddef.h>

#define EXPORT __attribute__((visibility("default")))
#define NEVER GPUSIM_FOREVER
#define MAX_DEVICES 16
#define MAX_CONTEXT_DEPTH 64
#define MAX_BLOCK_THREADS 1024
#define MAX_BLOCK_Z 64
#define MAX_GRID_YZ 65535
#define DEVICE_BYTES ((size_t)80 << 30)

#define TRY(call)                    \
    do {                             \
        CUresult tried = (call);     \
        if (tried != CUDA_SUCCESS) { \
            return tried;            \
        }                            \
    } while (0)

#define REQUIRE(condition)                   \
    do {                                     \
        if (!(condition)) {                  \
            return CUDA_ERROR_INVALID_VALUE; \
        }                                    \
    } while (0)

static inline uint64_t later(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t earlier(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t after(uint64_t time_ns, uint64_t span_ns) {
    return span_ns > NEVER - time_ns ? NEVER : time_ns + span_ns;
}

/* exports.c */

struct call {
    const char *name, *symbol;
    void *address; /* NULL if this build leaves the call out */
    int since;
    enum needs needs;
    bool per_thread;
};

extern const struct call calls[CALL_COUNT];
extern const int built_version;

/* settings.c */

struct settings {
    uint64_t compute_capability;
    uint64_t devices, driver_version, queue_depth, launch_blocking, queries_block;
    uint64_t launch_ns, record_ns, query_ns, elapsed_ns, load_ns, handover_ns;
    uint64_t create_ns, copy_ns, pin_ns, sync_latency_ns;
    uint64_t event_gpu_ns, tick_ns, dispatch_ns, dispatch_idle_ns, dispatch_bare_ns;
    uint64_t copy_bytes_per_us, device_bytes_per_us, pageable_bytes_per_us;
    double drift_ppm;
    char *ledger_folder;
    /* All versions of a call are counted, failed and hidden as one, under the first of them. */
    int family[CALL_COUNT];
    uint64_t fail_from[CALL_COUNT], fail_to[CALL_COUNT];
    bool hidden[CALL_COUNT];
};

extern struct settings settings;

void settings_load(void);
uint64_t settings_kernel_ns(const char *name);

/* handles.c */

enum kind {
    KIND_CONTEXT,
    KIND_STREAM,
    KIND_DEFAULT_STREAM, /* apart, so that a stale handle never names one */
    KIND_EVENT,
    KIND_MODULE,
    KIND_LIBRARY,
    KIND_FUNCTION,
    KIND_KERNEL,
    KIND_GRAPH,
    KIND_NODE,
    KIND_EXEC,
    KIND_CAPTURE,
    KIND_MEMORY,
    KIND_ARRAY,
    KIND_PHYSICAL,
    KIND_COUNT,
};

/* The start of whatever a handle points to. Its memory is never freed, so a stale one is safe to
 * look at. */
struct object {
    uint64_t tag;
    uint64_t id;       /* never reused; 0 once destroyed */
    CUcontext context; /* destroyed along with this, if any */
    void (*clean)(void *object);
    struct object *next_free, *next_of_kind;
};

/* Unlike a handle, it does not come back to life when the object's memory is reused. */
struct reference {
    struct object *object;
    uint64_t id;
};

static inline struct reference reference_to(void *handle) {
    return (struct reference){handle, ((struct object *)handle)->id};
}

static inline void *referent(struct reference reference) {
    return reference.object && reference.object->id == reference.id ? reference.object : NULL;
}

uint64_t next_id(void);
void *object_new(enum kind kind, size_t bytes, CUcontext context, void (*clean)(void *));
void object_destroy(void *handle);
void objects_destroy_in(CUcontext context);
/* The live object after this one, or the first after NULL. Destroying while walking is safe. */
void *object_next(enum kind kind, void *handle);
bool object_is(const void *handle, enum kind kind);
CUresult object_check(const void *handle, enum kind kind);

/* entry.c */

struct thread {
    uint64_t id;
    int call; /* the one in progress */
    CUcontext contexts[MAX_CONTEXT_DEPTH];
    int depth;
    CUstreamCaptureMode capture_mode;
    bool has_launched, next_launch_is_set;
    uint64_t next_launch_ns, next_call_ns;
    struct gpusim_script *script;
};

extern _Thread_local struct thread thread;

void driver_lock(void);
void driver_unlock(void);
/* Takes the lock, whatever it returns. */
CUresult call_enter(int call);
/* Notes a misuse in the ledger. */
void violation(const char *what);

static inline CUresult refuse(CUresult error, const char *what) {
    violation(what);
    return error;
}

/* waiting.c: all of these wait */

void wait_until(uint64_t time_ns);
void pay(uint64_t cost_ns);
/* This thread's script or NULL, which the call in progress uses up. Does not wait. */
struct gpusim_script *script_take(void);
/* The part of a call's cost that comes before its work reaches the GPU; returns the rest. */
uint64_t pay_until_handover(uint64_t cost_ns, const struct gpusim_script *script);
void pay_unless_watching(uint64_t cost_ns);
void pay_for_query(uint64_t cost_ns);
/* Waits for the GPU, adds the wait to *waited_ns if given, and returns the context's fault. */
CUresult await(CUcontext context, uint64_t time_ns, uint64_t *waited_ns);
/* When a call that waits for work which ends at that time returns. Does not wait. */
uint64_t return_time(uint64_t end_ns, const struct gpusim_script *script);
CUresult synchronise(CUcontext context, uint64_t time_ns);

/* ledger.c */

struct symbol {
    char *name;
    uint64_t calls, gpu_ns;
    struct function *functions; /* the live ones of this name */
    struct symbol *next;
};

enum direction {
    DIRECTION_HTOD,
    DIRECTION_DTOH,
    DIRECTION_DTOD,
    DIRECTION_HTOH,
    DIRECTION_PEER,
    DIRECTION_FILL,
    DIRECTION_COUNT,
};

struct traffic {
    uint64_t calls, bytes, pageable_bytes, gpu_ns, wait_ns;
};

struct ledger {
    uint64_t launches, gpu_ns, launch_ns, syncs, sync_ns, captured;
    uint64_t free_wait_ns;
    struct traffic traffic[DIRECTION_COUNT];
    uint64_t by_family[CALL_COUNT], by_symbol[CALL_COUNT];
};

extern struct ledger ledger;

struct symbol *ledger_symbol(const char *name);
void ledger_launch(struct symbol *symbol, CUdevice device, uint64_t gpu_ns);
void ledger_busy(CUdevice device, uint64_t now_ns, uint64_t start_ns, uint64_t end_ns);
void ledger_violation(const char *call, const char *what);
void ledger_forget(void);
void ledger_write(void);

/* busy.c */

void busy_add(CUdevice device, uint64_t now_ns, uint64_t start_ns, uint64_t end_ns);
uint64_t busy_ns(CUdevice device);

/* graph.c */

/* Positions in a graph's list of nodes. */
struct node_set {
    size_t *items;
    size_t count;
};

/* Where a transfer reads or writes. */
struct side {
    CUdeviceptr address;
    size_t pitch, layer_pitch; /* in bytes */
    bool on_device;            /* the call says so, and pageable memory won't do */
};

/* A copy, or without a source a fill with a pattern of `pattern_bytes`. */
struct transfer {
    struct side to, from;
    size_t row_bytes, rows, layers;
    size_t pattern_bytes;
    uint32_t pattern;
};

static inline size_t transfer_bytes(const struct transfer *transfer) {
    return transfer->row_bytes * transfer->rows * transfer->layers;
}

/* One piece of work, on a stream or in a graph. */
struct work {
    CUgraphNodeType type;
    uint64_t gpu_ns;
    bool faults;
    const struct symbol *symbol; /* of a kernel, as are the next three */
    CUfunction function;
    unsigned grid[3], block[3];
    CUgraph child; /* of a child graph's node, which owns it */
    struct transfer transfer;
    struct reference event;
};

struct CUgraphNode_st {
    struct object object;
    CUgraph graph;
    size_t position;
    struct node_set dependencies; /* all at earlier positions */
    struct work work;
};

struct CUgraph_st {
    struct object object;
    CUgraphNode *nodes;
    size_t count, capacity;
};

void node_set_add(struct node_set *set, size_t position);
void node_set_merge(struct node_set *set, const struct node_set *more);
void node_set_clear(struct node_set *set);
CUresult node_set_from_handles(struct node_set *set, CUgraph graph, const CUgraphNode *nodes,
                               size_t count);
CUgraph graph_new(void);
void graph_clear(CUgraph graph);
/* Takes over the dependencies and leaves the set empty. */
CUgraphNode graph_add(CUgraph graph, struct node_set *dependencies, const struct work *work);
CUresult kernel_node_work(struct work *work, const CUDA_KERNEL_NODE_PARAMS_v2 *parameters);
CUDA_KERNEL_NODE_PARAMS_v2 kernel_node_upgrade(const CUDA_KERNEL_NODE_PARAMS_v1 *parameters);
CUresult copy_node_work(struct work *work, const CUDA_MEMCPY3D *copy, CUcontext context);

/* graph_exec.c */

/* Queues the graph's work and gives its length. */
CUresult exec_run(CUgraphExec exec, CUstream stream, uint64_t start_ns, uint64_t *gpu_ns);

/* stream.c */

struct CUstream_st {
    struct object object;
    unsigned flags;
    uint64_t tail_ns;     /* when the work queued so far ends */
    uint64_t work_end_ns; /* the same without events and waits */
    uint64_t *ends_ns;    /* a ring of GPUSIM_QUEUE_DEPTH */
    uint64_t operations;
    struct reference capture;
    struct node_set frontier; /* what the next captured node depends on */
};

CUstream default_stream_new(CUcontext context);
/* Turns the special handles into streams, and checks the stream and its context. */
CUresult stream_resolve(CUstream *stream);
/* The same for a call that is about to queue or capture work. */
CUresult stream_resolve_for_work(CUstream *stream);
/* The same, and waits until its queue has room. */
CUresult stream_resolve_with_room(CUstream *stream);
/* Takes a place in the queue until all that is now on the stream has ended. */
void stream_count_operation(CUstream stream);
/* When work queued now could start. */
uint64_t stream_free_at(CUstream stream, uint64_t now_ns);
void stream_extend(CUstream stream, uint64_t end_ns);
/* When a kernel, graph or copy that is handed over now starts. */
uint64_t stream_dispatch(CUstream stream, const struct gpusim_script *script);
/* Queues the work, and returns how long it will run: 0 if it never starts or never ends. */
uint64_t stream_run(CUstream stream, uint64_t start_ns, uint64_t gpu_ns, bool faults);

/* observer.c */

void observe_call(int call);
void observe_work(CUstream stream, const struct work *work, uint64_t end_ns, bool in_graph);

/* device.c, context.c */

struct CUctx_st {
    struct object object;
    CUdevice device;
    bool primary;
    unsigned retained;
    uint64_t id; /* 0 while a primary context is inactive */
    CUstream legacy;
    uint64_t tail_ns,
        blocking_tail_ns; /* of all streams; of those that order with the legacy one */
    uint64_t fault_ns;
};

CUresult device_check(CUdevice device);
CUcontext context_current(void);
/* Checks that the context can take work: it exists and no kernel has faulted in it. */
CUresult context_check(CUcontext context);

/* event.c */

struct CUevent_st {
    struct object object;
    unsigned flags;
    bool recorded, captured, awaited_in_capture;
    uint64_t time_ns;
    struct reference capture;
    struct node_set frontier;
};

void event_stamp(CUevent event, uint64_t time_ns);

/* module.c */

/* A CUfunction, or without a context a CUkernel. */
struct function {
    struct object object;
    const void *owner; /* its module or library */
    struct symbol *symbol;
    struct function *next_of_symbol;
    char *name;
    uint64_t gpu_ns;
    bool spins, faults, loaded;
};

/* Takes a CUkernel too, and gives its function in that context. */
CUresult function_resolve(CUfunction handle, CUcontext context, struct function **function);

/* launch.c */

CUresult kernel_work(struct work *work, const struct function *function,
                     const CUlaunchConfig *shape, void **parameters, void **extra);

/* capture.c */

bool stream_is_capturing(CUstream stream);
CUresult capture_check_unsafe_call(void);
CUresult capture_check_legacy_use(CUstream stream);
CUresult capture_check_context_use(CUcontext context);
CUresult capture_check_event_use(CUevent event);
/* For a call that a capturing stream does not allow. */
CUresult capture_check_stream_use(CUstream stream);
CUresult capture_work(CUstream stream, const struct work *work);
CUresult capture_record(CUstream stream, CUevent event);
CUresult capture_wait(CUstream stream, CUevent event);
void capture_abandon(CUstream stream);

/* memory.c, array.c, transfer.c, copy_pitched.c */

enum place {
    PLACE_PAGEABLE,
    PLACE_PINNED,
    PLACE_DEVICE,
    PLACE_OVERRUN, /* starts in an allocation and runs past its end */
};

enum place memory_place(CUdeviceptr address, size_t bytes);
/* The device of an address in device memory. */
CUdevice memory_device(CUdeviceptr address);
/* Makes device memory of addresses that the caller has reserved. */
void memory_adopt(CUdeviceptr address, size_t bytes);
/* Frees without waiting; the memory may have gone with its context already. */
void memory_drop(CUdeviceptr address);

struct CUarray_st {
    struct object object;
    CUDA_ARRAY3D_DESCRIPTOR shape;
    size_t element_bytes;
    struct side memory;
};

CUresult array_side(struct side *side, CUarray array, size_t x_bytes, size_t y, size_t z);
CUresult transfer_of_3d(struct transfer *transfer, const CUDA_MEMCPY3D *copy);
CUresult transfer_work(struct work *work, struct transfer transfer);
enum direction direction_of(const struct transfer *transfer);
CUresult transfer_move(const struct transfer *transfer);
/* These wait. The first is for the calls without a stream. */
CUresult transfer_now(struct transfer transfer);
CUresult transfer_async(struct transfer transfer, CUstream stream);
/* The streams that a batch of copies accepts. */
bool stream_takes_batches(CUstream stream);

#endif
