"""The choice of launches is random, so each bound here leaves chance a wide berth."""

import pytest

from harness import MS, SECOND, US, scenario, unsanitized
from replay import player

COSTS = {"GPUSIM_LAUNCH_NS": 5 * US, "GPUSIM_RECORD_NS": 1500}
BUDGET = {"GPUTIME_BUDGET": "1%"}
slow_when_sanitized = unsanitized("millions of launches")


def test_counts_and_cpu_times_stay_exact_and_the_cost_is_capped(run):
    alone = run(scenario("sampling/loop"), preload=False, **COSTS)
    result = run(scenario("sampling/loop"), **COSTS, **BUDGET)
    totals = result.totals
    assert (totals["launches"], totals["launch_ns"]) == (100_000, 500 * MS)
    assert totals["timed"] + result.profile["untimed"]["budget"] == 100_000
    assert 1.005 < int(result.stdout) / int(alone.stdout) <= 1.01
    assert totals["overhead_cpu_ns"] == int(result.stdout) - int(alone.stdout)
    assert result.region("often")["gpu_ns"] == pytest.approx(150 * MS, rel=0.01)
    assert result.region("seldom")["gpu_ns"] == pytest.approx(50 * MS, rel=0.01)


def test_estimates_are_marked_and_idle_time_is_not_made_up(run):
    result = run(scenario("sampling/loop"), **COSTS, **BUDGET)
    assert result.profile["devices"][0]["busy_ns"] is None
    assert result.region("often")["idle_ns"] is None
    assert result.kernel("spin")["estimated"] == result.profile["untimed"]["budget"]
    assert "95% interval" in result.prose
    assert "~" in next(line for line in result.stderr.splitlines() if line.startswith("spin"))
    assert "GPU busy" not in result.stderr


def test_long_kernels_are_all_timed_and_keep_the_conclusion(run):
    result = run(scenario("loops/training", 20), **COSTS, **BUDGET)
    assert result.totals["timed"] == 40
    assert "estimated" not in result.totals
    assert "Starved by CPU work" in result.stderr


@pytest.mark.parametrize("period", [2, 16, 64])
def test_repeating_loop_cannot_bias_the_choice(run, period):
    result = run(scenario("sampling/periodic", period), **COSTS, **BUDGET)
    assert result.totals["timed"] < 20_000
    assert result.totals["gpu_ns"] == pytest.approx(result.ledger["gpu_ns"], rel=0.05)


@pytest.mark.parametrize("name", ["rare_long_kernel", "grid_sizes"])
def test_few_long_launches_among_many_short_are_not_misjudged(run, name):
    result = run(scenario(f"sampling/{name}"), **COSTS, **BUDGET)
    assert result.totals["timed"] < 10_000
    assert result.totals["gpu_ns"] == pytest.approx(SECOND, rel=0.002)


def test_long_first_launch_does_not_widen_the_interval(run):
    totals = run(scenario("sampling/long_first_launch"), **COSTS, **BUDGET).totals
    assert totals["gpu_ns"] == pytest.approx(1500 * MS, rel=0.01)
    assert totals["gpu_margin_ns"] < 15 * MS


def test_estimate_that_the_waits_contradict_is_flagged(run):
    result = run(scenario("sampling/hidden_long_launches"), **COSTS, **BUDGET)
    was_missed = result.totals["gpu_ns"] < SECOND
    assert ("waited longer than the estimate" in result.prose) == was_missed
    assert "waited longer" not in run(scenario("sampling/periodic"), **COSTS, **BUDGET).prose


@slow_when_sanitized
@pytest.mark.parametrize("name", ["resnet50_ddp_a100", "recsys_a100", "timesformer_h100"])
@player.needs_traces
def test_a_minute_of_a_recording_is_estimated_within_two_percent(run, name):
    looped = player.command(name, loop_ns=60 * SECOND, speed=0)
    alone = run(looped, preload=False, GPUSIM_MODEL="h100")
    sampled = run(looped, GPUSIM_MODEL="h100", **BUDGET)
    one_pass = run(player.command(name, speed=0), GPUSIM_MODEL="h100")
    each_timed_ns = one_pass.totals["gpu_ns"] * player.passes(sampled)
    assert sampled.totals["gpu_ns"] == pytest.approx(each_timed_ns, rel=0.02)
    assert player.duration_ns(sampled) <= 1.01 * player.duration_ns(alone)


@slow_when_sanitized
@pytest.mark.parametrize("seeded", [False, True], ids=["periodic", "random"])
def test_intervals_cover_as_often_as_they_claim(run, seeded):
    """At a true 95%, fewer than 48 of 60 happens once in 200,000 times."""
    scores = []
    for seed in range(60):
        command = (
            scenario("sampling/uneven", 10 * US, 40 * US, 5 * US, seed)
            if seeded
            else scenario("sampling/periodic", 5)
        )
        result = run(command, **COSTS, **BUDGET)
        error_ns = result.totals["gpu_ns"] - result.ledger["gpu_ns"]
        scores.append(abs(error_ns) / result.totals["gpu_margin_ns"])
    print(f"\n{sum(score <= 1 for score in scores)} of {len(scores)} covered")
    assert sum(score <= 1 for score in scores) >= 48
    assert max(scores) > 0.5


def test_summary_states_its_cost_and_suggests_the_budget_when_it_is_high(run):
    dear = run(scenario("sampling/loop", 1000, 2 * US, 0), **COSTS)
    assert dear.totals["overhead_cpu_ns"] == 3 * MS
    assert "Profiler's own cost: 37.5% of the run" in dear.prose
    assert "GPUTIME_BUDGET" in dear.prose
    assert "GPUTIME_BUDGET" not in run(scenario("loops/training"), **COSTS).prose


def test_cost_on_the_gpu_is_unmeasured_until_one_event_waits_behind_another(run):
    costs = {"GPUSIM_EVENT_GPU_NS": US, **COSTS}
    apart = run(scenario("lengths/idle_stream"), **costs)
    assert apart.totals["overhead_gpu_ns"] is None
    assert "GPU not measured" in apart.prose
    assert run(scenario("loops/queued", 10), **costs).totals["overhead_gpu_ns"] == 18 * US


@pytest.mark.parametrize(("text", "ppm"), [("1%", 10_000), ("0.5", 5000), ("0,5 %", 5000)])
def test_budget_is_read_as_people_type_it(run, text, ppm):
    assert run(scenario("loops/queued"), GPUTIME_BUDGET=text).profile["budget_ppm"] == ppm


@pytest.mark.parametrize("text", ["0", "-1%", "101", "1%%", "cheap"])
def test_bad_budget_is_named_and_each_launch_is_timed(run, text):
    result = run(scenario("loops/queued"), GPUTIME_BUDGET=text)
    assert "GPUTIME_BUDGET" in result.stderr.splitlines()[0]
    assert (result.profile["budget_ppm"], result.totals["timed"]) == (None, 10)
