#include "profile/collectives.h"

#include "base/counter.h"
#include <string.h>
#include <strings.h>

/* A kernel is a collective if its symbol contains `scope` and one of `names`. A bare "all_reduce"
 * or "dispatch" would also catch kernels that only reduce within a block or sort tokens. */
static const struct {
    const char *scope;
    const char *names;
} collectives[] = {
    /* vLLM and SGLang: custom_all_reduce.cuh. SGLang: mscclpp_allreduce.cuh, and its JIT kernels.
     */
    {"", "cross_device_reduce_, allreduce_LL_, all_reduce_one_shot, all_reduce_two_shot"},
    /* TensorRT-LLM, whose kernels FlashInfer and SGLang also ship: communicationKernels/,
     * customAllReduceKernels.cu, and the userbuffers that it shares with Transformer Engine. */
    {"", "allreduce_fusion_kernel, oneShotAllReduce, twoShotAllReduce, shot_allreduce_, "
         "_shot_all_reduce_norm, moeAllToAllKernel, moeA2ADispatch, moeA2ACombine, "
         "userbuffers_fp16_sum"},
    /* DeepEP: the namespaces intranode, internode, internode_ll and elastic. */
    {"deep_ep", "dispatch, combine, barrier, cached_notify"},
    /* NVSHMEM's operations on a stream. */
    {"", "_on_stream_kernel, nvshmemi_proxy_, nvshmemi_reduce_kernel, nvshmemi_signal_op"},
    /* PyTorch's symmetric memory: torch/csrc/distributed/c10d/symm_mem/. */
    {"", "multimem_all_, multimem_one_shot_, _shot_all_reduce_kernel, allToAllV"},
    {"symmetric_memory", "barrier_kernel, put_signal_kernel, wait_signal_kernel"},
};

/* These only compute. Inductor names a fused kernel after the operations around it, and DeepEP has
 * local passes before and after its transfers. */
static const char lookalikes[] =
    "triton_poi_, triton_red_, triton_per_, triton_tem_, get_dispatch_layout, _epilogue_impl";

bool symbol_contains_any(const char *symbol, const char *parts) {
    for (const char *part = parts; *(part += strspn(part, ", "));) {
        size_t length = strcspn(part, ",");
        while (part[length - 1] == ' ') {
            length--;
        }
        for (const char *at = symbol; *at; at++) {
            if ((*at | ' ') == (*part | ' ') && strncasecmp(at, part, length) == 0) {
                return true;
            }
        }
        part += length;
    }
    return false;
}

/* Only at the start, since other kernels take NCCL's types as parameters. */
static bool is_of_nccl(const char *symbol) {
    const char *name = strstr(symbol, "nccl");
    return name && ((size_t)(name - symbol) == strspn(symbol, "_ZN0123456789") ||
                    strncmp(symbol, "void nccl", 9) == 0);
}

bool symbol_is_collective(const char *symbol) {
    for (size_t i = 0; i < LENGTH(collectives); i++) {
        if (strstr(symbol, collectives[i].scope) &&
            symbol_contains_any(symbol, collectives[i].names)) {
            return !symbol_contains_any(symbol, lookalikes);
        }
    }
    return is_of_nccl(symbol);
}
