"""Who holds a job up: jobs whose truth is known, judged alike in the text, the JSON and the CSV."""

import csv
import json
import random
import re
from dataclasses import dataclass

import pytest

import harness
from cli.command import as_json, gputime, minimal, profiles_in, row, save, train_ranks
from cupti import libraries
from harness import BUILD, MS, SECOND
from replay import player
from timers.scripts import cpu, kernel

REDUCE = "ncclDevKernel_AllReduce"
SEND = "ncclDevKernel_SendRecv"
HEADINGS = {
    "straggler": "Straggler: ",
    "stall": "Stall: ",
    "turns": "Ranks take turns",
    "uneven": "Uneven stage: ",
    "balanced": "Balanced: ",
    "cannot_tell": "Can't tell ",
}


@dataclass
class Conclusion:
    verdict: str
    roles: dict
    prose: str
    profile: dict


def conclusion(folder):
    """Fails unless every view, and the saved merge, has the same."""
    report = gputime("report", folder)
    profile = as_json(folder)
    verdict = profile["balance"]["verdict"]
    roles = {
        rank["process"]["rank"]: rank["standing"]["role"]
        for rank in profile["ranks"]
        if rank["standing"]["role"] not in ("peer", "none")
    }
    said = [key for key, words in HEADINGS.items() if words in report.prose]
    assert said[0] == verdict, report.stdout
    rows = list(csv.DictReader(gputime("report", "--format=csv", folder).stdout.splitlines()))
    assert [cells["name"] for cells in rows if cells["type"] == "balance"] == [verdict]
    named = {c["name"]: c["type"] for c in rows if c["type"] in ("straggler", "stalled", "heavier")}
    assert named == {f"rank {rank}": role for rank, role in roles.items()}
    saved = save(folder.with_suffix(".json"), profile)
    assert gputime("report", saved).stdout == report.stdout
    return Conclusion(verdict, roles, report.prose, profile)


def play(tmp_path, scripts, **settings):
    folder = tmp_path / "job"
    for rank, text in enumerate(scripts):
        path = tmp_path / f"{rank}.txt"
        path.write_text(text)
        command = [BUILD / "tests/timers/script", "play", path]
        place = {"RANK": rank, "WORLD_SIZE": len(scripts), "GPUTIME_DIR": folder}
        harness.run_in(tmp_path, command, **place, **settings)
    return folder


def lockstep(work, *, ranks=4, steps=50, collective=REDUCE, marks=True, wait="{}"):
    """`work(rank, step)` gives the loader's milliseconds and a list of (kernel, milliseconds). The
    collective lasts until the last rank has arrived, and 1 ms more. Without one, that wait is on
    the CPU, in the words of `wait`."""
    mark = " mark " * marks
    scripts = [mark] * ranks
    for step in range(1, steps + 1):
        works = [work(rank, step) for rank in range(ranks)]
        arrivals = [load + sum(ms for _, ms in kernels) for load, kernels in works]
        for rank, (load, kernels) in enumerate(works):
            ms = max(arrivals) - arrivals[rank] + 1
            scripts[rank] += (f"[fetch {cpu(load)} ]" if marks else cpu(load)) + "".join(
                kernel(*each) for each in kernels
            )
            ending = (
                kernel(collective, ms) + " item " if collective else " item " + wait.format(cpu(ms))
            )
            scripts[rank] += ending + mark
    return scripts


def model(scale=1):
    return [("forward", 3 * scale), ("backward", 7 * scale)]


both_kinds_of_steps = pytest.mark.parametrize("marks", [True, False], ids=["marked", "found"])


@both_kinds_of_steps
@pytest.mark.parametrize("collective", [REDUCE, "vllm_cross_device_reduce_1stage"])
def test_a_slow_gpu_is_named_with_the_time_that_the_others_wait(tmp_path, collective, marks):
    scripts = lockstep(
        lambda rank, _: (0, model(1.4 if rank == 2 else 1)), collective=collective, marks=marks
    )
    found = conclusion(play(tmp_path, scripts))
    assert found.roles == {2: "straggler"}
    assert re.search(r"Straggler: rank 2, on \S+, is slow in kernel backward_spin", found.prose)
    assert "Its GPU is GPU-" in found.prose
    balance = found.profile["balance"]
    assert balance["communication_ns"] == pytest.approx(4 * MS, rel=0.02)
    assert balance["waiting_ns"] == pytest.approx(3 * MS, rel=0.02)
    assert "(75%) is waiting for the last rank" in found.prose


