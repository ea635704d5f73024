/* When work runs and what calls cost, on the virtual clock. */
#include "harness.h"

static void a_stream_runs_its_kernels_in_turn(void) {
    start();
    uint64_t start_ns = gpusim_now();
    CUevent before = recorded_on(NULL);
    OK(spin(NULL, 300 * US));
    OK(launch(function_named("plain"), NULL));
    CUevent behind = recorded_on(NULL);
    assert_int_equal(gpusim_now(), start_ns);

    float ms;
    gpusim_spend(310 * US - 1);
    assert_int_equal(cuEventQuery(behind), CUDA_ERROR_NOT_READY);
    assert_int_equal(cuStreamQuery(NULL), CUDA_ERROR_NOT_READY);
    assert_int_equal(cuEventElapsedTime(&ms, before, behind), CUDA_ERROR_NOT_READY);
    gpusim_spend(1);
    OK(cuEventQuery(behind));
    OK(cuStreamQuery(NULL));
    assert_int_equal(elapsed_ns(before, behind), 310 * US);
    assert_int_equal(elapsed_ns(behind, before), -310 * US);
    assert_int_equal(gpusim_violation_count(), 0);
}

static void the_first_matching_rule_gives_a_kernel_its_length(void) {
    start();
    OK(launch(function_named("big_gemm"), NULL));
    assert_int_equal(drain(), 700);
    OK(launch(function_named("big_add"), NULL));
    assert_int_equal(drain(), 9);
}

static void a_length_can_come_in_a_parameter_buffer(void) {
    start();
    uint64_t ns = 1234;
    size_t bytes = sizeof ns;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_BUFFER_POINTER, &ns,
                     CU_LAUNCH_PARAM_END};
    OK(cuLaunchKernel(function_named("spin"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra));
    assert_int_equal(drain(), 1234);
}

static void the_legacy_stream_orders_with_blocking_streams_only(void) {
    start();
    CUstream blocking = new_stream(0), free_running = new_stream(CU_STREAM_NON_BLOCKING);
    OK(spin(blocking, 100 * US));
    OK(spin(NULL, 20 * US));
    OK(spin(CU_STREAM_PER_THREAD, 3 * US));
    assert_int_equal(drain(), 123 * US);

    OK(spin(free_running, 100 * US));
    OK(spin(NULL, 20 * US));
    OK(spin(free_running, 3 * US));
    assert_int_equal(drain(), 103 * US);

    OK(spin(blocking, 100 * US));
    OK(spin(CU_STREAM_PER_THREAD, 20 * US));
    assert_int_equal(cuStreamQuery(NULL), CUDA_ERROR_NOT_READY);
    assert_int_equal(drain(), 100 * US);
}

static void *spin_on_own_stream(void *context) {
    OK(cuCtxSetCurrent(context));
    OK(spin(CU_STREAM_PER_THREAD, 50 * US));
    return NULL;
}

static void each_thread_has_its_own_default_stream(void) {
    CUcontext context = start();
    spin_on_own_stream(context);
    on_another_thread(spin_on_own_stream, context);
    assert_int_equal(drain(), 50 * US);
    assert_int_equal(ledger_number("gpu_ns"), 100 * US);
    assert_int_equal(ledger_number("busy_ns"), 50 * US);
}

static void waits_and_holds_delay_a_stream(void) {
    start();
    CUstream first = new_stream(0), second = new_stream(0);
    OK(gpusim_hold_stream(first, gpusim_now() + 500 * US));
    OK(spin(first, 40 * US));
    OK(cuStreamWaitEvent(second, recorded_on(first), 0));
    OK(spin(second, 2 * US));
    assert_int_equal(drain(), 542 * US);
    assert_int_equal(ledger_number("busy_ns"), 42 * US);
}

/* Compares with a map of every microsecond in which a kernel ran. */
static void busy_time_is_the_union_of_random_work(void) {
    enum {
        STREAMS = 4,
        LAUNCHES = 2000,
        LONGEST_US = 30
    };
    static bool busy[3 * LAUNCHES * LONGEST_US];
    start();
    CUstream streams[STREAMS];
    uint64_t free_us[STREAMS] = {0}, now_us = 0, busy_us = 0, origin_ns = gpusim_now();
    for (int i = 0; i < STREAMS; i++) {
        streams[i] = new_stream(0);
    }
    uint64_t random = 1;
    for (int i = 0; i < LAUNCHES; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        uint64_t lane = (random >> 60) % STREAMS, length_us = 1 + (random >> 50) % 10;
        uint64_t gap_us = (random >> 40) % LONGEST_US, pause_us = (random >> 30) % 8;
        uint64_t start_us = (free_us[lane] > now_us ? free_us[lane] : now_us) + gap_us;
        OK(gpusim_hold_stream(streams[lane], origin_ns + start_us * US));
        OK(spin(streams[lane], length_us * US));
        free_us[lane] = start_us + length_us;
        for (uint64_t us = start_us; us < free_us[lane]; us++) {
            busy_us += !busy[us];
            busy[us] = true;
        }
        gpusim_spend(pause_us * US);
        now_us += pause_us;
        if (i % 500 == 499) {
            assert_int_equal(ledger_number("busy_ns"), busy_us * US);
        }
    }
}

