"""Replays recorded GPU runs on the simulator.

result = run(player.command("resnet50_ddp_a100"), GPUSIM_MODEL="h100")
player.duration_ns(result), player.expected("resnet50_ddp_a100")["kernel_gpu_ns"]
"""

import json
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from harness import BUILD, ROOT, Run
from replay.plan import plan, read_rows, write_plan

TRACES = ROOT.parent / "shared/traces"
NAMES = sorted(path.name.removesuffix(".tsv.gz") for path in TRACES.glob("*.tsv.gz"))
WORKLOADS = sorted(
    f"workloads/{path.name.removesuffix('.tsv.gz')}" for path in TRACES.glob("workloads/*.tsv.gz")
)

_ABSENT = "the recordings in ../shared/traces are absent"
needs_traces = pytest.mark.skipif(not NAMES, reason=_ABSENT)
# Runs a test once for each recording, as its argument `name`.
each_trace = pytest.mark.parametrize(
    "name", NAMES or [pytest.param(None, marks=pytest.mark.skip(reason=_ABSENT))]
)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="replay-")


@cache
def _plan_file(recording: Path) -> Path:
    path = Path(tempfile.mkdtemp(dir=_scratch().name)) / recording.name.removesuffix(".tsv.gz")
    write_plan(plan(read_rows(recording)), path)
    return path


def command(
    recording: str | Path,
    *,
    loop_ns: int = 0,
    speed: int = 5,
    recorded_dispatch: bool = True,
    ranges: bool = True,
    steps: bool = False,
) -> list[str]:
    """The command that replays a recording, given by name or path. It needs the virtual clock.

    loop_ns: play it as often as it takes, undisturbed, to fill that much simulated time.
    speed: run at most this many times as fast as real time, so that other threads keep up;
        0 is unpaced.
    recorded_dispatch: False leaves dispatch delays to GPUSIM_DISPATCH_NS and its relatives.
    ranges: False plays a program without markers.
    steps: call gputime_step ahead of each range named ProfilerStep.
    """
    path = recording if isinstance(recording, Path) else TRACES / f"{recording}.tsv.gz"
    flags = {"-d": not recorded_dispatch, "-n": not ranges, "-s": steps}
    return [
        str(BUILD / "tests/replay/replay"),
        *("-l", str(loop_ns), "-x", str(speed)),
        *(flag for flag, wanted in flags.items() if wanted),
        str(_plan_file(path)),
    ]


def expected(name: str) -> Any:
    """The true totals of one pass."""
    return json.loads((TRACES / f"{name}.expected.json").read_text())


def duration_ns(run: Run) -> int:
    """Simulated time from the first call until both the calls and the GPU's work had ended."""
    return int(json.loads(run.stdout)["duration_ns"])


def passes(run: Run) -> int:
    return int(json.loads(run.stdout)["passes"])
