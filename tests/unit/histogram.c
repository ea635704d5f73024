#include "profile/histogram.h"
#include "unit.h"

#include <stdlib.h>

static struct arena memory = {.quota_bytes = 4 * MIB};

static int ascending(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static uint64_t any_duration(void) {
    return draw(UINT64_C(1) << (1 + draw(47)));
}

static uint64_t percentile(const struct histogram *histogram, unsigned percent) {
    uint64_t ns = 0;
    assert_true(histogram_percentile(histogram, percent, &ns));
    return ns;
}

TEST(the_buckets_cover_every_value_once) {
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        assert_int_equal(histogram_bucket(histogram_bucket_floor_ns(bucket)), bucket);
        assert_int_equal(histogram_bucket(histogram_bucket_floor_ns(bucket + 1) - 1), bucket);
    }
    assert_int_equal(histogram_bucket(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
}

TEST(every_percentile_is_within_two_percent) {
    static uint64_t values[2000];
    for (size_t count = 1; count <= LENGTH(values); count += 1 + count / 4) {
        struct histogram histogram = {0};
        for (size_t i = 0; i < count; i++) {
            histogram_add(&histogram, values[i] = any_duration(), &memory);
        }
        qsort(values, count, sizeof *values, ascending);
        assert_int_equal(histogram.min_ns, values[0]);
        assert_int_equal(histogram.max_ns, values[count - 1]);
        for (unsigned percent = 1; percent <= 100; percent++) {
            uint64_t truth = values[(count * percent - 1) / 100];
            assert_in_range(percentile(&histogram, percent), truth - truth / 50,
                            truth + truth / 50);
        }
    }
}

TEST(equal_values_give_exactly_that_value) {
    struct histogram histogram = {0};
    for (int i = 0; i < 10; i++) {
        histogram_add(&histogram, 1000003, &memory);
    }
    assert_int_equal(percentile(&histogram, 50), 1000003);
    assert_int_equal(histogram.sum_ns, 10000030);
}

TEST(merging_is_the_same_as_adding_everything_to_one) {
    struct histogram whole = {0};
    struct histogram merged = {0};
    for (int count = 300; count >= 0; count -= 100) {
        struct histogram part = {0};
        for (int i = 0; i < count; i++) {
            uint64_t ns = 1 + any_duration();
            histogram_add(&part, ns, &memory);
            histogram_add(&whole, ns, &memory);
        }
        histogram_merge(&merged, &part, &memory);
    }
    assert_int_equal(merged.count, 600);
    assert_int_equal(merged.sum_ns, whole.sum_ns);
    assert_int_equal(merged.min_ns, whole.min_ns);
    assert_int_equal(merged.max_ns, whole.max_ns);
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        assert_int_equal(histogram_bucket_count(&merged, bucket),
                         histogram_bucket_count(&whole, bucket));
    }
}

TEST(without_values_or_memory_there_is_no_percentile) {
    static struct arena none;
    struct histogram histogram = {0};
    uint64_t ns = 0;
    assert_false(histogram_percentile(&histogram, 50, &ns));
    histogram_add(&histogram, 700, &none);
    assert_false(histogram_percentile(&histogram, 50, &ns));
    assert_int_equal(histogram.sum_ns, 700);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_buckets_cover_every_value_once),
        cmocka_unit_test(every_percentile_is_within_two_percent),
        cmocka_unit_test(equal_values_give_exactly_that_value),
        cmocka_unit_test(merging_is_the_same_as_adding_everything_to_one),
        cmocka_unit_test(without_values_or_memory_there_is_no_percentile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
