"""What the tests of this folder share."""

import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import BUILD, SANITIZER, run_in, sanitizer_runtime

SOURCES = Path(__file__).parent / "programs"
PROGRAMS = BUILD / "tests/routes/programs"
WRAPPER = "libgputime.so"


@dataclass
class Machine:
    """Runs the programs of this build, or those of the aarch64 build under qemu."""

    folder: Path
    emulated: bool

    @property
    def build(self):
        return BUILD.with_name(BUILD.name + "-aarch64") if self.emulated else BUILD

    def path(self, name):
        return self.build / "tests/routes/programs" / name

    def run(self, program, *arguments, driver=None, before=(), after=(), preload=True, **settings):
        """`driver` is a folder with another libcuda; `before` and `after` are preloaded too."""
        simulator = self.build / "tests/sim"
        assert self.path(program).exists(), f"{self.build} is not built: run scripts/test"
        ours = [self.build / "libgputime.so"] if preload else []
        preloads = [simulator / "libgpusim_clock.so", *sanitizer_runtime(), *before, *ours, *after]
        folders = [driver, simulator, self.path("")] if driver else [simulator]
        loader = {
            "LD_PRELOAD": ":".join(map(str, preloads)),
            "LD_LIBRARY_PATH": ":".join(map(str, folders)),
        }
        command = [self.path(program), *arguments]
        if self.emulated:
            # For the program alone: qemu itself must not load them.
            options = [word for pair in loader.items() for word in ("-E", "=".join(pair))]
            command = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", *options, *command]
            loader = dict.fromkeys(loader)
        return run_in(self.folder, command, **loader, **settings)

    def probe(self, *steps, **settings):
        """Runs programs/probe.c; a step is a tuple of its words."""
        return self.run("probe", *(word for step in steps for word in step), **settings)


# scripts/test makes no cross build on aarch64, nor with a sanitizer.
MACHINES = ["native"] if SANITIZER or platform.machine() == "aarch64" else ["native", "aarch64"]


def output_of(*command, **options):
    result = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def by_symbol(kernels):
    """The ledger has all graphs in one row, and functions that share a name too."""
    merged = {}
    for row in kernels:
        symbol = "graph" if row["symbol"].startswith("graph") else row["symbol"]
        calls, gpu_ns = merged.get(symbol, (0, 0))
        merged[symbol] = (calls + row["calls"], gpu_ns + row["gpu_ns"])
    return merged


def assert_agrees_with_ledger(result):
    totals, ledger = result.totals, result.ledger
    assert totals["launches"] == totals["timed"] == ledger["launches"] > 0
    assert totals["launch_ns"] == ledger["launch_ns"]
    assert (totals["syncs"], totals["sync_ns"]) == (ledger["syncs"], ledger["sync_ns"])
    ours, truth = by_symbol(result.profile["kernels"]), by_symbol(ledger["kernels"])
    assert ours.keys() == truth.keys()
    for symbol, (calls, gpu_ns) in truth.items():
        # Elapsed times are floats.
        assert ours[symbol] == (calls, pytest.approx(gpu_ns, rel=1e-4)), symbol