static void a_bare_event_pair_includes_the_launch_call(void) {
    start();
    CUfunction kernel = function_named("plain");
    CUevent before = recorded_on(NULL);
    OK(launch(kernel, NULL));
    CUevent behind = recorded_on(NULL);
    drain();
    /* The rest of the first record, the load, the launch up to its handover, the kernel. */
    assert_int_equal(elapsed_ns(before, behind), (2 + 500 + 18 + 10) * US);
    assert_int_equal(ledger_number("launch_ns"), 520 * US);

    OK(launch(kernel, NULL));
    assert_int_equal(ledger_number("launch_ns"), 540 * US);
    assert_int_equal(drain(), 8 * US);
    gpusim_next_launch_costs(7 * US);
    OK(launch(kernel, NULL));
    OK(launch(kernel, NULL));
    assert_int_equal(ledger_number("launch_ns"), 567 * US);
}

static void *read_event(void *event) {
    OK(cuEventQuery(event));
    assert_int_equal(elapsed_ns(event, event), 0);
    return NULL;
}

static void queries_cost_only_the_threads_that_launch(void) {
    start();
    OK(spin(NULL, 0));
    CUevent event = recorded_on(NULL);
    uint64_t start_ns = gpusim_now();
    on_another_thread(read_event, event);
    assert_int_equal(gpusim_now(), start_ns);
    read_event(event);
    assert_int_equal(gpusim_now(), start_ns + 730);
}

static void an_event_can_occupy_the_stream(void) {
    start();
    CUevent before = recorded_on(NULL);
    OK(spin(NULL, 5 * US));
    CUevent behind = recorded_on(NULL);
    assert_int_equal(drain(), 5 * US + 800);
    assert_int_equal(elapsed_ns(before, behind), 5 * US + 400);
    assert_int_equal(ledger_number("busy_ns"), 5 * US);
}

static void the_gpu_clock_drifts(void) {
    start();
    CUevent before = recorded_on(NULL);
    gpusim_spend(4 * MS);
    assert_in_range(elapsed_ns(before, recorded_on(NULL)), 4 * MS - 1001, 4 * MS - 999);
}

static void the_gpu_clock_ticks(void) {
    start();
    CUevent before = recorded_on(NULL);
    gpusim_spend(1500);
    int64_t ns = elapsed_ns(before, recorded_on(NULL));
    assert_true(ns == 1024 || ns == 2048);
}

static void elapsed_time_has_the_precision_of_a_float(void) {
    start();
    CUevent before = recorded_on(NULL);
    gpusim_spend(3600000 * MS + 100 * US);
    assert_int_equal(elapsed_ns(before, recorded_on(NULL)), 3600000 * MS);
}

static void a_full_queue_blocks_the_launch(void) {
    start();
    uint64_t start_ns = gpusim_now();
    for (int i = 0; i < 3; i++) {
        OK(spin(NULL, 100 * US));
    }
    assert_int_equal(gpusim_now(), start_ns);
    OK(spin(NULL, 100 * US));
    OK(spin(NULL, 100 * US));
    assert_int_equal(gpusim_now(), start_ns + 200 * US);
    assert_int_equal(ledger_number("launch_ns"), 200 * US);
}

static void a_blocking_launch_returns_after_its_kernel(void) {
    start();
    OK(spin(NULL, 70 * US));
    assert_int_equal(ledger_number("launch_ns"), 70 * US);
    assert_int_equal(drain(), 0);
}

static void each_synchronisation_waits_for_its_own_work(void) {
    start();
    CUstream first = new_stream(0), second = new_stream(0);
    OK(spin(first, 10 * US));
    CUevent event = recorded_on(first);
    OK(spin(first, 20 * US));
    OK(spin(second, 90 * US));
    OK(cuEventSynchronize(event));
    assert_int_equal(ledger_number("sync_ns"), 10 * US);
    OK(cuStreamSynchronize(first));
    assert_int_equal(ledger_number("sync_ns"), 30 * US);
    assert_int_equal(drain(), 60 * US);
    assert_int_equal(ledger_number("syncs"), 3);
}

