"""gputime diff: what it shows, and what trips the gate."""

import json
import random
import re

import pytest

import harness
from cli.command import as_json, gputime, minimal, profiles_in, row, save, train, train_ranks
from harness import MS, SECOND, US
from timers.scripts import cpu, each, kernel, times

NO_STEPS = {"JOB_NO_STEPS": 1}
NOISY = {"JOB_JITTER": 40, "JOB_STEPS": 12}
EPOCHS = {"scenario": "epochs", "JOB_STEPS": 300}
# Steps of 30 ms, whose length doesn't show what the GPU does.
RARE = {"JOB_EVERY": 50, "JOB_STEPS": 100, "JOB_KINDS": 2, "JOB_LOAD": 30 * MS}
INLINE_VALIDATION = {"JOB_EVERY": 100, "JOB_BURST": 60, "JOB_KINDS": 2, "JOB_STEPS": 300}


def compare(tmp_path, old, new, *options, status=0):
    folders = train(tmp_path / "old", **old), train(tmp_path / "new", **(old | new))
    return gputime("diff", *options, *folders, status=status)


def regressions(result):
    return set(re.findall(r"Regression: ([^,]+),", result.prose))


def explanations(result):
    return set(re.findall(r"Slower: ([^,]+),", result.prose))


def test_rows_show_old_new_and_change_per_step(tmp_path):
    text = compare(tmp_path, {}, {"JOB_FORWARD": 1200 * US, "JOB_STEPS": 50}).stdout
    assert row(text, "spin_forward") == [["1.00 ms", "1.20 ms", "+20.0%", "1", "1"]]
    assert row(text, "spin_backward") == [["2.00 ms", "2.00 ms", "0.0%", "1", "1"]]
    assert row(text, "step time") == [["5.00 ms", "5.20 ms", "+4.0%"]]
    assert row(text, "GPU time") == [["3.00 ms", "3.20 ms", "+6.7%"]]
    assert row(text, "step/forward")[1][:3] == ["1.00 ms", "1.20 ms", "+20.0%"]
    assert "FAIL" not in text
    assert all(len(line) <= 100 for line in text.splitlines())


def test_what_appeared_and_what_went_is_listed_whatever_top_is(tmp_path):
    new = {"JOB_EXTRA": "spin_new", "JOB_FORWARD": 9 * MS}
    text = compare(tmp_path, {"JOB_EXTRA": "spin_old"}, new, "--top", 1).stdout
    assert row(text, "spin_new")[0][:3] == ["-", "100.00 us", "appeared"]
    assert row(text, "spin_old")[0][:3] == ["100.00 us", "-", "went"]
    assert row(text, "step/spin_old")[0][2] == "went"


SLOW_FORWARD = {"JOB_FORWARD": 1400 * US}
FORWARD = {"kernel spin_forward", "GPU time of region step/forward"}
LOAD = {"wall time of region step/load"}
UPLOADS = {"scenario": "uploads", "GPUSIM_MODEL": "h100"}

