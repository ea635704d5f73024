"""Runs every case and prints the results as Markdown. scripts/gpu-check supplies the arguments."""

from __future__ import annotations

import argparse
import re
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Callable

from . import backends, conformance, dispatch, findings, programs, sensors, slowdown, suites
from .cases import ACCURACY, BACKENDS, COPIES, EACH_TIMED, HANDOVERS, Case, CopyCase
from .judge import TOLERANCE, Comparison, Verdict, judge, judge_copies
from .machine import BUDGET_S, RUN_S, Machine
from .table import Row, judged_row, milliseconds, print_table

NAME_COLUMNS = 60
# The simulator really moves the bytes.
SIMULATED_COPY_BYTES = 1 << 20


def percent(comparison: Comparison) -> str:
    return "none" if comparison.error is None else f"{comparison.error:+.1%}"


def short_name(name: str) -> str:
    return re.sub(r"^void |\b\w+::|\(anonymous namespace\)::|[|`]", "", name)[:NAME_COLUMNS]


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
    plain, profiled = (
        machine.run(command, profiled=on, settings=EACH_TIMED) for on in (False, True)
    )
    verdict = judge(case, plain, profiled)
    busy = percent(verdict.busy) if verdict.busy else ""
    return verdict_row(verdict, times_judged=case.times_judged, more=[busy])


def copy_row(machine: Machine, case: CopyCase) -> Row:
    if machine.simulator:
        case = replace(case, bytes=SIMULATED_COPY_BYTES)
    profiled = machine.run(case.command(machine), profiled=True, settings=EACH_TIMED)
    verdict = judge_copies(case, profiled)
    return verdict_row(verdict, times_judged=True)


def kernel_row(kernel: backends.KernelComparison, faults: Sequence[str] = ()) -> Row:
    figures = (
        str(kernel.calls),
        milliseconds(kernel.gpu.true_ns),
        milliseconds(kernel.gpu.reported_ns),
        percent(kernel.gpu),
        f"{kernel.excess_per_launch_ns / 1e3:+.2f} us",
    )
    return judged_row(figures, faults if kernel.agrees else [*faults, "the times differ"])


def backends_row(excesses: list[tuple[float, bool]], machine: Machine, case: Case) -> Row:
    """Adds to `excesses` how much too long a launch reads, and whether that is after correction."""
    command = case.command(machine)
    cupti = backends.run_with_cupti(machine, command)
    events = machine.run(command, profiled=True, settings=EACH_TIMED)
    (total, *kernels), faults = backends.compare(case, events, cupti)
    if not faults and case.mode != "graph":
        removed = (events.profile or {})["totals"]["dispatch_removed"]
        excesses.append((total.excess_per_launch_ns, removed))
    parts = [(f"`{short_name(kernel.name)}`", kernel_row(kernel)) for kernel in kernels]
    return replace(kernel_row(total, faults), parts=parts)


def torch_profiler_row(machine: Machine, case: Case) -> Row:
    return judged_row((), backends.torch_profiler_faults(machine, case))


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
    excesses: list[tuple[float, bool]] = []
    failures = print_table(machine, headings, BACKENDS, partial(backends_row, excesses))
    if excesses:
        excesses_ns, removed = zip(*excesses)
        print("\n" + dispatch.advice(machine, name_gpu(machine), excesses_ns, removed=all(removed)))
    print("\nA program that starts CUPTI itself, under GPUTIME_BACKEND=cupti:\n")
    return failures + print_table(machine, (), HANDOVERS, torch_profiler_row)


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
    "slowdown": slowdown.check,
    "findings": findings.check,
    "nvml": sensors.check,
    "conformance": check_conformance,
    "hazards": suites.check_hazards,
    "overhead": suites.check_overhead,
}
BUILDERS: dict[str, Sequence[Callable[[Machine], object]]] = {
    "accuracy": [case.build for case in ACCURACY],
    "copies": [programs.copies],
    "backends": [case.build for case in BACKENDS],
    "slowdown": [program.build for program in slowdown.PROGRAMS],
    "nvml": [programs.steady],
    "conformance": [programs.questions],
}


def name_gpu(machine: Machine) -> str:
    # The driver's library is named for its release, as in libcuda.so.580.65.06.
    driver = machine.driver.resolve().name.partition(".so.")[2]
    return f"{machine.gpu}, driver {driver if '.' in driver else 'unknown'}"


def describe(machine: Machine, driver_cuda: str) -> str:
    release = re.search(r"\bV([\d.]+)", machine.execute([machine.nvcc, "--version"]))
    toolkit = f"toolkit {release[1] if release else 'unknown'}"
    if machine.simulator:
        warning = "SIMULATED: no figure below is from a GPU."
        return f"{warning} {machine.gpu}, CUDA {driver_cuda}, {toolkit}."
    return f"{name_gpu(machine)} (CUDA {driver_cuda}), {toolkit}."


def seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise ValueError(text)
    return float(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    for path in ("--library", "--nvcc", "--cuda-include", "--driver", "--folder"):
        parser.add_argument(path, type=Path, required=True)
    parser.add_argument("--simulator", type=Path)
    parser.add_argument("--gpu", required=True)
    parser.add_argument("--driver-cuda", required=True)
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--seconds", dest="run_s", type=seconds, default=RUN_S)
    options = vars(parser.parse_args())
    driver_cuda = options.pop("driver_cuda")
    parts = options.pop("only") or PARTS
    budget_s = BUDGET_S * max(options["run_s"] / RUN_S, 1)
    machine = Machine(**options, deadline_s=time.monotonic() + budget_s)

    print(describe(machine, driver_cuda))
    programs.build_all(machine, (builder for part in parts for builder in BUILDERS.get(part, ())))
    failures = sum(PARTS[part](machine) for part in parts)
    print(f"\nFailed rows: {failures}." if failures else "\nNo row failed.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
