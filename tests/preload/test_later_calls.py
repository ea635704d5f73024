"""The calls of newer CUDA releases, and those that only prepare work."""

from collections import Counter

import pytest

from harness import MS, scenario


@pytest.mark.parametrize(
    ("begun_by", "driver", "captured"),
    [("recapture", 13030, 4), ("graphics", 13010, 2), ("unknown", 14000, 4)],
)
def test_a_capture_keeps_only_the_programs_nodes(run, begun_by, driver, captured):
    command = scenario("later_calls/capture", begun_by)
    result = run(command, GPUSIM_DRIVER_VERSION=driver, GPUTIME_BUDGET="off")
    assert result.profile["notes"]["captured_launches"] == captured
    assert (result.totals["timed"], result.totals["gpu_ns"]) == (2, 2 * MS)


def test_the_newer_copies_are_counted(run):
    result = run(scenario("later_calls/copies"), GPUSIM_DRIVER_VERSION=13050)
    sizes = {row["kind"]: row["bytes"] for row in result.profile["copies"]}
    assert sizes == {"htod": 1000, "dtoh": 6000, "peer": 600}


def test_loading_allocating_and_preparing_graphs_are_timed_as_such(run):
    result = run(scenario("later_calls/setup"), GPUTIME_BUDGET="off")
    waited_ms = Counter()
    for row in result.profile["waits"]:
        waited_ms[row["kind"]] += round(row["wait_ns"] / MS)
    assert +waited_ms == {"load": 30, "allocate": 60, "free": 40, "graph": 30}
    assert result.totals["sync_ns"] < MS