# The old run, what the new one changes, a figure that fails, and all that explains it.
SLOWER = {
    "a kernel": ({}, SLOW_FORWARD, "GPU time", FORWARD),
    "a kernel in a shorter run": ({}, SLOW_FORWARD | {"JOB_STEPS": 3}, "GPU time", FORWARD),
    "a kernel without marks": (NO_STEPS, SLOW_FORWARD | {"JOB_STEPS": 9}, "GPU time", FORWARD),
    "a kernel amid noise": (
        {"JOB_JITTER": 30, "JOB_STEPS": 200},
        SLOW_FORWARD | {"JOB_SEED": 1},
        "GPU time",
        FORWARD,
    ),
    "a kernel under a budget": (
        {"GPUTIME_BUDGET": "0.1%", "GPUSIM_RECORD_NS": 3000, "JOB_STEPS": 2000, "JOB_JITTER": 10},
        SLOW_FORWARD,
        "GPU time",
        FORWARD,
    ),
    "work done twice": ({}, {"JOB_PASSES": 2, "JOB_STEPS": 10}, "step time", FORWARD),
    "work done twice without marks": (NO_STEPS, {"JOB_PASSES": 2}, "step time", FORWARD),
    "a new kernel": (
        {},
        {"JOB_EXTRA": "spin_new", "JOB_EXTRA_NS": MS},
        "GPU time",
        {"kernel spin_new", "GPU time of region step/spin_new"},
    ),
    "a kernel beside a renamed one": (
        {"JOB_EXTRA": "spin_old"},
        SLOW_FORWARD | {"JOB_EXTRA": "spin_new"},
        "GPU time",
        FORWARD,
    ),
    "a kernel in a run with less validation": (
        EPOCHS,
        {"JOB_STEPS": 190, "JOB_FORWARD": 12 * MS},
        "step time",
        None,
    ),
    **{
        f"rare work made frequent, {steps} steps": (
            RARE,
            {"JOB_EVERY": 2, "JOB_STEPS": steps},
            "GPU time",
            None,
        )
        for steps in (31, 100, 1001)
    },
    "the loader": ({}, {"JOB_LOAD": 3 * MS}, "step time", LOAD),
    "the loader without marks": (NO_STEPS, {"JOB_LOAD": 30 * MS}, "step time", LOAD),
    "the loader, by less than the limit on a step": (
        {"JOB_STEPS": 100},
        {"JOB_LOAD": 2400 * US},
        "idle time",
        LOAD,
    ),
    "steps behind a long first step": (
        {"JOB_FIRST_STEP": 30 * SECOND},
        {"JOB_LOAD": 7 * MS},
        "step time",
        None,
    ),
    "copies that became pageable": (UPLOADS, {"JOB_PAGEABLE": 1}, "copies", set()),
}

NOT_SLOWER = {
    "unchanged": ({}, {}),
    "under the limit": ({}, {"JOB_FORWARD": 1090 * US}),
    "faster": ({}, {"JOB_FORWARD": 100 * US, "JOB_LOAD": MS}),
    "longer": ({}, {"JOB_STEPS": 200}),
    "longer without marks": (NO_STEPS | {"JOB_INIT_LAUNCHES": 7}, {"JOB_STEPS": 200}),
    "shorter, with start-up work": ({"JOB_INIT_LAUNCHES": 7, "JOB_STEPS": 100}, {"JOB_STEPS": 5}),
    "shorter, with much start-up work": (
        {"JOB_INIT_LAUNCHES": 161, "JOB_STEPS": 100},
        {"JOB_STEPS": 10},
    ),
    "shorter, with start-up work before a mark at the bottom": (
        {"JOB_INIT_LAUNCHES": 161, "JOB_STEPS": 100, "JOB_MARK_BOTTOM": 1},
        {"JOB_STEPS": 10},
    ),
    "shorter, with start-up work that is a multiple of the steps": (
        {"JOB_INIT_LAUNCHES": 100, "JOB_STEPS": 100},
        {"JOB_STEPS": 10},
    ),
    **{
        f"{name}, {old} and {new} steps": (loop | {"JOB_STEPS": old}, {"JOB_STEPS": new})
        for name, loop in [
            ("validation between epochs", EPOCHS),
            ("validation inside steps", INLINE_VALIDATION),
            ("rare work", RARE),
        ]
        for old, new in [(190, 300), (300, 190), (90, 300), (199, 200), (299, 100)]
    },
    "a trivial copy": (UPLOADS | {"JOB_BYTES": 1 << 16}, {"JOB_PAGEABLE": 1}),
    "one kernel slower and another faster": ({}, {"JOB_FORWARD": 2 * MS, "JOB_BACKWARD": MS}),
    "a kernel split in two": ({}, {"JOB_PASSES": 2, "JOB_FORWARD": 500 * US}),
    "kernels fused, without marks": (
        NO_STEPS | {"JOB_PASSES": 4},
        {"JOB_PASSES": 1, "JOB_FORWARD": 3 * MS},
    ),
    "a trivial kernel": ({}, {"JOB_TINY": 10 * US}),
    "a renamed kernel": ({"JOB_EXTRA": "spin_a", "JOB_EXTRA_NS": MS}, {"JOB_EXTRA": "spin_b"}),
    "a renamed kernel without marks": (
        NO_STEPS | {"JOB_EXTRA": "spin_a", "JOB_EXTRA_NS": MS},
        {"JOB_EXTRA": "spin_b", "JOB_STEPS": 100},
    ),
    "one long step": ({}, {"JOB_FIRST_STEP": SECOND}),
    **{
        f"noise {seed}": (NOISY | {"JOB_SEED": seed}, {"JOB_SEED": seed + 100}) for seed in range(3)
    },
}


