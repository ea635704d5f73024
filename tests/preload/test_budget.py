"""What holds with no setting, once the budget leaves launches out."""

import json

import pytest

from harness import MS, SECOND, US, needs_a_quick_collector, scenario, unsanitized
from replay import always_on, player

COSTS = {"GPUSIM_LAUNCH_NS": 5 * US, "GPUSIM_RECORD_NS": 1500}
H100 = {"GPUSIM_MODEL": "h100"}
OFF = {"GPUTIME_BUDGET": "off"}
BUDGET = {"GPUTIME_BUDGET": "1%"}
FIRST_LAUNCHES = 10_000
slow_when_sanitized = unsanitized("a sanitized collector can't keep up with a virtual clock")


def device(result):
    (only,) = result.profile["devices"]
    return only


@needs_a_quick_collector
def test_counts_and_cpu_times_stay_exact_and_the_cost_is_capped(run):
    alone = run(scenario("sampling/loop"), preload=False, **COSTS)
    result = run(scenario("sampling/loop"), **COSTS)
    totals = result.totals
    assert (totals["launches"], totals["launch_ns"]) == (100_000, 500 * MS)
    assert totals["timed"] + result.profile["untimed"]["budget"] == 100_000
    slower_ns = int(result.stdout) - int(alone.stdout)
    assert 0 < slower_ns - FIRST_LAUNCHES * 3 * US <= 0.005 * int(alone.stdout)
    assert totals["overhead_cpu_ns"] == slower_ns
    assert result.region("often")["gpu_ns"] == pytest.approx(150 * MS, rel=0.01)
    assert result.region("seldom")["gpu_ns"] == pytest.approx(50 * MS, rel=0.01)


def test_short_run_is_exact(run):
    result = run(scenario("sampling/loop", FIRST_LAUNCHES), **COSTS)
    assert result.totals["timed"] == FIRST_LAUNCHES
    assert not device(result)["estimated"]
    assert "estimate" not in result.stderr


@pytest.mark.parametrize("settings", [OFF, {"GPUTIME_BUDGET": "100%"}, {"GPUTIME_TRACE": 100}])
@needs_a_quick_collector
def test_each_launch_is_timed_on_request_and_for_a_timeline(run, settings):
    result = run(scenario("sampling/loop", 20_000), **COSTS, **settings)
    (path,) = (path for path in result.profile_paths if "trace" not in path.name)
    assert json.loads(path.read_text())["totals"]["timed"] == 20_000


@needs_a_quick_collector
def test_each_launch_is_timed_while_that_fits(run):
    result = run(scenario("sampling/loop", 25_000, 2 * MS, 2 * MS), **H100)
    assert result.totals["timed"] == 25_000


@slow_when_sanitized
def test_estimates_are_marked_and_idle_time_keeps_its_causes(run):
    result = run(scenario("sampling/loop", 100_000, 2 * US, 45 * US), **COSTS)
    gpu = device(result)
    assert gpu["estimated"]
    assert gpu["busy_ns"] == pytest.approx(200 * MS, rel=0.01)
    assert gpu["idle_causes"]["cpu_ns"] == pytest.approx(100_000 * 43 * US, rel=0.01)
    assert gpu["idle_causes"]["launch_ns"] == pytest.approx(500 * MS, rel=0.01)
    assert result.kernel("spin")["estimated"] == result.profile["untimed"]["budget"]
    assert "95% interval" in result.prose
    assert "(estimated)" in result.prose
    assert "~" in next(line for line in result.stderr.splitlines() if line.startswith("spin"))


@slow_when_sanitized
@pytest.mark.parametrize("between_launches", [0, 1])
def test_rare_stall_is_in_the_idle_time(run, between_launches):
    result = run(scenario("sampling/rare_stall", between_launches), **H100)
    assert result.totals["timed"] < 15_000
    assert device(result)["idle_causes"]["cpu_ns"] == pytest.approx(2100 * MS, rel=0.01)
    assert result.region("stall")["idle_ns"] == pytest.approx(2100 * MS, rel=0.01)
    assert result.totals["gpu_ns"] == pytest.approx(10 * SECOND, rel=0.01)


