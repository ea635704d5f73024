"""Steps in programs that mark none."""

import os
import random

import pytest

from harness import MS, SECOND, unsanitized
from timers.scripts import backward, close_to, cpu, each, forward, kernel, times, train

TUNING = each(20, lambda n: kernel(f"tune_{n}", 1) + "wait" + cpu(1500))
MODEL = "upload" + forward(24) + backward(24) + kernel("adam", 1) + "item "
MODEL_NS = 18_300_000
VALIDATE = kernel("forward", 3) + "item "


def found(result):
    return result.steps["count"] if result.steps["source"] == "found" else None


def test_start_up_stands_apart_and_the_verdict_is_about_the_steps(script):
    result = script(TUNING + times(200, train()))
    steps = result.steps
    assert (found(result), steps["steady_count"], steps["wall_ns"]) == (200, 200, 2 * SECOND)
    assert steps["wall_min_ns"] == steps["wall_max_ns"] == 10 * MS
    assert steps["startup_ns"] == 30_020 * MS
    assert (steps["steady"]["busy_ns"], steps["steady"]["idle_ns"]) == (2 * SECOND, 0)
    assert (steps["steady"]["launches"], steps["steady"]["wait_ns"]) == (600, 2 * SECOND)
    assert result.profile["devices"][0]["in_steps"]["busy_ns"] == 2 * SECOND
    assert (result.totals["outside_launches"], result.totals["outside_gpu_ns"]) == (20, 20 * MS)
    assert "GPU-bound" in result.prose
    assert "Steps: 200, mean 10.00 ms" in result.prose
    assert "They were found without markers." in result.prose
    assert "start-up took 30.02 s, which is most of the run" in result.prose


@pytest.mark.parametrize("mark", ["", "mark"])
@pytest.mark.parametrize("slow", [1, 3, 25])
def test_first_steps_that_compile_count_but_are_start_up(script, mark, slow):
    first = kernel("forward", 3) + cpu(5000) + kernel("backward", 6) + kernel("optimizer", 1)
    result = script(mark + times(slow, f"{first} item {mark}") + times(100, train() + mark))
    steps = result.steps
    assert (steps["count"], steps["steady_count"]) == (100 + slow, 100)
    assert (steps["startup_ns"], steps["steady"]["wall_ns"]) == (slow * 5007 * MS, SECOND)
    assert steps["history"][0]["first_step"] == slow + 1
    assert steps["source"] == ("marked" if mark else "found")
    assert "GPU-bound" in result.prose


@pytest.mark.parametrize("mark", ["", "mark"])
def test_a_slow_first_step_is_in_no_figure_per_step(script, mark):
    first, step = (" [model" + train(ms) + "] " + mark for ms in (3000, 10))
    result = script(mark + first + times(40, step))
    assert "model 1.00 10.00 ms 10.00 ms 3.00 10.00 ms" in result.prose
    row = result.kernel("backward_spin")
    assert row["gpu_ns"] - row["outside_gpu_ns"] == close_to(41 * 6 * MS)


def test_steps_of_one_kernel_may_have_any_length(script):
    draw = random.Random(1)
    result = script(
        each(500, lambda _: times(draw.randrange(4, 30), kernel("chunk", 0.5)) + "item")
    )
    assert found(result) == 500
    assert result.steps["other_ns"] == 0


def test_steps_with_layers_are_found_between_waits_that_only_log(script):
    step = forward(6) + backward(6) + kernel("update", 1)
    assert found(script(times(20, times(20, step) + "item"))) == 400


@pytest.mark.parametrize(("tuning", "steady"), [("", 100), (kernel("forward", 1), 93)])
def test_a_long_seventh_step_is_start_up_only_if_it_launches_otherwise(script, tuning, steady):
    step = train() + "mark"
    result = script("mark" + times(6, step) + cpu(2000) + tuning + times(94, step))
    assert result.steps["steady_count"] == steady


def test_marks_win(script):
    result = script("mark" + times(20, times(5, train()) + "mark"))
    assert (result.steps["source"], result.steps["count"]) == ("marked", 20)
    assert result.steps["steady"]["wall_ns"] == SECOND
    assert "They were marked by the program." in result.prose