@pytest.mark.parametrize("name", SLOWER)
def test_the_gate_fails(tmp_path, name):
    old, new, figure, reasons = SLOWER[name]
    result = compare(tmp_path, old, new, "--fail-over", "10%", status=1)
    assert figure in regressions(result)
    assert reasons in (None, explanations(result))


@pytest.mark.parametrize("name", NOT_SLOWER)
def test_the_gate_passes(tmp_path, name):
    result = compare(tmp_path, *NOT_SLOWER[name], "--fail-over", "10%")
    assert result.stdout.startswith("PASS")


def test_validation_is_no_part_of_a_step(tmp_path):
    text = compare(tmp_path, EPOCHS | {"JOB_STEPS": 190}, {"JOB_STEPS": 300}).stdout
    same = ["10.00 ms", "10.00 ms", "0.0%", "1", "1"]
    assert row(text, "spin_model") == [same]
    assert row(text, "model")[1] == same
    assert row(text, "GPU time") == [same[:3]]


def test_work_outside_the_steps_is_compared_in_all(tmp_path):
    text = compare(tmp_path, {"JOB_INIT_LAUNCHES": 20}, {"JOB_STEPS": 5}, "--top=10").stdout
    assert "spin_init" not in gputime("diff", tmp_path / "old", tmp_path / "new").stdout
    assert row(text, "spin_init") == [["100.00 ms", "100.00 ms", "0.0%", "20", "20", "in no step"]]


def test_one_more_step_does_not_change_what_frequent_work_costs(tmp_path):
    text = compare(tmp_path, RARE, {"JOB_EVERY": 2, "JOB_STEPS": 101}).stdout
    # 3.002 ms, and 2 ms more in 2 of 100 steps or in 50 of 101.
    assert row(text, "GPU time") == [["3.04 ms", "3.99 ms", "+31.2%"]]


def test_a_change_that_noise_hides_is_mentioned(tmp_path):
    old = {"scenario": "lengths", "JOB_STEPS": 10}
    result = compare(tmp_path, old, {"JOB_FORWARD": 1200 * US}, "--fail-over", "10%")
    assert "over the limit but within the runs' own noise" in result.prose
    assert row(result.stdout, "step time")[0][2] == "~+20.0%"


def status_of(*arguments):
    return gputime("diff", "--fail-over=10%", *arguments, status=None).returncode


@pytest.mark.skipif(bool(harness.sanitizer_runtime()), reason="300 runs, of code that others cover")
def test_varying_sequence_lengths_fail_only_when_they_are_slower(tmp_path):
    def run(seed, steps, forward_ns=MS):
        settings = {"JOB_SEED": seed, "JOB_STEPS": steps, "JOB_FORWARD": forward_ns}
        return train(tmp_path / str(seed), "lengths", **settings)

    old = [run(seed, 500) for seed in range(100)]
    same = [run(100 + seed, 50) for seed in range(100)]
    slow = [run(200 + seed, 500, 1200 * US) for seed in range(100)]
    for options in ([], ["--region=forward"]):
        assert sum(status_of(*options, a, b) for a, b in zip(old, same, strict=True)) <= 2
        assert sum(status_of(*options, a, b) for a, b in zip(old, slow, strict=True)) >= 95


def first_release(folder):
    """The run's profile as a release without steady steps wrote it."""
    profile = as_json(folder)
    kept = ("count", "warmup", "samples", "wall_")
    profile["steps"] = {k: v for k, v in profile["steps"].items() if k.startswith(kept)}
    return save(folder.with_suffix(".json"), profile)