@slow_when_sanitized
@pytest.mark.parametrize(
    "arguments",
    [(0, 0, 100), (690 * MS, 0, 100), (0, 100 * US, 100), (0, 0, 200_000), (0, 100 * US, 200_000)],
    ids=["then a wait", "then a pause", "idle around it", "full queue", "idle, then a full queue"],
)
def test_rare_long_launch_of_a_usual_kernel_is_not_idle_time(run, arguments):
    result = run(scenario("sampling/rare_long_launch", *arguments), **H100)
    true_ns = result.ledger["devices"][0]["busy_ns"]
    assert result.totals["timed"] < 20_000
    assert device(result)["busy_ns"] == pytest.approx(true_ns, abs=300 * MS)
    assert result.totals["gpu_ns"] == pytest.approx(true_ns, abs=300 * MS)
    assert "long launches that were not timed" in result.prose


@needs_a_quick_collector
def test_thread_that_loses_its_core_in_a_wait_makes_no_gpu_time(run):
    result = run(scenario("sampling/crowded_machine"), **H100)
    assert result.totals["timed"] < 20_000
    assert result.totals["gpu_ns"] == pytest.approx(SECOND, rel=0.02)


@needs_a_quick_collector
def test_collective_that_waits_for_another_rank_is_timed(run):
    result = run(scenario("sampling/waiting_collective"), **H100)
    collective = result.kernel("ncclDevKernel_AllReduce_spin")
    assert collective["gpu_ns"] == pytest.approx((1000 + 15 * 29) * MS, rel=0.005)
    assert result.kernel("spin")["gpu_ns"] == pytest.approx(10 * SECOND, rel=0.01)


@slow_when_sanitized
def test_estimate_follows_a_kernel_that_slows_down(run):
    result = run(scenario("sampling/slows_down", 0, 0, 100 * US), **H100)
    assert result.kernel("spin_slowing")["gpu_ns"] == pytest.approx(6 * SECOND, rel=0.02)
    assert result.kernel("spin_steady")["gpu_ns"] == pytest.approx(4 * SECOND, rel=0.02)


@slow_when_sanitized
@pytest.mark.parametrize(
    ("steps", "ns", "settings"), [(20, 50 * US, OFF), (200, 50 * US, {}), (200, 2 * MS, {})]
)
def test_stated_cost_includes_the_events_places_in_the_queue(run, steps, ns, settings):
    command = scenario("sampling/far_ahead", steps, ns)
    alone, result = run(command, preload=False, **H100), run(command, **H100, **settings)
    slower_ns = int(result.stdout) - int(alone.stdout)
    assert slower_ns > 5 * steps * ns
    assert result.totals["slowdown_ppm"] / 1e6 == pytest.approx(
        slower_ns / int(alone.stdout), rel=0.03
    )


@pytest.mark.parametrize("period", [2, 16, 64])
@needs_a_quick_collector
def test_repeating_loop_cannot_bias_the_choice(run, period):
    result = run(scenario("sampling/periodic", period), GPUSIM_QUEUE_DEPTH=1024, **COSTS, **BUDGET)
    assert result.totals["timed"] < 20_000
    assert result.totals["gpu_ns"] == pytest.approx(result.ledger["gpu_ns"], rel=0.05)


@pytest.mark.parametrize("name", ["rare_long_kernel", "grid_sizes"])
@needs_a_quick_collector
def test_few_long_launches_among_many_short_are_not_misjudged(run, name):
    result = run(scenario(f"sampling/{name}"), **COSTS, **BUDGET)
    assert result.totals["timed"] < FIRST_LAUNCHES + 1000
    assert result.totals["gpu_ns"] == pytest.approx(SECOND, rel=0.002)


@needs_a_quick_collector
def test_long_first_launch_does_not_widen_the_interval(run):
    totals = run(scenario("sampling/long_first_launch"), **COSTS, **BUDGET).totals
    assert totals["gpu_ns"] == pytest.approx(1500 * MS, rel=0.01)
    assert totals["gpu_margin_ns"] < 15 * MS


