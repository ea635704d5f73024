"""Runs commands on the machine under test, with or without the profiler."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# With the library's build before it, this keeps the whole check under 10 minutes.
BUDGET_S = 560
# One command that hangs must leave time for the other rows.
COMMAND_LIMIT_S = 90
# Of each run whose slowdown is measured. Longer ones stretch both limits.
RUN_S = 3.0


class RowFailedError(Exception):
    """A command failed, so its row has no figures."""

    def __init__(self, reason: str, stdout: str = "") -> None:
        super().__init__(reason)
        self.stdout = stdout


@dataclass(frozen=True)
class Run:
    """What one run of a workload left behind; workload.h describes its lines."""

    output: list[str]
    times_ns: dict[str, int]
    profile: dict[str, Any] | None
    complaints: str = ""
    summary: str = ""


@dataclass(frozen=True)
class Machine:
    """The library to check, the tools to build with, and the GPU or the simulator to run on."""

    library: Path
    nvcc: Path
    cuda_include: Path
    driver: Path
    folder: Path
    simulator: Path | None = None
    gpu: str = ""
    run_s: float = RUN_S
    deadline_s: float = field(default_factory=lambda: time.monotonic() + BUDGET_S)

    def execute(self, command: Sequence[object], settings: Mapping[str, str] | None = None) -> str:
        """Returns the command's stdout."""
        return self.complete(command, settings).stdout

    def complete(
        self,
        command: Sequence[object],
        settings: Mapping[str, str] | None,
        limit_s: float = COMMAND_LIMIT_S,
    ) -> subprocess.CompletedProcess[str]:
        """Of the user's own GPUTIME_* settings, only the path of CUPTI reaches the command."""
        words = [str(word) for word in command]
        name = Path(words[0]).name
        limit_s = min(limit_s + self.run_s, self.deadline_s - time.monotonic())
        if limit_s <= 0:
            raise RowFailedError("not run: the check's seconds were spent")
        inherited = {
            k: v
            for k, v in os.environ.items()
            if k == "GPUTIME_CUPTI" or not k.startswith("GPUTIME_")
        }
        try:
            result = subprocess.run(
                words,
                env={**inherited, **(settings or {})},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=limit_s,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise RowFailedError(f"{name} did not end within {limit_s:.0f} s") from None
        except OSError as error:
            raise RowFailedError(f"{name}: {error.strerror}") from None
        if result.returncode != 0:
            reason = f"{name} ended with status {result.returncode}\n{result.stderr}"
            raise RowFailedError(reason, result.stdout)
        return result

    def environment(self, *libraries: Path) -> dict[str, str]:
        preload, settings = list(libraries), {}
        if self.simulator:
            # On the simulator's own clock, a busy machine can't change a result.
            preload.append(self.simulator / "libgpusim_clock.so")
            settings = {"LD_LIBRARY_PATH": str(self.simulator), "GPUTIME_CLOCK": "monotonic"}
        return {**settings, "LD_PRELOAD": ":".join(map(str, preload))}

    def run(
        self,
        command: Sequence[object],
        *,
        profiled: bool,
        settings: Mapping[str, str] | None = None,
    ) -> Run:
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=self.folder))
        environment = self.environment(self.library) if profiled else self.environment()
        summary = folder / "summary.txt"
        environment.update(GPUTIME_DIR=str(folder), GPUTIME_SUMMARY=str(summary))
        result = self.complete(command, {**environment, **(settings or {})})

        output, times_ns = [], {}
        for line in result.stdout.splitlines():
            name, _, value = line.partition("=")
            if name.endswith("_ns"):
                times_ns[name] = int(value)
            else:
                output.append(line)
        profile = read_profile(folder) if profiled else None
        words = summary.read_text(encoding="utf-8").split() if summary.exists() else []
        return Run(output, times_ns, profile, result.stderr, " ".join(words))


def read_profile(folder: Path) -> dict[str, Any]:
    paths = list(folder.glob("*.json"))
    if len(paths) != 1:
        raise RowFailedError(f"{len(paths)} profiles were written, not 1")
    try:
        profile: dict[str, Any] = json.loads(paths[0].read_text(encoding="utf-8"))
    except ValueError as error:
        raise RowFailedError(f"the profile is not JSON: {error}") from None
    return profile