@pytest.mark.parametrize(
    ("old", "new", "failing"),
    [
        ({"JOB_FIRST_STEP": 30 * SECOND}, {"JOB_LOAD": 7 * MS}, {"median step time"}),
        ({"JOB_FIRST_STEP": 30 * SECOND}, {"JOB_STEPS": 200}, set()),
        ({}, SLOW_FORWARD | {"JOB_STEPS": 50}, {"GPU time"}),
        (UPLOADS, {"JOB_PAGEABLE": 1}, {"copies"}),
        ({"scenario": "lengths", "JOB_SEED": 1}, {"JOB_SEED": 2}, set()),
    ],
    ids=str,
)
def test_a_baseline_without_steady_steps_still_serves(tmp_path, old, new, failing):
    baseline = first_release(train(tmp_path / "old", **old))
    folder = train(tmp_path / "new", **(old | new))
    for later in (folder, first_release(folder)):
        result = gputime("diff", "--fail-over=10%", baseline, later, status=int(bool(failing)))
        assert regressions(result) == failing


@pytest.mark.parametrize("marks", ["mark", ""], ids=["marked", "found"])
def test_the_steps_of_some_ranks_do_not_pass_for_those_of_the_job(tmp_path, marks):
    for rank, (load, ms) in enumerate([(1, 9), (5, 5)]):
        text = marks + times(50, cpu(load) + kernel("a", ms) + f"item {marks}")
        played(tmp_path / "job", text, RANK=rank, WORLD_SIZE=2)
    first, second = sorted(profiles_in(tmp_path / "job"), key=lambda p: p["process"]["rank"])
    earlier = json.loads(first_release(save(tmp_path / "0.json", first)).read_text())
    save(tmp_path / "mixed/0.json", earlier if marks else earlier | {"steps": None})
    save(tmp_path / "mixed/1.json", second)
    text = gputime("diff", "--fail-over=5%", tmp_path / "job", tmp_path / "mixed").stdout
    assert [row(text, name)[0][2] for name in ("a_spin", "idle time")] == ["0.0%"] * 2


@pytest.mark.parametrize(
    ("new", "failing"),
    [
        ({}, set()),
        ({"calls": 200}, {"wall time", "GPU time", "idle time"}),
        ({"load_ns": 8 * MS}, {"wall time", "idle time"}),
        ({"forward_ns": 500 * US, "load_ns": 2500 * US}, set()),
    ],
    ids=["unchanged", "twice the work", "a slow loader", "idle time that faster kernels leave"],
)
def test_without_steps_whole_runs_are_compared(tmp_path, new, failing):
    paths = save(tmp_path / "old.json", minimal()), save(tmp_path / "new.json", minimal(**new))
    result = gputime("diff", "--fail-over=10%", *paths, status=int(bool(failing)))
    assert regressions(result) == failing
    assert "Whole runs are compared, since one or both have no steps." in result.prose


def played(folder, text, **settings):
    script = folder.with_suffix(".txt")
    script.write_text(text)
    command = [harness.BUILD / "tests/timers/script", "play", script]
    harness.run_in(folder.parent, command, GPUTIME_DIR=folder, **settings)
    return folder


def gate(tmp_path, old, new, *options, status):
    folders = played(tmp_path / "old", old), played(tmp_path / "new", new)
    return gputime("diff", "--fail-over=10%", *options, *folders, status=status)


def test_work_done_twice_fails_in_a_run_of_half_the_steps(tmp_path):
    work = kernel("a", 1) + kernel("b", 2)
    result = gate(tmp_path, times(60, work + "item"), times(30, 2 * work + "item"), status=1)
    assert "GPU time" in regressions(result)
    assert "mark its steps to compare like with like" in result.prose


def test_waiting_less_often_does_not_fail_for_longer_steps(tmp_path):
    work = kernel("a", 1) + kernel("b", 2)
    result = gate(tmp_path, times(100, work + "item"), times(10, 10 * work + "item"), status=0)
    assert regressions(result) == set()