NO_LOOP = {
    "all different": each(300, lambda n: kernel(f"k{n}", 5) + "item"),
    "one pass of a model": MODEL,
    "two slow passes": times(2, "upload" + forward(24, 5) + "item"),
    "three slow passes": times(3, "upload" + forward(24, 5) + "item"),
    "a short burst": times(100, kernel("k", 1)) + "wait",
    "copies": times(100, "upload wait" + cpu(10)),
}


@pytest.mark.parametrize("name", NO_LOOP)
def test_a_program_without_a_loop_has_no_steps(script, name):
    result = script(NO_LOOP[name])
    assert (result.steps["count"], result.steps["source"]) == (0, None)
    assert "Steps:" not in result.prose


def shaped(number):
    """A third of its kernels change with the batch's shape."""
    shape = random.Random(number).randrange(12)
    layer = kernel(f"gemm_{shape}", 0.4) + kernel("norm", 0.3) + kernel("attention", 0.3)
    return "upload" + kernel("embed", 1) + times(8, layer) + kernel(f"loss_{shape % 2}", 1) + "item"


def widely_shaped(number):
    layers = times(10, by_size(number, 40, gemm=0.4, attention=0.2) + kernel("norm", 0.1))
    return "upload" + kernel("embed", 1) + layers + kernel("loss", 1) + kernel("adam", 1) + "item"


def threaded(number):
    """Two threads take turns in another order each time, on streams of their own."""
    turns = ["{ @1" + kernel("reduce", 0) + "@0 }"] * 3 + [kernel("backward", 2)] * 4
    random.Random(number).shuffle(turns)
    return "upload" + kernel("forward", 2) + cpu(0.001).join(["", *turns, "item"])


def by_size(number, sizes, **kernels):
    size = random.Random(number).randrange(sizes)
    return "".join(kernel(f"{name}_{size}", ms) for name, ms in kernels.items())


def one_kernel_changes(number):
    return kernel(f"forward_{number * number % 7}", 3) + kernel("b", 6) + kernel("o", 1) + "item"


WIDE_LAYERS = [
    times(2, each(50, lambda n, way=way: kernel(f"{way}_{n}", 0.01))) + kernel(way, 0)
    for way in "fb"
]
HUGE = "upload" + kernel("embed", 1) + "".join(times(105, layer) for layer in WIDE_LAYERS) + "item"
NO_WAIT = train(end="")
DISTINCT = each(100, lambda n: kernel(f"k{n}", 0.02))
EXPERTS = kernel("route", 1) + "item" + times(8, kernel("expert", 0.125))
LOADING = times(300, "upload" + kernel("cast", 0.1) + "wait" + cpu(5))
TRIALS = each(12, lambda n: times(60, kernel(f"try_{n}", 0.1) + "wait" + cpu(10)))

