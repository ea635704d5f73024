/* Long series of readings, and what is concluded from them. */
#include "sensors/series.h"
#include "analysis/memory_growth.h"
#include "base/clock.h"
#include "report/text/summary_sensors.h"
#include "unit.h"

#define GB UINT64_C(1000000000)
#define MB UINT64_C(1000000)
#define HOUR_S UINT64_C(3600)

static struct sensor_point points[SERIES_POINTS];
static struct profile_device device;
static struct profile profile = {.devices = &device, .device_count = 1};

/* One reading a second, in a new epoch. */
static void record(uint64_t seconds, struct sensor_point (*reading_at)(uint64_t, uint64_t)) {
    static uint32_t epoch;
    epoch++;
    for (uint64_t second = 0; second < seconds; second++) {
        struct profile_sensors reading = {.memory_limit_bytes = 80 * GB,
                                          .latest = reading_at(second, seconds)};
        reading.latest.first_ns = reading.latest.last_ns = second * SECOND_NS;
        series_add(0, &reading, epoch);
    }
    device.sensors = (struct profile_sensors){.history = points};
    series_copy(0, epoch, 0, &device.sensors);
    profile.wall_ns = (seconds - 1) * SECOND_NS;
}

static struct sensor_point capped_half_way(uint64_t second, uint64_t seconds) {
    bool late = second >= seconds / 2;
    return (struct sensor_point){.clock_mhz = late ? 1700 : 1980,
                                 .throttled[THROTTLE_POWER] = late,
                                 .throttled_known = true};
}

TEST(thirty_days_give_as_many_points_as_an_hour_and_lose_no_reading) {
    for (uint64_t seconds = HOUR_S; seconds <= 720 * HOUR_S; seconds *= 720) {
        record(seconds, capped_half_way);
        struct sensor_point whole = sensors_between(&device.sensors, 0, UINT64_MAX);
        assert_int_equal(device.sensors.point_count, SERIES_POINTS);
        assert_int_equal(whole.readings, seconds);
        assert_int_equal(whole.throttled[THROTTLE_POWER], seconds / 2);
        assert_int_equal(whole.clock_mhz, 1840);
        assert_int_equal(points[SERIES_POINTS - 1].last_ns, profile.wall_ns);
    }
}

static struct device_words blame(uint64_t step_before_ns, uint64_t step_after_ns) {
    uint64_t half_ns = profile.wall_ns / 2;
    struct device_change change =
        device_change_find(&profile, (struct run_part){0, half_ns, step_before_ns},
                           (struct run_part){half_ns, profile.wall_ns, step_after_ns});
    return device_change_words(&profile, &change);
}

#define EXPECT_BLAME(before, after, expected)             \
    do {                                                  \
        struct device_words words = blame(before, after); \
        assert_string_equal(words.text, expected);        \
    } while (0)

TEST(a_lower_clock_is_blamed_only_for_a_slowdown_that_it_can_explain) {
    record(HOUR_S, capped_half_way);
    EXPECT_BLAME(100, 109, "the GPU's clock fell from 1,980 to 1,700 MHz (power limit)");
    EXPECT_BLAME(100, 200,
                 "in part because the GPU's clock fell from 1,980 to 1,700 MHz (power limit)");
    EXPECT_BLAME(100, 400, "");
    EXPECT_BLAME(109, 100, "");
}

static struct sensor_point left_alone_half_way(uint64_t second, uint64_t seconds) {
    bool late = second >= seconds / 2;
    return (struct sensor_point){
        .clock_mhz = 1965 + draw(2) * 15, .other_processes = late ? 1 : 3, .processes_known = true};
}

TEST(processes_that_leave_explain_a_faster_run_and_no_slower_one) {
    record(HOUR_S, left_alone_half_way);
    EXPECT_BLAME(200, 100, "2 other processes stopped using the GPU");
    EXPECT_BLAME(100, 101, "");
}

#define MEMORY(name, bytes)                                              \
    static struct sensor_point name(uint64_t second, uint64_t seconds) { \
        (void)second;                                                    \
        (void)seconds;                                                   \
        return (struct sensor_point){.memory_bytes = (bytes)};           \
    }
MEMORY(even_leak, 8 * GB + second * MB)
MEMORY(leak_in_blocks, 8 * GB + second / 20 * 20 * MB + draw(10) * MB)
MEMORY(late_leak, 8 * GB + excess(second, seconds / 2) * MB)
MEMORY(filling_cache, 8 * GB + lesser(second, seconds / 2) * MB)
MEMORY(long_load, 8 * GB + lesser(second, seconds * 9 / 10) * MB)
MEMORY(settling_cache, 20 * GB - 12 * GB * 100 / (100 + second))
MEMORY(one_jump, second < seconds * 3 / 4 ? 8 * GB : 30 * GB)
MEMORY(cycles, 8 * GB + second % (seconds / 3) * 10 * MB)
MEMORY(noise, 8 * GB + draw(4000) * MB)

TEST(a_leak_is_found_with_the_time_that_is_left) {
    const struct {
        struct sensor_point (*reading_at)(uint64_t, uint64_t);
        uint64_t left_s;
    } leaks[] = {{even_leak, 68400}, {leak_in_blocks, 68400}, {late_leak, 70200}};
    for (size_t i = 0; i < LENGTH(leaks); i++) {
        record(HOUR_S, leaks[i].reading_at);
        struct memory_growth growth = memory_growth_find(&profile, &device.sensors);
        assert_true(growth.found);
        assert_in_range(growth.left_ns / SECOND_NS, leaks[i].left_s * 98 / 100,
                        leaks[i].left_s * 102 / 100);
    }
}

TEST(memory_that_settles_jumps_or_cycles_is_no_leak) {
    struct sensor_point (*const shapes[])(uint64_t, uint64_t) = {filling_cache, long_load,
                                                                 settling_cache, one_jump, cycles};
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        record(HOUR_S, shapes[i]);
        assert_false(memory_growth_find(&profile, &device.sensors).found);
    }
    for (uint64_t seconds = 20; seconds < 320; seconds++) {
        record(seconds, noise);
        assert_false(memory_growth_find(&profile, &device.sensors).found);
    }
}

TEST(growth_during_start_up_is_no_leak) {
    record(HOUR_S, even_leak);
    profile.steps.startup_ns = profile.wall_ns - 10 * SECOND_NS;
    bool found = memory_growth_find(&profile, &device.sensors).found;
    profile.steps.startup_ns = 0;
    assert_false(found);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thirty_days_give_as_many_points_as_an_hour_and_lose_no_reading),
        cmocka_unit_test(a_lower_clock_is_blamed_only_for_a_slowdown_that_it_can_explain),
        cmocka_unit_test(processes_that_leave_explain_a_faster_run_and_no_slower_one),
        cmocka_unit_test(a_leak_is_found_with_the_time_that_is_left),
        cmocka_unit_test(memory_that_settles_jumps_or_cycles_is_no_leak),
        cmocka_unit_test(growth_during_start_up_is_no_leak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
