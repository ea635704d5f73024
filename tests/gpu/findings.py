"""Runs an unedited PyTorch script with one fault at a time, whose line must be found first."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import programs
from .machine import Machine
from .table import Row, judged_row, print_table

SCRIPT = programs.SOURCES / "torch_faults.py"


@dataclass(frozen=True)
class Fault:
    name: str
    word: str

    @property
    def place(self) -> str:
        lines = SCRIPT.read_text(encoding="utf-8").splitlines()
        marked = (n for n, line in enumerate(lines, start=1) if line.endswith(f"  # {self.word}"))
        return "none" if self.word == "none" else f"{SCRIPT.name}:{next(marked)}"


FAULTS = (
    Fault("no fault", "none"),
    Fault("a slow loader", "loader"),
    Fault("a slow dataset, without workers", "dataset"),
    Fault("`.item()` after each layer", "item"),
    Fault("frequent checkpoints", "checkpoint"),
    Fault("garbage collection", "garbage"),
)


def judge(fault: Fault, profile: dict[str, Any]) -> Row:
    place, gain = "none", ""
    for first in profile["findings"][:1]:
        place = f"{Path(first['file'] or '').name}:{first['line']}"
        gain = f"{first['gain_ppm'] / 1e6:.0%}"
    faults = [] if place == fault.place else ["wrong first finding"]
    return judged_row((fault.place, place, gain), faults)


def fault_row(machine: Machine, fault: Fault) -> Row:
    command = [*programs.with_pytorch(machine, SCRIPT.name), fault.word]
    return judge(fault, machine.run(command, profiled=True).profile or {})


def check(machine: Machine) -> int:
    print("\nAn unedited PyTorch script with one fault:\n")
    return print_table(machine, ("The fault", "First finding", "Saves up to"), FAULTS, fault_row)
