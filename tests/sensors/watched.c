/* Programs without markers, on a GPU whose state they dictate. */
#include "scenario.h"
#include <gpusim_nvml.h>
#include <nvml.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The last call of each reading. */
#define LAST_CALL "nvmlDeviceGetComputeRunningProcesses_v3"
#define PATIENCE_MS 60000

static bool has(const char *word) {
    return strstr(text_argument(0), word);
}

/* Real time passes, and virtual time stands still. */
static void await_calls(const char *name, uint64_t count) {
    for (int waited = 0; gpusim_nvml_calls(name) < count; waited++) {
        CHECK(waited > PATIENCE_MS);
        usleep(1000);
    }
}

static void train(uint64_t steps, uint64_t gpu_ns, uint64_t cpu_ns) {
    static CUfunction forward;
    static CUfunction backward;
    forward = forward ? forward : spin_kernel("spin_forward");
    backward = backward ? backward : spin_kernel("spin_backward");
    for (uint64_t step = 0; step < steps; step++) {
        gpusim_spend(cpu_ns);
        spin(forward, NULL, gpu_ns / 4);
        spin(backward, NULL, gpu_ns - gpu_ns / 4);
        CHECK(cuCtxSynchronize());
    }
}

static void first_launch(int device) {
    use_device(device);
    spin(spin_kernel("spin_setup"), NULL, 0);
    CHECK(cuCtxSynchronize());
}

/* Arguments: words for what happens, and the seconds. NVML is read after each second, which has
 * ten steps at first, and eight where something changes half way. */
SCENARIO(run) {
    uint64_t seconds = argument(1, 24);
    struct gpusim_gpu gpu = GPUSIM_NVML_HEALTHY;
    gpu.processes += has("shared");
    if (has("hot")) {
        gpu.clock_mhz = 1200;
        gpu.reasons =
            nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown;
    }
    gpusim_nvml_set(0, gpu);
    first_launch(0);
    await_calls(LAST_CALL, 1);
    for (uint64_t second = 0; second < seconds; second++) {
        bool late = second >= seconds / 2;
        if (late && has("capped")) {
            gpu.clock_mhz = 1584;
            gpu.reasons = nvmlClocksEventReasonSwPowerCap;
        } else if (late && has("dipped")) {
            gpu.clock_mhz = 1880;
        } else if (late && has("starved")) {
            gpu.clock_mhz = 1400;
            gpu.reasons = nvmlClocksEventReasonGpuIdle;
        } else if (late && has("joined")) {
            gpu.processes = 2;
        }
        gpu.used_bytes += has("leak") ? 500000000 : 0;
        gpusim_nvml_set(0, gpu);
        if (late && (has("capped") || has("dipped") || has("joined"))) {
            train(8, 125 * MS, 0);
        } else if (late && has("starved")) {
            train(8, 100 * MS, 25 * MS);
        } else {
            train(10, 100 * MS, 0);
        }
        await_calls(LAST_CALL, second + 2);
    }
}

/* The second reading is begun only once the first is in the profile. */
static void await_a_whole_reading(const char *call, uint64_t devices) {
    await_calls(call, devices);
    gpusim_spend(SECOND);
    await_calls(call, devices + 1);
}

SCENARIO(two_devices) {
    struct gpusim_gpu gpu = GPUSIM_NVML_HEALTHY;
    gpu.clock_mhz = 1111;
    gpusim_nvml_set(2, gpu);
    first_launch(0);
    first_launch(2);
    for (int round = 0; round < 3; round++) {
        uint64_t before = gpusim_nvml_calls(LAST_CALL);
        gpusim_spend(SECOND);
        await_calls(LAST_CALL, before + 1);
    }
    await_calls(LAST_CALL, 3);
}

SCENARIO(instance) {
    struct gpusim_gpu gpu = GPUSIM_NVML_HEALTHY;
    gpu.mig = 1;
    gpu.processes = 7;
    gpusim_nvml_set(0, gpu);
    first_launch(0);
    await_a_whole_reading("nvmlDeviceGetClockInfo", 1);
}

/* Arguments: a call, and how often to wait for it. */
SCENARIO(until) {
    first_launch(0);
    for (uint64_t count = 1; count <= argument(1, 1); count++) {
        train(10, 100 * MS, 0);
        await_calls(text_argument(0), count);
    }
}

SCENARIO(unwatched) {
    first_launch(0);
    train(30, 100 * MS, 0);
    usleep(300000);
    printf("%d\n", (int)gpusim_nvml_calls("nvmlInit_v2"));
}

/* The program uses NVML itself, forks, and resets the profile. */
SCENARIO(busy_host) {
    first_launch(0);
    await_calls(LAST_CALL, 1);
    CHECK(nvmlInit_v2());
    CHECK(nvmlShutdown());
    pid_t child = fork();
    if (child == 0) {
        _exit(0);
    }
    CHECK(waitpid(child, NULL, 0) != child);
    gpusim_spend(5 * SECOND);
    await_calls(LAST_CALL, 2);
    gputime_reset();
    for (uint64_t count = 3; count <= 5; count++) {
        train(10, 100 * MS, 0);
        await_calls(LAST_CALL, count);
    }
}

/* Keeps running, so that its metrics can be read, until its input ends. */
SCENARIO(served) {
    struct gpusim_gpu gpu = GPUSIM_NVML_HEALTHY;
    gpu.power_mw = 699500;
    gpu.processes = 3;
    gpu.reasons = nvmlClocksEventReasonSwPowerCap;
    gpusim_nvml_set(0, gpu);
    first_launch(0);
    train(30, 100 * MS, 0);
    while (getchar() != EOF) {
    }
}
