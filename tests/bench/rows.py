"""Each row: what is measured, the figure, its baseline from the same run, and its target."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from .machine import Machine, Probe

EACH = {"GPUTIME_BUDGET": "off"}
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
    return Row(what, f"{share:+.2%}", baseline, f"{100 * most:g}%", share <= most)


def own_code(machine: Machine) -> Iterator[Row]:
    """On the null driver. The baseline of a ratio is two calls of clock_gettime."""
    regions = Probe("regions")
    clocks_ns, region_ns, markers_ns, bare_ns, *launch_ns = machine.least(
        (Probe("clocks"), None),
        (regions, {}),
        (regions, None),
        *((LAUNCHES, settings) for settings in (None, {"GPUTIME_ENABLE": "0"}, {}, EACH)),
    )
    off_ns, counted_ns, timed_ns = (ns - bare_ns for ns in launch_ns)
    yield ratio("a nested region's begin and end", region_ns, clocks_ns, 1.0)
    yield Row(
        "a marker without the library", f"{markers_ns / 2:.1f} ns", "", "2 ns", markers_ns <= 4
    )
    what = "added to a call with `GPUTIME_ENABLE=0`"
    yield Row(what, f"{off_ns:.1f} ns", f"{bare_ns:.1f} ns", "5 ns", off_ns <= 5)
    yield ratio("added to a launch that is only counted", counted_ns, clocks_ns, 1.5)
    yield ratio("own code per timed launch", timed_ns, clocks_ns, 3)


def scaling(machine: Machine) -> Iterator[Row]:
    few = Probe("launches-in-regions", names=50, pause_us=8000)
    few_ns, two_ns, many_ns = machine.least(
        (few, {}), (replace(few, threads=2), {}), (replace(few, names=5000), {})
    )
    yield ratio("two threads against one", two_ns, few_ns, 1.2)
    yield ratio("5,000 kernels and regions against 50", many_ns, few_ns, 1.2)


def bystanders(machine: Machine) -> Iterator[Row]:
    starts = Probe("starts", rounds=100, per_round=1, pause_us=0)
    bare_ms, loaded_ms = (ns / 1e6 for ns in machine.least((starts, None), (starts, {})))
    added_ms = loaded_ms - bare_ms
    what = "added to the start of a process without CUDA"
    yield Row(what, f"{added_ms:.2f} ms", f"{bare_ms:.2f} ms", "0.3 ms", added_ms <= 0.3)
    bare_ns, wrapped_ns = machine.least((Probe("look-ups"), None), (Probe("look-ups"), {}))
    yield ratio("`dlsym`", wrapped_ns, bare_ns, 1.1)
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
    loop = Probe("launches-to-the-end", 30, 4000, 0, kernel_ns=2000 if machine.simulated else 5000)
    sides: list[dict[str, str]] = [{"LD_PRELOAD": ""}, EACH, {}]
    bare_ns, each_ns, budget_ns = machine.least(
        *((loop, {"GPUSIM_LAUNCH_NS": "5000", **side}) for side in sides), null=False
    )
    yield slowdown("a loop of 5 us launches, each timed", each_ns, bare_ns, None, "us")
    yield slowdown("a loop of 5 us launches", budget_ns, bare_ns, 0.02, "us")


def driver_calls(machine: Machine) -> Iterator[Row]:
    """A timed launch's share includes starting up, and filling the pool of events."""
    calls, timed = machine.driver_calls(400_000, EACH)
    del calls["cuLaunchKernel"]
    for kind, count, most in (
        ("records", calls.pop("cuEventRecord"), 2),
        ("elapsed-time reads", calls.pop("cuEventElapsedTime"), 2),
        ("queries", calls.pop("cuEventQuery"), 0.1),
        ("others", sum(calls.values()), 0.2),
    ):
        what = f"driver calls per timed launch: {kind}"
        yield Row(what, f"{count / timed:.3f}", "", str(most), count <= most * timed)
    runs = [machine.driver_calls(count, {}) for count in (100_000, 200_000)]
    # The collector's queries and reads are for the timed launches, and on its own thread.
    fewer, more = (
        calls["cuEventRecord"]
        - 2 * timed
        + calls["cuLaunchKernel"]
        + calls["cuStreamIsCapturing"]
        + calls["cuStreamGetCtx"]
        for calls, timed in runs
    )
    added = (more - fewer - 100_000) / 100_000
    yield Row("driver calls per launch that is only counted", f"{added:g}", "", "0", added == 0)
