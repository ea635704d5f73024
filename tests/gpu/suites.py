"""The parts of the check that hand over to the project's other suites."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

from .machine import Machine, RowFailedError
from .programs import SOURCES, RowSkippedError

ROOT = SOURCES.parents[1]
SUITE_LIMIT_S = 180
HAZARD_TESTS = ("tests/hazards", "tests/preload/test_copies.py", "tests/preload/test_hangs.py")
HAZARD_TARGETS = (
    "libgputime.so",
    *(f"tests/hazards/{name}" for name in ("captures", "contexts", "endings", "forks")),
    *(f"tests/preload/scenarios/{name}" for name in ("copies", "hangs")),
)


def python_for(machine: Machine) -> Path:
    """On the simulator the suites need the packages that scripts/test has installed."""
    own = ROOT / ".deps/venv/bin/python"
    return own if machine.simulator and own.exists() else Path(sys.executable)


def has_module(machine: Machine, name: str) -> bool:
    probe = f"import importlib.util as util; print(bool(util.find_spec({name!r})))"
    return machine.execute([python_for(machine), "-c", probe]).strip() == "True"


def run_hazard_tests(machine: Machine) -> str:
    if not has_module(machine, "pytest"):
        raise RowSkippedError("python3 has no pytest")
    build = machine.folder / "hazards"
    toolkit = f"-Dtoolkit_include={machine.cuda_include}"
    machine.execute(["meson", "setup", build, ROOT, "-Dtests=auto", toolkit])
    if not (build / "tests").exists():
        raise RowSkippedError("they need the headers of CUDA 13")
    clock = ["tests/sim/libgpusim_clock.so"] if machine.simulator else []
    machine.execute(["ninja", "-C", build, *HAZARD_TARGETS, *clock])
    settings = {"BUILD_DIR": str(build)}
    if not machine.simulator:
        settings.update(GPU_TESTS="real", LD_LIBRARY_PATH=str(machine.driver.parent))
    command = [python_for(machine), "-B", "-m", "pytest", "-m", "any_driver", "--tb=short"]
    command += ["-n", "4"] if has_module(machine, "xdist") else []
    result = machine.complete(
        [*command, *(ROOT / t for t in HAZARD_TESTS)], settings, SUITE_LIMIT_S
    )
    return result.stdout.splitlines()[-1]


def run_benchmark(machine: Machine) -> str:
    if machine.simulator and not has_module(machine, "pytest"):
        raise RowSkippedError("on the simulator it needs what scripts/test installs")
    paths = {
        "--library": machine.library,
        "--cuda-include": machine.cuda_include,
        "--driver": machine.driver,
        "--folder": machine.folder / "bench",
    }
    command = [python_for(machine), "-B", "-m", "bench", *(f"{k}={v}" for k, v in paths.items())]
    command += ["--simulated", "--quick"] if machine.simulator else []
    return machine.complete(command, None, SUITE_LIMIT_S).stdout.rstrip()


def report(title: str, run: Callable[[Machine], str], machine: Machine) -> int:
    print(f"\n{title}:\n", flush=True)
    try:
        print(run(machine))
    except RowSkippedError as reason:
        print(f"skipped: {reason}")
    except RowFailedError as error:
        reason_line, _, details = str(error).partition("\n")
        sys.stderr.write(error.stdout + details)
        print(f"FAIL: {reason_line}")
        return 1
    return 0


def check_hazards(machine: Machine) -> int:
    return report("The safety tests that hold on any driver", run_hazard_tests, machine)


def check_overhead(machine: Machine) -> int:
    return report("Overhead; a missed target does not fail the check", run_benchmark, machine)
