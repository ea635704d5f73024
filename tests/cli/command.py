"""Runs the gputime command, and the jobs whose profiles it reads."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import harness

GPUTIME = harness.BUILD / "gputime"
JOB = harness.BUILD / "tests/cli/job"
SAMPLE = Path(__file__).with_name("version1.json")

LAUNCHERS = ("RANK", "WORLD_SIZE", "OMPI_", "PMI", "SLURM_", "TORCHELASTIC_", "MASTER_", "GPUTIME_")


def plain_environment(**values):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(LAUNCHERS)}
    return inherited | {key: str(value) for key, value in values.items()}


def gputime(*arguments, status=0, command=GPUTIME, env=None, **options):
    result = subprocess.run(
        [command, *map(str, arguments)],
        env=env or plain_environment(),
        capture_output=True,
        errors="surrogateescape",
        timeout=120,
        check=False,
        **options,
    )
    assert "Sanitizer" not in result.stderr, result.stderr
    assert "runtime error" not in result.stderr, result.stderr
    assert status in (None, result.returncode), (
        f"{result.returncode}\n{result.stdout}{result.stderr}"
    )
    result.prose = " ".join(result.stdout.split())
    return result


def as_json(*arguments):
    return json.loads(gputime("report", "--format", "json", *arguments).stdout)


def row(text, name):
    """The cells of each table row that starts with that name."""
    lines = (line.strip() for line in text.splitlines())
    return [
        [cell.strip() for cell in line[len(name) :].split("  ") if cell.strip()]
        for line in lines
        if line.startswith(name + "  ")
    ]


def train(folder, scenario="train", **settings):
    """One run of job.c's training loop, with its profile in `folder`."""
    folder.parent.mkdir(exist_ok=True)
    harness.run_in(folder.parent, [JOB, scenario], GPUTIME_DIR=folder, **settings)
    return folder


def train_ranks(folder, size, ranks=None, **settings):
    for rank in range(size) if ranks is None else ranks:
        train(folder, RANK=rank, WORLD_SIZE=size, **settings)
    return folder


def start(parent, scenario, **settings):
    """A job in real time, for the caller to end."""
    folder = Path(tempfile.mkdtemp(prefix="run-", dir=parent))
    with (folder / "stderr").open("w") as stderr:
        return subprocess.Popen(
            [JOB, scenario],
            env=harness.environment(folder, virtual_clock=False, **settings),
            stdin=subprocess.PIPE,
            stderr=stderr,
        )


def profiles_in(folder):
    return [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def save(path, profile):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(profile))
    return path


def minimal(rank=None, *, forward_ns=1_000_000, load_ns=2_000_000, calls=100):
    """A profile with only the keys that every version 1 file has."""
    gpu_ns, wall_ns = calls * forward_ns, calls * (forward_ns + load_ns)
    work = {"launches": calls, "launch_ns": 0, "gpu_ns": gpu_ns, "syncs": calls, "sync_ns": gpu_ns}
    idle = dict.fromkeys(work, 0)
    return {
        "format": "gputime", "version": 1, "complete": True, "backend": "events",
        "process": {"pid": 7, "host": "n1", "command": "train", "rank": rank},
        "totals": {"wall_ns": wall_ns, "timed": calls, **work},
        "regions": [
            {"path": ["step"], "calls": calls, "wall_ns": wall_ns, "idle_ns": 0, **work},
            {"path": ["step", "load"], "calls": calls, "wall_ns": calls * load_ns, "idle_ns": 0,
             **idle},
        ],
        "kernels": [{"symbol": "_Z4gemmPf", "name": "gemm(float*)", "calls": calls, "timed": calls,
                     "launch_ns": 0, "gpu_ns": gpu_ns, "gpu_min_ns": forward_ns,
                     "gpu_p50_ns": forward_ns, "gpu_p99_ns": forward_ns, "gpu_max_ns": forward_ns}],
        "copies": [{"kind": "htod", "calls": 2, "bytes": 4096, "gpu_ns": 3000}],
        "devices": [{"index": 0, "name": "A GPU", "busy_ns": gpu_ns, "idle_ns": calls * load_ns}],
        "untimed": {"backlog": 0},
    }  # fmt: skip
