"""Prints the library's overhead as a Markdown table. The scripts supply the arguments."""

from __future__ import annotations

import argparse
from pathlib import Path

from . import rows
from .machine import Machine


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench", description=__doc__)
    for path in ("--library", "--cuda-include", "--driver", "--folder"):
        parser.add_argument(path, type=Path, required=True)
    parser.add_argument("--simulated", action="store_true")
    parser.add_argument("--quick", action="store_true")
    machine = Machine(**vars(parser.parse_args()))
    machine.build()
    groups = [rows.own_code, rows.scaling, rows.bystanders, rows.memory, rows.loops]
    if machine.simulated:
        from .replays import replays  # Only here: it needs the packages of the tests.

        groups += [rows.driver_calls, replays]
        print("SIMULATED: no figure below is from a GPU.\n")
    if machine.quick:
        print("A quick run: its times mean nothing.\n")
    print("| What | Figure | Baseline | Target, at most | Met |\n|---|--:|--:|--:|---|")
    for group in groups:
        for row in group(machine):
            met = {True: "yes", False: "NO", None: ""}[row.met]
            print(
                f"| {row.what} | {row.figure} | {row.baseline} | {row.target} | {met} |", flush=True
            )


if __name__ == "__main__":
    main()
