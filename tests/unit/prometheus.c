#include "report/files/prometheus.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

static struct prometheus_state kept;
static struct arena scratch = {.quota_bytes = MIB};

static const char *text_of(const struct profile *profile) {
    static char text[MIB];
    struct out out = {.bytes = text, .capacity = sizeof text - 1, .fd = -1};
    prometheus_write(profile, (struct prometheus_moment){0}, &kept, &out, &scratch);
    text[out.length] = '\0';
    return text;
}

static double gpu_seconds(const struct profile *profile) {
    return strtod(strchr(strstr(text_of(profile), "\ngputime_gpu_seconds_total{"), '}') + 1, NULL);
}

TEST(a_counter_falls_only_at_a_reset) {
    struct profile profile = {.process = {.command = "", .host = ""}, .steps.warming_up = true};
    const struct {
        unsigned gpu_s;
        bool warming_up;
        unsigned resets;
        int shown_s;
    } files[] = {{9, true, 0, 9},  {7, true, 0, 9},  {8, true, 0, 9},  {10, true, 0, 10},
                 {3, false, 0, 3}, {2, false, 0, 3}, {1, false, 1, 1}, {0, false, 1, 1}};
    for (size_t i = 0; i < LENGTH(files); i++) {
        profile.launches.gpu_ns = files[i].gpu_s * UINT64_C(1000000000);
        profile.steps.warming_up = files[i].warming_up;
        profile.resets = files[i].resets;
        assert_int_equal((int)gpu_seconds(&profile), files[i].shown_s);
    }
}

/* Also shows that every counter has a place in the state, and that no label outgrows its room. */
TEST(the_largest_process_has_the_stated_number_of_series) {
    static char name[2000];
    static struct profile_region regions[50];
    static struct profile_kernel kernels[50];
    static struct profile_kernel *kernel_list[50];
    struct profile_device *devices = arena_alloc(&scratch, 64 * sizeof *devices);
    memset(name, '"', sizeof name - 1);
    struct profile profile = {.process = {.command = name, .host = name, .job = name},
                              .steps = {.count = 1,
                                        .steady_count = 1,
                                        .source = "marked",
                                        .data_known = true,
                                        .samples = 1},
                              .devices = devices,
                              .device_count = 64,
                              .kernels = kernel_list,
                              .kernel_count = LENGTH(kernels)};
    struct profile_sensors sensors = {.memory_limit_bytes = 1,
                                      .point_count = 1,
                                      .latest = {.clock_mhz = 1,
                                                 .power_mw = 1,
                                                 .temperature_c = 1,
                                                 .memory_bytes = 1,
                                                 .processes_known = true,
                                                 .throttled_known = true}};
    for (size_t i = 0; i < 64; i++) {
        devices[i] = (struct profile_device){.index = (int)i,
                                             .name = name,
                                             .uuid = name,
                                             .bus_id = name,
                                             .measured = true,
                                             .sensors = sensors};
    }
    for (size_t i = 0; i < LENGTH(regions); i++) {
        regions[i] = (struct profile_region){
            .name = name + i, .parent = &profile.root, .next_sibling = profile.root.first_child};
        profile.root.first_child = &regions[i];
        kernels[i] = (struct profile_kernel){.symbol = name + i, .name = name};
        kernel_list[i] = &kernels[i];
    }
    size_t series = 0;
    for (const char *at = text_of(&profile); (at = strstr(at + 1, "\ngputime_"));) {
        series++;
    }
    assert_int_equal(series, 183 + 15 * 23); /* without gputime_stuck */
    assert_int_equal(kept.counter_count, series - 6 - (size_t)16 * 14);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_counter_falls_only_at_a_reset),
        cmocka_unit_test(the_largest_process_has_the_stated_number_of_series)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
