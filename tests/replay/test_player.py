"""The player itself: without a profiler, the simulator must live through the recorded run."""

import gzip
from collections import Counter

import pytest

from harness import MS, US
from replay import player
from replay.plan import read_rows

HEADER = "start_ns host_ns thread call stream gpu_start_ns gpu_ns bytes name"


def recording(folder, *rows):
    """Times are given in microseconds."""
    lines = [HEADER.split()]
    for start, host, thread, call, stream, gpu_start, gpu, size, name in rows:
        lines.append(
            (start * US, host * US, thread, call, stream, gpu_start * US, gpu * US, size, name)
        )
    path = folder / "made.tsv.gz"
    path.write_bytes(gzip.compress("".join("\t".join(map(str, x)) + "\n" for x in lines).encode()))
    return path


@player.each_trace
def test_the_ledger_has_the_recordings_totals(run, name):
    result = run(player.command(name, speed=0), preload=False)
    ledger, expected = result.ledger, player.expected(name)
    assert ledger["launches"] == expected["launches"]
    assert ledger["gpu_ns"] == expected["kernel_gpu_ns"]
    assert ledger["devices"][0]["busy_ns"] == expected["gpu_busy_ns"]
    assert ledger["syncs"] == expected["sync"]["calls"]
    assert ledger["sync_ns"] - ledger["copy_wait_ns"] == expected["sync"]["wait_ns"]
    assert {row.pop("symbol"): row for row in ledger["kernels"]} == expected["kernels"]
    assert player.duration_ns(result) == expected["span_ns"]


@player.each_trace
def test_launch_calls_and_copies_are_as_recorded(run, name):
    rows = read_rows(player.TRACES / f"{name}.tsv.gz")
    ledger = run(player.command(name, speed=0), preload=False).ledger
    assert ledger["launch_ns"] == sum(row.host_ns for row in rows if row.call == "launch")
    for kind, found in ledger["copy_kinds"].items():
        copies = [row for row in rows if row.call.endswith(kind) and row.gpu_ns]
        assert found["calls"] == len(copies)
        assert found["bytes"] == sum(row.bytes for row in copies)
        assert found["gpu_ns"] == sum(row.gpu_ns for row in copies)


@player.needs_traces
@pytest.mark.parametrize(("name", "wait_ms"), [("timesformer_h100", 126), ("recsys_a100", 76)])
def test_copies_to_the_host_wait_as_they_did(run, name, wait_ms):
    ledger = run(player.command(name, speed=0), preload=False).ledger
    assert round(ledger["copy_kinds"]["dtoh"]["wait_ns"] / MS) == wait_ms


@player.each_trace
def test_the_library_sees_every_launch_and_range(run, name):
    result, expected = run(player.command(name)), player.expected(name)
    assert result.totals["timed"] == result.totals["launches"] == expected["launches"]
    calls, true_calls = Counter(), Counter()
    for region in result.profile["regions"]:
        calls["".join(region["path"][-1:])] += region["calls"]
    for key, value in expected["ranges"].items():
        true_calls[key.partition("Step#")[0] + "Step" if "Step#" in key else key] += value["calls"]
    assert {key: calls[key] for key in true_calls} == true_calls


@player.needs_traces
def test_a_long_loop_is_paced_so_that_the_collector_keeps_up(run):
    result = run(player.command("recsys_a100", loop_ns=3000 * MS))
    assert player.passes(result) == 7
    assert result.totals["timed"] == 7 * player.expected("recsys_a100")["launches"]


def test_a_slower_call_delays_a_cpu_bound_run(run, tmp_path):
    rows = [(100 * i, 5, i % 2, "launch", 7, 100 * i + 6, 10, 0, "k") for i in range(10)]
    command = player.command(recording(tmp_path, *rows))
    assert player.duration_ns(run(command, preload=False)) == 916 * US
    assert player.duration_ns(run(command, preload=False, GPUSIM_LOAD_NS=40 * US)) == 956 * US


def test_a_wait_absorbs_the_delay_in_a_gpu_bound_run(run, tmp_path):
    path = recording(
        tmp_path,
        (0, 5, 0, "launch", 7, 5, 1000, 0, "first"),
        (10, 5, 0, "launch", 7, 1005, 1000, 0, "second"),
        (20, 1990, 0, "stream_sync", 0, 0, 0, 0, ""),
    )
    result = run(player.command(path), preload=False, GPUSIM_LOAD_NS=40 * US)
    assert player.duration_ns(result) == (2010 + 40) * US


def test_a_late_start_follows_the_other_streams_work(run, tmp_path):
    path = recording(
        tmp_path,
        (0, 5, 0, "launch", 7, 5, 500, 0, "bootstrap"),
        (10, 5, 0, "launch", 8, 508, 100, 0, "spin"),
    )
    assert player.duration_ns(run(player.command(path), preload=False)) == 608 * US
    command = player.command(path, recorded_dispatch=False)
    assert player.duration_ns(run(command, preload=False, GPUSIM_DISPATCH_NS=US)) == 610 * US


def test_calls_that_overlap_on_two_threads_do_not_lengthen_the_run(run, tmp_path):
    path = recording(
        tmp_path,
        (0, 10, 0, "launch", 7, 10, 5, 0, "k"),
        (2, 10, 1, "launch", 8, 12, 5, 0, "k"),
        (100, 10, 0, "launch", 7, 110, 5, 0, "k"),
    )
    assert player.duration_ns(run(player.command(path), preload=False)) == 115 * US


def test_an_unknown_call_is_named_with_its_line(tmp_path):
    with pytest.raises(ValueError, match=r"made\.tsv\.gz:2: unknown call 'teleport'"):
        player.command(recording(tmp_path, (0, 1, 0, "teleport", 0, 0, 0, 0, "")))
