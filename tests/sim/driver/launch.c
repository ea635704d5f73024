/* Launching kernels and graphs. */
#include "driver.h"

/* A kernel with its arguments, or without a shape a graph. */
struct launch {
    const CUlaunchConfig *shape;
    CUfunction function;
    void **parameters, **extra;
    CUgraphExec exec;
    CUstream stream;
};

static bool shape_fits(const CUlaunchConfig *shape) {
    uint64_t threads = (uint64_t)shape->blockDimX * shape->blockDimY;
    return shape->gridDimX > 0 && shape->gridDimX <= INT32_MAX && shape->gridDimY > 0 &&
           shape->gridDimY <= MAX_GRID_YZ && shape->gridDimZ > 0 &&
           shape->gridDimZ <= MAX_GRID_YZ && threads > 0 && threads <= MAX_BLOCK_THREADS &&
           shape->blockDimZ > 0 && shape->blockDimZ <= MAX_BLOCK_Z &&
           threads * shape->blockDimZ <= MAX_BLOCK_THREADS;
}

static const void *first_parameter(void **parameters, void **extra) {
    if (parameters) {
        return parameters[0];
    }
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
            return extra[1];
        }
    }
    return NULL;
}

CUresult kernel_work(struct work *work, const struct function *function,
                     const CUlaunchConfig *shape, void **parameters, void **extra) {
    REQUIRE(shape_fits(shape) && !(parameters && extra));
    *work = (struct work){
        .type = CU_GRAPH_NODE_TYPE_KERNEL, .gpu_ns = function->gpu_ns, .faults = function->faults};
    if (function->spins) {
        const void *length = first_parameter(parameters, extra);
        REQUIRE(length);
        memcpy(&work->gpu_ns, length, sizeof work->gpu_ns);
    }
    return CUDA_SUCCESS;
}

/* Where the end of this launch goes. Until then it holds that of the launch a full queue ago. */
static uint64_t *queue_slot(CUstream stream) {
    if (!stream->launch_ends_ns) {
        stream->launch_ends_ns = allocate(settings.queue_depth * sizeof(uint64_t));
    }
    return &stream->launch_ends_ns[stream->launches % settings.queue_depth];
}

/* Finds the stream and the function, and waits until the function is loaded and the queue has room.
 * After each wait it starts again, since the handles may have gone stale. */
static CUresult prepare(const struct launch *launch, CUstream *stream, struct function **function,
                        uint64_t *now_ns) {
    for (;; *now_ns = gpusim_now()) {
        *stream = launch->stream;
        TRY(stream_resolve_for_work(stream));
        CUcontext context = (*stream)->object.context;
        if (launch->shape) {
            TRY(function_resolve(launch->function, context, function));
            if (!(*function)->loaded && settings.load_ns > 0) {
                (*function)->loaded = true;
                pay(settings.load_ns);
                continue;
            }
        }
        if (settings.queue_depth == 0 || *queue_slot(*stream) <= *now_ns ||
            stream_is_capturing(*stream)) {
            return CUDA_SUCCESS;
        }
        wait_until(earlier(*queue_slot(*stream), context->fault_ns));
    }
}

static struct symbol *graph_symbol(void) {
    static struct symbol *symbol;
    if (!symbol) {
        symbol = ledger_symbol("graph");
    }
    return symbol;
}

/* Leaves *queued false for a launch that failed or was captured. */
static CUresult submit(const struct launch *launch, uint64_t now_ns, bool *queued) {
    CUstream stream;
    struct function *function = NULL;
    TRY(prepare(launch, &stream, &function, &now_ns));
    CUcontext context = stream->object.context;
    uint64_t gpu_ns;
    if (launch->shape) {
        struct work work;
        TRY(kernel_work(&work, function, launch->shape, launch->parameters, launch->extra));
        if (stream_is_capturing(stream)) {
            TRY(capture_work(stream, &work));
            ledger.captured++;
            return CUDA_SUCCESS;
        }
        gpu_ns = stream_run(stream, now_ns, work.gpu_ns, work.faults);
    } else {
        TRY(capture_check_stream_use(stream));
        TRY(exec_run(launch->exec, stream, now_ns, &gpu_ns));
    }
    if (settings.queue_depth > 0) {
        *queue_slot(stream) = stream->tail_ns;
        stream->launches++;
    }
    struct symbol *symbol = launch->shape ? function->symbol : graph_symbol();
    if (settings.launch_blocking) {
        TRY(await(context, stream->tail_ns, NULL));
    }
    ledger_launch(symbol, context->device, gpu_ns);
    *queued = true;
    return CUDA_SUCCESS;
}

static CUresult run(const struct launch *launch) {
    uint64_t start_ns = gpusim_now();
    uint64_t cost_ns = thread.next_launch_is_set ? thread.next_launch_ns : settings.launch_ns;
    thread.next_launch_is_set = false;
    thread.has_launched = true;
    uint64_t rest_ns = pay_until_handover(cost_ns);
    bool queued = false;
    CUresult result = submit(launch, cost_ns > 0 ? gpusim_now() : start_ns, &queued);
    pay(rest_ns);
    if (queued) {
        ledger.launch_ns += gpusim_now() - start_ns;
    }
    return result;
}

CUresult sim_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                              void **extra) {
    REQUIRE(config && (config->numAttrs == 0 || config->attrs));
    return run(&(struct launch){.shape = config,
                                .function = function,
                                .parameters = parameters,
                                .extra = extra,
                                .stream = config->hStream});
}

CUresult sim_cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned block_x, unsigned block_y, unsigned block_z,
                            unsigned shared_bytes, CUstream stream, void **parameters,
                            void **extra) {
    CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x, block_y,
                             block_z, shared_bytes, stream, NULL,    0};
    return sim_cuLaunchKernelEx(&config, function, parameters, extra);
}

CUresult sim_cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                       unsigned grid_z, unsigned block_x, unsigned block_y,
                                       unsigned block_z, unsigned shared_bytes, CUstream stream,
                                       void **parameters) {
    return sim_cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                              shared_bytes, stream, parameters, NULL);
}

CUresult sim_cuGraphLaunch(CUgraphExec exec, CUstream stream) {
    return run(&(struct launch){.exec = exec, .stream = stream});
}

EXPORT void gpusim_next_launch_costs(uint64_t ns) {
    thread.next_launch_ns = ns;
    thread.next_launch_is_set = true;
}
