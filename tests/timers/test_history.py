"""What the summary says about the run over time."""

import random
import re

import pytest

from harness import BUILD, MS, SECOND, unsanitized
from timers.scripts import close_to, cpu, each, kernel, times, train

HOUR_MS = 3_600_000
either_kind = pytest.mark.parametrize("mark", ["", "mark"], ids=["found", "marked"])


def lines_on_time(result):
    return re.findall(r"From step|(?<=Once )every [\d,]+ steps|Slow step", result.prose)


def paragraph_on_steps(summary):
    return summary[summary.index("Steps: ") :].split("\n\n")[0]


def noisy(seed, ms=10):
    dice = random.Random(seed)
    return lambda: ms * dice.gauss(1, 0.05)


@either_kind
@pytest.mark.parametrize(("steps", "first"), [(400, 201), (3000, 1234), (40, 29)])
def test_a_slowdown_has_its_step_its_size_and_its_cause(script, mark, steps, first):
    loading = "[load" + cpu(15) + "] "
    text = times(first - 1, train() + mark) + times(steps - first + 1, loading + train() + mark)
    result = script(mark + text)
    assert (
        f"From step {first:,} on, steps take 150% longer, 25.00 ms against 10.00 ms: 15.00 ms more "
        "idle time (CPU work), mostly in load." in result.prose
    )
    assert lines_on_time(result) == ["From step"]


def test_a_kernel_that_grew_is_named(script):
    slower = kernel("forward", 3) + kernel("backward", 8) + kernel("optimizer", 1) + "item"
    prose = script(times(300, train()) + times(200, slower)).prose
    assert "From step 301 on, steps take 20% longer" in prose
    assert "2.00 ms more in kernels, mostly in backward_spin." in prose


def test_a_slowdown_that_ends_gives_two_lines(script):
    prose = script(times(300, train()) + times(250, cpu(10) + train()) + times(400, train())).prose
    assert "From step 301 on, steps take 100% longer" in prose
    assert "From step 551 on, steps take 50% less time, 10.00 ms against 20.00 ms" in prose


def test_a_gradual_slowdown_is_one_line(script):
    result = script(each(1000, lambda n: cpu(max(n - 500, 0) / 50) + train()))
    assert lines_on_time(result) == ["From step"]
    assert re.search(
        r"From step 4[89]\d on, steps gradually come to take 9\d% longer", result.prose
    )


