/* What a test may ask of the simulator beyond CUDA's own calls; docs/simulator.md has the model.
 * Needs no CUDA header. Any thread may call any of these. */
#ifndef GPUSIM_H
#define GPUSIM_H

#include <stdint.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As the first parameter of a kernel whose name contains "spin": the kernel never ends. */
#define GPUSIM_FOREVER UINT64_MAX

/* Time: these need no library at link time. */

/* Sleeping on this clock moves the virtual time of libgpusim_clock.so; without that library the
 * kernel rejects the id. A weak symbol would do the same, but is always null in a non-PIE program.
 */
#define GPUSIM_VIRTUAL_CLOCK ((clockid_t)0x67707573)

static inline uint64_t gpusim_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* Stands for CPU work of that length: moves the virtual clock, or else spins in real time. */
static inline void gpusim_spend(uint64_t ns) {
    uint64_t end = gpusim_now() + ns;
    struct timespec span = {(time_t)(ns / 1000000000U), (long)(ns % 1000000000U)};
    if (clock_nanosleep(GPUSIM_VIRTUAL_CLOCK, 0, &span, NULL) != 0) {
        while (gpusim_now() < end) {
        }
    }
}

/* Exported by libcuda.so.1. */

/* Writes $GPUSIM_LEDGER/<pid>.json now, for a program that will not exit normally. */
void gpusim_write_ledger(void);

/* How many calls were refused as misuse, and the latest, such as "cuEventRecord: stale event"
 * ("" before the first). The text is valid until this thread asks again. */
uint64_t gpusim_violation_count(void);
const char *gpusim_last_violation(void);

/* For replaying recorded runs. The first gives this thread's next launch call a cost in place of
 * GPUSIM_LAUNCH_NS. The second keeps a stream idle until a time of gpusim_now(), and returns a
 * CUresult. */
struct CUstream_st;
void gpusim_next_launch_costs(uint64_t ns);
int gpusim_hold_stream(struct CUstream_st *stream, uint64_t until_ns);

/* This thread's next driver call, of any kind, takes that much longer. */
void gpusim_next_call_costs(uint64_t ns);

/* Begins a capture as a call of some future release might, which no wrapper knows. Returns a
 * CUresult. */
int gpusim_begin_unknown_capture(struct CUstream_st *stream);

/* Dictates this thread's next launch, copy, fill or synchronisation, in place of the settings.
 * A scripted kernel never faults, and a scripted copy moves no bytes. */
#define GPUSIM_AS_SET UINT64_MAX
struct gpusim_script {
    uint64_t cpu_ns;      /* the call's cost, apart from any wait */
    uint64_t handover_ns; /* the part of it after the handover, if above GPUSIM_HANDOVER_NS */
    uint64_t dispatch_ns; /* or GPUSIM_AS_SET */
    uint64_t gpu_ns;
    int waits;         /* whether a copy blocks */
    int64_t return_ns; /* a call that waits returns this long after the work ends */
    uint64_t end_ns;   /* set by the call: when its work ends */
};
void gpusim_script_next(struct gpusim_script *script);

/* For the simulated CUPTI. Both functions run inside a driver call, and must not make another. */
struct gpusim_work {
    const char *kernel; /* NULL for a copy or fill; it stays valid */
    int is_fill, is_peer_copy, in_graph, device;
    uint64_t stream, bytes, start_ns, end_ns;
};
struct gpusim_observer {
    void (*call_begins)(const char *symbol);
    void (*work_queued)(const struct gpusim_work *work);
};
void gpusim_observe(const struct gpusim_observer *observer);

/* Exported by each libcudart. */

/* Does what nvcc's start-up code does for a __global__ function, and returns the value to pass to
 * cudaLaunchKernel. The name is copied. Does not load the driver. */
const void *gpusim_register_kernel(const char *name);

/* The launch and synchronisation calls that reached this copy of the runtime. */
uint64_t gpusim_runtime_launches(void);
uint64_t gpusim_runtime_syncs(void);

#ifdef __cplusplus
}
#endif

#endif