@needs_a_quick_collector
def test_kernel_that_first_appears_late_is_timed(run):
    result = run(scenario("sampling/rare_long_kernel"), **COSTS)
    assert result.kernel("spin_rare")["timed"] == 5


@slow_when_sanitized
def test_long_launch_that_only_the_last_wait_reveals_is_counted(run):
    result = run(scenario("sampling/hidden_long_launches"), **COSTS)
    assert result.totals["gpu_ns"] == pytest.approx(result.ledger["gpu_ns"], rel=0.05)
    assert device(result)["busy_ns"] == pytest.approx(result.ledger["gpu_ns"], rel=0.05)


@slow_when_sanitized
@pytest.mark.parametrize(
    "name",
    [
        "recsys_a100",
        "resnet50_ddp_a100",
        "workloads/resnet50_loader0_v100",
        "workloads/linear_2080ti",
    ],
)
@player.needs_traces
def test_a_minute_of_a_recording_keeps_its_figures_and_its_verdict(tmp_path, name):
    runs = always_on.compare(tmp_path, name, 60 * SECOND)
    assert runs.slowdown(runs.default) <= 0.005
    assert abs(runs.kernel_time_error) <= 0.02
    assert abs(runs.worst_error_of_ten_largest) <= 0.05
    assert abs(runs.busy_share_error) <= 0.03
    assert always_on.verdict_of(runs.default) == always_on.verdict_of(runs.each_timed)
    for result in (runs.default, runs.each_timed):
        assert runs.stated_cost(result) == pytest.approx(runs.slowdown(result), abs=0.003)


@slow_when_sanitized
def test_intervals_cover_as_often_as_they_claim(run):
    """At a true 95%, fewer than 31 of 40 happens once in 50,000 times."""
    scores = []
    for seed in range(40):
        result = run(scenario("sampling/uneven", 10 * US, 40 * US, 60 * US, seed), **COSTS)
        error_ns = result.totals["gpu_ns"] - result.ledger["gpu_ns"]
        scores.append(abs(error_ns) / result.totals["gpu_margin_ns"])
    print(f"\n{sum(score <= 1 for score in scores)} of {len(scores)} covered")
    assert sum(score <= 1 for score in scores) >= 31
    assert max(scores) > 0.5


def test_summary_states_its_cost_and_suggests_the_budget_when_it_is_high(run):
    dear = run(scenario("sampling/loop", 1000, 2 * US, 0), **COSTS, **OFF)
    assert dear.totals["overhead_cpu_ns"] == 3 * MS
    assert "Profiler's own cost: 59.9% of the run" in dear.prose
    assert "GPUTIME_BUDGET" in dear.prose
    assert "GPUTIME_BUDGET" not in run(scenario("loops/training"), **COSTS).prose


def test_cost_on_the_gpu_is_unmeasured_until_one_event_waits_behind_another(run):
    costs = {"GPUSIM_EVENT_GPU_NS": US, **COSTS}
    apart = run(scenario("lengths/idle_stream"), **costs)
    assert apart.totals["overhead_gpu_ns"] is None
    assert "GPU not measured" in apart.prose
    assert run(scenario("loops/queued", 10), **costs).totals["overhead_gpu_ns"] == 18 * US


@pytest.mark.parametrize(
    ("text", "ppm"), [("OFF", None), ("1%", 10_000), ("0.5", 5000), ("0,5 %", 5000)]
)
def test_budget_is_read_as_people_type_it(run, text, ppm):
    assert run(scenario("loops/queued"), GPUTIME_BUDGET=text).profile["budget_ppm"] == ppm


@pytest.mark.parametrize("text", ["0", "-1%", "101", "1%%", "cheap"])
def test_bad_budget_is_named_and_the_default_holds(run, text):
    result = run(scenario("loops/queued"), GPUTIME_BUDGET=text)
    assert "GPUTIME_BUDGET" in result.stderr.splitlines()[0]
    assert (result.profile["budget_ppm"], result.totals["timed"]) == (5000, 10)