def stage(rank, slow_rank=None, *, ranks_a_stage=2):
    layers = [("layer", 2.2 if rank == slow_rank else 2)] * 20
    return 0, layers + [("output_head", 8)] * (rank >= 3 * ranks_a_stage)


@both_kinds_of_steps
def test_a_heavier_stage_is_no_straggler(tmp_path, marks):
    scripts = lockstep(lambda rank, _: stage(rank), ranks=8, collective=SEND, marks=marks)
    found = conclusion(play(tmp_path, scripts))
    assert (found.verdict, found.roles) == ("uneven", {6: "heavier", 7: "heavier"})
    assert "ranks 6-7 have more work than others, in kernel output_head_spin" in found.prose


@pytest.mark.parametrize("each", [1, 2])
def test_a_slow_gpu_in_a_light_stage_is_one(tmp_path, each):
    scripts = lockstep(
        lambda rank, _: stage(rank, 1, ranks_a_stage=each), ranks=4 * each, collective=SEND
    )
    found = conclusion(play(tmp_path, scripts))
    assert found.roles == {1: "straggler"} | dict.fromkeys(range(3 * each, 4 * each), "heavier")


@pytest.mark.parametrize(("ms", "roles"), [(2, {}), (2.6, {0: "straggler"})])
def test_a_slow_gpu_in_a_stage_that_is_like_no_other(tmp_path, ms, roles):
    def work(rank, _):
        own = [[("embedding", 3)], [], [("output_head", 8)]][rank]
        return 0, own + [("layer", ms if rank == 0 else 2)] * 10

    found = conclusion(play(tmp_path, lockstep(work, ranks=3, collective=SEND)))
    assert found.roles == roles | {2: "heavier"}


def test_a_stage_with_one_more_launch_of_the_same_kernel_is_heavier(tmp_path):
    def work(rank, _):
        return 0, [("gemm", 0.4)] * 100 + [("gemm", 8)] * (rank == 3)

    found = conclusion(play(tmp_path, lockstep(work, collective=SEND, steps=20)))
    assert found.roles == {3: "heavier"}


def test_ranks_whose_autotuners_chose_other_kernels_are_still_compared(tmp_path):
    def work(rank, _):
        scale = 1.3 if rank == 1 else 1
        return 0, [(f"conv_algorithm_{rank}", 5 * scale), ("norm", 5 * scale)]

    assert conclusion(play(tmp_path, lockstep(work))).roles == {1: "straggler"}


@both_kinds_of_steps
@pytest.mark.parametrize("steps", [100, 1000])
def test_ranks_that_take_turns(tmp_path, steps, marks):
    def work(rank, step):
        return 20 * (rank == step % 4), model()

    found = conclusion(play(tmp_path, lockstep(work, steps=steps, marks=marks)))
    assert (found.verdict, found.roles) == ("turns", {})
    assert found.profile["balance"]["waiting_ns"] == pytest.approx(15 * MS, rel=0.03)


