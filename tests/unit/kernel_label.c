#include "report/kernel_label.h"
#include "base/text.h"
#include "unit.h"

#include <string.h>

#define XMMA "sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize64x64x8_stage3_warpsize1x4x1_ffma_"
#define CUTLASS(shape) "cutlass_80_tensorop_s1688gemm_" shape "_nn_align1"
#define KERNEL2(name) "void cutlass::Kernel2<" name ">(" name "::Params)"
#define ELEMENTWISE(functor) \
    "void at::native::vectorized_elementwise_kernel<4, " functor ", std::array<char*, 3ul> >(int)"

static struct arena scratch = {.quota_bytes = 2 * MIB};

static const char *plain(const char *name) {
    return kernel_plain_name(name, &scratch);
}

static void expect_pair(const char *a, const char *b, size_t columns, const char *label_a,
                        const char *label_b) {
    const char *names[] = {a, b};
    kernel_labels(names, 2, columns, &scratch);
    assert_string_equal(names[0], label_a);
    assert_string_equal(names[1], label_b);
}

TEST(decoration_is_dropped) {
    assert_string_equal(plain("void at::native::add<at::Half, (bool)1>(int)"), "add<Half, 1>");
    assert_string_equal(plain("(anonymous namespace)::pool(void (*)(int))"), "pool");
    assert_string_equal(plain("void f<a::b<int> >(int)"), "f<b<int>>");
    assert_string_equal(plain("std::enable_if<!(false), void>::type gemvx::kernel<int, 7>(int)"),
                        "kernel<int, 7>");
    assert_string_equal(plain(KERNEL2(CUTLASS("64x64_16x6"))), CUTLASS("64x64_16x6"));
}

TEST(a_name_that_is_not_cxx_is_kept) {
    assert_string_equal(plain("triton_poi_fused_add_0"), "triton_poi_fused_add_0");
    assert_string_equal(plain("graph 1 (12 kernels)"), "graph 1 (12 kernels)");
    assert_string_equal(plain("(unknown)"), "(unknown)");
    assert_string_equal(plain("_Z"), "_Z");
}

TEST(a_lambda_is_known_by_its_function_and_numbers) {
    assert_string_equal(plain("void k<at::copy(at::Iterator&)::{lambda()#3}::operator()() const::"
                              "{lambda()#7}::operator()() const::{lambda(float)#1}>(int)"),
                        "k<copy#3#7>");
}

TEST(a_symbol_too_long_to_demangle_gives_its_identifiers) {
    assert_string_equal(plain("_ZN7cutlass6KernelINS_4conv6kernel11ConvolutionINS_4gemm9GemmShape"
                              "ILi64ELi128EEES12_EEEEvv"),
                        "Kernel<Convolution GemmShape 64 128>");
}

TEST(names_with_a_long_common_start_show_where_they_part) {
    expect_pair(XMMA "aligna4_alignc4_execute_split_k_kernel__5x_cublas",
                XMMA "aligna4_alignc4_execute_kernel__5x_cublas", 54,
                "sm80_xmma_gemm_f32f32_f32f32...split_k_kernel__5x...",
                "sm80_xmma_gemm_f32f32_f32f32_f32...kernel__5x_cublas");
    expect_pair(KERNEL2(CUTLASS("64x64_16x6")), KERNEL2(CUTLASS("64x64_32x4")), 40,
                "cutlass_80_tensorop...16x6_nn_align1", "cutlass_80_tensorop...32x4_nn_align1");
}

TEST(an_elementwise_kernel_keeps_its_operation) {
    const char *names[] = {
        ELEMENTWISE("at::native::BinaryFunctor<float, float, float, at::MulFunctor<float> >"),
        ELEMENTWISE("at::native::CUDAFunctor_add<float>"), "vectorized_elementwise_kernel<8>"};
    kernel_labels(names, LENGTH(names), 54, &scratch);
    assert_ptr_equal(strstr(names[0], "MulFunctor<float>"), names[0]);
    assert_ptr_equal(strstr(names[1], "CUDAFunctor_add<float>"), names[1]);
    names[0] = ELEMENTWISE("BinaryFunctor<float, float, float, threshold_kernel_impl<float>(int)::"
                           "{lambda(float)#1}>");
    kernel_labels(names, 1, 54, &scratch);
    assert_ptr_equal(strstr(names[0], "threshold_kernel_impl"), names[0]);
}

