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
    *work = (struct work){.type = CU_GRAPH_NODE_TYPE_KERNEL,
                          .gpu_ns = function->gpu_ns,
                          .faults = function->faults,
                          .symbol = function->symbol,
                          .function = (CUfunction)function,
                          .grid = {shape->gridDimX, shape->gridDimY, shape->gridDimZ},
                          .block = {shape->blockDimX, shape->blockDimY, shape->blockDimZ}};
    if (function->spins) {
        const void *length = first_parameter(parameters, extra);
        REQUIRE(length);
        memcpy(&work->gpu_ns, length, sizeof work->gpu_ns);
    }
    return CUDA_SUCCESS;
}

/* Finds the stream and the function, and waits until the queue has room and the function is loaded.
 * After a load it starts again, since the handles may have gone stale. */
static CUresult prepare(const struct launch *launch, CUstream *stream, struct function **function) {
    for (;;) {
        *stream = launch->stream;
        TRY(stream_resolve_with_room(stream));
        if (!launch->shape) {
            return CUDA_SUCCESS;
        }
        TRY(function_resolve(launch->function, (*stream)->object.context, function));
        if ((*function)->loaded || settings.load_ns == 0) {
            return CUDA_SUCCESS;
        }
        (*function)->loaded = true;
        pay(settings.load_ns);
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
static CUresult submit(const struct launch *launch, struct gpusim_script *script, bool *queued) {
    CUstream stream;
    struct function *function = NULL;
    TRY(prepare(launch, &stream, &function));
    CUcontext context = stream->object.context;
    uint64_t gpu_ns;
    if (launch->shape) {
        struct work work = {.type = CU_GRAPH_NODE_TYPE_KERNEL,
                            .symbol = function->symbol,
                            .function = (CUfunction)function};
        if (script) {
            work.gpu_ns = script->gpu_ns;
        } else {
            TRY(kernel_work(&work, function, launch->shape, launch->parameters, launch->extra));
        }
        if (stream_is_capturing(stream)) {
            TRY(capture_work(stream, &work));
            ledger.captured++;
            return CUDA_SUCCESS;
        }
        gpu_ns = stream_run(stream, stream_dispatch(stream, script), work.gpu_ns, work.faults);
        observe_work(stream, &work, stream->tail_ns, false);
    } else {
        TRY(capture_check_stream_use(stream));
        TRY(exec_run(launch->exec, stream, stream_dispatch(stream, script), &gpu_ns));
    }
    if (script) {
        script->end_ns = stream->tail_ns;
    }
    struct symbol *symbol = launch->shape ? function->symbol : graph_symbol();
    if (settings.launch_blocking) {
        TRY(await(context, return_time(stream->tail_ns, NULL), NULL));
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
    struct gpusim_script *script = script_take();
    uint64_t rest_ns = pay_until_handover(cost_ns, script);
    bool queued = false;
    CUresult result = submit(launch, script, &queued);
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
