"""Who holds a job up: jobs whose truth is known, judged alike in the text, the JSON and the CSV."""

import csv
import json
import random
import re

import pytest

import harness
from cli.balance import REDUCE, SEND, conclusion, lockstep, play
from cli.command import gputime, minimal, profiles_in, save, train_ranks
from cupti import libraries
from harness import MS, SECOND
from replay import player
from timers.scripts import cpu, kernel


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
    "only two of them": lambda rank, step: (8 * (rank == step % 2), model()),
    "now and then": lambda rank, step: (40 * (step % 20 == 5 * rank), model()),
    "rarely": lambda rank, step: (200 * (step % 100 == 25 * rank + 20), model()),
    "with uneven batches": lambda *key: (0, model(random.Random(str(key)).lognormvariate(0, 0.4))),
}


@pytest.mark.parametrize("how", TURNS)
def test_turns_are_not_taken_for_stalls(tmp_path, how):
    found = conclusion(play(tmp_path, lockstep(TURNS[how], steps=400)))
    assert (found.verdict, found.roles) == ("turns", {})


def test_turns_are_seen_where_one_rank_found_a_step_more(tmp_path):
    scripts = lockstep(lambda rank, step: (8 * (rank == step % 4), model()), marks=False)
    scripts[0] += "".join(kernel(*each) for each in model()) + kernel(REDUCE, 1) + "item"
    assert conclusion(play(tmp_path, scripts)).verdict == "turns"


def test_a_stall_of_a_stage_that_is_like_no_other(tmp_path):
    def work(rank, step):
        return 900 * (rank == 3 and step == 37), stage(rank, ranks_a_stage=1)[1]

    assert conclusion(play(tmp_path, lockstep(work, collective=SEND))).roles == {3: "stalled"}


def test_validation_on_rank_0_between_epochs_makes_no_straggler(tmp_path):
    epochs = lockstep(lambda *_: (0, model()), ranks=3, steps=30, marks=False)
    validation = f"20( {kernel('forward', 3)} {kernel('accuracy', 0.1)} item )"
    ends = [validation + kernel(REDUCE, 0.1), kernel(REDUCE, 62), kernel(REDUCE, 62)]
    scripts = [3 * f"{epoch} {end} wait " for epoch, end in zip(epochs, ends, strict=True)]
    assert "straggler" not in conclusion(play(tmp_path, scripts)).roles.values()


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
