import dataclasses
import itertools
import random
import re
import subprocess
import time
from pathlib import Path

import pytest
from script_runner import BUILD, needs_nvcc_13, run_script, unsanitized

from cupti import libraries
from gpu import backends, conformance, dispatch, findings, sensors, slowdown, suites
from gpu.cases import Case, CopyCase
from gpu.judge import judge, judge_copies
from gpu.machine import Machine, RowFailedError
from gpu.programs import driver_api

pytestmark = unsanitized


# The other parts run suites that have their own tests.
OWN_PARTS = [
    word
    for part in ("accuracy", "copies", "backends", "slowdown", "findings", "nvml", "conformance")
    for word in ("--only", part)
]


def results(table):
    """The last column of each row, by the case's name."""
    rows = [line.strip("|").split("|") for line in table.splitlines() if line.startswith("| ")]
    return {row[0].strip(): row[-1].strip() for row in rows if row[0] != " Case "}


def test_without_a_gpu_it_says_so_and_exits_77():
    result = run_script("gpu-check", CUDA_VISIBLE_DEVICES="")
    assert (result.returncode, result.stdout) == (77, "")
    assert "no GPU found" in result.stderr


@needs_nvcc_13
def test_it_passes_on_the_simulator_and_says_what_that_cannot_run():
    result = run_script(
        "gpu-check",
        "--simulator",
        *OWN_PARTS,
        "--seconds",
        "2",
        GPUTIME_BACKEND="cpu",
        GPUTIME_CUPTI=str(libraries.simulated()),
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.startswith("SIMULATED")
    # On the virtual clock, a program can outrun the collector.
    table = re.sub(r", but only \d+% were timed", "", result.stdout)
    assert results(table) == {
        "static runtime, 1 ms": "skipped: the static runtime needs a real driver",
        "shared runtime, 1 ms": "pass",
        "per-thread stream, 1 ms": "pass",
        "driver API, 1 ms": "pass",
        "captured graph, 4 x 1 ms": "pass",
        "cuBLAS SGEMM": "skipped: cuBLAS needs a real driver",
        "PyTorch mm and relu": "skipped: PyTorch needs a real driver",
        "two streams, 1 ms": "pass",
        "idle stream, 10 ms": "pass",
        "queued, 20 us": "pass (times not judged)",
        "idle stream, 5 us": "pass (times not judged)",
        "pinned to the device, 64 MiB": "pass",
        "device to pinned, 64 MiB": "pass",
        "device to pageable, blocking, 64 MiB": "pass",
        "within the device, 1 GiB": "pass",
        "memset, 2 GiB": "pass",
        "per-thread stream, 20 us": "pass",
        "driver API, 5 us": "pass",
        "5 us on an idle stream": "pass",
        "graph of 4 x 1 ms": "pass",
        "static runtime, 100 us": "skipped: the static runtime needs a real driver",
        "PyTorch training": "skipped: PyTorch needs a real driver",
        "torch.profiler twice": "skipped: PyTorch needs a real driver",
        "torch.profiler twice, with graphs": "skipped: PyTorch needs a real driver",
        "1,000 launches ahead": "pass",
        "1,000 launches ahead, each launch timed": "measured",
        "1,000 launches ahead, CUPTI": "measured",
        "graphs": "pass",
        "graphs, each launch timed": "measured",
        "graphs, CUPTI": "measured",
        **{fault.name: "skipped: PyTorch needs a real driver" for fault in findings.FAULTS},
        "readings against nvidia-smi": "pass",
        "memory that grows": "skipped: memory that NVML sees needs a real driver",
        "another process from half way": "skipped: sharing a GPU needs a real driver",
    }
    assert '    {80, 0, "Simulated GPU, ' in result.stdout


@needs_nvcc_13
def test_it_fails_on_a_library_whose_report_is_wrong(tmp_path):
    library = tmp_path / "libwrong.so"
    source = Path(__file__).with_name("wrong_report.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    result = run_script("gpu-check", "--simulator", "--library", library, "--only", "accuracy")
    assert result.returncode == 1, result.stdout + result.stderr
    rows = results(result.stdout)
    assert rows["shared runtime, 1 ms"].startswith("FAIL: wrong GPU time")
    assert rows["idle stream, 5 us"] == "FAIL: wrong launch count"


CASE = Case("driver API", driver_api, repeats=20, launch_ns=1_000_000)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    return Machine(
        library=BUILD / "libgputime.so",
        nvcc=Path("nvcc"),
        cuda_include=Path(run_script("find-cuda").stdout.strip()),
        driver=BUILD / "tests/sim/libcuda.so.1",
        folder=tmp_path_factory.mktemp("gpu-check"),
        simulator=BUILD / "tests/sim",
    )


@pytest.fixture
def runs(machine):
    return [machine.run(CASE.command(machine), profiled=on) for on in (False, True)]


@pytest.mark.parametrize(
    ("part", "key", "spoil", "fault"),
    [
        ("region", "gpu_ns", lambda ns: ns * 104 // 100, "wrong GPU time"),
        ("region", "gpu_ns", lambda ns: ns * 96 // 100, "wrong GPU time"),
        ("region", "gpu_ns", lambda ns: None, "wrong GPU time"),
        ("region", "sync_ns", lambda ns: ns // 2, "wrong wait"),
        ("region", "launches", lambda count: count * 2, "wrong launch count"),
        ("device", "busy_ns", lambda ns: ns * 104 // 100, "wrong busy time"),
        ("totals", "timed", lambda count: count - 1, "untimed launches"),
        ("kernel", "symbol", lambda symbol: "graph", "wrong kind of launch"),
        ("profile", "complete", lambda complete: False, "profile incomplete"),
    ],
)
def test_each_kind_of_wrong_figure_is_named(runs, part, key, spoil, fault):
    assert judge(CASE, *runs).faults == []
    profile = runs[1].profile
    figures = {
        "profile": profile,
        "totals": profile["totals"],
        "device": profile["devices"][0],
        "kernel": profile["kernels"][0],
        "region": next(row for row in profile["regions"] if row["path"] == ["measured"]),
    }[part]
    figures[key] = spoil(figures[key])
    assert judge(CASE, *runs).faults == [fault]


@pytest.mark.parametrize(
    ("key", "fault"),
    [("calls", "wrong copy count"), ("bytes", "wrong bytes"), ("gpu_ns", "wrong GPU time")],
)
def test_each_wrong_figure_of_a_copy_is_named(machine, key, fault):
    case = CopyCase("to the device", "htod", "htod", bytes=1 << 20)
    profiled = machine.run(case.command(machine), profiled=True)
    assert judge_copies(case, profiled).faults == []
    (row,) = (row for row in profiled.profile["copies"] if row["kind"] == "htod")
    row[key] *= 2
    assert judge_copies(case, profiled).faults == [fault]


def test_back_ends_that_disagree_on_a_kernel_are_found(machine, runs, monkeypatch):
    monkeypatch.setenv("GPUTIME_CUPTI", str(libraries.simulated()))
    events, cupti = runs[1], backends.run_with_cupti(machine, CASE.command(machine))
    (total,), faults = backends.compare(CASE, events, cupti)
    assert (total.agrees, faults) == (True, [])
    region = next(row for row in events.profile["regions"] if row["path"] == ["measured"])
    region["gpu_ns"] = region["gpu_ns"] * 106 // 100
    region["kernels"][0]["calls"] += 1
    (total,), faults = backends.compare(CASE, events, cupti)
    assert (total.agrees, faults) == (False, ["other kernels"])
    with pytest.raises(RowFailedError, match="CUPTI was not used"):
        backends.compare(CASE, events, events)


def test_the_row_for_a_new_architecture_has_the_mean_excess(machine):
    excesses_ns = [1800, 1810, 1640, 1240, 1150]
    advice = dispatch.advice(machine, "A GPU", excesses_ns, removed=False)
    assert advice.endswith('{80, 1550, "A GPU: 1.15 to 1.81 us in 5 programs"},')
    assert "{" not in dispatch.advice(machine, "A GPU", excesses_ns, removed=True)


def measure_slowdown(seed, true_slowdown, noise):
    """On a machine that also gets 0.05% slower with each run."""
    chance, runs = random.Random(seed), itertools.count()

    def side(factor):
        return lambda: 1e7 * factor * (1 + 0.0005 * next(runs)) * chance.gauss(1, noise)

    return slowdown.estimate(slowdown.take_turns(side(1), side(1 + true_slowdown), 1000))


def test_the_interval_holds_the_true_slowdown_and_tells_it_from_the_target():
    for true_slowdown, verdict in ((0.001, "pass"), (0.01, "FAIL: over 0.5%")):
        found = [measure_slowdown(seed, true_slowdown, 0.002) for seed in range(200)]
        assert sum(one.low <= true_slowdown <= one.high for one in found) >= 180
        assert sum(one.verdict == verdict for one in found) >= 190


def test_a_noisy_machine_gives_no_verdict_on_the_slowdown():
    verdicts = [measure_slowdown(seed, 0.004, 0.05).verdict for seed in range(100)]
    assert verdicts.count("can't tell") >= 90


@pytest.mark.parametrize(
    ("word", "code"),
    [
        ("loader", "in enumerate(loader"),
        ("dataset", "time.sleep("),
        ("item", ".item()"),
        ("checkpoint", "torch.save("),
        ("garbage", "gc.collect()"),
    ],
)
def test_only_the_faults_own_line_passes_as_the_first_finding(word, code):
    fault = findings.Fault(word, word)
    line = int(fault.place.split(":")[1])
    assert code in findings.SCRIPT.read_text().splitlines()[line - 1]
    right = {"file": "gpu/torch_faults.py", "line": line, "gain_ppm": 200_000}
    wrong = {**right, "line": line + 1}
    rows = [findings.judge(fault, {"findings": rows}) for rows in ([right], [wrong, right], [])]
    assert [row.failed for row in rows] == [False, True, True]
    assert findings.judge(findings.FAULTS[0], {"findings": [right]}).failed


def test_readings_that_nvidia_smi_contradicts_are_named(machine):
    (device,) = sensors.run_steady(machine, "ahead", 3).profile["devices"]
    answer = sensors.SIMULATED_ANSWER
    for old, new, faults in (
        ("700.00", "[N/A]", []),
        ("700.00", "350.00", ["wrong power limit"]),
        (":01:", ":02:", ["wrong bus id"]),
        ("GPU-6", "GPU-7", ["nvidia-smi has no GPU of that UUID"]),
    ):
        assert sensors.compare(device, answer.replace(old, new)) == faults


def test_the_simulator_gives_the_answers_on_file(machine):
    answers = conformance.ask(machine)
    assert len(answers) > 90
    assert [answer for answer in answers if answer.given != answer.simulated] == []


def test_a_driver_that_answers_otherwise_or_fails_does_not_conform(machine, monkeypatch):
    monkeypatch.setenv("GPUSIM_HIDE", "cuInit")
    monkeypatch.setenv("GPUSIM_FAIL", "cuMemFree:1")
    assert {a.question: a.given for a in conformance.ask(machine) if not a.conforms} == {
        "look-up: 'cuInit' at 2000": "not found",
        "waits: cuMemFree": "no answer",
        "copies: how the program ended": (
            "questions ended with status 1 cuMemFree_v2(other) returned 999"
        ),
    }


def test_a_change_in_the_programs_output_is_a_fault(runs):
    runs[1].output.append("kernels_run=1")
    assert judge(CASE, *runs).faults == ["output changed"]


def test_a_suite_that_fails_is_a_failed_row_and_shows_its_output(machine, capsys):
    def failing(machine):
        return machine.execute(["sh", "-c", "echo 1 failed; exit 1"])

    assert suites.report("Title", failing, machine) == 1
    printed = capsys.readouterr()
    assert "FAIL: sh ended with status 1" in printed.out
    assert "1 failed" in printed.err


def test_a_run_without_a_profile_fails_its_row(machine):
    with pytest.raises(RowFailedError, match="0 profiles"):
        machine.run(["true"], profiled=True)


def test_a_program_that_hangs_is_stopped_at_the_deadline(machine):
    hurried = dataclasses.replace(machine, deadline_s=time.monotonic() + 0.2)
    with pytest.raises(RowFailedError, match=r"did not end|were spent"):
        hurried.execute(["sleep", "1000"])
