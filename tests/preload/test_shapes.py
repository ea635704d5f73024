"""The estimates in loops with two streams, and with lengths that change."""

import pytest

from harness import scenario, unsanitized
from replay.always_on import Comparison, busy_share

pytestmark = unsanitized("a sanitized collector can't keep up with a virtual clock")


def compare(run, shape):
    command = scenario("shapes/loop", *shape.split())
    sides = ({"preload": False}, {"GPUTIME_BUDGET": "off"}, {})
    return Comparison(*(run(command, GPUSIM_MODEL="h100", **side) for side in sides))


@pytest.mark.parametrize(
    "shape", ["side", "side event", "side slows", "side varies", "varies event"]
)
def test_kernel_times_and_busy_share_hold(run, shape):
    runs = compare(run, shape)
    assert runs.timed_share < 0.2
    assert abs(runs.kernel_time_error) <= 0.02
    assert abs(runs.worst_error_of_ten_largest) <= 0.05
    true_share = runs.alone.ledger["devices"][0]["busy_ns"] / int(runs.alone.stdout)
    assert busy_share(runs.default) == pytest.approx(true_share, abs=0.02)


def test_stated_cost_includes_the_wait_for_our_event_after_a_blocking_copy(run):
    runs = compare(run, "reads")
    slowdown = int(runs.each_timed.stdout) / int(runs.alone.stdout) - 1
    assert runs.stated_cost(runs.each_timed) == pytest.approx(slowdown, abs=0.002)
