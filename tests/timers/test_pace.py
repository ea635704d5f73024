import pytest

TRAIN, VAL = range(2)


@pytest.mark.parametrize("first_ms", [[], [120_000], [500], [120_000, 200, 200, 30_000]])
def test_start_up_is_left_out_of_the_eta_and_the_rate(play, first_ms):
    result = play("loops/slow_start", *first_ms)
    longest = max(first_ms, default=200) / 1000
    assert result.said == pytest.approx({"eta": 990, "rate": 320, "longest": longest})
    assert "50 of 5,000, 320.00 samples/s, ETA 990.00 s." in result.prose


def test_a_slow_iteration_after_start_up_counts(play):
    said = play("loops/slow_start", *[200] * 40, 10_200).said
    assert (said["eta"], said["rate"]) == pytest.approx((1980, 160))


@pytest.mark.parametrize("marks_epochs", [0, 1])
@pytest.mark.parametrize(("mode", "every"), [(VAL, 10), (VAL, 2), (TRAIN, 10)])
def test_another_trackers_loop_is_left_out(play, mode, every, marks_epochs):
    result = play("loops/interrupted", mode, every, marks_epochs)
    expected = {"eta": 10, "rate": 320, "longest": 1.6, "inner_rate": 160}
    assert result.said == pytest.approx(expected)
    assert "100 of 200, 320.00 samples/s, ETA 10.00 s." in result.prose


def test_a_loop_that_runs_in_every_iteration_is_part_of_it(play):
    said = play("loops/interrupted", TRAIN, 1, 1).said
    assert (said["eta"], said["rate"]) == pytest.approx((160, 20))
