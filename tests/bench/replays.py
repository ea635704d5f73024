"""The recorded runs, looped, in the simulator's own time."""

from __future__ import annotations

from collections.abc import Iterator

import harness
from replay import always_on, player

from .machine import Machine
from .rows import Row, slowdown

LOOP_NS = 120 * harness.SECOND


def within(what: str, error: float, baseline: str, most: float, unit: str) -> Row:
    return Row(
        what, f"{100 * error:+.2f}{unit}", baseline, f"{100 * most:g}{unit}", abs(error) <= most
    )


def rows_of(name: str, runs: always_on.Comparison) -> Iterator[Row]:
    alone_ns = player.duration_ns(runs.alone)
    what = f"{name}: slowdown, with {runs.timed_share:.1%} timed"
    yield slowdown(what, player.duration_ns(runs.default), alone_ns, 0.005, "s")
    yield within(f"{name}: kernel time", runs.kernel_time_error, "each timed", 0.02, "%")
    worst = runs.worst_error_of_ten_largest
    yield within(f"{name}: worst of the ten largest", worst, "each timed", 0.05, "%")
    truth = f"{runs.true_busy_share:.1%}"
    yield within(f"{name}: busy share", runs.busy_share_error, truth, 0.03, " points")
    ours, theirs = map(always_on.verdict_of, (runs.default, runs.each_timed))
    yield Row(f"{name}: verdict", ours, theirs, "the same", ours == theirs)
    for label, run in (("", runs.default), (", `GPUTIME_BUDGET=off`", runs.each_timed)):
        error = runs.stated_cost(run) - runs.slowdown(run)
        truth = f"{runs.slowdown(run):.2%}"
        yield within(f"{name}: stated cost{label}", error, truth, 0.003, " points")


def replays(machine: Machine) -> Iterator[Row]:
    names = always_on.recordings()
    if not names:
        yield Row("replayed recordings", "skipped: ../shared/traces is absent", "", "")
    for name in names[:1] if machine.quick else names:
        runs = always_on.compare(machine.folder, name, 0 if machine.quick else LOOP_NS)
        yield from rows_of(name.removeprefix("workloads/"), runs)
