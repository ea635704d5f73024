"""Each row: what is measured, the figure, its baseline from the same run, and its target."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .machine import Machine, Probe

CPU = {"GPUTIME_BACKEND": "cpu"}
BUDGET = {"GPUTIME_BUDGET": "1%"}
LAUNCHES = Probe("launches")


@dataclass(frozen=True)
class Row:
    what: str
    figure: str
    baseline: str
    target: str
    met: bool | None = None


def ratio(what: str, ns: float, baseline_ns: float, most: float) -> Row:
    figure = f"{ns:.1f} ns, {ns / baseline_ns:.2f} x"
    return Row(what, figure, f"{baseline_ns:.1f} ns", f"{most} x", ns <= most * baseline_ns)


def slowdown(what: str, ns: float, baseline_ns: float, most: float | None, unit: str) -> Row:
    share = ns / baseline_ns - 1
    scale = {"us": 1e3, "s": 1e9}[unit]
    baseline = f"{baseline_ns / scale:.2f} {unit}"
    if most is None:
        return Row(what, f"{share:+.2%}", baseline, "none")
    return Row(what, f"{share:+.2%}", baseline, f"{most:.0%}", share <= most)


def own_code(machine: Machine) -> Iterator[Row]:
    """On the null driver. The baseline of a ratio is two calls of clock_gettime."""
    clocks_ns = machine.least(Probe("clocks"), None)
    regions = Probe("regions")
    yield ratio("a nested region's begin and end", machine.least(regions, {}), clocks_ns, 1.0)
    marker_ns = machine.least(regions, None) / 2
    yield Row("a marker without the library", f"{marker_ns:.1f} ns", "", "2 ns", marker_ns <= 2)

    bare_ns = machine.least(LAUNCHES, None)
    off_ns = machine.least(LAUNCHES, {"GPUTIME_ENABLE": "0"}) - bare_ns
    what = "added to a call with `GPUTIME_ENABLE=0`"
    yield Row(what, f"{off_ns:.1f} ns", f"{bare_ns:.1f} ns", "5 ns", off_ns <= 5)
    counted_ns = machine.least(LAUNCHES, CPU) - bare_ns
    yield ratio("added to a launch with `GPUTIME_BACKEND=cpu`", counted_ns, clocks_ns, 1.5)
    yield ratio("own code per timed launch", machine.least(LAUNCHES, {}) - bare_ns, clocks_ns, 3)


def scaling(machine: Machine) -> Iterator[Row]:
    few = Probe("launches-in-regions", names=50, pause_us=8000)
    few_ns = machine.least(few, {})
    yield ratio("two threads against one", machine.least(replace(few, threads=2), {}), few_ns, 1.2)
    many_ns = machine.least(replace(few, names=5000), {})
    yield ratio("5,000 kernels and regions against 50", many_ns, few_ns, 1.2)


def bystanders(machine: Machine) -> Iterator[Row]:
    starts = Probe("starts", rounds=100, per_round=1, pause_us=0)
    bare_ms = machine.least(starts, None) / 1e6
    added_ms = machine.least(starts, {}) / 1e6 - bare_ms
    what = "added to the start of a process without CUDA"
    yield Row(what, f"{added_ms:.2f} ms", f"{bare_ms:.2f} ms", "0.3 ms", added_ms <= 0.3)
    look_ups = Probe("look-ups")
    yield ratio("`dlsym`", machine.least(look_ups, {}), machine.least(look_ups, None), 1.1)
    wakes = machine.once(Probe("wakes-after-launches", rounds=2), {}, null=False)
    yield Row("wake-ups a second with nothing pending", f"{wakes:.1f}", "", "10", wakes <= 10)


def memory(machine: Machine) -> Iterator[Row]:
    fewer = 10_000 if machine.quick else 10_000_000
    small, large = (
        machine.once(Probe("kib-after-launches", per_round=count, names=50), {}) / 1024
        for count in (fewer, 10 * fewer)
    )
    what = f"peak memory at {10 * fewer:,} launches against {fewer:,}"
    yield Row(what, f"{large:.1f} MiB", f"{small:.1f} MiB", "the same", large <= 1.05 * small)


def loops(machine: Machine) -> Iterator[Row]:
    """On the driver. The simulator's launch call is set to 5 us; a GPU runs kernels of 5 us."""
    count = 2000 if machine.quick else 100_000
    loop = Probe("launches-to-the-end", 5, count, 0, kernel_ns=2000 if machine.simulated else 5000)
    cost = {"GPUSIM_LAUNCH_NS": "5000"}
    bare_ns = machine.least(loop, {**cost, "LD_PRELOAD": ""}, null=False)
    for name, settings, most in (("each timed", {}, None), ("`GPUTIME_BUDGET=1%`", BUDGET, 0.03)):
        ns = machine.least(loop, {**cost, **settings}, null=False)
        yield slowdown(f"a loop of 5 us launches, {name}", ns, bare_ns, most, "us")


def driver_calls(machine: Machine) -> Iterator[Row]:
    """A timed launch's share includes starting up, and filling the pool of events."""
    calls, timed = machine.driver_calls(400_000, {})
    del calls["cuLaunchKernel"]
    for kind, count, most in (
        ("records", calls.pop("cuEventRecord"), 2),
        ("elapsed-time reads", calls.pop("cuEventElapsedTime"), 2),
        ("queries", calls.pop("cuEventQuery"), 0.1),
        ("others", sum(calls.values()), 0.2),
    ):
        what = f"driver calls per timed launch: {kind}"
        yield Row(what, f"{count / timed:.3f}", "", str(most), count <= most * timed)
    fewer, more = (machine.driver_calls(count, CPU)[0] for count in (1000, 2000))
    added = (sum((more - fewer).values()) - 1000) / 1000
    yield Row("driver calls per launch that is only counted", f"{added:g}", "", "0", added == 0)
