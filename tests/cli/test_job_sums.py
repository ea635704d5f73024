"""What counts as a rank, and what a job's sums hold."""

import csv

import pytest

from cli.balance import conclusion, play
from cli.command import as_json, gputime, minimal, profiles_in, row, save, train_ranks
from harness import MS, SECOND
from timers.scripts import cpu


def test_a_loaders_workers_are_no_ranks_and_their_regions_count_for_theirs(tmp_path):
    folder = train_ranks(tmp_path / "p", 2, scenario="workers")
    assert len(profiles_in(folder)) == 10
    found = conclusion(folder)
    assert found.verdict == "balanced"
    assert "job, 2 ranks on" in found.prose
    ranks = found.profile["ranks"]
    assert [(rank["process"]["rank"], rank["workers"]) for rank in ranks] == [(0, 4), (1, 4)]
    assert found.profile["totals"]["wall_ns"] == sum(rank["wall_ns"] for rank in ranks)
    assert ["10.00 ms"] * 3 + ["-"] in row(gputime("report", folder).stdout, "decode")
    rows = list(csv.DictReader(gputime("report", "--format=csv", folder).stdout.splitlines()))
    assert [cells["name"] for cells in rows if cells["type"] == "rank"] == ["rank 0", "rank 1"]
    assert [int(cells["rank_min_ns"]) for cells in rows if cells["name"] == "decode"] == [SECOND]


def test_spawned_workers_that_inherit_one_rank_each_get_their_own(tmp_path):
    for task in range(2):
        for device in range(4):
            profile = minimal(task, forward_ns=2 * MS if (task, device) == (1, 2) else MS)
            profile["devices"][0]["index"] = device
            profile["process"] |= {
                "host": f"n{task}", "pid": 20 - device, "parent_pid": 10, "world_size": 2,
                "worker": True, "rank_inherited": True, "started_unix_ms": 1, "written_unix_ms": 9,
            }  # fmt: skip
            save(tmp_path / f"job/{task}-{device}.json", profile)
    found = conclusion(tmp_path / "job")
    assert "8 ranks on 2 hosts" in found.prose
    assert found.roles == {6: "straggler"}


@pytest.mark.parametrize("probes", [0, 2])
@pytest.mark.parametrize(("task", "inherited"), [(None, False), (0, False), (0, True)])
def test_the_script_that_spawned_the_ranks_is_no_job_of_its_own(tmp_path, task, inherited, probes):
    times = {"started_unix_ms": 1, "written_unix_ms": 9}
    script = minimal(task, calls=probes)
    script["process"] |= times | {"pid": 10}
    save(tmp_path / "script.json", script)
    for rank in range(2):
        profile = minimal(task if inherited else rank)
        spawned = {"pid": 11 + rank, "parent_pid": 10, "worker": True, "rank_inherited": inherited}
        spawned |= {} if inherited else {"world_size": 2, "job": "1"}
        profile["process"] |= times | spawned
        save(tmp_path / f"{rank}.json", profile)
    assert gputime("report", tmp_path).stderr == ""
    assert [rank["workers"] for rank in as_json(tmp_path)["ranks"]] == [1, 0]


def test_a_job_has_the_samples_per_second_of_all_its_ranks(tmp_path):
    for rank in range(3):
        steps = {"count": 100, "samples": 3200, "wall_count": 100, "wall_ns": 300 * MS}
        save(tmp_path / f"job/{rank}.json", minimal(rank) | {"steps": steps})
    found = conclusion(tmp_path / "job")
    assert "The job: 32,000.00 samples/s" in found.prose
    assert found.profile["balance"]["samples_per_hour"] == 32_000 * 3600


def test_4096_ranks_over_30_days(tmp_path):
    steps = 30 * 86_400
    for rank in range(4096):
        forward_ns = (900 if rank == 4000 else 800) * MS
        profile = minimal(rank, forward_ns=forward_ns, load_ns=SECOND - forward_ns, calls=steps)
        profile["copies"][0]["bytes"] = steps * 10**10
        profile["steps"] = {"count": steps, "wall_count": steps, "wall_ns": steps * SECOND}
        save(tmp_path / f"job/{rank}.json", profile)
    found = conclusion(tmp_path / "job")
    assert found.roles == {4000: "straggler"}
    assert found.profile["totals"]["wall_ns"] == 4096 * steps * SECOND > 2**63
    assert "copied bytes stops at 9.0 EB" in gputime("report", tmp_path / "job").stderr
    assert "mean 1.00 s" in found.prose
    assert "GPU busy 80%" in found.prose
    gputime("diff", "--fail-over=1%", tmp_path / "job.json", tmp_path / "job")


def test_the_csv_has_a_regions_total_across_its_parents(tmp_path):
    folder = play(tmp_path, [f"[a [x {cpu(1)} ] ] [b [x {cpu(2)} ] ]"] * 2)
    rows = csv.DictReader(gputime("report", "--format=csv", folder).stdout.splitlines())
    totals = [(c["name"], c["calls"], c["wall_ns"]) for c in rows if c["type"] == "region_total"]
    assert totals == [("x", "4", str(6 * MS))]


def test_findings_merge_across_ranks(tmp_path):
    def finding(line, idle_ns, gain_ppm):
        return {"file": "train.py", "line": line, "function": "main", "kind": "cpu", "count": 100,
                "wait": "stream", "activity": "none", "idle_ns": idle_ns, "gain_ppm": gain_ppm,
                "processes": 1}  # fmt: skip

    for rank in range(3):
        findings = [finding(10, 30 * MS, 100_000)] + [finding(20, 90 * MS, 300_000)] * (rank == 2)
        save(tmp_path / f"{rank}.json", minimal(rank) | {"findings": findings})
    merged = [(f["line"], f["idle_ns"], f["processes"]) for f in as_json(tmp_path)["findings"]]
    assert merged == [(20, 90 * MS, 1), (10, 90 * MS, 3)]
