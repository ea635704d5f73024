import json

import pytest
from script_runner import needs_nvcc_13, run_script, unsanitized

pytestmark = unsanitized

STEPS = 100
# Launches and GPU nanoseconds per step, from the loop's source and the demo's kernel lengths.
PHASES = {
    "load": (0, 0),
    "forward": (4, 2 * 420_000 + 25_000 + 30_000),
    "backward": (4, 3 * 420_000 + 25_000),
    "optimizer": (2, 2 * 60_000),
}


def only_json(folder):
    (path,) = folder.glob("*.json")
    return json.loads(path.read_text())


def close_to(ns):
    """The clocks' alignment allows for a drift that it can't rule out."""
    return pytest.approx(ns, rel=0.001)


def by_symbol(kernels, key):
    return {row["symbol"]: row[key] for row in kernels}


@pytest.mark.parametrize(
    ("options", "example", "kernel"),
    [
        pytest.param([], "train.cu, built by nvcc", "matmul<", marks=needs_nvcc_13, id="nvcc"),
        pytest.param(["--no-nvcc"], "train.c, built without nvcc", "matmul_spin", id="C"),
    ],
)
def test_the_demo_agrees_with_the_simulators_ledger(tmp_path, options, example, kernel):
    folders = {"GPUTIME_DIR": tmp_path / "profile", "GPUSIM_LEDGER": tmp_path / "ledger"}
    result = run_script("demo", "--virtual-clock", *options, **folders)
    assert result.returncode == 0, result.stderr
    for text in (example, "simulated", "Simulated GPU", kernel, *PHASES):
        assert text in result.stderr

    profile, ledger = map(only_json, folders.values())
    totals = profile["totals"]
    assert ledger["violations"] == []
    assert totals["launches"] == totals["timed"] == ledger["launches"] == 10 * STEPS
    assert totals["gpu_ns"] == close_to(ledger["gpu_ns"])
    assert totals["syncs"] == ledger["syncs"] == STEPS
    assert totals["sync_ns"] == ledger["sync_ns"] > 0
    assert by_symbol(profile["kernels"], "calls") == by_symbol(ledger["kernels"], "calls")
    assert by_symbol(profile["kernels"], "gpu_ns") == close_to(
        by_symbol(ledger["kernels"], "gpu_ns")
    )

    regions = {tuple(row["path"]): row for row in profile["regions"]}
    for phase, (launches, gpu_ns) in PHASES.items():
        row = regions["step", phase]
        assert (row["calls"], row["launches"]) == (STEPS, launches * STEPS)
        assert (row["gpu_ns"] or 0) == close_to(gpu_ns * STEPS)


def test_without_a_gpu_the_demo_says_that_it_uses_the_simulator():
    result = run_script("demo", CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 0, result.stderr
    assert "no GPU found" in result.stderr
    assert "on the SIMULATOR" in result.stderr
    assert "Compiling" not in result.stdout + result.stderr
