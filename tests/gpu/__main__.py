"""Runs every case and prints the results as Markdown. scripts/gpu-check supplies the arguments."""

from __future__ import annotations

import argparse
import re
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Callable, TypeVar

from . import backends, conformance, programs, suites
from .cases import ACCURACY, BACKENDS, COPIES, CUPTI, SLOWDOWN, TRAINING, Case, CopyCase
from .judge import TOLERANCE, Comparison, Verdict, judge, judge_copies, measured_region
from .machine import Machine, RowFailedError, Run
from .programs import RowSkippedError

SLOWDOWN_RUNS = 3
NAME_COLUMNS = 60
# The simulator really moves the bytes.
SIMULATED_COPY_BYTES = 1 << 20

AnyCase = TypeVar("AnyCase", Case, CopyCase)


@dataclass(frozen=True)
class Row:
    figures: Sequence[str]
    result: str
    failed: bool = False
    parts: Sequence[tuple[str, Row]] = ()


def milliseconds(ns: float | None) -> str:
    return "none" if ns is None else f"{ns / 1e6:.2f} ms"


def percent(comparison: Comparison) -> str:
    return "none" if comparison.error is None else f"{comparison.error:+.1%}"


def short_name(name: str) -> str:
    return re.sub(r"^void |\b\w+::|\(anonymous namespace\)::|[|`]", "", name)[:NAME_COLUMNS]


def judged_row(figures: Sequence[str], faults: Sequence[str], remark: str = "") -> Row:
    if faults:
        return Row(figures, "FAIL: " + ", ".join(faults), failed=True)
    return Row(figures, "pass" + remark)


def verdict_row(verdict: Verdict, *, times_judged: bool, more: Sequence[str] = ()) -> Row:
    figures = (
        str(verdict.count),
        milliseconds(verdict.gpu.true_ns),
        milliseconds(verdict.gpu.reported_ns),
        percent(verdict.gpu),
        percent(verdict.wait),
        *more,
    )
    return judged_row(figures, verdict.faults, "" if times_judged else " (times not judged)")


def accuracy_row(machine: Machine, case: Case) -> Row:
    command = case.command(machine)
    plain, profiled = (machine.run(command, profiled=on) for on in (False, True))
    verdict = judge(case, plain, profiled)
    busy = percent(verdict.busy) if verdict.busy else ""
    return verdict_row(verdict, times_judged=case.times_judged, more=[busy])


def copy_row(machine: Machine, case: CopyCase) -> Row:
    if machine.simulator:
        case = replace(case, bytes=SIMULATED_COPY_BYTES)
    verdict = judge_copies(case, machine.run(case.command(machine), profiled=True))
    return verdict_row(verdict, times_judged=True)


def kernel_row(kernel: backends.KernelComparison, faults: Sequence[str] = ()) -> Row:
    difference_ns = (kernel.gpu.reported_ns or 0) - kernel.gpu.true_ns
    figures = (
        str(kernel.calls),
        milliseconds(kernel.gpu.true_ns),
        milliseconds(kernel.gpu.reported_ns),
        percent(kernel.gpu),
        f"{difference_ns / max(kernel.calls, 1) / 1e3:+.2f} us",
    )
    return judged_row(figures, faults if kernel.agrees else [*faults, "the times differ"])


def backends_row(machine: Machine, case: Case) -> Row:
    command = case.command(machine)
    cupti = backends.run_with_cupti(machine, command)
    (total, *kernels), faults = backends.compare(case, machine.run(command, profiled=True), cupti)
    parts = [(f"`{short_name(kernel.name)}`", kernel_row(kernel)) for kernel in kernels]
    return replace(kernel_row(total, faults), parts=parts)


def torch_profiler_row(machine: Machine, _: Case) -> Row:
    return judged_row((), backends.torch_profiler_faults(machine))


def run_profiled(machine: Machine, case: Case) -> Run:
    if case.settings == CUPTI:
        return backends.run_with_cupti(machine, case.command(machine))
    return machine.run(case.command(machine), profiled=True, settings=case.settings)


@cache
def plain_step_ns(machine: Machine, *command: object) -> int:
    return machine.run(command, profiled=False).times_ns["step_ns"]


def training_row(machine: Machine, case: Case) -> Row:
    plain_ns = plain_step_ns(machine, *case.command(machine))
    run = run_profiled(machine, case)
    step_ns = run.times_ns["step_ns"]
    launches = measured_region(run.profile or {})["launches"] // case.repeats
    figures = (str(launches), milliseconds(plain_ns), milliseconds(step_ns))
    return Row((*figures, percent(Comparison(plain_ns, step_ns))), "measured")


def slowdown_row(machine: Machine, case: Case) -> Row:
    command = case.command(machine)
    # In turns, so that a change in the machine's load falls on both sides.
    walls_ns = [
        [
            run.times_ns["wall_ns"]
            for run in (machine.run(command, profiled=False), run_profiled(machine, case))
        ]
        for _ in range(SLOWDOWN_RUNS)
    ]
    plain_ns, profiled_ns = (statistics.median(side) for side in zip(*walls_ns))
    figures = (
        str(case.repeats),
        milliseconds(plain_ns),
        milliseconds(profiled_ns),
        f"{(profiled_ns - plain_ns) / case.repeats / 1e3:+.2f} us",
        percent(Comparison(round(plain_ns), round(profiled_ns))),
    )
    return Row(figures, "measured")


