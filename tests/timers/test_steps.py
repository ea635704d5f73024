import pytest

from harness import MS, SECOND, US

TRAIN, VAL, TEST = range(3)


def steps_of(result):
    steps = result.profile["steps"]
    return steps["count"], steps["wall_count"], steps["wall_ns"]


@pytest.mark.parametrize("work", ["regions", "kernels"])
@pytest.mark.parametrize(("shape", "timed"), [("top", 9), ("bottom", 9), ("before,bottom", 10)])
def test_each_shape_of_loop_has_its_ten_iterations(play, shape, timed, work):
    result = play("loops/marked", f"{shape},{work}")
    assert steps_of(result) == (10, timed, timed * 2 * MS)
    assert (
        f"Steps: {timed}, mean 2.00 ms, p50 2.00 ms, p99 2.00 ms, 500.00 steps/s." in result.prose
    )
    if work == "regions":
        heading = "Per step" if timed == 10 else "Per step (10 ran)"
        table = result.prose.split(f"{heading} calls total GPU launches wait ")[1]
        assert table.startswith("forward 1.00 2.00 ms 1.00 ms 1.00 0.00 us")


@pytest.mark.parametrize("marks", ["halves", "whole", "timm"])
@pytest.mark.parametrize("warmup", [0, 5, 10, 15])
def test_start_up_and_validation_are_no_part_of_a_step(play, marks, warmup):
    result = play("loops/validated", marks, GPUTIME_WARMUP=warmup)
    assert f"Steps: {20 - warmup}, mean 12.00 ms" in result.prose
    assert "load 1.00 2.00 ms 0.00 us 0.00 0.00 us" in result.prose
    assert "model 1.00 10.00 ms 10.00 ms 1.00 10.00 ms" in result.prose
    trials, batches = int(warmup == 0), 60 if warmup <= 10 else 30
    calls, ns = trials + batches, (500 * trials + 25 * batches) * MS
    model = result.region("model")
    assert model["outside_steps"] == {"calls": calls, "wall_ns": ns, "sync_ns": ns}
    assert (model["outside_launches"], model["outside_gpu_ns"]) == (calls, ns)
    assert model["calls"] == calls + 20 - warmup


@pytest.mark.parametrize(("shape", "left"), [("top", 7), ("before,bottom", 7), ("bottom", 6)])
def test_the_warm_up_is_left_out_of_every_figure(play, shape, left):
    result = play("loops/marked", f"{shape},regions,slow", GPUTIME_WARMUP=3)
    steps = result.profile["steps"]
    assert (steps["count"], steps["wall_max_ns"], steps["warming_up"]) == (left, 2 * MS, False)
    forward = result.region("forward")
    assert (forward["calls"], forward["wall_ns"]) == (left, left * 2 * MS)
    assert (forward["launches"], forward["gpu_ns"]) == (left, left * MS)
    assert result.totals["wall_ns"] == (left * 2 + 90) * MS
    assert "everything before the end of step 3 is left out" in result.prose


def test_a_warm_up_that_never_ends_leaves_nothing_out_and_says_so(play):
    result = play("loops/marked", "before,bottom,regions", GPUTIME_WARMUP=11)
    assert steps_of(result) == (10, 10, 20 * MS)
    assert "step 11 has not ended" in result.prose


def test_paused_steps_are_left_out_with_the_slivers_beside_them(play):
    result = play("loops/controlled")
    assert steps_of(result) == (6, 6, (1 + 2 + 5 + 6 + 7 + 8) * MS)
    assert result.region("work")["calls"] == 6
    assert result.totals["wall_ns"] == 29 * MS + 5 * US


def test_the_profile_is_printed_and_reset_while_the_program_runs(play):
    result = play("loops/controlled", 1)
    interim, last = result.prose.split("gputime: loops")[1:]
    assert "Steps: 4, mean 3.50 ms" in interim
    assert "Steps: 1, mean 8.00 ms" in last
    assert steps_of(result) == (2, 1, 8 * MS)
    assert result.region("work")["wall_ns"] == 15 * MS


def test_a_tracker_keeps_six_figures_for_each_phase(play):
    result = play("loops/timm")
    expected = {"rate": 100, "eta": -1}
    for phase, figures in {
        "data": (3, 0.01, 0.02, 0.01, 0.03, 0.06),
        "step": (3, 0.1, 0.2, 0.1, 0.3, 0.6),
        "iter": (3, 0.14, 0.25, 0.14, 0.36, 0.75),
        "epoch": (1, 1, 1, 1, 1, 1),
    }.items():
        names = (f"{phase}_{name}" for name in ("count", "last", "mean", "min", "max", "sum"))
        expected.update(zip(names, figures, strict=True))
    assert result.said == expected
    (tracker,) = result.profile["trackers"]
    assert (tracker["name"], tracker["iter_ns"], tracker["samples"]) == ("train", 750 * MS, 75)
    assert steps_of(result) == (3, 3, 750 * MS)
    assert "8% waiting for data, 4.00 steps/s, 100.00 samples/s." in result.prose
    assert "iteration 3 750.00 ms 250.00 ms 140.00 ms 360.00 ms 140.00 ms" in result.prose


@pytest.mark.parametrize(
    ("mode", "total", "start", "iterations", "earlier_epoch", "done", "eta"),
    [
        (TRAIN, 100, 0, 10, 0, 10, 180),
        (TRAIN, 100, 40, 10, 0, 50, 100),
        (TRAIN, 100, 0, 6, 1, 10, 360),
        (TRAIN, 5, 0, 6, 0, 6, 0),
        (VAL, 4, 0, 2, 0, 2, 4),
        (VAL, 4, 0, 2, 1, 2, 4),
        (TEST, 4, 0, 2, 1, 2, 4),
    ],
)
def test_the_eta(play, mode, total, start, iterations, earlier_epoch, done, eta):
    result = play("loops/mmengine", mode, total, start, iterations, earlier_epoch)
    assert result.said == {"eta_at_first": -1, "data": 0.5, "iter": 2, "done": done, "eta": eta}
    (tracker,) = result.profile["trackers"]
    assert (tracker["name"], tracker["eta_ns"]) == (["train", "val", "test"][mode], eta * SECOND)
    assert (f"Iterations done: {done} of {total}, ETA {eta}.00 s." in result.prose) == (eta > 0)
    steps = iterations + 4 * earlier_epoch if mode == TRAIN else 0
    assert result.profile["steps"]["count"] == steps


def test_a_trackers_iterations_count_towards_the_warm_up(play):
    result = play("loops/mmengine", TRAIN, 100, 0, 6, 1, GPUTIME_WARMUP=4)
    assert steps_of(result) == (6, 6, 12 * SECOND)
    (tracker,) = result.profile["trackers"]
    assert (tracker["iter_count"], tracker["iter_max_ns"]) == (6, 2 * SECOND)
    assert result.said["done"] == 10


def test_validation_inside_an_epoch_is_no_part_of_the_step_that_it_interrupts(play):
    result = play("loops/interrupted", VAL, 10, 1)
    steps = result.profile["steps"]
    assert steps["wall_min_ns"] == steps["wall_max_ns"]
    assert "320.00 samples/s. They were marked" in result.prose