def test_two_slowdowns_are_two_lines(script):
    result = script(each(900, lambda n: cpu(5 * ((n - 1) // 300)) + train()))
    assert re.findall(r"From step (\d+) on, steps take", result.prose) == ["301", "601"]


def test_shapes_that_take_turns_or_vary_widely_get_no_line(script):
    dice = random.Random(1)
    in_turn = each(300, lambda n: kernel(f"pad_{n % 3}", 1) + train())
    at_random = each(300, lambda _: train(dice.choice([10, 10, 20, 40])))
    assert lines_on_time(script(in_turn)) == lines_on_time(script(at_random)) == []


def test_a_small_slowdown_is_found_in_noise(script):
    ms = noisy(1)
    result = script(each(1000, lambda n: train(ms() * (1.1 if n > 600 else 1))))
    step, percent = re.search(
        r"From step (\d+) on, steps take (\d+)% longer", result.prose
    ).groups()
    assert abs(int(step) - 601) <= 10
    assert 9 <= int(percent) <= 11
    assert lines_on_time(result) == ["From step"]


@either_kind
def test_checkpoints_are_said_with_their_cost(script, mark):
    saving = "[save" + cpu(1000) + "] "
    text = times(8, times(49, train() + mark) + saving + train() + mark)
    result = script(mark + text)
    assert (
        "Once every 50 steps, a step takes 1.00 s longer: 1.00 s more idle time (CPU work), mostly "
        "in save. That came 8 times from step 50 on, and cost 8.00 s, 67% of the steps' time."
        in result.prose
    )
    assert lines_on_time(result) == ["every 50 steps"]


def test_a_stall_at_the_end_of_a_marked_step_is_idle_time_of_that_step(script):
    result = script("mark" + each(60, lambda n: train() + cpu(500 * (n == 40)) + "mark"))
    (bucket,) = (row for row in result.steps["history"] if row["first_step"] == 40)
    assert (bucket["mean"]["wall_ns"], bucket["mean"]["idle_ns"]) == (510 * MS, 500 * MS)


def test_every_other_step_slow_is_not_a_slowdown(script):
    result = script(times(200, train() + cpu(15) + train()))
    assert lines_on_time(result) == ["every 2 steps"]
    assert "a step takes 15.00 ms longer" in result.prose


def test_two_rhythms_a_slowdown_and_a_stall_are_told_apart(script):
    ms = noisy(2)

    def step(n):
        extra = 8 * (n % 10 == 0) + 100 * ms() * (n % 500 == 0) + 4000 * (n == 777)
        return cpu(extra + 3 * (n > 2000)) + train(ms())

    result = script(each(3200, step))
    assert lines_on_time(result) == ["From step", "every 500 steps", "every 10 steps", "Slow step"]
    assert abs(int(re.search(r"From step (\S+)", result.prose)[1].replace(",", "")) - 2001) <= 10
    assert "Slow step 777 took 4.01 s" in result.prose


def test_a_checkpoint_that_copies_is_part_of_its_step(script):
    result = script(times(6, times(100, train()) + times(30, "item" + cpu(20))) + train())
    assert lines_on_time(result) == ["every 100 steps"]
    assert "a step takes 600.00 ms longer" in result.prose


@either_kind
def test_single_slow_steps_are_named_with_their_causes(script, mark):
    def step(n):
        return cpu(2000 * (n == 123)) + train(500 if n == 300 else 10) + mark

    result = script(mark + each(400, step))
    assert (
        "Slow step 123 took 2.01 s, against the usual 10.00 ms: 2.00 s more idle time (CPU work). "
        "Slow step 300 took 500.00 ms, against the usual 10.00 ms: 490.00 ms more in kernels, "
        "mostly in backward_spin." in result.prose
    )
    assert lines_on_time(result) == ["Slow step"] * 2


@unsanitized("a hundred runs take too long")
def test_steady_runs_get_no_line(script):
    flagged = []
    for seed in range(100):
        ms = noisy(seed)
        steps = (12, 30, 100, 400, 1500)[seed % 5]
        result = script(each(steps, lambda _, ms=ms: train(ms())))
        assert result.steps["count"] == steps
        flagged += [seed] if lines_on_time(result) else []
    assert len(flagged) <= 1


@pytest.mark.parametrize("odd", [1, 150, 303, 304])
def test_one_short_step_is_no_change(script, odd):
    assert not lines_on_time(script(each(304, lambda n: train(5 if n == odd else 10))))


@either_kind
def test_steps_that_are_still_queued_at_the_exit_are_no_change(script, mark):
    result = script(
        mark + times(300, train(end="") + mark), GPUSIM_QUEUE_DEPTH=90, GPUSIM_MODEL="h100"
    )
    assert (result.steps["count"], lines_on_time(result)) == (300, [])
    assert min(row["mean"]["wall_ns"] for row in result.steps["history"]) > 5 * MS


def test_a_job_gets_its_first_ranks_lines(script, run):
    text = times(100, train()) + times(100, cpu(15) + train())
    ranks = [script(text, RANK=rank, WORLD_SIZE=2, MASTER_PORT=1) for rank in range(2)]
    paths = [rank.profile_paths[0] for rank in ranks]
    report = run([BUILD / "gputime", "report", *paths], preload=False).stdout
    assert "From step 101 on, steps take 150% longer" in report


def test_the_profilers_own_cost_is_no_change(script):
    """By default the first launches are all timed, and later only a few."""
    text = times(600, times(100, kernel("small", 0.01)) + "wait")
    result = script(text, GPUTIME_BUDGET=None, GPUSIM_MODEL="h100")
    history = result.steps["history"]
    assert history[0]["mean"]["wall_ns"] > 1.1 * history[-1]["mean"]["wall_ns"]
    assert (result.steps["steady_count"], lines_on_time(result)) == (600, [])


def test_the_history_adds_up_and_knows_the_spread(script):
    steps = script(times(617, train(9) + train(11) + cpu(0))).steps
    history = steps["history"]
    assert len(history) == 100
    assert [row["first_step"] + row["steps"] for row in history] == [
        *(row["first_step"] for row in history[1:]),
        1235,
    ]
    assert sum(row["steps"] * row["mean"]["wall_ns"] for row in history) == 12_340 * MS
    assert history[1]["start_ns"] == history[0]["steps"] * 10 * MS
    assert steps["deviation"]["wall_ns"] == pytest.approx(MS, rel=1e-3)
    names = [part["name"] for part in steps["parts"]]
    assert names == ["backward_spin", "forward_spin", "optimizer_spin"]
    assert history[50]["parts_ns"]["0"] == close_to(6 * MS)


def test_the_saved_profile_gives_the_same_lines(script, run):
    text = times(6, times(50, train()) + cpu(900)) + times(300, cpu(5) + train())
    result = script(text)
    again = run([BUILD / "gputime", "report", *result.profile_paths], preload=False)
    assert lines_on_time(result) == ["From step", "every 50 steps"]
    assert paragraph_on_steps(again.stdout) == paragraph_on_steps(result.stderr)


@unsanitized("the sanitizer's own memory grows")
def test_thirty_days_take_the_memory_and_the_file_of_an_hour(script):
    """Each first fills the rings that any real hour of work would."""
    step_ms = 30_000
    start = times(20_000, kernel("fill", 0.001) + "item") + "reset"
    texts = (start + times(hours * HOUR_MS // step_ms, train(step_ms)) for hours in (1, 720))
    hour, month = (script(text, launches_at_a_time=90) for text in texts)
    assert month.totals["wall_ns"] == 720 * 3600 * SECOND
    assert month.steps["count"] == 720 * hour.steps["count"]
    assert month.profile_paths[0].stat().st_size <= 1.1 * hour.profile_paths[0].stat().st_size
    assert int(month.stdout.split()[1]) <= 1.1 * int(hour.stdout.split()[1])
