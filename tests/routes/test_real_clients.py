"""Code that others wrote: NVIDIA's runtime and cuda-bindings, and tinygrad."""

import shutil
import sys
from pathlib import Path

import pytest
from script_runner import needs_nvcc_13

from harness import ROOT, SIMULATOR, unsanitized
from replay.always_on import verdict_of
from routes.support import SOURCES, WRAPPER, assert_agrees_with_ledger, output_of

pytestmark = unsanitized("these programs are not built with the sanitizer")

CLIENTS = ROOT / "tests/clients"
LOOK_UPS = [
    *(f"{name}:13000:{flags}" for flags in (0, 2) for name in ("cuLaunchKernel", "cuGraphLaunch")),
    "cuLaunchKernelEx:13000:0",
    "cuLaunchCooperativeKernel:13000:0",
    "cuStreamSynchronize:13000:0",
    "cuEventSynchronize:13000:0",
]


@needs_nvcc_13
@pytest.mark.parametrize("linkage", ["static", "shared"])
def test_the_real_runtime_gets_wrappers_and_keeps_its_errors(run, tmp_path, linkage):
    program = tmp_path / "program"
    output_of(
        "nvcc", "-cudart", linkage, "-D_GNU_SOURCE", SOURCES / "real_runtime.c", "-o", program
    )
    (tmp_path / "libcuda.so.1").symlink_to(SIMULATOR / "libcuda.so.1")
    toolkit = Path(shutil.which("nvcc")).resolve().parents[1]
    settings = {"LD_LIBRARY_PATH": f"{tmp_path}:{toolkit}/lib64:{toolkit}/lib", "misuse": True}

    ours = run([program, *LOOK_UPS], GPUTIME_SUMMARY="none", **settings)
    theirs = run([program, *LOOK_UPS], preload=False, **settings)
    errors = theirs.stdout.splitlines()[: -len(LOOK_UPS)]
    assert theirs.stdout.splitlines() == errors + ["libcuda.so.1"] * len(LOOK_UPS)
    assert ours.stdout.splitlines() == errors + [WRAPPER] * len(LOOK_UPS)
    assert ours.stderr == theirs.stderr
    assert ours.ledger["calls"]["cuGetProcAddress"] > 400


def test_cuda_bindings(run):
    result = run([sys.executable, CLIENTS / "bindings_client.py"])
    assert result.stdout == "launches: 50\n"
    assert_agrees_with_ledger(result)
    calls = [result.kernel(name)["calls"] for name in ("from_module", "from_library")]
    assert (result.totals["launches"], calls) == (50, [30, 10])


@pytest.mark.parametrize("options", [[], ["--jit"]], ids=["eager", "jit"])
def test_tinygrad(run, tmp_path, options):
    settings = {"DEV": "CUDA:PTX", "PARALLEL": 0, "XDG_CACHE_HOME": tmp_path}
    result = run([sys.executable, CLIENTS / "tinygrad_client.py", *options], **settings)
    assert result.stdout == "steps: 8\n"
    assert_agrees_with_ledger(result)
    assert ("cuGraphLaunch" in result.ledger["calls"]) == bool(options)


def test_tinygrad_gets_the_same_verdict_as_with_each_launch_timed(run, tmp_path):
    """JIT=2 replays a step's launches one by one, fast enough that the budget leaves most out."""
    command = [sys.executable, CLIENTS / "tinygrad_client.py", "--jit", "--steps", 2000]
    settings = {"DEV": "CUDA:PTX", "PARALLEL": 0, "JIT": 2, "XDG_CACHE_HOME": tmp_path}
    default, each_timed = (
        run(
            command, GPUSIM_MODEL="h100", GPUSIM_LAUNCH_NS=40_000, GPUTIME_BUDGET=budget, **settings
        )
        for budget in (None, "off")
    )
    assert default.totals["estimated"] > 0
    assert verdict_of(default) == verdict_of(each_timed) == "Launch-bound"
    assert default.totals["gpu_ns"] == pytest.approx(each_timed.totals["gpu_ns"], rel=0.02)
