/* Programs whose call sites are looked for. A comment names each line that tests seek. */
#include "scenario.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define APART __attribute__((noipa)) static void

static uint64_t length_ns = 2 * MS;
static void *arguments[] = {&length_ns};

APART assemble(CUfunction kernel) {
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL)); /* assemble */
}

APART residual(CUdeviceptr norm) {
    double value;
    CHECK(cuMemcpyDtoH(&value, norm, sizeof value)); /* residual */
}

APART smooth(CUfunction kernel) {
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
}

SCENARIO(solver) {
    use_device(0);
    CUfunction first = spin_kernel("spin_assemble");
    CUfunction last = spin_kernel("spin_smooth");
    CUdeviceptr norm;
    CHECK(cuMemAlloc(&norm, sizeof(double)));
    for (int i = 0; i < 50; i++) {
        assemble(first);
        residual(norm);
        smooth(last);
        smooth(last);
        gpusim_spend(22 * MS);
    }
    CHECK(cuCtxSynchronize());
}

/* Device 1 is always busy. Device 0 gets a tiny kernel at each end, or with an argument of 1, a
 * fifth as much work. */
SCENARIO(two_devices) {
    CUcontext contexts[2];
    CUfunction kernels[2];
    for (int device = 0; device < 2; device++) {
        contexts[device] = use_device(device);
        kernels[device] = spin_kernel(device ? "spin_main" : "spin_side");
    }
    for (int i = 0; i < 200; i++) {
        if (argument(0, 0) || i % 199 == 0) {
            CHECK(cuCtxSetCurrent(contexts[0]));
            spin(kernels[0], NULL, argument(0, 0) ? 2 * MS : 10 * US);
        }
        CHECK(cuCtxSetCurrent(contexts[1]));
        spin(kernels[1], NULL, 10 * MS);
        gpusim_spend(10 * MS);
    }
}

/* Runs its arguments as a sandbox does that forbids reading a process's memory. */
SCENARIO(without_sampling) {
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    CHECK(execl(text_argument(0), text_argument(0), text_argument(1), text_argument(2), NULL));
}
