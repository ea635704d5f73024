#include "timing/events/stream_tail.h"
#include "unit.h"

#define KERNEL_NS INT64_C(50)

static void assert_claims(struct stream_tail *tail, struct interval wanted, struct interval got) {
    struct interval taken = tail_claim(tail, wanted, 0);
    assert_int_equal(taken.start_ns, got.start_ns);
    assert_int_equal(taken.end_ns, got.end_ns);
}

static struct interval kernel_at(int64_t index) {
    return (struct interval){index * KERNEL_NS, (index + 1) * KERNEL_NS};
}

TEST(overlapping_brackets_share_no_moment) {
    struct stream_tail tail = {0};
    assert_claims(&tail, (struct interval){0, 100}, (struct interval){0, 100});
    assert_claims(&tail, (struct interval){50, 150}, (struct interval){100, 150});
    assert_claims(&tail, (struct interval){60, 90}, (struct interval){150, 150});
}

/* Its thread lost the core after its start event, and again before its end event. */
TEST(a_bracket_read_after_the_work_it_encloses_gets_only_its_own_kernel) {
    for (int64_t end = 900; end <= 1001; end += 101) {
        struct stream_tail tail = {0};
        for (int64_t i = 0; i < 1000; i++) {
            if (i != 500) {
                assert_claims(&tail, kernel_at(i), kernel_at(i));
            }
        }
        struct interval wanted = {10 * KERNEL_NS, end * KERNEL_NS - 1};
        assert_claims(&tail, wanted, kernel_at(500));
        struct interval again = tail_claim(&tail, wanted, 0);
        assert_true(again.end_ns - again.start_ns < KERNEL_NS);
    }
}

TEST(work_between_another_threads_keeps_its_length_however_late_it_is_read) {
    for (int64_t period = 2; period < 200; period += 7) {
        struct stream_tail tail = {0};
        for (int64_t i = 0; i < 4000; i += 2 * period) {
            assert_claims(&tail, kernel_at(i), kernel_at(i));
        }
        for (int64_t i = 0; i < 4000; i += 2) {
            if (i % (2 * period) != 0) {
                assert_claims(&tail, kernel_at(i), kernel_at(i));
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlapping_brackets_share_no_moment),
        cmocka_unit_test(a_bracket_read_after_the_work_it_encloses_gets_only_its_own_kernel),
        cmocka_unit_test(work_between_another_threads_keeps_its_length_however_late_it_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
