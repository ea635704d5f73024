"""Measures how much longer a steady step takes with each way of profiling.

Each run is a new process that has the GPU to itself: the budget goes by wall time, so a process
that stood still during the others' turns would spend more in its own.
"""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from . import backends, programs
from .cases import CUPTI, EACH_TIMED
from .machine import Machine, Run
from .table import Row, milliseconds, print_table, row_or_reason

TARGET = 0.005
# Turns go on until the interval reaches no further than this to either side.
RESOLUTION = 0.002
LEAST_TURNS = 4
MOST_TURNS = 20
OTHER_TURNS = 2
# Student's t at 95%, by degrees of freedom from 1. Beyond these the last is a little wide.
STUDENT_T = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18)
# Without it the simulator's events would cost nothing.
SIMULATED_COSTS = {"GPUSIM_MODEL": "h100"}


@dataclass(frozen=True)
class Program:
    name: str
    build: Callable[[Machine], list[object]]
    mode: str
    # No further turn is begun after this many times a run's length.
    allowance: int = 10


PROGRAMS = (
    Program("PyTorch training", programs.pytorch_network, "steady", allowance=40),
    Program("1,000 launches ahead", programs.steady, "ahead"),
    Program("graphs", programs.steady, "graphs"),
)


@dataclass(frozen=True)
class Estimate:
    """A slowdown, as a part of the step without a profiler, with its 95% interval."""

    mean: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        if self.low > TARGET:
            return f"FAIL: over {TARGET:.1%}"
        return "pass" if self.high <= TARGET else "can't tell"


def estimate(pairs_ns: Sequence[tuple[float, float]]) -> Estimate:
    """From pairs of neighbouring runs, without and with the profiler."""
    ratios = [math.log(profiled / plain) for plain, profiled in pairs_ns]
    factor = STUDENT_T[min(len(ratios) - 1, len(STUDENT_T)) - 1]
    margin = factor * statistics.stdev(ratios) / math.sqrt(len(ratios))
    mean = statistics.mean(ratios)
    return Estimate(*(math.expm1(value) for value in (mean, mean - margin, mean + margin)))


def run_once(machine: Machine, program: Program, settings: Mapping[str, str] | None) -> Run:
    """Without the library if there are no settings."""
    command = [*program.build(machine), program.mode, round(machine.run_s * 1000)]
    costs = SIMULATED_COSTS if machine.simulator else {}
    if settings == CUPTI:
        return backends.run_with_cupti(machine, command, costs)
    profiled = settings is not None
    return machine.run(command, profiled=profiled, settings={**costs, **(settings or {})})


def take_turns(
    plain: Callable[[], int], profiled: Callable[[], int], allowance_s: float
) -> list[tuple[int, int]]:
    """Each side goes first as often, so that a drift in the machine's speed falls on both."""
    end_s = time.monotonic() + allowance_s
    pairs: list[tuple[int, int]] = []
    while len(pairs) < MOST_TURNS:
        pairs.append((plain(), profiled()))
        profiled_ns = profiled()
        pairs.append((plain(), profiled_ns))
        found = estimate(pairs)
        settled = found.high - found.low <= 2 * RESOLUTION or time.monotonic() > end_s
        if len(pairs) >= LEAST_TURNS and settled:
            break
    return pairs


def figures_of(pairs_ns: Sequence[tuple[float, float]], *, interval: bool) -> list[str]:
    found = estimate(pairs_ns)
    return [
        str(len(pairs_ns)),
        *(milliseconds(statistics.mean(side)) for side in zip(*pairs_ns)),
        f"{found.mean:+.2%}",
        f"{found.low:+.2%} to {found.high:+.2%}" if interval else "",
    ]


def other_row(plain_ns: float, profiled: Callable[[], Run]) -> Row:
    """These cost so much more that two runs will do, against the mean of the plain ones."""
    runs = [profiled() for _ in range(OTHER_TURNS)]
    pairs = [(plain_ns, run.times_ns["step_ns"]) for run in runs]
    # Launches that go untimed, as when the collector falls behind, make the figure too low.
    totals = [run.profile["totals"] for run in runs if run.profile]
    timed = min((row["timed"] / row["launches"] for row in totals), default=1)
    remark = f", but only {timed:.0%} were timed" if timed < 0.99 else ""
    return Row(figures_of(pairs, interval=False), "measured" + remark)


def program_row(machine: Machine, program: Program) -> Row:
    side = partial(run_once, machine, program)
    pairs = take_turns(
        lambda: side(None).times_ns["step_ns"],
        lambda: side({}).times_ns["step_ns"],
        program.allowance * machine.run_s,
    )
    others = {"each launch timed": partial(side, EACH_TIMED), "CUPTI": partial(side, CUPTI)}
    if program.build is programs.pytorch_network:
        others["torch.profiler"] = partial(run_once, machine, replace(program, mode="traced"), None)
    figures = figures_of(pairs, interval=True)
    plain_ns = statistics.mean(plain for plain, _ in pairs)
    parts = [
        (f"{program.name}, {name}", row_or_reason(partial(other_row, plain_ns, run), len(figures)))
        for name, run in others.items()
    ]
    verdict = estimate(pairs).verdict
    return Row(figures, verdict, verdict.startswith("FAIL"), parts)


def check(machine: Machine) -> int:
    print(f"\nSlowdown of a steady step; with no setting it passes at {TARGET:.1%} or less:\n")
    headings = ("Runs", "Without", "With", "Slowdown", "95% interval")
    return print_table(machine, headings, PROGRAMS, program_row)
