"""A real torchrun job. It needs a Python with torch in .deps/trainers."""

import re
from pathlib import Path

import pytest

from cli.command import as_json, gputime
from harness import ROOT, unsanitized

PYTHON = ROOT / ".deps/trainers/bin/python"
SCRIPT = Path(__file__).with_name("ddp_train.py")

pytestmark = [
    unsanitized("PyTorch is not instrumented"),
    pytest.mark.skipif(not PYTHON.exists(), reason="there is no PyTorch in .deps/trainers"),
]


def test_under_gloo_the_rank_with_the_slow_loader_is_named(run, tmp_path):
    # The ranks meet in files, since torch's TCP store would listen on every interface.
    torchrun = [PYTHON, "-m", "torch.distributed.run", "--nproc-per-node=3", "--rdzv-backend=c10d",
                "--rdzv-conf=store_type=file", f"--rdzv-endpoint={tmp_path / 'agents'}",
                "--local-addr=127.0.0.1"]  # fmt: skip
    job = run(
        [*torchrun, SCRIPT],
        virtual_clock=False,
        timeout=600,
        STORE=(tmp_path / "ranks").as_uri(),
        TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1,
        GLOO_SOCKET_IFNAME="lo",
        SLOW_RANK=1,
        PYTHONPATH=ROOT / "tests/stacks/site-packages",
        PYTHONDONTWRITEBYTECODE=1,
    )
    report = gputime("report", job.folder / "profiles")
    lines = SCRIPT.read_text().splitlines()
    (line,) = (number for number, text in enumerate(lines, 1) if text.endswith("# the loader"))
    assert report.stderr == ""
    assert "ddp_train.py, 3 ranks on" in report.prose
    assert re.search(r"Straggler: rank 1, on \S+, is slow\. Its data loader takes", report.prose)
    assert f"ddp_train.py:{line} in main." in report.prose
    assert "The others are only waiting for it at ddp_train.py:" in report.prose
    ranks = as_json(job.folder / "profiles")["ranks"]
    assert [rank["standing"]["role"] for rank in ranks] == ["peer", "straggler", "peer"]