# The program, its steps, and the length of each.
LOOPS = {
    "a model's layers are no steps": (times(30, MODEL), 30, MODEL_NS),
    "nor where they are slow": (times(8, "upload" + forward(48, 10) + "item"), 8, 1950 * MS),
    "six steps": (times(6, train()), 6, 10 * MS),
    "one kernel": (times(100, kernel("k", 10) + "wait"), 100, 10 * MS),
    "no kernel runs once": (
        times(50, times(2, kernel("a", 1) + kernel("b", 2)) + "item"),
        50,
        6 * MS,
    ),
    "a graph": (times(100, f"graph:{10 * MS} wait"), 100, 10 * MS),
    "a graph, never waited for": (times(100, f"graph:{10 * MS}") + "wait", 100, 10 * MS),
    "never waits": (times(300, NO_WAIT) + "wait", 300, 10 * MS),
    "never waits, with layers": (times(60, forward(24)) + "wait", 60, 9_900_000),
    "never waits, all kernels differ": (times(400, DISTINCT) + "wait", 400, 2 * MS),
    "waits only to log": (times(8, times(50, NO_WAIT) + "item"), 400, 10 * MS),
    "waits in mid-step": (
        times(50, "upload" + kernel("f", 3) + "item" + kernel("b", 7)) + "wait",
        50,
        10 * MS,
    ),
    "two stages": (
        times(
            20,
            kernel("e", 0) + times(3, kernel("a", 5) + "wait") + times(3, kernel("b", 5) + "wait"),
        ),
        20,
        30 * MS,
    ),
    "shapes": (each(200, shaped), 200, 10 * MS),
    "one of three kernels changes": (each(200, one_kernel_changes), 200, 10 * MS),
    "two of three kernels change": (
        each(200, lambda n: by_size(n, 4, f=3, b=6) + kernel("o", 1) + "item"),
        200,
        10 * MS,
    ),
    "two sizes": (
        each(200, lambda n: by_size(n, 2, f=3, b=6) + kernel("o", 1) + "item"),
        200,
        10 * MS,
    ),
    "a graph for each size": (each(300, lambda n: by_size(n, 5, graph_of=5) + "item"), 300, 5 * MS),
    "two kernels take turns": (
        times(100, kernel("a", 4) + "item" + kernel("b", 6) + "item"),
        100,
        10 * MS,
    ),
    "threads and streams": (each(100, threaded), 100, 10 * MS),
    "after loading weights": (LOADING + times(100, train()), 100, 10 * MS),
    "after loops that tune": (TRIALS + times(100, train()), 100, 10 * MS),
    "after a burst that tunes": (
        times(50, kernel("tune", 10)) + "item" + times(40, train(3)),
        40,
        3 * MS,
    ),
    "layers that wait": (
        times(20, "upload" + kernel("embed", 1) + times(24, EXPERTS) + kernel("head", 1) + "item"),
        20,
        50 * MS,
    ),
    "after forward passes that warm up": (
        times(100, VALIDATE + cpu(300)) + times(200, train()),
        200,
        10 * MS,
    ),
    "after a check of validation": (times(30, VALIDATE) + times(100, train()), 100, 10 * MS),
    "waits every 10 steps, and has an optimizer": (
        times(40, times(10, NO_WAIT) + "item"),
        400,
        10 * MS,
    ),
    "layers, and an optimizer after them": (
        times(20, times(48, kernel("a", 2) + kernel("b", 3)) + kernel("adam", 1) + "item"),
        20,
        241 * MS,
    ),
    "uploads open a step": (
        times(100, times(8, "upload" + kernel("cast", 0.125)) + train()),
        100,
        11 * MS,
    ),
    "reads each gradient's norm": (
        times(50, NO_WAIT + times(100, kernel("norm", 0.01) + "item") + kernel("clip", 1) + "item"),
        50,
        12 * MS,
    ),
    "most kernels change with the shape": (each(100, widely_shaped), 100, 10 * MS),
    "all kernels are renamed half way": (
        each(200, lambda n: each(10, lambda k: kernel(f"fused_{k}_{n > 100}", 1)) + "item"),
        200,
        10 * MS,
    ),
    "a few steps after many other launches": (
        each(900, lambda n: kernel(f"init_{n}", 0.01)) + "wait" + times(10, train()),
        10,
        10 * MS,
    ),
    "21,000 launches a step": (times(8, HUGE), 8, 211 * MS),
}


@pytest.mark.parametrize("name", LOOPS)
def test_each_kind_of_loop_has_its_steps(script, name):
    text, count, step_ns = LOOPS[name]
    result = script(text)
    assert found(result) == count
    assert result.steps["wall_max_ns"] == close_to(step_ns)
    assert result.steps["wall_ns"] == pytest.approx(
        result.steps["steady_count"] * step_ns, rel=1e-3
    )
    assert result.steps["steady_count"] >= count - 1
    assert not any(words in result.prose for words in ("From step", "Slow step", "Other loops"))


def test_steps_whose_sequences_vary_in_length(script):
    def step(number):
        cells = times(
            random.Random(number).randrange(10, 40), kernel("cell", 0.2) + kernel("gate", 0.1)
        )
        return (
            "upload" + kernel("embed", 1) + cells + kernel("loss", 1) + kernel("adam", 1) + "item"
        )

    result = script(each(200, step))
    assert (found(result), result.steps["other_ns"]) == (200, 0)


def test_a_model_that_grows_stays_one_loop(script):
    def step(layers):
        return "upload" + forward(6) + backward(layers) + kernel("adam", 1) + "item"

    result = script(times(200, step(2)) + times(200, step(12)))
    assert found(result) == 400
    assert "From step 201 on" in result.prose


def test_the_eager_step_before_a_graph_counts_and_is_start_up(script):
    result = script(MODEL + times(100, f"graph:{10 * MS} item"))
    assert (found(result), result.steps["startup_ns"]) == (101, MODEL_NS)


def test_steps_of_a_minute_have_their_gpu_time(script):
    steps = script(times(40, train(60_000)), GPUSIM_MODEL="h100").steps
    assert steps["gpu_known"]
    assert steps["steady"]["busy_ns"] == close_to(2400 * SECOND)


