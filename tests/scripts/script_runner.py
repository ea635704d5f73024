"""Runs the scripts under test the way a user does."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD_DIR", "build")

unsanitized = pytest.mark.skipif(
    BUILD.name.endswith(("-asan", "-tsan")), reason="the scripts don't preload a sanitizer"
)
needs_nvcc_13 = pytest.mark.skipif(
    not shutil.which("nvcc") or "release 13." not in subprocess.getoutput("nvcc --version"),
    reason="needs CUDA 13's nvcc",
)


def run_script(name, *arguments, **settings):
    return subprocess.run(
        [ROOT / "scripts" / name, *arguments],
        env={**os.environ, **{key: str(value) for key, value in settings.items()}},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )


def write_program(path, body):
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