def print_row(name: str, row: Row) -> int:
    print("| " + " | ".join((name, *row.figures, row.result)) + " |", flush=True)
    return row.failed + sum(print_row(*part) for part in row.parts)


def print_table(
    machine: Machine,
    headings: Sequence[str],
    cases: Sequence[AnyCase],
    measure: Callable[[Machine, AnyCase], Row],
) -> int:
    """Prints each row as it is measured, and returns how many failed."""
    print("| " + " | ".join(("Case", *headings, "Result")) + " |")
    print(f"|---|{'--:|' * len(headings)}---|")
    blanks = [""] * len(headings)
    failures = 0
    for case in cases:
        try:
            row = measure(machine, case)
        except RowSkippedError as reason:
            row = Row(blanks, f"skipped: {reason}")
        except RowFailedError as error:
            reason_line, _, details = str(error).partition("\n")
            sys.stderr.write(details)
            row = Row(blanks, f"FAIL: {reason_line}", failed=True)
        failures += print_row(case.name, row)
    return failures


def check_accuracy(machine: Machine) -> int:
    print(f"\nAccuracy; a judged time passes within {TOLERANCE:.0%}:\n")
    headings = ("Launches", "True GPU time", "Reported", "Error", "Wait error", "Busy error")
    return print_table(machine, headings, ACCURACY, accuracy_row)


def check_copies(machine: Machine) -> int:
    print("\nCopies:\n")
    headings = ("Copies", "True GPU time", "Reported", "Error", "Wait error")
    return print_table(machine, headings, COPIES, copy_row)


def check_backends(machine: Machine) -> int:
    slack_us = backends.SLACK_PER_LAUNCH_NS / 1e3
    print(f"\nEvents against CUPTI; within {backends.TOLERANCE:.0%} or {slack_us:g} us a launch:\n")
    headings = ("Launches", "CUPTI", "Events", "Difference", "Per launch")
    failures = print_table(machine, headings, BACKENDS, backends_row)
    print("\nA program that starts CUPTI itself, under GPUTIME_BACKEND=cupti:\n")
    case = Case("torch.profiler", programs.pytorch_network, 3)
    return failures + print_table(machine, (), [case], torch_profiler_row)


def check_slowdown(machine: Machine) -> int:
    print(f"\nSlowdown of a loop of queued launches, median of {SLOWDOWN_RUNS} runs:\n")
    headings = ("Launches", "Without", "With", "Per launch", "Slowdown")
    failures = print_table(machine, headings, SLOWDOWN, slowdown_row)
    print("\nSlowdown of a training step, once it is steady:\n")
    step_headings = ("Launches a step", "Without", "With", "Slowdown")
    return failures + print_table(machine, step_headings, TRAINING, training_row)


def check_conformance(machine: Machine) -> int:
    answers = conformance.ask(machine)
    others = [answer for answer in answers if answer.given != answer.simulated]
    print(f"\nThe driver and the simulator agree on {len(answers) - len(others)}", end=" ")
    print(f"of {len(answers)} questions.")
    if others:
        print("\n| Case | Simulator | Driver | Result |\n|---|---|---|---|")
    for answer in others:
        result = "pass (stricter on purpose)" if answer.conforms else "FAIL: they differ"
        print(f"| {answer.question} | {answer.simulated} | {answer.given} | {result} |")
    return sum(not answer.conforms for answer in others)


PARTS = {
    "accuracy": check_accuracy,
    "copies": check_copies,
    "backends": check_backends,
    "slowdown": check_slowdown,
    "conformance": check_conformance,
    "hazards": suites.check_hazards,
    "overhead": suites.check_overhead,
}
BUILDERS: dict[str, Sequence[Callable[[Machine], object]]] = {
    "accuracy": [case.build for case in ACCURACY],
    "copies": [programs.copies],
    "backends": [case.build for case in BACKENDS],
    "slowdown": [case.build for case in (*SLOWDOWN, *TRAINING)],
    "conformance": [programs.questions],
}


def describe(machine: Machine, gpu: str, driver_cuda: str) -> str:
    release = re.search(r"\bV([\d.]+)", machine.execute([machine.nvcc, "--version"]))
    toolkit = f"toolkit {release[1] if release else 'unknown'}"
    if machine.simulator:
        return f"SIMULATED: no figure below is from a GPU. {gpu}, CUDA {driver_cuda}, {toolkit}."
    # The driver's library is named for its release, as in libcuda.so.580.65.06.
    driver = machine.driver.resolve().name.partition(".so.")[2]
    return (
        f"{gpu}, driver {driver if '.' in driver else 'unknown'} (CUDA {driver_cuda}), {toolkit}."
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    for path in ("--library", "--nvcc", "--cuda-include", "--driver", "--folder"):
        parser.add_argument(path, type=Path, required=True)
    parser.add_argument("--simulator", type=Path)
    parser.add_argument("--gpu", required=True)
    parser.add_argument("--driver-cuda", required=True)
    parser.add_argument("--only", action="append", choices=PARTS)
    options = vars(parser.parse_args())
    gpu, driver_cuda = options.pop("gpu"), options.pop("driver_cuda")
    parts = options.pop("only") or PARTS
    machine = Machine(**options)

    print(describe(machine, gpu, driver_cuda))
    programs.build_all(machine, (builder for part in parts for builder in BUILDERS.get(part, ())))
    failures = sum(PARTS[part](machine) for part in parts)
    print(f"\nFailed rows: {failures}." if failures else "\nNo row failed.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