def test_a_long_step_says_its_micro_batches_whatever_their_shapes(script):
    def micro_batch(number):
        return kernel("embed", 0.1) + times(20, by_size(number, 3, gemm=0.1) + kernel("norm", 0.1))

    steps = each(640, lambda n: micro_batch(n) + (kernel("adam", 1) + "item") * (n % 32 == 0))
    result = script(steps)
    assert (found(result), result.steps["inner_repeats"]) == (20, 32)


def test_a_first_step_with_other_kernels_is_start_up(script):
    first = "upload" + forward(24) + each(90, lambda n: kernel(f"try_{n}", 1) + "wait")
    result = script(first + backward(24) + kernel("adam", 1) + "item" + times(40, MODEL))
    assert found(result) == 41
    assert (result.steps["steady_count"], result.steps["wall_ns"]) == (40, 40 * MODEL_NS)


@pytest.mark.parametrize(
    ("micro_batch", "count", "words"),
    [("upload", 200, "every 4 steps"), ("", 50, "4 a step")],
    ids=["copies", "does not copy"],
)
@pytest.mark.parametrize("layers", [0, 12])
def test_gradient_accumulation_gives_one_count_and_says_the_other(
    script, micro_batch, count, words, layers
):
    work = forward(layers) + backward(layers) if layers else kernel("f", 3) + kernel("b", 6)
    result = script(times(50, times(4, micro_batch + work) + kernel("adam", 0.2) + "item"))
    assert found(result) == count
    assert words in result.prose


@pytest.mark.parametrize(
    ("step", "step_ns", "batch", "batch_ns"),
    [
        (train(), 10 * MS, VALIDATE, 3 * MS),
        (train(), 10 * MS, kernel("eval", 3) + "item", 3 * MS),
        (train(), 10 * MS, kernel("forward", 3) + kernel("metric", 1) + "item", 4 * MS),
        (MODEL, MODEL_NS, "upload" + forward(24) + "item", 9_900_000),
        (MODEL, MODEL_NS, kernel("eval", 3) + "item", 3 * MS),
        (
            train(),
            10 * MS,
            kernel("forward", 3) + kernel("top", 0) + kernel("mean", 1) + "item",
            4 * MS,
        ),
        (DISTINCT + train(), 12 * MS, DISTINCT + "item", 2 * MS),
    ],
    ids=["shared kernel", "own kernel", "both", "model", "few launches", "as many", "nearly all"],
)
@pytest.mark.parametrize(("steps", "batches"), [(50, 10), (60, 200), (10, 4), (20, 100)])
def test_validation_is_no_part_of_a_step(script, step, step_ns, batch, batch_ns, steps, batches):
    result = script(times(4, times(steps, step) + times(batches, batch)))
    assert found(result) == 4 * steps
    assert result.steps["wall_min_ns"] == result.steps["wall_max_ns"] == step_ns
    assert result.steps["other_ns"] == 4 * batches * batch_ns
    assert "Other loops, such as validation, took" in result.prose
    assert f"They came every {steps} steps." in result.prose
    inside_ns = result.totals["gpu_ns"] - result.totals["outside_gpu_ns"]
    assert inside_ns == close_to(4 * steps * step_ns)


@pytest.mark.parametrize(
    "evaluation",
    [times(10, kernel("forward", 3)), times(10, kernel("eval", 3)), times(10, VALIDATE)],
    ids=["shared kernel", "own kernel", "a wait a batch"],
)
@pytest.mark.parametrize("ms", [10, 2])
def test_a_loop_that_waits_only_to_evaluate(script, evaluation, ms):
    result = script(times(6, times(50, train(ms, end="")) + evaluation + "item"))
    assert (found(result), result.steps["wall_max_ns"]) == (300, close_to(ms * MS))
    assert result.steps["other_ns"] == close_to(6 * 30 * MS)


def test_regions_get_figures_per_step(script):
    load = "[load" + cpu(2) + "] "
    slow = "[model" + train(end=cpu(4000) + "item") + "] "
    step = load + "[model" + train() + "] "
    check = times(10, "[model" + VALIDATE + "] ")
    result = script("[setup" + cpu(900) + "] " + load + slow + times(2, times(50, step) + check))
    assert found(result) == 101
    table = result.prose.split("Per step calls total GPU launches wait ")[1]
    assert table.startswith(
        "load 1.00 2.00 ms 0.00 us 0.00 0.00 us model 1.00 10.00 ms 10.00 ms 3.00 10.00 ms"
    )
    assert result.region("setup")["outside_steps"]["wall_ns"] == 900 * MS


