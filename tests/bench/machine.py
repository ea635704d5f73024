"""Builds the probe, and runs it against a driver with and without the library."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
# Each figure is the least over this many processes, as well as over their rounds.
PROCESSES = 5


@dataclass(frozen=True)
class Probe:
    """The arguments of probe.c."""

    what: str
    rounds: int = 40
    per_round: int = 4000
    pause_us: int = 4000
    threads: int = 1
    names: int = 1
    kernel_ns: int = 0


@dataclass
class Machine:
    library: Path
    cuda_include: Path
    driver: Path
    folder: Path
    simulated: bool
    quick: bool

    def build(self) -> None:
        null = self.folder / "null/libcuda.so.1"
        null.parent.mkdir(parents=True, exist_ok=True)
        compiler = [os.environ.get("CC", "cc"), "-O2", "-D_GNU_SOURCE", f"-I{self.cuda_include}"]
        shared = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"]
        include = f"-I{SOURCES.parents[1] / 'include'}"
        probe = [SOURCES / "probe.c", include, null, "-pthread", "-ldl"]
        for arguments in (
            [*shared, SOURCES / "null_driver.c", "-o", null],
            [*probe, "-o", self.folder / "probe"],
        ):
            subprocess.run([*compiler, *map(str, arguments)], check=True)

    def once(self, probe: Probe, settings: dict[str, str] | None, *, null: bool = True) -> float:
        """`settings` is None for a run without the library."""
        env = {k: v for k, v in os.environ.items() if not k.startswith(("GPUTIME_", "GPUSIM_"))}
        folder = self.folder / "null" if null else self.driver.parent
        env.update(LD_LIBRARY_PATH=str(folder), GPUSIM_MODEL="h100")
        if settings is not None:
            env.update({"LD_PRELOAD": str(self.library), "GPUTIME_SUMMARY": "none", **settings})
        arguments = {**vars(probe), "rounds": 1} if self.quick else vars(probe)
        command = [str(self.folder / "probe"), *map(str, arguments.values())]
        return float(subprocess.check_output(command, env=env))

    def least(self, *sides: tuple[Probe, dict[str, str] | None], null: bool = True) -> list[float]:
        """The sides take turns, so that a change in the machine's load falls on all of them."""
        turns = [
            [self.once(probe, settings, null=null) for probe, settings in sides]
            for _ in range(1 if self.quick else PROCESSES)
        ]
        return [min(turn[side] for turn in turns) for side in range(len(sides))]

    def driver_calls(self, launches: int, settings: dict[str, str]) -> tuple[Counter[str], int]:
        """What the simulator's ledger counted, and how many launches were timed."""
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            folder = Path(name)
            outputs = {"GPUSIM_LEDGER": name, "GPUTIME_DIR": str(folder / "profile")}
            probe = Probe("launches", rounds=1, per_round=launches)
            self.once(probe, {**settings, **outputs, "GPUSIM_LAUNCH_NS": "1000"}, null=False)
            ledger, profile = (
                json.loads(next(folder.glob(files)).read_text()) for files in ("*.json", "*/*.json")
            )
        return Counter(ledger["calls"]), profile["totals"]["timed"]