TURNS = {
    "in blocks": lambda rank, step: (10 * (rank == step // 5 % 4), model()),
    "now and then": lambda rank, step: (40 * (step % 20 == 5 * rank), model()),
    "rarely": lambda rank, step: (200 * (step % 100 == 25 * rank + 20), model()),
    "with uneven batches": lambda *key: (0, model(random.Random(str(key)).lognormvariate(0, 0.4))),
}


@pytest.mark.parametrize("how", TURNS)
def test_turns_are_not_taken_for_stalls(tmp_path, how):
    found = conclusion(play(tmp_path, lockstep(TURNS[how], steps=400)))
    assert (found.verdict, found.roles) == ("turns", {})


def test_a_rank_that_slows_down_late_has_no_stalls(tmp_path):
    def work(rank, step):
        return 0, model(1.6 if rank == 1 and step > 1250 else 1)

    assert conclusion(play(tmp_path, lockstep(work, steps=1600))).roles == {1: "straggler"}


@both_kinds_of_steps
@pytest.mark.parametrize(("steps", "when"), [(60, "at step 41"), (900, "between steps 33 and 48")])
def test_one_stall_is_no_straggler(tmp_path, steps, when, marks):
    def work(rank, step):
        return 2000 * (rank == 3 and step == 41), model()

    found = conclusion(play(tmp_path, lockstep(work, steps=steps, marks=marks)))
    assert (found.verdict, found.roles) == ("stall", {3: "stalled"})
    assert f"held the others up once, for 2.00 s {when}." in found.prose
    assert found.profile["balance"]["waiting_ns"] == pytest.approx(1500 * MS / steps, rel=0.02)


def test_a_stall_does_not_hide_a_rank_that_is_always_slow(tmp_path):
    def work(rank, step):
        return 2000 * (rank == 3 and step == 41), model(1.3 if rank == 0 else 1)

    assert conclusion(play(tmp_path, lockstep(work))).roles == {0: "straggler", 3: "stalled"}


def test_a_rank_that_slows_down_half_way(tmp_path):
    def work(rank, step):
        return 0, model(1.5 if rank == 1 and step > 40 else 1)

    found = conclusion(play(tmp_path, lockstep(work, steps=80)))
    assert found.roles == {1: "straggler"}
    assert "late in about 50% of the steps" in found.prose
    (first,) = (p for p in profiles_in(tmp_path / "job") if p["process"]["rank"] == 0)
    assert found.profile["steps"]["history"] == first["steps"]["history"]


@pytest.mark.parametrize("seed", range(5))
def test_chance_makes_no_straggler(tmp_path, seed):
    chance = random.Random(seed)
    scripts = lockstep(lambda *_: (0, model(chance.lognormvariate(0, 0.5))), ranks=2, steps=30)
    found = conclusion(play(tmp_path, scripts))
    assert "straggler" not in found.roles.values()
    assert found.verdict != "balanced"


@both_kinds_of_steps
@pytest.mark.parametrize("ranks", [2, 4])
def test_validation_and_a_slow_start_on_rank_0_make_no_straggler(tmp_path, ranks, marks):
    def work(rank, step):
        return 1 + 3000 * (rank == 0 and step == 1), model()

    scripts = lockstep(work, ranks=ranks, marks=marks)
    scripts[0] += f"[validate 20( {cpu(5)} {kernel('forward', 30)} wait ) ]"
    found = conclusion(play(tmp_path, scripts))
    assert (found.verdict, found.roles) == ("balanced", {})


def slow_loader(rank, _):
    return 12 if rank == 1 else 2, model()


@pytest.mark.parametrize(
    ("ranks", "wait"), [(2, "[all_reduce {} ]"), (4, "[sync_gradients {} ]"), (4, "{}")]
)
def test_a_slow_loader_is_named_where_the_others_wait_on_the_cpu(tmp_path, ranks, wait):
    found = conclusion(
        play(tmp_path, lockstep(slow_loader, ranks=ranks, collective=None, wait=wait))
    )
    assert found.roles == {1: "straggler"}
    assert "is slow in region fetch (+10.00 ms)" in found.prose


@pytest.mark.parametrize("seed", range(4))
def test_a_jittery_loader_makes_no_straggler_where_the_others_wait_on_the_cpu(tmp_path, seed):
    chance = random.Random(seed)
    scripts = lockstep(
        lambda *_: (chance.expovariate(1 / 4), model()),
        ranks=2,
        steps=30,
        collective=None,
        wait="[barrier {} ]",
    )
    assert "straggler" not in conclusion(play(tmp_path, scripts)).roles.values()


def test_a_wait_that_cannot_be_seen_is_not_taken_for_balance(tmp_path):
    scripts = lockstep(slow_loader, ranks=2, collective=None, marks=False)
    found = conclusion(play(tmp_path, scripts))
    assert (found.verdict, found.roles) == ("cannot_tell", {})
    assert "could hide a wait in Gloo or MPI" in found.prose


def test_one_stall_of_a_loader_where_the_others_wait_on_the_cpu(tmp_path):
    def work(rank, step):
        return 2 + 2000 * (rank == 3 and step == 41), model()

    scripts = lockstep(work, collective=None, wait="[barrier {} ]")
    assert conclusion(play(tmp_path, scripts)).roles == {3: "stalled"}


@pytest.mark.parametrize(("gaps", "role"), [(1, "stalled"), (3, "stalled"), (100, "straggler")])
def test_stacks_tell_a_stall_from_a_slow_loader_under_gloo(tmp_path, gaps, role):
    for rank, activity in enumerate(["backward", "data_loader"]):
        profile = minimal(rank) | {
            "steps": {"count": 100, "wall_count": 100, "wall_ns": 300 * MS},
            "regions": [],
            "judged": {"span_ns": 300 * MS, "activities": {activity: 200 * MS}},
            "findings": [{"file": "train.py", "line": 10 + rank, "kind": "cpu", "wait": "stream",
                          "activity": activity, "count": gaps, "idle_ns": 200 * MS,
                          "gain_ppm": 600_000 - rank}],
        }  # fmt: skip
        save(tmp_path / f"job/{rank}.json", profile)
    found = conclusion(tmp_path / "job")
    assert found.roles == {1: role}
    gains = [(finding["line"], finding["gain_ppm"]) for finding in found.profile["findings"]]
    assert gains == [(11, 599_999), (10, 0)]
    rows = csv.DictReader(gputime("report", "--format=csv", tmp_path / "job").stdout.splitlines())
    assert [c["name"] for c in rows if c["type"] == "finding"] == ["train.py:11", "train.py:10"]


def test_a_rank_whose_steps_are_cut_otherwise_is_still_compared(tmp_path):
    scripts = lockstep(lambda rank, _: (0, model(1.4 if rank == 2 else 1)), steps=48)
    batches = scripts[0].split(" mark ")[1:-1]
    scripts[0] = " mark " + "".join("".join(batches[i : i + 4]) + " mark " for i in range(0, 48, 4))
    assert conclusion(play(tmp_path, scripts)).roles == {2: "straggler"}


def test_a_replica_that_did_half_the_steps_in_the_same_time_is_slow(tmp_path):
    scripts = [f"mark {100 // ms}( {kernel('serve', ms)} item mark )" for ms in (2, 4, 2)]
    assert conclusion(play(tmp_path, scripts)).roles == {1: "straggler"}


def test_graphs_of_unknown_content_are_no_evidence_of_balance(tmp_path):
    for rank in range(2):
        profile = minimal(rank)
        profile["kernels"][0] |= {"symbol": "graph 1", "name": "graph 1"}
        save(tmp_path / f"job/{rank}.json", profile)
    assert conclusion(tmp_path / "job").verdict == "cannot_tell"


def test_most_ranks_slow_is_not_balanced(tmp_path):
    found = conclusion(play(tmp_path, lockstep(lambda rank, _: (0, model(1.5 if rank else 1)))))
    assert (found.verdict, found.roles) == ("cannot_tell", {})


def test_ranks_may_be_waiting_for_one_without_a_profile(tmp_path):
    folder = play(tmp_path, lockstep(lambda rank, _: (0, model(1.4 if rank == 2 else 1))))
    (slow,) = (p for p in folder.iterdir() if json.loads(p.read_text())["process"]["rank"] == 2)
    slow.unlink()
    assert "may be waiting for one that left no figures" in conclusion(folder).prose


def test_a_collective_in_a_graph_needs_cupti(tmp_path):
    settings = {"scenario": "graph", "JOB_ODD_RANK": 2}
    found = conclusion(train_ranks(tmp_path / "events", 4, **settings))
    assert (found.verdict, found.roles) == ("cannot_tell", {})
    assert "GPUTIME_BACKEND=cupti shows inside them" in found.prose
    settings |= {"GPUTIME_BACKEND": "cupti", "GPUTIME_CUPTI": libraries.simulated()}
    found = conclusion(train_ranks(tmp_path / "cupti", 4, **settings))
    assert found.roles == {2: "straggler"}


@player.needs_traces
@pytest.mark.parametrize("loop_ns", [0, SECOND // 2], ids=["once", "looped"])
def test_the_dlrm_recordings_give_rank_7_or_nobody(tmp_path, loop_ns):
    for rank in range(8):
        recording = player.TRACES / f"workloads/dlrm_v100_rank{rank}.tsv.gz"
        place = {"RANK": rank, "WORLD_SIZE": 8, "GPUTIME_DIR": tmp_path / "job"}
        command = player.command(recording, loop_ns=loop_ns, ranges=False)
        harness.run_in(tmp_path, command, GPUSIM_MODEL="h100", **place)
    found = conclusion(tmp_path / "job")
    assert (found.verdict, found.roles) in [("cannot_tell", {}), ("straggler", {7: "straggler"})]
    assert re.findall(r"rank (\d)", found.prose.split("Below,")[0]) == ["7"]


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