def test_a_wait_in_each_layer_does_not_pass_for_shorter_steps(tmp_path):
    old = times(60, times(6, kernel("layer", 1)) + "item")
    new = times(360, kernel("layer", 1) + "item" + cpu(0.5))
    result = gate(tmp_path, old, new, status=1)
    assert "Whole runs are compared, since the new run's launches fall into" in result.prose


@pytest.mark.parametrize(("steps", "ms", "status"), [(60, 220, 1), (69, 20, 0), (41, 20, 0)])
def test_steps_that_are_long_at_even_distances_are_no_noise(tmp_path, steps, ms, status):
    def run(count, checkpoint_ms):
        return each(count, lambda n: cpu(checkpoint_ms * (n % 10 == 0)) + kernel("a", 6) + "item")

    gate(tmp_path, run(60, 20), run(steps, ms), status=status)


def test_renumbered_kernels_are_one_row(tmp_path):
    for first in (0, 1):
        profile = minimal()
        profile["kernels"] = [
            {"symbol": f"triton_poi_{first + index}", "calls": 100, "gpu_ns": ns}
            for index, ns in enumerate((20 * MS, 70 * MS, 10 * MS))
        ]
        save(tmp_path / f"{first}.json", profile)
    text = gputime("diff", "--fail-over=10%", tmp_path / "0.json", tmp_path / "1.json").stdout
    (cells,) = (row(text, name)[0] for name in re.findall(r"triton\S+", text))
    assert cells == ["100.00 ms", "100.00 ms", "0.0%", "300", "300", "all numbers"]


def with_findings(*places):
    findings = [
        {"file": "train.py", "line": line, "function": function, "kind": "cpu", "wait": "stream",
         "activity": "none", "count": 100, "idle_ns": 50 * MS, "gain_ppm": 170_000, "processes": 1}
        for function, line in places
    ]  # fmt: skip
    return minimal() | {"findings": findings, "judged": {"span_ns": 300 * MS}}


@pytest.mark.parametrize(
    ("old", "appeared"),
    [
        (with_findings(), ["10", "20"]),
        (with_findings(("main", 20)), ["10"]),
        (with_findings(("main", 8), ("main", 18)), []),
        (with_findings(("log", 10), ("main", 20)), ["10"]),
        (minimal(), []),
    ],
    ids=["both", "one", "moved by an edit", "another function", "a baseline without stacks"],
)
def test_findings_that_appeared_are_listed(tmp_path, old, appeared):
    new = save(tmp_path / "new.json", with_findings(("main", 10), ("main", 20)))
    prose = gputime("diff", save(tmp_path / "old.json", old), new).prose
    assert re.findall(r"New finding: train.py:(\d+) in main, .*? up to 17%", prose) == appeared


@pytest.mark.parametrize(("limit", "status"), [("19.5%", 1), ("19,5 %", 1), ("20", 0), ("150%", 0)])
def test_the_limit_is_the_one_given(tmp_path, limit, status):
    old = save(tmp_path / "old.json", minimal())
    new = save(tmp_path / "new.json", minimal(forward_ns=1200 * US))
    gputime("diff", "--fail-over", limit, old, new, status=status)


def test_with_a_region_its_gpu_time_per_step_is_judged(tmp_path):
    folders = train(tmp_path / "old"), train(tmp_path / "new", JOB_FORWARD=1200 * US, JOB_STEPS=7)
    gputime("diff", "--fail-over=10%", *folders)
    gputime("diff", "--fail-over=10%", "--region=backward", *folders)
    prose = gputime("diff", "--fail-over=10%", "--region=forward", *folders, status=1).prose
    assert "Regression: GPU time of region forward, +20.0%, from 1.00 ms to 1.20 ms a step" in prose
    assert "spin_backward" not in prose


@pytest.mark.parametrize(("region", "status"), [("steady", 1), ("varying", 0)])
def test_a_region_has_its_own_noise_though_its_kernel_serves_others(tmp_path, region, status):
    def run(scale):
        chance = random.Random(1)

        def step(_):
            varying = kernel("gemm", scale * chance.lognormvariate(0, 1))
            steady = kernel("gemm", scale * 0.5)
            return f"[steady {steady} ] [varying {varying} ] {kernel('rest', 20)} item"

        return each(40, step)

    gate(tmp_path, run(1), run(1.2), "--region", region, status=status)


