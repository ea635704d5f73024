"""Ranks: where they come from, which files are merged, and who is slow or stuck."""

import os
import pty
import re
import shutil
import subprocess

import pytest

from cli.command import (
    GPUTIME,
    JOB,
    as_json,
    gputime,
    minimal,
    profiles_in,
    row,
    save,
    start,
    train,
    train_ranks,
    wait_until,
)
from harness import MS, US

TORCHRUN = {"RANK": 5, "WORLD_SIZE": 16}
OPEN_MPI = {"OMPI_COMM_WORLD_RANK": 3, "OMPI_COMM_WORLD_SIZE": 8}
PMI = {"PMI_RANK": 2, "PMI_SIZE": 4}
SLURM = {"SLURM_PROCID": 1, "SLURM_NTASKS": 2}


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ({}, (None, None)),
        (TORCHRUN | OPEN_MPI | PMI | SLURM, (5, 16)),
        (OPEN_MPI | PMI | SLURM, (3, 8)),
        (PMI | SLURM, (2, 4)),
        (SLURM, (1, 2)),
        (SLURM | {"SLURM_NTASKS": 64, "SLURM_STEP_NUM_TASKS": 6}, (1, 6)),
        ({"RANK": 7}, (7, None)),
        (SLURM | {"RANK": "-1"}, (1, 2)),
        (SLURM | {"RANK": "captain"}, (1, 2)),
        (SLURM | {"RANK": 4, "WORLD_SIZE": 4}, (1, 2)),
    ],
    ids=str,
)
def test_the_innermost_launcher_gives_the_rank(run, variables, place):
    process = run([JOB, "train"], **variables).profile["process"]
    assert (process["rank"], process["world_size"]) == place


def test_the_job_is_a_hash_that_its_ranks_share(run):
    runs = [
        run([JOB, "train"], RANK=rank, WORLD_SIZE=2, TORCHELASTIC_RUN_ID=name, SLURM_STEP_ID=rank)
        for rank, name in [(0, "a-secret"), (1, "a-secret"), (0, "another")]
    ]
    jobs = [job.profile["process"]["job"] for job in runs]
    assert jobs[0] == jobs[1] != jobs[2]
    assert "secret" not in runs[0].profile_paths[0].read_text()


def test_only_rank_0_prints_unless_asked(run):
    assert "Coverage" in run([JOB, "train"], RANK=0, WORLD_SIZE=2).stderr
    assert run([JOB, "train"], RANK=1, WORLD_SIZE=2).stderr == ""
    assert "Coverage" in run([JOB, "train"], RANK=1, WORLD_SIZE=2, GPUTIME_SUMMARY="stderr").stderr


def blamed(result):
    return re.findall(r"rank (\d+)", result.prose.split("Below,")[0])


@pytest.mark.parametrize(
    ("settings", "place"),
    [
        ({"JOB_GPU_LAG": 500 * US}, r"kernel spin_forward \(\+\S+ .s\), in region step/forward"),
        ({"JOB_CPU_LAG": 500 * US}, r"region step/load"),
        ({"JOB_GPU_LAG": 500 * US, "JOB_BARRIER": 1}, r"kernel spin_forward"),
        ({"JOB_CPU_LAG": 500 * US, "JOB_BARRIER": 1}, r"region step/load"),
        ({"JOB_GPU_LAG": 500 * US, "JOB_NO_STEPS": 1}, r"kernel spin_forward"),
        ({"JOB_CPU_LAG": MS, "JOB_JITTER": 10}, r"region step/load"),
    ],
    ids=str,
)
@pytest.mark.parametrize("size", [2, 6])
def test_the_rank_that_the_others_wait_for_is_named(tmp_path, settings, place, size):
    result = gputime("report", train_ranks(tmp_path / "p", size, JOB_ODD_RANK=size - 1, **settings))
    assert re.search(rf"Straggler: rank {size - 1}, on \S+, is slow in {place}", result.prose)
    assert blamed(result) == [str(size - 1)]