static void a_fault_is_sticky_until_the_context_is_reset(void) {
    start();
    CUfunction kernel = function_named("plain");
    CUevent event = recorded_on(NULL);
    OK(launch(function_named("trap"), NULL));
    OK(launch(kernel, NULL));
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
    assert_int_equal(launch(kernel, NULL), CUDA_ERROR_LAUNCH_FAILED);
    assert_int_equal(cuEventQuery(event), CUDA_ERROR_LAUNCH_FAILED);
    assert_int_equal(ledger_number("launches"), 2);
    assert_int_equal(ledger_number("gpu_ns"), 10 * US);

    OK(cuDevicePrimaryCtxReset(0));
    start();
    OK(spin(NULL, 5));
    assert_int_equal(drain(), 5);
}

static void an_endless_kernel_has_no_length(void) {
    start();
    OK(spin(NULL, GPUSIM_FOREVER));
    OK(spin(NULL, 5 * US));
    CUevent event = recorded_on(NULL);
    gpusim_spend(3600000 * MS);
    assert_int_equal(cuEventQuery(event), CUDA_ERROR_NOT_READY);
    assert_int_equal(ledger_number("launches"), 2);
    assert_int_equal(ledger_number("gpu_ns"), 0);
}

static void a_bad_shape_fails_to_launch(void) {
    start();
    CUfunction kernel = function_named("plain");
    assert_int_equal(cuLaunchKernel(kernel, 0, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL),
                     CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuLaunchCooperativeKernel(kernel, 1, 1, 1, 32, 32, 2, 0, NULL, NULL),
                     CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(ledger_number("launches"), 0);
    assert_int_equal(ledger_number("cuLaunchKernel"), 1);
}

static void the_ledger_merges_and_escapes_names(void) {
    start();
    const char *name = "a\"\\\n\xff\xc3\xa9\xed\xa0\x80";
    OK(launch(function_named(name), NULL));
    OK(launch(function_named(name), NULL));
    assert_true(ledger_has("{\"symbol\": \"a\\u0022\\u005c\\u000a\\ufffd\xc3\xa9\\ufffd\\ufffd"
                           "\\ufffd\", \"calls\": 2, \"gpu_ns\": 20000}"));
}

int main(void) {
    const struct sim_case cases[] = {
        CASE(a_stream_runs_its_kernels_in_turn, ""),
        CASE(the_first_matching_rule_gives_a_kernel_its_length, "GPUSIM_KERNELS=gemm=700,big=9"),
        CASE(a_length_can_come_in_a_parameter_buffer, ""),
        CASE(the_legacy_stream_orders_with_blocking_streams_only, ""),
        CASE(each_thread_has_its_own_default_stream, ""),
        CASE(waits_and_holds_delay_a_stream, ""),
        CASE(busy_time_is_the_union_of_random_work, ""),
        CASE(a_bare_event_pair_includes_the_launch_call,
             "GPUSIM_LAUNCH_NS=20000 GPUSIM_RECORD_NS=3000 GPUSIM_HANDOVER_NS=2000 "
             "GPUSIM_LOAD_NS=500000"),
        CASE(queries_cost_only_the_threads_that_launch, "GPUSIM_QUERY_NS=700 GPUSIM_ELAPSED_NS=30"),
        CASE(an_event_can_occupy_the_stream, "GPUSIM_EVENT_GPU_NS=400"),
        CASE(the_gpu_clock_drifts, "GPUSIM_DRIFT_PPM=-250"),
        CASE(the_gpu_clock_ticks, "GPUSIM_TICK_NS=1024"),
        CASE(elapsed_time_has_the_precision_of_a_float, ""),
        CASE(a_full_queue_blocks_the_launch, "GPUSIM_QUEUE_DEPTH=3"),
        CASE(a_blocking_launch_returns_after_its_kernel, "CUDA_LAUNCH_BLOCKING=1"),
        CASE(each_synchronisation_waits_for_its_own_work, ""),
        CASE(a_fault_is_sticky_until_the_context_is_reset, ""),
        CASE(an_endless_kernel_has_no_length, ""),
        CASE(a_bad_shape_fails_to_launch, ""),
        CASE(the_ledger_merges_and_escapes_names, ""),
    };
    return RUN_CASES(cases);
}
