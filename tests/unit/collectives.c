#include "profile/collectives.h"
#include "base/counter.h"
#include "unit.h"

TEST(the_collectives_of_each_library_are_known) {
    static const char *const symbols[] = {
        "ncclDevKernel_AllReduce_Sum_f32_RING_LL",
        "_Z22ncclDevKernel_SendRecv24ncclDevKernelArgsStorageILm4096EE",
        "_ZN4vllm26cross_device_reduce_1stageI6__halfLi8EEEvPNS_8RankDataE",
        "void sglang::cross_device_reduce_2stage<__nv_bfloat16, 8>(sglang::RankData*)",
        "void sglang::allreduce_LL_1node<float>()",
        "void tensorrt_llm::kernels::ar_fusion::allreduce_fusion_kernel_oneshot_lamport<1>()",
        "void tensorrt_llm::kernels::mnnvl::twoshotAllreduceKernel<8>()",
        "void tensorrt_llm::kernels::moe_comm::moeA2ADispatchKernel<8>()",
        "void (anonymous namespace)::all_reduce_one_shot_push_kernel<__half, 4u, true>()",
        "void lamport_style_one_shot_all_reduce_norm_kernel<half, 4>(AllReduceParams)",
        "void tensorrt_llm::kernels::mnnvl::twoshot_allreduce_kernel<8, float>()",
        "void tensorrt_llm::kernels::moeAllToAllKernel<2, false>()",
        "void deep_ep::internode::cached_notify<false, 8192>(int, int)",
        "void multimem_one_shot_reduce_kernel<float, 16>()",
        "void deep_ep::internode_ll::dispatch<(bool)1, (bool)1, (int)6144>()",
        "_ZN7deep_ep9intranode21cached_notify_combineILi8EEEvPPv",
        "void barrier_on_stream_kernel_threadgroup<(threadgroup_t)1>(int, int)",
        "void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>()",
        "void (anonymous namespace)::two_shot_all_reduce_kernel_inplace<float, 16, 8>()",
        "c10d::symmetric_memory::barrier_kernel(unsigned int**, int, int, int, unsigned long)"};
    for (size_t i = 0; i < LENGTH(symbols); i++) {
        if (!symbol_is_collective(symbols[i])) {
            fail_msg("missed %s", symbols[i]);
        }
    }
}

TEST(kernels_that_only_compute_are_not_taken_for_collectives) {
    static const char *const symbols[] = {"",
                                          "triton_poi_fused_all_reduce_3",
                                          "triton_red_fused_multimem_all_reduce__rms_norm_1",
                                          "void deep_ep::layout::get_dispatch_layout<256, 4, 8>()",
                                          "void at::native::reduce_kernel<512, 1>()",
                                          "void moe::dispatch_tokens<float>()",
                                          "barrier_kernel",
                                          "void scale(float*, ncclDataType_t)"};
    for (size_t i = 0; i < LENGTH(symbols); i++) {
        if (symbol_is_collective(symbols[i])) {
            fail_msg("took %s", symbols[i]);
        }
    }
}

TEST(a_list_of_parts_may_have_spaces_and_empty_entries) {
    assert_true(symbol_contains_any("my_Ring_swap", " halo , ring_swap ,"));
    assert_false(symbol_contains_any("gemm", " , ,"));
    assert_false(symbol_contains_any("ring", "ring_swap"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_collectives_of_each_library_are_known),
        cmocka_unit_test(kernels_that_only_compute_are_not_taken_for_collectives),
        cmocka_unit_test(a_list_of_parts_may_have_spaces_and_empty_entries)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
