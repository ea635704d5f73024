"""Real frameworks, unedited, each with one planted fault."""

import importlib.util
import sys

import pytest

from harness import MS, ROOT, unsanitized
from stacks.support import LIBRARY_PATH, line_of, place, program

TRAINERS = ROOT / ".deps/trainers/bin/python"


@pytest.mark.skipif(not importlib.util.find_spec("tinygrad"), reason="tinygrad is absent")
@pytest.mark.parametrize("fault", ["loader", "item", "save", "collect"])
def test_tinygrad_gets_the_right_line_first(run, fault):
    command = [sys.executable, *program("tinygrad_train.py", fault)[1:]]
    settings = {"DEV": "CUDA:PTX", "PARALLEL": 0, "CACHELEVEL": 0}
    lengths = f"_={10 * MS}" if fault == "item" else None
    result = run(command, virtual_clock=False, GPUSIM_KERNELS=lengths, **settings)
    assert place(result.profile["findings"][0]) == line_of("tinygrad_train.py", fault)


@pytest.mark.skipif(not TRAINERS.exists(), reason="PyTorch and the trainers are absent")
@unsanitized("PyTorch takes minutes to load under a sanitizer")
@pytest.mark.parametrize(
    ("trainer", "fault", "words"),
    [
        ("transformers", "dataset", "waiting for the DataLoader"),
        ("transformers", "checkpoint", "saving a checkpoint"),
        ("lightning", "workers", "waiting for the DataLoader"),
    ],
)
def test_trainers_get_the_right_line_first(run, trainer, fault, words):
    command = [TRAINERS, *program("trainers.py", trainer, fault)[1:]]
    result = run(command, virtual_clock=False, HF_HUB_OFFLINE=1, timeout=300, **LIBRARY_PATH)
    (profile,) = (profile for profile in result.profiles if profile["totals"]["launches"])
    expected = line_of("trainers.py", fault if fault == "dataset" else trainer)
    assert place(profile["findings"][0]) == expected
    assert words in result.stderr.partition("What to fix")[2].splitlines()[1]