def test_each_region_has_its_lowest_mean_and_highest_rank(tmp_path):
    folder = train_ranks(tmp_path / "p", 4, JOB_ODD_RANK=2, JOB_CPU_LAG=MS)
    text = gputime("report", folder).stdout
    spread = ["2.00 ms", "2.25 ms", "3.00 ms", "2"]
    assert spread in row(text, "step/load")
    assert row(text, "load")[0][:2] == ["80", "180.00 ms"]
    assert spread in row(gputime("report", "--region", "load", folder).stdout, "step/load")
    assert all(len(line) <= 100 for line in text.splitlines())


@pytest.mark.parametrize(
    "settings", [{}, {"JOB_JITTER": 20}, {"JOB_ODD_RANK": 1, "JOB_GPU_LAG": 50 * US}], ids=str
)
def test_nobody_is_blamed_for_noise_or_a_trifle(tmp_path, settings):
    result = gputime("report", train_ranks(tmp_path / "p", 6, **settings))
    assert "Balanced" in result.prose
    assert blamed(result) == []


def test_ranks_that_ran_fewer_steps_do_not_make_the_others_slow(tmp_path):
    train_ranks(tmp_path / "p", 3, [0, 1], JOB_STEPS=10)
    assert "Balanced" in gputime("report", train_ranks(tmp_path / "p", 3, [2], JOB_STEPS=30)).prose


def test_several_slow_ranks_are_listed_the_slowest_first(tmp_path):
    for rank in range(12):
        forward_ns = {3: 1500 * US, 10: 2 * MS}.get(rank, MS)
        save(tmp_path / f"{rank}.json", minimal(rank, forward_ns=forward_ns))
    result = gputime("report", tmp_path)
    assert blamed(result) == ["10", "3"]
    assert "in kernel gemm" in result.prose


def test_missing_incomplete_and_killed_ranks_are_listed(tmp_path):
    states = {4: {"complete": False}, 5: {"complete": False}, 9: {"ended": "SIGTERM"}}
    for rank in (0, 4, 5, 6, 8, 9):
        profile = minimal(rank) | states.get(rank, {})
        profile["process"]["world_size"] = 10**15
        save(tmp_path / f"{rank}.json", profile)
    prose = gputime("report", tmp_path).prose
    assert "no profile from ranks 1-3, 7, 10-999999999999999." in prose
    assert "Incomplete: ranks 4-5," in prose
    assert "Ended by SIGTERM: rank 9." in prose
    assert as_json(tmp_path)["complete"] is False


def test_a_rank_in_a_long_wait_is_named_without_any_setting(tmp_path):
    for rank, ns in enumerate((10**6, 6 * 10**9)):
        wait = {"kind": "stream", "unfinished": True, "calls": 1, "wait_ns": ns, "max_ns": ns}
        save(tmp_path / f"{rank}.json", minimal(rank) | {"complete": False, "waits": [wait]})
    assert "Still waiting for the GPU: rank 1, for 6.00 s" in gputime("report", tmp_path).prose


def test_a_folder_with_one_rank_of_many_says_so(tmp_path):
    assert (
        "no profile from ranks 0, 2-3"
        in gputime("report", train_ranks(tmp_path / "p", 4, [1])).prose
    )


def steps_by_rank(*arguments):
    return [(rank["process"]["rank"], rank["steps"]) for rank in as_json(*arguments)["ranks"]]


def test_different_jobs_are_not_merged_unless_asked(tmp_path):
    folder = train_ranks(tmp_path / "p", 4, [0, 1], TORCHELASTIC_RUN_ID="a", JOB_STEPS=5)
    train_ranks(folder, 4, [2, 3], TORCHELASTIC_RUN_ID="b", JOB_STEPS=7)
    assert "2 different jobs" in gputime("report", folder).stderr
    assert steps_by_rank(folder) == [(2, 7), (3, 7)]
    assert steps_by_rank("--job", 1, folder) == [(0, 5), (1, 5)]
    assert len(steps_by_rank("--job", "all", folder)) == 4
    assert "no job 3" in gputime("report", "--job", 3, folder, status=2).stderr