TEST(a_narrow_label_still_says_what_the_kernel_does) {
    const char *const kernels[][2] = {
        {ELEMENTWISE("at::native::CUDAFunctor_add<float>"), "CUDAFunctor_add"},
        {ELEMENTWISE("at::native::GeluCUDAKernelImpl(at::TensorIteratorBase&)::{lambda()#1}"),
         "Gelu"},
        {ELEMENTWISE("at::native::launch_clamp_scalar(at::TensorIteratorBase&)::{lambda()#1}"),
         "clamp"},
        {"void at::native::vectorized_layer_norm_kernel<float, float>(int)", "layer_norm"}};
    for (size_t i = 0; i < LENGTH(kernels); i++) {
        for (size_t columns = 20; columns < 60; columns++) {
            const char *name = kernels[i][0];
            kernel_labels(&name, 1, columns, &scratch);
            if (!strstr(name, kernels[i][1]) || strstr(name, "...<...>")) {
                fail_msg("%s in %zu columns", name, columns);
            }
        }
    }
}

TEST(a_graph_is_labelled_by_a_word_for_each_kernel) {
    assert_string_equal(plain("graph: void flash::attend<64>(Params) + " ELEMENTWISE(
                            "MulFunctor<float>") " + 9 more"),
                        "graph: attend + MulFunctor + 9 more");
}

TEST(parameters_and_namespaces_stay_where_they_are_the_only_difference) {
    expect_pair("void scale(float*)", "void scale(double*)", 40, "scale(float*)", "scale(double*)");
    expect_pair("a::scale(int)", "b::scale(int)", 40, "a::scale(int)", "b::scale(int)");
    expect_pair("E_16_4", "E_16_4", 40, "E_16_4", "E_16_4 #2");
}

TEST(without_memory_the_names_stay) {
    static struct arena none;
    const char *name = "void f(int)";
    kernel_labels(&name, 1, 40, &none);
    assert_string_equal(name, "void f(int)");
}

TEST(any_names_give_distinct_labels_that_fit) {
    const char *const pieces[] = {"a",
                                  "gemm",
                                  "_",
                                  "<",
                                  ">",
                                  "(",
                                  ")",
                                  "::",
                                  ", ",
                                  "12",
                                  "漢",
                                  " ",
                                  "_Z",
                                  "void ",
                                  "Functor",
                                  "::{lambda(",
                                  "::operator()",
                                  "\n",
                                  "I",
                                  "N",
                                  "E",
                                  "Li",
                                  "\xff",
                                  "Kernel<cutlass"};
    for (int round = 0; round < 4000; round++) {
        static char texts[6][1024];
        const char *names[LENGTH(texts)];
        for (size_t i = 0; i < LENGTH(texts); i++) {
            size_t shared = i > 0 ? draw(strlen(texts[i - 1]) % 400 + 1) : 0;
            char *end = shared ? mempcpy(texts[i], texts[i - 1], shared) : texts[i];
            *end = '\0';
            for (uint64_t count = draw(40); count > 0; count--) {
                end = stpcpy(end, pieces[draw(LENGTH(pieces))]);
            }
            names[i] = texts[i];
        }
        size_t columns = 16 + draw(85);
        kernel_labels(names, LENGTH(names), columns, &scratch);
        for (size_t i = 0; i < LENGTH(names); i++) {
            assert_in_range(text_columns(names[i]), 0, columns);
            for (size_t j = 0; j < i; j++) {
                assert_string_not_equal(names[i], names[j]);
            }
        }
        arena_release(&scratch);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decoration_is_dropped),
        cmocka_unit_test(a_name_that_is_not_cxx_is_kept),
        cmocka_unit_test(a_lambda_is_known_by_its_function_and_numbers),
        cmocka_unit_test(a_symbol_too_long_to_demangle_gives_its_identifiers),
        cmocka_unit_test(names_with_a_long_common_start_show_where_they_part),
        cmocka_unit_test(an_elementwise_kernel_keeps_its_operation),
        cmocka_unit_test(a_narrow_label_still_says_what_the_kernel_does),
        cmocka_unit_test(a_graph_is_labelled_by_a_word_for_each_kernel),
        cmocka_unit_test(parameters_and_namespaces_stay_where_they_are_the_only_difference),
        cmocka_unit_test(without_memory_the_names_stay),
        cmocka_unit_test(any_names_give_distinct_labels_that_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
