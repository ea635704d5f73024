"""Any number of threads, streams, contexts and devices, and the spread of what is measured."""

import math
import random

import pytest

from harness import MS, SECOND, US, needs_a_quick_collector
from routes.support import PROGRAMS, assert_agrees_with_ledger

MEASURE = PROGRAMS / "measure"


@pytest.mark.parametrize(
    ("devices", "contexts", "threads"), [(1, 1, 1), (1, 1, 16), (1, 4, 1), (4, 1, 1), (3, 2, 4)]
)
def test_work_spread_over_devices_contexts_and_threads(run, devices, contexts, threads):
    result = run([MEASURE, "spread", devices, contexts, threads], GPUSIM_DEVICES=devices)
    assert_agrees_with_ledger(result)
    for number in range(devices * contexts * threads):
        row = result.kernel(f"spin_{number}")
        length = pytest.approx((number + 1) * 100 * US, rel=1e-3)
        assert (row["calls"], row["gpu_min_ns"], row["gpu_max_ns"]) == (60, length, length)
    assert [row["index"] for row in result.profile["devices"]] == list(range(devices))


def test_each_short_lived_thread_has_its_own_default_stream(run):
    assert_agrees_with_ledger(run([MEASURE, "short_lived_threads"]))


def lengths(shape):
    draw = random.Random(shape)
    return {
        "one": [1_234_567],
        "uniform": [draw.randrange(5 * US, 50 * US) for _ in range(1000)],
        "wide": [int(10 ** draw.uniform(3.5, 9)) for _ in range(1000)],
        "tail of 1%": [10 * US] * 990 + [SECOND] * 10,
        "tail of 1.1%": [SECOND] * 11 + [10 * US] * 989,
    }[shape]


@pytest.mark.parametrize("shape", ["one", "uniform", "wide", "tail of 1%", "tail of 1.1%"])
def test_percentiles_are_within_three_percent(run, shape):
    values = lengths(shape)
    result = run([MEASURE, "lengths", *values])
    for row, prefix in [(result.kernel("spin"), "gpu"), (result.region("one"), "wall")]:
        assert row["calls"] == len(values)
        exact = {"": sum(values), "_min": min(values), "_max": max(values)}
        for key, truth in {**exact, "_mean": sum(values) / len(values)}.items():
            assert row[f"{prefix}{key}_ns"] == pytest.approx(truth, rel=1e-3), key
        for percent in (50, 99):
            truth = sorted(values)[math.ceil(len(values) * percent / 100) - 1]
            assert row[f"{prefix}_p{percent}_ns"] == pytest.approx(truth, rel=0.03)


@pytest.mark.parametrize("count", [8191, 100_000])
@needs_a_quick_collector
def test_the_launching_thread_never_waits_for_the_gpu(run, count):
    result = run([MEASURE, "behind_an_hour", count])
    assert result.stdout == "0\n"
    totals, untimed = result.totals, result.profile["untimed"]
    assert totals["launches"] == count + 1 == totals["timed"] + untimed["backlog"]
    assert totals["timed"] >= 8192
    assert totals["sync_ns"] == 3600 * SECOND + count * MS
    assert result.ledger["syncs"] == 1


@needs_a_quick_collector
def test_events_are_pooled(run):
    """Far more launches than the backlog holds, so that a late collector can't fail it."""
    result = run([MEASURE, "lengths", *[10 * US] * 100_000])
    assert result.totals["launches"] == 100_000
    calls = result.ledger["calls"]
    assert calls["cuEventRecord"] >= 2 * result.totals["timed"]
    assert calls["cuEventCreate"] < 100_000