def test_a_restarted_worker_keeps_its_earlier_file_and_is_counted_once(tmp_path):
    folder = train_ranks(tmp_path / "p", 3, JOB_STEPS=5)
    train_ranks(folder, 3, [1], JOB_STEPS=7)
    assert len(profiles_in(folder)) == 4
    assert "restarts" in gputime("report", folder).stderr
    assert steps_by_rank(folder) == [(0, 5), (1, 7), (2, 5)]


def test_an_old_profile_does_not_stand_in_for_a_rank_that_did_not_restart(tmp_path):
    folder = train_ranks(tmp_path / "p", 4, JOB_STEPS=5)
    train_ranks(folder, 4, [0, 1, 3], JOB_STEPS=7)
    assert steps_by_rank(folder) == [(0, 7), (1, 7), (3, 7)]
    assert steps_by_rank("--job", 1, folder) == [(rank, 5) for rank in range(4)]


def test_of_two_runs_without_ranks_the_newest_is_reported(tmp_path):
    folder = train(train(tmp_path / "p", JOB_STEPS=5), JOB_STEPS=7)
    assert "2 different jobs" in gputime("report", folder).stderr
    assert as_json(folder)["steps"]["count"] == 7


def test_a_ranks_children_are_summed_but_are_no_ranks(tmp_path):
    times = {"started_unix_ms": 1000, "written_unix_ms": 9000}
    for index, (rank, calls) in enumerate([(0, 100), (1, 100), (1, 1), (2, 100)]):
        profile = minimal(rank, calls=calls, load_ns=2 * MS if calls > 1 else 900 * MS)
        profile["process"] |= times | {"pid": index}
        save(tmp_path / f"{index}.json", profile)
    result = gputime("report", tmp_path)
    assert "3 ranks" in result.prose
    assert "Balanced" in result.prose
    assert as_json(tmp_path)["totals"]["launches"] == 301


def save_together(folder, *profiles):
    """As processes that were alive at the same time."""
    for index, profile in enumerate(profiles):
        times = {"started_unix_ms": 1000 + index, "written_unix_ms": 9000}
        profile["process"] |= times | {"pid": 100 + index}
        save(folder / f"{index}.json", profile)
    return folder


def stepping(rank, steps, **process):
    profile = minimal(rank, calls=steps) | {"steps": {"count": steps}}
    profile["process"] |= process
    return profile


def loader_worker():
    profile = minimal(calls=0) | {"kernels": [], "devices": []}
    profile["totals"]["wall_ns"] = 50 * MS
    return profile


def test_a_trainer_is_not_compared_with_its_data_workers(tmp_path):
    folder = save_together(tmp_path, stepping(None, 20), *(loader_worker() for _ in range(4)))
    prose = gputime("report", folder).prose
    assert "train, 1 process on n1" in prose
    assert "The regions of 4 workers count for this process." in prose
    assert not re.search("Straggler|Balanced|Perhaps", prose)


@pytest.mark.parametrize("collectives", [False, True])
def test_without_ranks_only_collectives_make_a_straggler(tmp_path, collectives):
    settings = {"JOB_ODD_RANK": 9} if collectives else {}
    folder = train(train(tmp_path / "runs", **settings), JOB_FORWARD=9 * MS, **settings)
    prose = gputime("report", save_together(tmp_path / "p", *profiles_in(folder))).prose
    assert ("Straggler: pid" in prose) == collectives
    assert ("Perhaps unrelated" in prose) != collectives


def test_the_master_is_a_hash_apart_from_the_job(run):
    a, b = (
        run([JOB, "train"], RANK=0, MASTER_PORT=29500, MASTER_ADDR=host).profile["process"]
        for host in ("node-a", "node-b")
    )
    assert a["job"] == b["job"]
    assert a["master"] != b["master"]
    assert "node" not in a["master"]


