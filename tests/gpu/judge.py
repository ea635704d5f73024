"""Compares a profile with the truth of its case."""

from __future__ import annotations

from dataclasses import dataclass

from .cases import Case
from .machine import RowFailedError, Run

TOLERANCE = 0.03
# What each spinning program launches before its measured region.
WARM_UP_LAUNCHES = 1


@dataclass(frozen=True)
class Comparison:
    true_ns: int
    reported_ns: int | None

    @property
    def error(self) -> float | None:
        """Relative to the truth, and None if the report has no figure."""
        if self.reported_ns is None:
            return None
        return (self.reported_ns - self.true_ns) / max(self.true_ns, 1)

    def is_close(self) -> bool:
        return self.error is not None and abs(self.error) <= TOLERANCE


@dataclass(frozen=True)
class Verdict:
    launches: int
    gpu: Comparison
    wait: Comparison
    faults: list[str]


def count_is_right(case: Case, measured: int, total: int) -> bool:
    if case.launch_ns is not None:
        return measured == case.repeats and total == case.repeats + WARM_UP_LAUNCHES
    return measured >= case.repeats * case.least_launches and measured % case.repeats == 0


def judge(case: Case, plain: Run, profiled: Run) -> Verdict:
    profile = profiled.profile or {}
    region = next((r for r in profile.get("regions", ()) if r["path"] == ["measured"]), None)
    if region is None:
        raise RowFailedError("the profile lacks the measured region")
    totals = profile["totals"]

    if case.launch_ns is None:
        true_gpu_ns = profiled.times_ns["span_ns"]
    else:
        true_gpu_ns = case.repeats * case.launch_ns
    gpu = Comparison(true_gpu_ns, region["gpu_ns"])
    wait = Comparison(profiled.times_ns["wait_ns"], region["sync_ns"])
    has_graph_row = any(row["symbol"].startswith("graph") for row in profile["kernels"])

    checks = {
        "output changed": profiled.output == plain.output,
        "profile incomplete": profile["complete"],
        "wrong launch count": count_is_right(case, region["launches"], totals["launches"]),
        "untimed launches": totals["timed"] == totals["launches"],
        "wrong kind of launch": has_graph_row == (case.mode == "graph"),
        "wrong GPU time": gpu.is_close() or not case.times_judged,
        "wrong wait": wait.is_close() or not case.times_judged,
    }
    return Verdict(region["launches"], gpu, wait, [fault for fault, ok in checks.items() if not ok])
