"""gputime diff: what it shows, and what trips the gate."""

import re

import pytest

from cli.command import gputime, minimal, row, save, train, train_ranks
from harness import MS, SECOND, US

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


SLOWER = {
    "kernel": ({}, {"JOB_FORWARD": 1200 * US}, "kernel spin_forward"),
    "kernel in a shorter run": (
        {},
        {"JOB_FORWARD": 1200 * US, "JOB_STEPS": 3},
        "kernel spin_forward",
    ),
    "kernel without steps": (
        NO_STEPS,
        {"JOB_FORWARD": 1200 * US, "JOB_STEPS": 7},
        "kernel spin_forward",
    ),
    "kernel amid noise": (
        {"JOB_JITTER": 30, "JOB_STEPS": 200},
        {"JOB_FORWARD": 1200 * US, "JOB_SEED": 1},
        "kernel spin_forward",
    ),
    "kernel under a budget": (
        {"GPUTIME_BUDGET": "0.1%", "GPUSIM_RECORD_NS": 3000, "JOB_STEPS": 2000, "JOB_JITTER": 10},
        {"JOB_FORWARD": 1200 * US},
        "kernel spin_forward",
    ),
    "more launches a step": ({}, {"JOB_PASSES": 2, "JOB_STEPS": 10}, "kernel spin_forward"),
    "more launches without steps": (NO_STEPS, {"JOB_PASSES": 2}, "GPU time of region step"),
    "a new kernel": ({}, {"JOB_EXTRA": "spin_new", "JOB_EXTRA_NS": MS}, "GPU time"),
    "a new kernel without steps": (
        NO_STEPS,
        {"JOB_EXTRA": "spin_new", "JOB_EXTRA_NS": MS, "JOB_STEPS": 5},
        "GPU time",
    ),
    "kernel in a run with less validation": (
        EPOCHS,
        {"JOB_STEPS": 190, "JOB_FORWARD": 12 * MS},
        "kernel spin_model",
    ),
    "kernel that also validates inside steps": (
        INLINE_VALIDATION,
        {"JOB_STEPS": 190, "JOB_FORWARD": 1200 * US},
        "kernel spin_forward",
    ),
    **{
        f"rare work made frequent, {steps} steps": (
            RARE,
            {"JOB_EVERY": 2, "JOB_STEPS": steps},
            "GPU time",
        )
        for steps in (31, 99, 100, 101, 1001)
    },
    "rare work made frequent, behind a long first step": (
        RARE | {"JOB_FIRST_STEP": 30 * SECOND},
        {"JOB_EVERY": 2, "JOB_STEPS": 101},
        "kernel spin_1",
    ),
    "many small kernels made more frequent": (
        RARE | {"JOB_EVERY": 3, "JOB_KINDS": 100, "JOB_KIND_NS": 100 * US},
        {"JOB_EVERY": 2, "JOB_STEPS": 101},
        "GPU time",
    ),
    "the CPU": ({}, {"JOB_LOAD": 3 * MS}, "step time"),
    "the CPU behind a long first step": (
        {"JOB_FIRST_STEP": 30 * SECOND},
        {"JOB_LOAD": 3 * MS},
        "median step time",
    ),
}

NOT_SLOWER = {
    "unchanged": ({}, {}),
    "under the limit": ({}, {"JOB_FORWARD": 1090 * US}),
    "faster": ({}, {"JOB_FORWARD": 100 * US, "JOB_LOAD": MS}),
    "longer": ({}, {"JOB_STEPS": 200}),
    "longer without steps": (NO_STEPS | {"JOB_INIT_LAUNCHES": 7}, {"JOB_STEPS": 200}),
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
    "a trivial kernel": ({}, {"JOB_TINY": 10 * US}),
    "a renamed kernel": ({"JOB_EXTRA": "spin_a", "JOB_EXTRA_NS": MS}, {"JOB_EXTRA": "spin_b"}),
    "a renamed kernel without steps": (
        NO_STEPS | {"JOB_EXTRA": "spin_a", "JOB_EXTRA_NS": MS},
        {"JOB_EXTRA": "spin_b", "JOB_STEPS": 100},
    ),
    "one long step": ({}, {"JOB_FIRST_STEP": SECOND}),
    **{
        f"noise {seed}": (NOISY | {"JOB_SEED": seed}, {"JOB_SEED": seed + 100})
        for seed in range(10)
    },
}


