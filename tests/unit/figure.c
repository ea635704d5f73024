#include "report/figure.h"
#include "unit.h"

#define EXPECT(call, expected)                    \
    do {                                          \
        struct figure made = call;                \
        assert_string_equal(made.text, expected); \
    } while (0)

TEST(a_time_takes_the_unit_that_suits_it) {
    EXPECT(figure_time(0, UNIT_AUTO), "0.00 us");
    EXPECT(figure_time(1234, UNIT_AUTO), "1.23 us");
    EXPECT(figure_time(1235000, UNIT_AUTO), "1.24 ms");
    EXPECT(figure_time(61050000000, UNIT_AUTO), "61.05 s");
}

TEST(rounding_never_gives_a_thousand_of_the_smaller_unit) {
    EXPECT(figure_time(999994, UNIT_AUTO), "999.99 us");
    EXPECT(figure_time(999995, UNIT_AUTO), "1.00 ms");
    EXPECT(figure_time(999994999, UNIT_AUTO), "999.99 ms");
    EXPECT(figure_time(999995000, UNIT_AUTO), "1.00 s");
}

TEST(a_chosen_unit_holds_for_any_size) {
    EXPECT(figure_time(1500, UNIT_S), "0.00 s");
    EXPECT(figure_time(2000000000, UNIT_MS), "2000.00 ms");
    EXPECT(figure_time(UINT64_MAX, UNIT_US), "18446744073709551.62 us");
}

TEST(what_was_not_measured_is_a_dash) {
    EXPECT(figure_time_if(false, 0, UNIT_AUTO), "-");
    EXPECT(figure_time_if(true, 0, UNIT_AUTO), "0.00 us");
    EXPECT(figure_percent(0, 0), "-");
}

TEST(counts_are_grouped_in_threes) {
    EXPECT(figure_count(0), "0");
    EXPECT(figure_count(999), "999");
    EXPECT(figure_count(1000), "1,000");
    EXPECT(figure_count(UINT64_MAX), "18,446,744,073,709,551,615");
}

TEST(shares_are_rounded_and_do_not_overflow) {
    EXPECT(figure_percent(1, 3), "33%");
    EXPECT(figure_percent(2, 3), "67%");
    EXPECT(figure_percent(3, 2), "150%");
    EXPECT(figure_percent(UINT64_MAX / 2, UINT64_MAX), "50%");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_time_takes_the_unit_that_suits_it),
        cmocka_unit_test(rounding_never_gives_a_thousand_of_the_smaller_unit),
        cmocka_unit_test(a_chosen_unit_holds_for_any_size),
        cmocka_unit_test(what_was_not_measured_is_a_dash),
        cmocka_unit_test(counts_are_grouped_in_threes),
        cmocka_unit_test(shares_are_rounded_and_do_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
