"""Compares the events and CUPTI back ends, kernel by kernel, over two runs of one program."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from . import programs
from .cases import CUPTI, EACH_TIMED, Case
from .judge import Comparison, failed, measured_region
from .machine import Machine, RowFailedError, Run

# Two runs differ a little in themselves, as the GPU's clock speed moves.
TOLERANCE = 0.05
# What events can't tell from a kernel: its dispatch, and one event.
SLACK_PER_LAUNCH_NS = 4_000
LARGEST_KERNELS = 10


@dataclass(frozen=True)
class KernelComparison:
    name: str
    calls: int
    gpu: Comparison

    @property
    def excess_per_launch_ns(self) -> float:
        return ((self.gpu.reported_ns or 0) - self.gpu.true_ns) / max(self.calls, 1)

    @property
    def agrees(self) -> bool:
        allowed_ns = max(TOLERANCE * self.gpu.true_ns, SLACK_PER_LAUNCH_NS * self.calls)
        reported_ns = self.gpu.reported_ns
        return reported_ns is not None and abs(reported_ns - self.gpu.true_ns) <= allowed_ns


def kernels_of(run: Run) -> dict[str, tuple[int, int | None]]:
    """The calls and GPU time of each kernel of the measured region."""
    profile = run.profile or {}
    found: dict[str, tuple[int, int | None]] = {}
    for share in measured_region(profile)["kernels"]:
        found[profile["kernels"][share["kernel"]]["name"]] = (share["calls"], share["gpu_ns"])
    return found


def run_with_cupti(
    machine: Machine, command: list[object], settings: Mapping[str, str] | None = None
) -> Run:
    run = machine.run(command, profiled=True, settings={**CUPTI, **(settings or {})})
    if "was not found" in run.complaints or (machine.simulator and "can't start" in run.complaints):
        raise programs.RowSkippedError("there is no CUPTI for this driver")
    return run


def compare(case: Case, events: Run, cupti: Run) -> tuple[list[KernelComparison], list[str]]:
    """The total and then the largest kernels, and the faults of the pair of runs as a whole."""
    profile = cupti.profile or {}
    if profile["backend"] != "cupti":
        raise RowFailedError(f"CUPTI was not used: {' '.join(cupti.complaints.split())}")
    ours, true = kernels_of(events), kernels_of(cupti)
    kernels = [
        KernelComparison(name, calls, Comparison(gpu_ns or 0, ours.get(name, (0, None))[1]))
        for name, (calls, gpu_ns) in true.items()
    ]
    kernels.sort(key=lambda kernel: -kernel.gpu.true_ns)
    totals = (measured_region(run.profile or {})["gpu_ns"] or 0 for run in (cupti, events))
    total = KernelComparison("all", sum(kernel.calls for kernel in kernels), Comparison(*totals))
    checks = {
        "output changed": events.output == cupti.output,
        "other kernels": {k: v[0] for k, v in ours.items()} == {k: v[0] for k, v in true.items()},
        "untimed launches": profile["totals"]["timed"] == profile["totals"]["launches"],
        "untimed copies": all(row["timed"] == row["calls"] for row in profile["copies"]),
        "wrong kernels in graphs": bool(profile["graph_kernels"]) == (case.mode == "graph"),
    }
    return [total, *(kernels[:LARGEST_KERNELS] if len(kernels) > 1 else ())], failed(checks)


def torch_profiler_faults(machine: Machine, case: Case) -> list[str]:
    command = case.command(machine)
    plain = machine.run(command, profiled=False)
    profiled = run_with_cupti(machine, command, EACH_TIMED)
    profile = profiled.profile or {}
    totals = profile["totals"]
    checks = {
        f"its records changed from {plain.output} to {profiled.output}": (
            plain.output == profiled.output
        ),
        "it has no records": "profiler_records=0" not in plain.output,
        "not one line on the change to events": profiled.complaints.count("using events from here")
        == 1,
        "untimed launches": totals["timed"] == totals["launches"],
    }
    if case.mode == "graphs":
        graphs = [row for row in profile["kernels"] if row["symbol"].startswith("graph")]
        # As torch_network.py replays it: before the two sessions, in each, and once after each.
        checks["wrong replay count"] = [row["calls"] for row in graphs] == [3 * case.repeats + 2]
        checks["the graph is not named for its kernel"] = any(
            "elementwise" in row["name"] for row in graphs
        )
        checks["CUPTI saw no kernel in the graph"] = bool(profile["graph_kernels"])
    return failed(checks)