@pytest.mark.parametrize(
    ("hosts", "masters"),
    [("aabb", "xxxx"), ("aabb", [None] * 4), ("abcd", "xxyy"), ("aaaa", "xxyy")],
    ids=["by host", "by host, with no master", "two hosts each", "on one host"],
)
def test_jobs_with_one_id_that_ran_together_are_told_apart(tmp_path, hosts, masters):
    first, second, third, fourth = (
        stepping(index % 2, 5 if index < 2 else 7, job="same", host=host, master=master)
        for index, (host, master) in enumerate(zip(hosts, masters, strict=True))
    )
    folder = save_together(tmp_path, first, fourth, second, third)
    assert "2 different jobs" in gputime("report", folder).stderr
    assert steps_by_rank("--job", 1, folder) == [(0, 5), (1, 5)]
    assert steps_by_rank(folder) == [(0, 7), (1, 7)]


def test_one_job_may_spell_its_master_in_several_ways(tmp_path):
    worker = loader_worker()
    worker["process"] |= {"rank": 0, "master": "z"}
    ranks = stepping(0, 5, master="x"), stepping(1, 5, host="n2", master="y")
    result = gputime("report", save_together(tmp_path, *ranks, worker))
    assert result.stderr == ""
    assert "2 ranks on 2 hosts" in result.prose
    assert "Perhaps" not in result.prose


def test_jobs_that_nothing_tells_apart_are_merged_with_a_warning(tmp_path):
    folder = save_together(tmp_path, *(stepping(rank, 20) for rank in (0, 1, 0, 1)))
    prose = gputime("report", folder).prose
    assert "Perhaps several jobs: more than one process ran steps on the GPU as ranks 0-1." in prose
    assert "Balanced" not in prose
    assert "of 20 steps on average" in prose


def test_a_copy_or_a_saved_merge_is_not_counted_twice(tmp_path):
    folder = train_ranks(tmp_path / "p", 2)
    expected = gputime("report", folder).stdout
    shutil.copy(next(folder.iterdir()), folder / "copy.json")
    gputime("report", "--format", "json", "-o", folder / "merged.json", folder)
    result = gputime("report", folder)
    assert result.stdout == expected
    assert result.stderr.count("another file has the same process") == 2


def test_progress_is_shown_on_a_terminal_only(tmp_path):
    for rank in range(40):
        save(tmp_path / f"{rank}.json", minimal(rank))
    assert gputime("report", tmp_path).stderr == ""
    ours, theirs = pty.openpty()
    subprocess.run(
        [GPUTIME, "report", tmp_path], stdout=subprocess.DEVNULL, stderr=theirs, check=True
    )
    shown = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert shown.startswith(b"\rReading profile 1 of 40")
    assert shown.endswith(b"\r\033[K")


@pytest.mark.parametrize(
    ("settings", "absent"),
    [
        ({}, "last seen in region load"),
        ({"JOB_ODD_KERNEL": 1}, "stuck in spin_endless, launched in forward"),
    ],
    ids=["on the CPU", "in a kernel"],
)
def test_a_hang_shows_who_is_stuck_and_who_never_arrived(tmp_path, settings, absent):
    folder = tmp_path / "p"
    settings = settings | {
        "GPUTIME_DIR": folder,
        "GPUTIME_HANG": "200ms",
        "GPUTIME_INTERVAL": "50ms",
    }
    jobs = [
        start(tmp_path, "hang", RANK=rank, WORLD_SIZE=5, JOB_ODD_RANK=2, **settings)
        for rank in range(4)
    ]

    def has_stopped(profile):
        return profile["hang"] or ["load"] in [region["path"] for region in profile["regions"]]

    try:
        wait_until(lambda: sum(bool(has_stopped(p)) for p in profiles_in(folder)) == 4)
        prose = gputime("report", folder).prose
        assert [job.poll() for job in jobs] == [None] * 4
        jobs[2].terminate()
        jobs[2].wait(60)
        afterwards = gputime("report", folder).prose
    finally:
        for job in jobs:
            job.kill()
            job.communicate()
    assert "Stuck: ranks 0-1, 3, in ncclDevKernel_AllReduce_spin, launched in reduce, " in prose
    assert f"Never arrived: rank 2, {absent}" in prose
    assert "Never arrived: rank 4, with no profile." in prose
    assert "Straggler" not in prose
    ending = "" if "JOB_ODD_KERNEL" in settings else ", ended by SIGTERM"
    assert f"Never arrived: rank 2, {absent}{ending}" in afterwards
