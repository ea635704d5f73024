import re

import pytest

from harness import MS, SECOND, US, scenario
from preload.accuracy import MACHINES, figures
from replay import player

each_machine = pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)
LONG_RECORDINGS = [name for name in player.NAMES if player.expected(name)["launches"] > 400] or [
    None
]
SLOW_CALLS = {"GPUSIM_LAUNCH_NS": 20 * US, "GPUSIM_RECORD_NS": 1500}


@each_machine
@pytest.mark.parametrize("name", LONG_RECORDINGS)
@player.needs_traces
def test_replays_are_within_the_stated_error(run, name, machine):
    result = run(player.command(name), **machine)
    assert result.totals["timed"] == result.totals["launches"] == player.expected(name)["launches"]
    total, busy, *largest = figures(result)
    worst = max(largest, key=lambda figure: abs(figure.error_ns) / figure.true_ns)
    print(f"\n{name} {machine}: total {total}, busy {busy}, worst of ten {worst}")
    assert [f for f in figures(result) if abs(f.error_ns) > f.allowed_ns(machine)] == []


@each_machine
@player.needs_traces
def test_without_dispatch_delays_almost_no_error_is_left(run, machine):
    command = player.command("recsys_a100", speed=0, recorded_dispatch=False)
    no_dispatch = {f"GPUSIM_DISPATCH{kind}_NS": 0 for kind in ("", "_IDLE", "_BARE")}
    no_dispatch["GPUSIM_COMPUTE_CAPABILITY"] = 80
    total, busy, *_ = figures(run(command, **machine, **no_dispatch))
    assert abs(total.error_ns) < 0.005 * total.true_ns
    assert abs(busy.error_ns) < 0.005 * busy.true_ns


@pytest.mark.parametrize("load_ns", [0, 50 * MS])
def test_short_kernel_behind_a_slow_launch_call(run, load_ns):
    kernel = run(scenario("lengths/idle_stream"), GPUSIM_LOAD_NS=load_ns, **SLOW_CALLS).kernel(
        "spin"
    )
    assert kernel["gpu_min_ns"] == pytest.approx(5 * US, abs=100)
    assert kernel["gpu_max_ns"] == pytest.approx(5 * US, abs=100)


def test_lone_short_kernel_behind_a_first_use_load(run):
    result = run(scenario("lengths/idle_stream", 1), GPUSIM_LOAD_NS=50 * MS, **SLOW_CALLS)
    assert result.totals["gpu_ns"] == pytest.approx(5 * US, abs=100)


@pytest.mark.parametrize("drift", [-50, 0, 50])
@pytest.mark.parametrize("length", [4 * US, 18 * US])
def test_steady_loop_whose_start_events_are_all_late(run, length, drift):
    command = scenario("sampling/loop", 30_000, length, 0)
    result = run(command, GPUSIM_DRIFT_PPM=drift, GPUSIM_TICK_NS=32, **SLOW_CALLS)
    assert result.kernel("spin")["gpu_mean_ns"] == pytest.approx(length, abs=200)


def mean_error_ns(result):
    return (result.totals["gpu_ns"] - result.ledger["gpu_ns"]) / result.ledger["launches"]


@each_machine
@pytest.mark.parametrize("drift", [-50, 50])
@pytest.mark.parametrize(("least", "more"), [(15, 0), (8, 2), (1, 20)])
def test_loop_that_never_meets_an_idle_stream_does_not_drift(run, machine, drift, least, more):
    settings = {**machine, "GPUSIM_LAUNCH_NS": 20 * US, "GPUSIM_DRIFT_PPM": drift}
    result = run(
        scenario("sampling/uneven", least * US, more * US, 0), GPUTIME_BUDGET="off", **settings
    )
    assert abs(mean_error_ns(result)) < (2 * US if "GPUSIM_MODEL" in machine else US)


