"""Runs programs under the real preload on the simulator, and gathers what they leave behind."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("BUILD_DIR", "build")
LIBRARY = BUILD / "libgputime.so"
SIMULATOR = BUILD / "tests/sim"

# Set by scripts/gpu-check for the tests marked any_driver.
REAL_GPU = os.environ.get("GPU_TESTS") == "real"

US = 1_000
MS = 1_000_000
SECOND = 1_000_000_000

_OPTIONS = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
_SANITIZE = str(next(option["value"] for option in _OPTIONS if option["name"] == "b_sanitize"))
SANITIZER = "asan" if "address" in _SANITIZE else "tsan" if "thread" in _SANITIZE else None


def unsanitized(reason):
    return pytest.mark.skipif(SANITIZER is not None, reason=reason)


def without_tsan(reason):
    return pytest.mark.skipif(SANITIZER == "tsan", reason=reason)


needs_a_quick_collector = without_tsan("under it the collector falls seconds behind the program")


@cache
def sanitizer_runtime():
    """What must be preloaded ahead of an instrumented library."""
    if not SANITIZER:
        return []
    command = [os.environ.get("CC", "cc"), f"-print-file-name=lib{SANITIZER}.so"]
    return [subprocess.check_output(command, text=True).strip()]


def scenario(name, *arguments):
    """The command for "FILE/SCENARIO" of tests/preload/scenarios/FILE.c."""
    program, _, which = name.partition("/")
    return [BUILD / "tests/preload/scenarios" / program, which, *arguments]


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def profiles(self):
        return [json.loads(path.read_text()) for path in self.profile_paths]

    @property
    def profile_paths(self):
        return sorted((self.folder / "profiles").glob("*.json"))

    @property
    def profile(self):
        (profile,) = self.profiles
        return profile

    @property
    def ledgers(self):
        paths = sorted((self.folder / "ledgers").glob("*.json"))
        return [json.loads(path.read_text()) for path in paths]

    @property
    def ledger(self):
        (ledger,) = self.ledgers
        return ledger

    @property
    def totals(self):
        return self.profile["totals"]

    @property
    def prose(self):
        """The summary with its wrapped lines joined."""
        return " ".join(self.stderr.split())

    def region(self, *path):
        (row,) = (row for row in self.profile["regions"] if row["path"] == list(path))
        return row

    def kernel(self, symbol):
        (row,) = (row for row in self.profile["kernels"] if row["symbol"] == symbol)
        return row


def environment(folder, *, preload=True, virtual_clock=True, **settings):
    """A setting of None is left unset."""
    (folder / "ledgers").mkdir(parents=True, exist_ok=True)
    libraries = [LIBRARY] if preload else []
    values = {
        "LD_LIBRARY_PATH": SIMULATOR,
        "GPUSIM_LEDGER": folder / "ledgers",
        "GPUTIME_DIR": folder / "profiles",
        # Every table, since many tests read one.
        "GPUTIME_TOP": 10,
        # The programs and the simulator leave their memory to the end of the process.
        "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0",
        "TSAN_OPTIONS": "atexit_sleep_ms=0",
    }
    if REAL_GPU:
        # It must name the driver's folder, since the programs' run path has the simulator's.
        del values["LD_LIBRARY_PATH"]
    if virtual_clock and not REAL_GPU:
        # Ahead of a sanitizer, whose own clock_gettime would otherwise be found first.
        libraries = [SIMULATOR / "libgpusim_clock.so", *sanitizer_runtime(), *libraries]
        values["GPUTIME_CLOCK"] = "monotonic"
    else:
        libraries = [*sanitizer_runtime(), *libraries]
    values["LD_PRELOAD"] = ":".join(map(str, libraries))
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("GPUTIME_", "GPUSIM_"))}
    return {k: str(v) for k, v in {**inherited, **values, **settings}.items() if v is not None}


def run_in(parent, command, *, status=0, misuse=False, timeout=120, **settings):
    """Fails on another status (None takes any), and on misuse that the simulator saw."""
    folder = Path(tempfile.mkdtemp(prefix="run-", dir=parent))
    result = subprocess.run(
        [str(word) for word in command],
        env=environment(folder, **settings),
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="surrogateescape",
        timeout=timeout,
        check=False,
    )
    run = Run(result.returncode, result.stdout, result.stderr, folder)
    assert status in (None, run.status), f"status {run.status}\n{run.stdout}{run.stderr}"
    assert "Sanitizer" not in run.stderr, run.stderr
    assert misuse or not [found for ledger in run.ledgers for found in ledger["violations"]]
    return run
