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
