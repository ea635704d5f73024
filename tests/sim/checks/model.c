/* GPUSIM_MODEL=h100 against medians measured on an H100 80GB HBM3 with driver 580.178.04. A
 * kernel's length is CUPTI's. */
#include "harness.h"

#define KERNEL_NS 5952
#define ASSERT_NEAR(value, measured, slack) \
    assert_in_range(value, (measured) - (slack), (measured) + (slack))
#define ASSERT_COSTS(call, ns)                         \
    do {                                               \
        uint64_t start_ns = gpusim_now();              \
        OK(call);                                      \
        assert_int_equal(gpusim_now() - start_ns, ns); \
    } while (0)

static void queued_pairs_read_three_microseconds_long(void) {
    start();
    OK(spin(NULL, MS));
    CUevent before = recorded_on(NULL);
    OK(spin(NULL, KERNEL_NS));
    CUevent behind = recorded_on(NULL), next = recorded_on(NULL);
    drain();
    ASSERT_NEAR(elapsed_ns(before, behind), 8992, 50);
    ASSERT_NEAR(elapsed_ns(behind, next), 1280, 32);
    assert_int_equal(elapsed_ns(before, behind) % 32, 0);
}

static void bare_kernels_follow_each_other_closely(void) {
    start();
    OK(spin(NULL, MS));
    OK(spin(NULL, KERNEL_NS));
    uint64_t start_ns = gpusim_now();
    for (int i = 0; i < 100; i++) {
        OK(spin(NULL, KERNEL_NS));
    }
    drain();
    ASSERT_NEAR((gpusim_now() - start_ns - MS) / 101, 6976, 100);
}

/* The two clocks can be compared only through an event on an idle stream, so these readings count
 * from the return of its record. */
static void an_idle_stream_starts_and_ends_late(void) {
    start();
    CUevent before = new_event(), behind = new_event();
    OK(cuEventRecord(before, NULL));
    uint64_t origin_ns = gpusim_now();
    OK(spin(NULL, KERNEL_NS));
    uint64_t returned_ns = gpusim_now() - origin_ns;
    OK(cuEventRecord(behind, NULL));
    OK(cuStreamSynchronize(NULL));
    uint64_t synchronised_ns = gpusim_now() - origin_ns;
    uint64_t end_ns = (uint64_t)elapsed_ns(before, behind);
    ASSERT_NEAR(end_ns, 10752, 200);
    ASSERT_NEAR(end_ns - returned_ns, 7369, 100);
    ASSERT_NEAR(synchronised_ns - end_ns, 4762, 100);

    origin_ns = gpusim_now();
    OK(spin(NULL, KERNEL_NS));
    OK(cuStreamSynchronize(NULL));
    ASSERT_NEAR(gpusim_now() - origin_ns, 14176, 200);
}

static int launches_until_blocked(bool bracketed) {
    CUevent event = new_event();
    OK(spin(NULL, 100 * MS));
    for (int count = 0;; count++) {
        uint64_t start_ns = gpusim_now();
        OK(bracketed ? cuEventRecord(event, NULL) : CUDA_SUCCESS);
        OK(spin(NULL, US));
        OK(bracketed ? cuEventRecord(event, NULL) : CUDA_SUCCESS);
        if (gpusim_now() - start_ns > 20 * MS) {
            drain();
            return count;
        }
    }
}

static void records_take_places_in_the_queue(void) {
    start();
    assert_int_equal(launches_until_blocked(false), 1021);
    assert_int_equal(launches_until_blocked(true), 340);
}

static void calls_cost_what_was_measured(void) {
    start();
    CUevent event;
    float ms;
    ASSERT_COSTS(spin(NULL, US), 3500);
    ASSERT_COSTS(cuEventCreate(&event, 0), 200);
    ASSERT_COSTS(cuEventRecord(event, NULL), 1000);
    drain();
    ASSERT_COSTS(cuEventQuery(event), 200);
    ASSERT_COSTS(cuEventElapsedTime(&ms, event, event), 80);
}

static void the_clock_gains_nine_parts_in_a_million(void) {
    start();
    CUevent before = recorded_on(NULL);
    gpusim_spend(100 * MS - US);
    CUevent behind = recorded_on(NULL);
    drain();
    ASSERT_NEAR(elapsed_ns(before, behind), 100 * MS + 900, 40);
}

static void large_copies_run_at_the_measured_speeds(void) {
    static char pageable[32 << 20];
    start();
    CUdeviceptr device;
    void *pinned;
    OK(cuMemAlloc(&device, sizeof pageable));
    OK(cuMemAllocHost(&pinned, sizeof pageable));
    OK(cuMemcpyHtoDAsync(device, pinned, sizeof pageable, NULL));
    ASSERT_NEAR(drain(), 635 * US, 10 * US);
    uint64_t start_ns = gpusim_now();
    OK(cuMemcpyDtoHAsync(pageable, device, sizeof pageable, NULL));
    ASSERT_NEAR(gpusim_now() - start_ns, 2660 * US, 50 * US);
    OK(cuMemcpyHtoDAsync(device, pageable, sizeof pageable, NULL));
    ASSERT_NEAR(drain(), 23 * US, 3 * US);
}

static void a_setting_overrides_the_model(void) {
    start();
    ASSERT_COSTS(spin(NULL, US), 7);
}

static void one_dispatch_delay_serves_for_all_three(void) {
    start();
    OK(spin(NULL, US));
    OK(spin(NULL, US));
    recorded_on(NULL);
    OK(spin(NULL, US));
    assert_int_equal(drain(), 3 * (US + 300) + 50);
    assert_int_equal(ledger_number("busy_ns"), 3 * US);
}

#define H100 "GPUSIM_MODEL=h100"

int main(void) {
    const struct sim_case cases[] = {
        CASE(queued_pairs_read_three_microseconds_long, H100),
        CASE(bare_kernels_follow_each_other_closely, H100),
        CASE(an_idle_stream_starts_and_ends_late, H100),
        CASE(records_take_places_in_the_queue, H100),
        CASE(calls_cost_what_was_measured, H100),
        CASE(the_clock_gains_nine_parts_in_a_million, H100),
        CASE(large_copies_run_at_the_measured_speeds, H100),
        CASE(a_setting_overrides_the_model, H100 " GPUSIM_LAUNCH_NS=7"),
        CASE(one_dispatch_delay_serves_for_all_three,
             "GPUSIM_DISPATCH_NS=300 GPUSIM_SYNC_LATENCY_NS=50"),
    };
    return RUN_CASES(cases);
}
