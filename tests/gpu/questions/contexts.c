/* Events, and what belongs to which context. */
#include "ask.h"

static void ask_about_events(void) {
    float ms;
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent unused = new_event(), before = recorded_on(stream), untimed;
    CHECK(cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING));
    CHECK(cuEventRecord(untimed, stream));
    CHECK(spin_for(stream, LONG_KERNEL_NS));
    CUevent behind = recorded_on(stream);
    answer_status("event: query while pending", cuEventQuery(behind));
    answer_status("event: elapsed time while pending", cuEventElapsedTime(&ms, before, behind));
    answer_status("event: query before any record", cuEventQuery(unused));
    CHECK(cuStreamSynchronize(stream));
    answer_status("event: elapsed time before any record", cuEventElapsedTime(&ms, before, unused));
    answer_status("event: elapsed time without timing", cuEventElapsedTime(&ms, before, untimed));
    answer_whether("event: elapsed time can be negative",
                   cuEventElapsedTime(&ms, behind, before) == CUDA_SUCCESS && ms < 0);
    CHECK(cuStreamDestroy(stream));
    answer_status("event: elapsed time once its stream is destroyed",
                  cuEventElapsedTime(&ms, before, behind));
}

static void *ask_without_a_context(void *event) {
    float ms;
    CUevent made;
    unsigned long long id;
    answer_status("no context: cuEventQuery", cuEventQuery(event));
    answer_status("no context: cuEventElapsedTime", cuEventElapsedTime(&ms, event, event));
    answer_status("no context: cuEventCreate", cuEventCreate(&made, 0));
    answer_status("no context: cuCtxGetId", cuCtxGetId(NULL, &id));
    answer_status("no context: cuStreamQuery of the legacy stream", cuStreamQuery(NULL));
    return NULL;
}

static CUcontext new_context(void) {
    CUcontext context;
#if CUDA_VERSION >= 13000
    CHECK(cuCtxCreate(&context, NULL, 0, 0));
#else
    CHECK(cuCtxCreate(&context, 0, 0));
#endif
    return context;
}

static void *destroy(void *context) {
    CHECK(cuCtxDestroy(context));
    return NULL;
}

void ask_about_contexts(void) {
    CUcontext primary = start(), found;
    ask_about_events();
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent first = recorded_on(stream);
    CHECK(cuCtxSynchronize());
    on_another_thread(ask_without_a_context, first);

    float ms;
    CUcontext second = new_context();
    CUevent foreign = recorded_on(NULL);
    CHECK(cuCtxSynchronize());
    answer_status("two contexts: elapsed time across them",
                  cuEventElapsedTime(&ms, first, foreign));
    answer_status("two contexts: elapsed time in the other", cuEventElapsedTime(&ms, first, first));
    answer_status("two contexts: record on the other's stream", cuEventRecord(foreign, stream));
    answer_status("two contexts: record within the other", cuEventRecord(first, stream));
    answer_status("two contexts: wait for the other's event", cuStreamWaitEvent(NULL, first, 0));
    answer_status("two contexts: launch within the other", spin_for(stream, 0));
    answer_status("two contexts: launch of the other's function", spin_for(NULL, 0));
    answer_whether("two contexts: a stream names its own",
                   cuStreamGetCtx(stream, &found) == CUDA_SUCCESS && found == primary);

    /* cuda.h promises an error to a thread whose current context another thread destroys. */
    unsigned long long old_id, id;
    CHECK(cuCtxGetId(second, &old_id));
    on_another_thread(destroy, second);
    answer_status("destroyed context: cuCtxGetId", cuCtxGetId(NULL, &id));
    answer_status("destroyed context: cuEventCreate", cuEventCreate(&foreign, 0));
    CHECK(cuCtxSetCurrent(primary));
    CHECK(cuCtxGetId(new_context(), &id));
    answer_whether("destroyed context: the next has the same id", id == old_id);
}
