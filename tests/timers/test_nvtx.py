import pytest

from harness import BUILD, LIBRARY, MS, sanitizer_runtime, unsanitized

RANGES = BUILD / "tests/timers/ranges"


def rows(result, figure="calls"):
    return {"/".join(row["path"]): row[figure] for row in result.profile["regions"]}


def test_every_form_of_push_makes_a_region(run):
    result = run([RANGES, "forms"])
    path = ["ascii", "wide é世🚀", "extended", "domain", "known", "known wide", "(unnamed)"]
    assert rows(result, "wall_ns") == {"/".join(path[: i + 1]): (7 - i) * MS for i in range(7)}
    assert result.region(*path)["gpu_ns"] == 3 * MS
    assert result.stdout == run([RANGES, "forms"], preload=False).stdout


def test_start_and_end_ranges_are_listed_with_their_count_and_time(run):
    result = run([RANGES, "start_and_end"])
    timers = {row["name"]: row for row in result.profile["timers"]}
    assert (timers["load"]["cpu_count"], timers["load"]["cpu_ns"]) == (1, 5 * MS)
    assert (timers["request-*"]["cpu_count"], timers["request-*"]["cpu_ns"]) == (436, 872 * MS)
    assert timers["request-0"]["cpu_ns"] == 2 * MS
    assert timers["open"]["running"] == 1
    assert "request-*" in result.stderr


def test_registered_names_with_numbers_leave_room_for_others(run):
    calls = rows(run([RANGES, "registered_numbers"]))
    assert (calls["op_0"], calls["op_*"], calls["last"]) == (1, 5000 - 3072, 1)


def test_a_pop_closes_only_its_own_domains_range(run):
    assert rows(run([RANGES, "crossing"]), "wall_ns") == {
        "a": MS,
        "a/marker": 2 * MS,
        "a/marker/b": 3 * MS,
    }


def test_a_range_may_be_pushed_or_popped_with_a_payload(run):
    result = run([RANGES, "payloads"])
    assert rows(result, "wall_ns") == {"init": 3 * MS, "init/(unnamed)": 2 * MS, "after": 4 * MS}
    assert result.stdout == run([RANGES, "payloads"], preload=False).stdout


def test_numbered_names_fold_into_one_row(run):
    folded = {
        "ProfilerStep": ["ProfilerStep#12", "ProfilerStep#13", "ProfilerStep#14, op_id = 3"],
        "XlaPass": ["XlaPass:#name=cse,module=jit_f,program_id=1325#", "XlaPass#id=2#"],
        "step": ["step 12", "step 0", "step #7", "step"],
        "aten::mm": [
            "aten::mm, seq = 5, op_id = 7",
            "aten::mm, op_id = 8, sizes = [[2, 3], [3, 4]], input_op_ids = [(1,0)]",
            "aten::mm, sizes = [" + "[1024, 1024], " * 500 + "]",
        ],
    }
    kept = [
        "fc2",
        "layer_3",
        "12",
        "#5",
        "Optimizer.step#SGD.step",
        "a, b",
        "C#",
        "#a=1#",
        "epoch 1 of",
    ]
    result = run([RANGES, "names", *(name for names in folded.values() for name in names), *kept])
    assert rows(result) == {k: len(v) for k, v in folded.items()} | dict.fromkeys(kept, 1)


@pytest.mark.parametrize(
    ("chosen", "more"),
    [(None, []), ("cudnn , CCCL", ["cuDNN", "CCCL"]), ("all", ["cuDNN", "CCCL", "cuBLASLt"])],
)
def test_the_domains_of_nvidias_libraries_are_opt_in_but_for_nccl(run, chosen, more):
    command = [RANGES, "domains", "NCCL", "cube", "cuBLASLt", "cuDNN", "CCCL"]
    assert set(rows(run(command, GPUTIME_NVTX_DOMAINS=chosen))) == {"NCCL", "cube", *more}


def test_many_threads_and_deep_ranges_leave_the_stack_in_order(run):
    found = rows(run([RANGES, "limits"]))
    assert (found["worker/left open"], found["deep"], found["after"]) == (3000, 1, 1)


@pytest.mark.parametrize(
    ("settings", "value"),
    [
        ({}, str(LIBRARY.resolve())),
        ({"NVTX_INJECTION64_PATH": "/old/libgputime.so"}, str(LIBRARY.resolve())),
        ({"NVTX_INJECTION64_PATH": "/nsys/libTools.so"}, "/nsys/libTools.so"),
        ({"GPUTIME_NVTX": 0}, "unset"),
        ({"GPUTIME_ENABLE": 0}, "unset"),
    ],
)
def test_the_variable_is_set_unless_another_tool_has_it(run, settings, value):
    assert run([RANGES, "variable"], **settings).stdout == value


def test_the_switch_wins_over_an_inherited_variable(run):
    result = run([RANGES, "names", "a"], GPUTIME_NVTX=0, NVTX_INJECTION64_PATH=LIBRARY)
    assert (result.profiles, result.stderr) == ([], "")


def test_a_child_without_the_preload_stays_inert(run):
    result = run([RANGES, "child_without_preload", *sanitizer_runtime()])
    assert (result.profiles, result.stderr) == ([], "")


@unsanitized("bash is not built for it")
def test_a_shell_keeps_its_variables_and_passes_the_preload_on(run):
    result = run(["bash", "-c", f'"{RANGES}" names "$WORD"; true'], WORD="kept")
    assert rows(result) == {"kept": 1}
