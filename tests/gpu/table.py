"""Prints the check's Markdown tables, a row at a time."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Callable, Protocol, TypeVar

from .machine import Machine, RowFailedError
from .programs import RowSkippedError


class Named(Protocol):
    @property
    def name(self) -> str: ...


AnyCase = TypeVar("AnyCase", bound=Named)


@dataclass(frozen=True)
class Row:
    figures: Sequence[str]
    result: str
    failed: bool = False
    parts: Sequence[tuple[str, Row]] = ()


def milliseconds(ns: float | None) -> str:
    return "none" if ns is None else f"{ns / 1e6:.2f} ms"


def judged_row(figures: Sequence[str], faults: Sequence[str], remark: str = "") -> Row:
    if faults:
        return Row(figures, "FAIL: " + ", ".join(faults), failed=True)
    return Row(figures, "pass" + remark)


def row_or_reason(measure: Callable[[], Row], columns: int) -> Row:
    try:
        return measure()
    except RowSkippedError as reason:
        return Row([""] * columns, f"skipped: {reason}")
    except RowFailedError as error:
        reason_line, _, details = str(error).partition("\n")
        sys.stderr.write(details)
        return Row([""] * columns, f"FAIL: {reason_line}", failed=True)


def print_row(name: str, row: Row) -> int:
    print("| " + " | ".join((name, *row.figures, row.result)) + " |", flush=True)
    return row.failed + sum(print_row(*part) for part in row.parts)


def print_table(
    machine: Machine,
    headings: Sequence[str],
    cases: Sequence[AnyCase],
    measure: Callable[[Machine, AnyCase], Row],
) -> int:
    """Prints each row as it is measured, and returns how many failed."""
    print("| " + " | ".join(("Case", *headings, "Result")) + " |")
    print(f"|---|{'--:|' * len(headings)}---|")
    return sum(
        print_row(case.name, row_or_reason(partial(measure, machine, case), len(headings)))
        for case in cases
    )
