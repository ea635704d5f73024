"""Labels for the kernels of recorded PyTorch runs, with their cuBLAS, cuDNN and NCCL names."""

import csv
import gzip
import re

import pytest

from harness import ROOT
from routes.support import PROGRAMS

TRACES = ROOT.parent / "shared/traces"
RUNS = ["alexnet_a100", "recsys_a100", "resnet50_ddp_a100", "timesformer_h100"]


def names_in(trace):
    with gzip.open(TRACES / f"{trace}.tsv.gz", "rt") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return sorted({row["name"] for row in rows if row["call"] == "launch"})


@pytest.mark.skipif(not TRACES.exists(), reason="needs ../shared/traces")
@pytest.mark.parametrize("trace", RUNS)
def test_every_kernel_has_a_label_of_its_own(run, trace):
    names = names_in(trace)
    result = run([PROGRAMS / "measure", "named", *names], GPUTIME_TOP=1000)
    table = re.search(r"^Kernel +calls.*\n((?:.+\n)+)", result.stderr, re.M)[1].splitlines()
    labels = [re.split(r"  +", line)[0] for line in table]
    assert len(set(labels)) == len(names)
    assert max(map(len, table)) <= 100
    for label, kernel in zip(labels, result.profile["kernels"], strict=True):
        assert re.search(r" #\d+$", label) is None
        assert label.count("<") == label.count(">")
        # The last word is whole, or else the cut is marked.
        last = re.findall(r"[A-Za-z0-9]+", label)[-1]
        assert label.rstrip("<>").endswith("...") or re.search(
            f"{last}(?![A-Za-z])", kernel["name"]
        ), label