def test_jobs_of_different_sizes_compare_by_their_mean_rank(tmp_path):
    old = train_ranks(tmp_path / "old", 2, JOB_INIT_LAUNCHES=3)
    same = train_ranks(tmp_path / "same", 4, JOB_INIT_LAUNCHES=3, JOB_STEPS=4)
    slow = train_ranks(tmp_path / "slow", 4, **SLOW_FORWARD)
    assert row(gputime("diff", "--fail-over=10%", old, same).stdout, "GPU time")[0][2] == "0.0%"
    gputime("diff", "--fail-over=10%", old, slow, status=1)


def test_a_longer_wait_in_a_collective_is_left_to_the_step_time(tmp_path):
    old, new = {"JOB_ODD_RANK": 1}, {"JOB_GPU_LAG": 400 * US}
    text = compare(tmp_path, old, new, "--fail-over", "10%").stdout
    assert row(text, "ncclDevKernel_AllReduce_spin")[0][2] == "+400.0%"


def test_a_gate_with_nothing_to_check_does_not_pass(tmp_path):
    old = NO_STEPS | {"JOB_STEPS": 1}
    result = compare(tmp_path, old, {"GPUTIME_BACKEND": "cpu"}, "--fail-over=10%", status=2)
    assert "nothing to check" in result.stderr


def test_a_region_without_gpu_time_is_named_as_the_reason(tmp_path):
    result = compare(tmp_path, {}, {}, "--fail-over=10%", "--region=load", status=2)
    assert 'region "load" has none' in result.stderr


STUCK = {"work": {"kernel": 0}, "region": ["step"], "pending_ns": SECOND, "certain": True}
HUNG = {"ended": "SIGTERM", "hang": {"work": [STUCK]}}
PASSED_IN_PART = "PASS, as far as the new run got: nothing that counts is over 10% slower."


def with_shares(rank=None):
    profile = minimal(rank)
    profile["regions"][0]["kernels"] = [{"kernel": 0, "calls": 100, "gpu_ns": 100 * MS}]
    return profile


@pytest.mark.parametrize(
    ("state", "verdict", "reason"),
    [
        (HUNG, "FAIL: the new run hung.", "hung"),
        ({"ended": "SIGABRT"}, PASSED_IN_PART, "was ended by SIGABRT"),
        ({"complete": False}, PASSED_IN_PART, "is still running, or was killed"),
    ],
    ids=["hung", "signal", "incomplete"],
)
@pytest.mark.parametrize("options", [[], ["--region=step"]], ids=str)
def test_a_run_that_did_not_finish_says_so(tmp_path, state, verdict, reason, options):
    whole = save(tmp_path / "whole.json", with_shares())
    cut = save(tmp_path / "cut.json", with_shares() | state)
    for rank in (0, 1, 3):
        save(tmp_path / f"job/{rank}.json", with_shares(rank) | (state if rank == 1 else {}))
    gate = ["diff", "--fail-over=10%", *options]
    status = int(state is HUNG)
    start = f"{verdict} The new run did not finish:"
    assert gputime(*gate, whole, cut, status=status).prose.startswith(f"{start} it {reason}.")
    assert gputime(*gate, whole, tmp_path / "job", status=status).prose.startswith(
        f"{start} rank 1 {reason}; there is no profile from rank 2."
    )
    assert gputime(*gate, cut, whole).prose.startswith(
        f"PASS: nothing that counts is over 10% slower. The old run did not finish: it {reason}."
    )
    assert gputime("diff", whole, cut).prose.startswith("The new run did not finish")


def test_a_job_with_one_profile_has_one_of_its_ranks(tmp_path):
    folder = train_ranks(tmp_path / "p", 4, [0])
    assert ", 1 of 4 ranks, " in gputime("diff", folder, folder).prose
