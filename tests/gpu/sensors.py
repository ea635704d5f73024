"""Compares what the library reads from NVML with nvidia-smi, and provokes its two conclusions."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from . import programs
from .judge import failed
from .machine import Machine, RowFailedError, Run
from .table import Row, judged_row, print_table

QUERY = "uuid,pci.bus_id,clocks.max.sm,enforced.power.limit,memory.total"
# What tests/sim/nvml/nvml.c holds, in the form of nvidia-smi's answer to that query.
SIMULATED_ANSWER = "GPU-67707573-696d-0000-0000-000000000000, 00000000:01:00.0, 1980, 700.00, 76294"
READINGS_S = 4
STORY_S = 12


@dataclass(frozen=True)
class Story:
    name: str
    faults: Callable[[Machine], list[str]]


def run_steady(machine: Machine, mode: str, seconds: int, *, profiled: bool = True) -> Run:
    """On the real clock, by which NVML is read."""
    settings = {"LD_PRELOAD": str(machine.library) if profiled else ""}
    if machine.simulator:
        if not (machine.simulator / "nvml/libnvidia-ml.so.1").exists():
            raise programs.RowSkippedError("scripts/test builds the simulated NVML")
        settings["LD_LIBRARY_PATH"] = f"{machine.simulator}:{machine.simulator}/nvml"
    command = [*programs.steady(machine), mode, seconds * 1000]
    return machine.run(command, profiled=profiled, settings=settings)


def compare(device: dict[str, Any], answer: str) -> list[str]:
    """`answer` has a line for each GPU. A figure that it lacks, as "[N/A]", is not compared."""
    rows = [line.split(", ") for line in answer.splitlines()]
    row = next((row for row in rows if row[0] == device["uuid"]), None)
    if row is None:
        return ["nvidia-smi has no GPU of that UUID"]
    sensors = device["sensors"]
    if not sensors:
        return ["no readings"]

    def agrees(key: str, theirs: str, scale: int) -> bool:
        return theirs.startswith("[") or abs((sensors[key] or 0) / scale - float(theirs)) <= 1

    latest = sensors["latest"]
    checks = {
        "wrong bus id": device["bus_id"] == row[1],
        "too few readings": len(sensors["history"]) >= READINGS_S // 2,
        "wrong highest clock": agrees("max_clock_mhz", row[2], 1),
        "wrong power limit": agrees("power_limit_mw", row[3], 1000),
        "wrong memory size": agrees("memory_limit_bytes", row[4], 1 << 20),
        "no clock": bool(latest["clock_mhz"]),
        "no throttle reasons": latest["throttled"] is not None,
        "the process counts itself, or the GPU is shared": not latest["other_processes"],
    }
    return failed(checks)


def readings_faults(machine: Machine) -> list[str]:
    (device,) = (run_steady(machine, "ahead", READINGS_S).profile or {})["devices"]
    command = ["nvidia-smi", f"--query-gpu={QUERY}", "--format=csv,noheader,nounits"]
    return compare(device, SIMULATED_ANSWER if machine.simulator else machine.execute(command))


def leak_faults(machine: Machine) -> list[str]:
    programs.need_real_driver(machine, "memory that NVML sees")
    summary = run_steady(machine, "leak", STORY_S).summary
    return failed({"no line on it": "memory in use grows by" in summary})


def neighbour_faults(machine: Machine) -> list[str]:
    programs.need_real_driver(machine, "sharing a GPU")
    with ThreadPoolExecutor(1) as pool:
        watched = pool.submit(run_steady, machine, "ahead", STORY_S)
        time.sleep(STORY_S / 2)
        try:
            run_steady(machine, "ahead", STORY_S // 2 + 1, profiled=False)
        except RowFailedError:
            raise programs.RowSkippedError("the GPU admits no second process") from None
        summary = watched.result().summary
    return failed({"it is not blamed": "another process began using the GPU" in summary})


STORIES = (
    Story("readings against nvidia-smi", readings_faults),
    Story("memory that grows", leak_faults),
    Story("another process from half way", neighbour_faults),
)


def story_row(machine: Machine, story: Story) -> Row:
    return judged_row((), story.faults(machine))


def check(machine: Machine) -> int:
    print("\nNVML:\n")
    return print_table(machine, (), STORIES, story_row)