@each_machine
def test_steady_loop_does_not_drift_under_a_budget(run, machine):
    command = scenario("sampling/uneven", 15 * US, 0, 0)
    result = run(command, GPUTIME_BUDGET="1%", GPUSIM_LAUNCH_NS=20 * US, **machine)
    assert abs(mean_error_ns(result)) < 2 * US


@pytest.mark.parametrize("name", ["loops/queued", "lengths/idle_stream"])
def test_dispatch_time_is_taken_off_where_it_was_measured(run, name):
    hopper = run(scenario(name, 200, 5 * US), GPUSIM_MODEL="h100")
    assert hopper.kernel("spin")["gpu_mean_ns"] == pytest.approx(5 * US, abs=350)
    assert hopper.totals["dispatch_removed"]
    assert "read long" not in hopper.prose

    other = run(scenario(name, 200, 5 * US), GPUSIM_MODEL="h100", GPUSIM_COMPUTE_CAPABILITY=86)
    assert other.kernel("spin")["gpu_mean_ns"] > 6.3 * US
    assert "Short kernels read long" in other.prose


def test_dispatch_time_takes_no_kernel_below_zero(run):
    result = run(scenario("loops/queued", 200, 100), GPUSIM_COMPUTE_CAPABILITY=90)
    assert result.kernel("spin")["gpu_max_ns"] == 0


def test_kernel_three_days_in_is_as_exact_as_the_first(run):
    result = run(scenario("lengths/three_days"), GPUSIM_DRIFT_PPM=50, **SLOW_CALLS)
    for symbol in ("spin_early", "spin_late"):
        assert result.kernel(symbol)["gpu_ns"] == pytest.approx(123_400, abs=500)


@pytest.mark.parametrize("drift", [-50, 50])
def test_full_queue_for_a_minute_is_gpu_bound_and_exact(run, drift):
    command = scenario("lengths/never_draining", 60_000, MS)
    result = run(command, GPUSIM_MODEL="h100", GPUSIM_DRIFT_PPM=drift)
    assert result.totals["launch_ns"] > 55 * SECOND
    assert result.kernel("spin")["gpu_min_ns"] == pytest.approx(MS, abs=3 * US)
    assert "GPU-bound" in result.stderr
    assert result.totals["overhead_cpu_ns"] < 0.01 * result.totals["launch_ns"]


def test_preempted_launch_calls_do_not_shorten_kernels(run):
    result = run(scenario("lengths/preempted"), GPUSIM_RECORD_NS=1000)
    assert result.totals["gpu_ns"] == pytest.approx(result.ledger["gpu_ns"], rel=0.01)


def test_blocking_launches_keep_their_length_and_are_mentioned(run):
    result = run(scenario("loops/queued", 10, MS), CUDA_LAUNCH_BLOCKING=1, **SLOW_CALLS)
    assert result.totals["gpu_ns"] == pytest.approx(10 * MS, rel=0.03)
    assert "Launches that were blocking" in result.prose


def test_two_threads_on_one_stream_count_no_time_twice(run):
    result = run(scenario("lengths/two_threads_one_stream"))
    assert result.totals["timed"] == 4000
    assert result.totals["gpu_ns"] == pytest.approx(result.ledger["gpu_ns"], rel=0.01)


def test_only_kernels_too_short_to_resolve_are_marked(run):
    short, long = (
        run(scenario("lengths/idle_stream", 100, ns), GPUSIM_MODEL="h100") for ns in (300, 50 * US)
    )
    assert "Too short for events to resolve" in short.prose
    assert "Too short" not in long.prose


def test_graph_is_a_row_with_its_nodes_and_where_it_was_built(run):
    result = run(scenario("lengths/graph"))
    (row,) = result.profile["kernels"]
    assert (row["calls"], row["graph_nodes"], row["graph_region"]) == (4, 3, ["setup", "capture"])
    assert result.region("replay")["gpu_ns"] == 12 * MS
    assert re.search(r"graph: \w+ \(3 nodes, built in setup/capture\)", result.stderr)