@pytest.mark.parametrize("name", SLOWER)
def test_the_gate_fails(tmp_path, name):
    old, new, culprit = SLOWER[name]
    found = regressions(compare(tmp_path, old, new, "--fail-over", "10%", status=1))
    assert culprit in found
    assert "kernel spin_backward" not in found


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


def test_work_outside_the_steps_is_compared_per_call(tmp_path):
    text = compare(tmp_path, {"JOB_INIT_LAUNCHES": 20}, {"JOB_STEPS": 5}).stdout
    assert row(text, "spin_init") == [["5.00 ms", "5.00 ms", "0.0%", "20", "20", "per call"]]


def test_one_more_step_does_not_change_what_frequent_work_costs(tmp_path):
    text = compare(tmp_path, RARE, {"JOB_EVERY": 2, "JOB_STEPS": 101}).stdout
    # 3.002 ms, and 2 ms more in 2 of 100 steps or in 50 of 101.
    assert row(text, "GPU time") == [["3.04 ms", "3.99 ms", "+31.2%"]]


def test_a_change_that_noise_hides_is_mentioned(tmp_path):
    result = compare(tmp_path, {}, {"JOB_FIRST_STEP": SECOND}, "--fail-over", "10%")
    assert "over the limit but within the runs' own noise" in result.prose
    assert row(result.stdout, "step time")[0][2].startswith("~+")


@pytest.mark.parametrize(("limit", "status"), [("19.5%", 1), ("19,5 %", 1), ("20", 0), ("150%", 0)])
def test_the_limit_is_the_one_given(tmp_path, limit, status):
    old = save(tmp_path / "old.json", minimal())
    new = save(tmp_path / "new.json", minimal(forward_ns=1200 * US, calls=30))
    gputime("diff", "--fail-over", limit, old, new, status=status)


def test_a_kernel_of_two_sizes_is_not_mistaken_for_noise(tmp_path):
    for name, scale in (("old", 10), ("new", 12)):
        profile = minimal(calls=40, forward_ns=550 * US * scale)
        sizes = [100 * US * scale, MS * scale]
        profile["regions"] = []
        profile["kernels"][0] |= {
            "gpu_min_ns": sizes[0],
            "gpu_max_ns": sizes[1],
            "gpu_histogram": [[size, 20] for size in sizes],
        }
        save(tmp_path / f"{name}.json", profile)
    result = gputime(
        "diff", "--fail-over=10%", tmp_path / "old.json", tmp_path / "new.json", status=1
    )
    assert "kernel gemm" in regressions(result)


def test_region_narrows_the_gate(tmp_path):
    folders = train(tmp_path / "old"), train(tmp_path / "new", JOB_FORWARD=2 * MS)
    gputime("diff", "--fail-over=10%", "--region=backward", *folders)
    gputime("diff", "--fail-over=10%", "--region=forward", *folders, status=1)


def test_jobs_of_different_sizes_compare_by_their_mean_rank(tmp_path):
    old = train_ranks(tmp_path / "old", 2, JOB_INIT_LAUNCHES=3)
    same = train_ranks(tmp_path / "same", 4, JOB_INIT_LAUNCHES=3, JOB_STEPS=4)
    slow = train_ranks(tmp_path / "slow", 4, JOB_FORWARD=1200 * US)
    assert row(gputime("diff", "--fail-over=10%", old, same).stdout, "GPU time")[0][2] == "0.0%"
    gputime("diff", "--fail-over=10%", old, slow, status=1)


def test_a_longer_wait_in_a_collective_is_left_to_the_step_time(tmp_path):
    old, new = {"JOB_ODD_RANK": 1}, {"JOB_GPU_LAG": 400 * US}
    text = compare(tmp_path, old, new, "--fail-over", "10%").stdout
    assert row(text, "ncclDevKernel_AllReduce_spin")[0][2] == "+400.0%"


def test_a_gate_with_nothing_to_check_does_not_pass(tmp_path):
    result = compare(tmp_path, NO_STEPS, {"GPUTIME_BACKEND": "cpu"}, "--fail-over=10%", status=2)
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
