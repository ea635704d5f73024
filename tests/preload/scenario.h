/* Small CUDA programs for the tests, many to an executable: `PROGRAM SCENARIO [NUMBER...]`.
 * They use the driver API and real PTX, so those that ask nothing of the simulator also run on a
 * GPU. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <cuda.h>
#include <gpusim.h>
#include <gputime.h>
#include <stdio.h>
#include <stdlib.h>

#define US UINT64_C(1000)
#define MS UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

/* Ends the program with status 70 unless the call gives 0. */
#define CHECK(call) scenario_check((int)(call), #call)

#define SCENARIO(name)                                               \
    static void scenario_##name(void);                               \
    __attribute__((constructor)) static void register_##name(void) { \
        scenario_register(#name, scenario_##name);                   \
    }                                                                \
    static void scenario_##name(void)

void scenario_register(const char *name, void (*run)(void));
void scenario_check(int status, const char *call);

/* The arguments after the scenario's name, from 0. */
uint64_t argument(int index, uint64_t fallback);
const char *text_argument(int index);

/* Initialises the driver, and makes that device's primary context current. */
CUcontext use_device(int index);
CUstream new_stream(void);

/* A kernel in a module of its own in the current context. Its name must contain "spin". */
CUfunction spin_kernel(const char *name);
CUresult try_spin(CUfunction kernel, CUstream stream, uint64_t ns);
void spin(CUfunction kernel, CUstream stream, uint64_t ns);

#endif