def test_the_warm_up_counts_found_steps(script):
    result = script(times(20, train(13)) + times(80, train()), GPUTIME_WARMUP=20)
    steps = result.steps
    assert (found(result), steps["wall_max_ns"], steps["warming_up"]) == (80, 10 * MS, False)
    assert (steps["startup_ns"], result.totals["outside_gpu_ns"]) == close_to((260 * MS, 260 * MS))


def test_a_warm_up_that_never_ends_leaves_nothing_out(script):
    result = script(times(30, train()), GPUTIME_WARMUP=50)
    assert (found(result), result.steps["warming_up"]) == (30, True)
    assert "step 50 has not ended" in result.prose


def test_a_reset_starts_afresh_and_a_pause_is_in_no_step(script):
    paused = "pause" + cpu(700) + "resume"
    result = script(times(70, train(20)) + "reset" + times(2, times(40, train()) + paused))
    assert (found(result), result.steps["wall_max_ns"]) == (80, 10 * MS)
    assert result.steps["startup_ns"] == 0


def test_a_running_program_has_its_steps_so_far(script):
    interim = script(times(100, train()) + "print" + times(100, train())).prose.split("Steps: ")[1]
    assert interim.startswith(("100, mean 10.00 ms", "99, mean 10.00 ms"))


def test_each_device_has_its_own_time_in_the_steps(script):
    step = "^0" + kernel("a", 10) + "^1" + kernel("b", 4) + "wait ^0 wait"
    result = script(times(100, step), GPUSIM_DEVICES=2)
    first, second = (device["in_steps"] for device in result.profile["devices"])
    assert (first["busy_ns"], first["idle_ns"]) == (SECOND, 0)
    assert (second["busy_ns"], second["idle_ns"]) == (400 * MS, 99 * 6 * MS)


def test_steps_are_found_without_gpu_times(script):
    result = script(times(100, train()), GPUTIME_BACKEND="cpu")
    assert (found(result), result.steps["wall_ns"]) == (100, SECOND)
    assert not result.steps["gpu_known"]


@unsanitized("half a million calls take too long")
def test_steps_are_counted_however_fast_their_calls_come(script):
    result = script(times(2000, train()) + "print" + times(100_000, train()), launches_at_a_time=0)
    assert abs(found(result) - 102_000) <= 2 + 102_000 // 50
    assert result.steps["wall_max_ns"] <= 20 * MS


@unsanitized("a million calls take too long")
def test_steps_whose_calls_are_lost_are_still_counted(script):
    """In real time, and on one core, the collector falls behind."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        result = script(
            times(300_000, train(0, end="wait")),
            launches_at_a_time=0,
            virtual_clock=False,
            GPUTIME_BUDGET=None,
        )
    finally:
        os.sched_setaffinity(0, cores)
    assert found(result) == pytest.approx(300_000, abs=2)


def chaos(dice, depth=0):
    """Loops within loops, with any word anywhere."""
    words = []
    for _ in range(dice.randrange(1, 6)):
        if depth < 3 and dice.random() < 0.5:
            words.append(times(dice.choice([2, 3, 7, 14]), chaos(dice, depth + 1)))
        elif dice.random() < 0.6:
            words.append(kernel(f"k{dice.randrange(9)}", dice.choice([0.01, 1, 30])))
        else:
            others = [
                "wait",
                "item",
                "upload",
                "@0",
                "@1",
                "^0",
                "^1",
                cpu(7),
                "[r ]",
                "pause resume",
            ]
            words.append(dice.choice(others))
    return " ".join(words)


@pytest.mark.parametrize("seed", range(12))
def test_whatever_the_program_the_figures_add_up(script, seed):
    dice = random.Random(seed)
    result = script(each(6, lambda _: chaos(dice)) + " ^0 @0 wait", GPUSIM_DEVICES=2)
    steps, totals = result.steps, result.totals
    assert steps["steady"]["launches"] <= totals["launches"]
    assert sum(row["steps"] for row in steps["history"]) == steps["steady_count"] <= steps["count"]
    in_all_ns = steps["startup_ns"] + steps["steady"]["wall_ns"] + steps["other_ns"]
    assert in_all_ns <= totals["wall_ns"] + MS
