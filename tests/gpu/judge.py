"""Compares a profile with the truth of its case."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .cases import Case, CopyCase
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
    count: int
    gpu: Comparison
    wait: Comparison
    faults: list[str]
    busy: Comparison | None = None


def count_is_right(case: Case, measured: int, total: int) -> bool:
    if case.launch_ns is not None:
        return measured == case.repeats and total == case.repeats + WARM_UP_LAUNCHES
    return measured >= case.repeats * case.least_launches and measured % case.repeats == 0


def measured_region(profile: dict[str, Any]) -> dict[str, Any]:
    for region in profile.get("regions", ()):
        if region["path"] == ["measured"]:
            return dict(region)
    raise RowFailedError("the profile lacks the measured region")


def failed(checks: dict[str, bool]) -> list[str]:
    return [fault for fault, ok in checks.items() if not ok]


def compare_busy_time(case: Case, profile: dict[str, Any]) -> Comparison | None:
    """The device's figure is for the whole run, so it has a truth only where all kernels spin."""
    if case.launch_ns is None:
        return None
    in_turn = case.repeats // 2 if case.mode == "pair" else case.repeats
    device: dict[str, Any] = next(iter(profile.get("devices", ())), {})
    return Comparison((in_turn + WARM_UP_LAUNCHES) * case.launch_ns, device.get("busy_ns"))


def judge(case: Case, plain: Run, profiled: Run) -> Verdict:
    profile = profiled.profile or {}
    region = measured_region(profile)
    totals = profile["totals"]

    if case.launch_ns is None:
        true_gpu_ns = profiled.times_ns["span_ns"]
    else:
        true_gpu_ns = case.repeats * case.launch_ns
    gpu = Comparison(true_gpu_ns, region["gpu_ns"])
    wait = Comparison(profiled.times_ns["wait_ns"], region["sync_ns"])
    busy = compare_busy_time(case, profile)
    has_graph_row = any(row["symbol"].startswith("graph") for row in profile["kernels"])

    checks = {
        "output changed": profiled.output == plain.output,
        "profile incomplete": profile["complete"],
        "wrong launch count": count_is_right(case, region["launches"], totals["launches"]),
        "untimed launches": totals["timed"] == totals["launches"],
        "wrong kind of launch": has_graph_row == (case.mode == "graph"),
        "wrong GPU time": gpu.is_close() or not case.times_judged,
        "wrong wait": wait.is_close() or not case.times_judged,
        "wrong busy time": not busy or busy.is_close() or not case.times_judged,
    }
    return Verdict(region["launches"], gpu, wait, failed(checks), busy)


def judge_copies(case: CopyCase, profiled: Run) -> Verdict:
    profile = profiled.profile or {}
    rows = [row for row in profile.get("copies", ()) if row["kind"] == case.kind]
    calls, size, gpu_ns = (sum(row[k] or 0 for row in rows) for k in ("calls", "bytes", "gpu_ns"))
    gpu = Comparison(profiled.times_ns["span_ns"], gpu_ns or None)
    wait = Comparison(profiled.times_ns["wait_ns"], measured_region(profile)["sync_ns"])
    checks = {
        "wrong copy count": calls == case.repeats,
        "wrong bytes": size == case.repeats * case.bytes,
        "wrong GPU time": gpu.is_close(),
        "wrong wait": wait.is_close(),
    }
    return Verdict(calls, gpu, wait, failed(checks))
