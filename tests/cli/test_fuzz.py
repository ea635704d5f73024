"""A short seeded run of each fuzzer, so that they keep working. fuzz.py runs them for longer."""

import subprocess
import sys
from pathlib import Path

import pytest

import harness


@harness.unsanitized("the fuzzers are built with sanitizers of their own")
@pytest.mark.parametrize(("target", "runs"), [("profile", 500), ("settings", 20_000)])
def test_a_short_run_finds_nothing(target, runs):
    command = [
        sys.executable,
        Path(__file__).with_name("fuzz.py"),
        target,
        f"-runs={runs}",
        "-seed=1",
    ]
    result = subprocess.run(command, capture_output=True, errors="replace", check=False)
    assert result.returncode == 0, result.stderr[-5000:]
    assert "\nDone " in result.stderr
