"""Steps in recorded runs, and in a real framework's loop."""

import json
import sys

import pytest

from harness import ROOT, SECOND, unsanitized
from replay import player

RECORDED_STEPS = {
    "resnet50_ddp_a100": 3,
    "recsys_a100": 6,
    "timesformer_h100": 1,
    **{
        path.name.removesuffix(".expected.json"): json.loads(path.read_text())["steps"]["count"]
        for path in sorted(player.TRACES.glob("workloads/*.expected.json"))
        if "dlrm" not in path.name or "rank0" in path.name
    },
}


@player.needs_traces
@pytest.mark.parametrize("looped", [False, True], ids=["once", "looped"])
@pytest.mark.parametrize("name", RECORDED_STEPS)
def test_recordings_have_their_steps(run, name, looped):
    (path,) = player.TRACES.glob(f"**/{name}.tsv.gz")
    command = player.command(path, loop_ns=looped * 3 * SECOND, speed=10, ranges=False)
    result = run(command, GPUSIM_MODEL="h100")
    truth = RECORDED_STEPS[name] * player.passes(result)
    if truth >= 6:
        assert result.profile["steps"]["count"] == truth
        steady = result.profile["steps"]["steady"]
        assert steady["busy_ns"] + steady["idle_ns"] == pytest.approx(steady["wall_ns"], rel=0.05)
    else:
        assert result.profile["steps"]["count"] in (0, truth)


@unsanitized("Python is not built with the sanitizer")
@pytest.mark.parametrize(("count", "options"), [(8, []), (30, ["--jit"])], ids=["eager", "jit"])
def test_tinygrad_has_its_steps_and_its_compiling_is_start_up(run, tmp_path, count, options):
    pytest.importorskip("tinygrad")
    command = [
        sys.executable,
        ROOT / "tests/clients/tinygrad_client.py",
        "--steps",
        count,
        *options,
    ]
    settings = {"DEV": "CUDA:PTX", "PARALLEL": 0, "XDG_CACHE_HOME": tmp_path}
    result = run(command, virtual_clock=False, **settings)
    steps = result.profile["steps"]
    assert (steps["count"], steps["gpu_known"]) == (count, True)
    assert steps["startup_ns"] > steps["wall_max_ns"]
    assert "start-up" in result.prose
