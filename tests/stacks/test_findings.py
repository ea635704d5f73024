"""Findings and their savings, on the virtual clock."""

import pytest

from cli.command import gputime
from harness import MS
from stacks.support import LIBRARY_PATH, line_of, place, program


@pytest.fixture
def loop(run):
    def loop(name, *fixes, **settings):
        return run(program("loops.py", name, *fixes), **LIBRARY_PATH, **settings)

    return loop


def duration_ns(result):
    (device,) = result.profile["devices"]
    return device["busy_ns"] + device["idle_ns"]


@pytest.mark.parametrize(
    ("name", "tags"),
    [
        ("loader_and_item", ["loader", "item"]),
        ("hidden_loader", ["loader", None]),
        ("small_layers", ["layer_sync"]),
        ("two_items", ["first_item", None]),
        ("item_then_checkpoint", [None, "loss_item"]),
        ("timed_step", ["timed_item", None]),
    ],
)
def test_each_fix_saves_what_was_predicted(loop, name, tags):
    before = loop(name)
    findings = before.profile["findings"]
    assert len(findings) == len(tags)
    for finding, tag in zip(findings, tags, strict=True):
        if tag:
            saved = 1 - duration_ns(loop(name, tag)) / duration_ns(before)
            assert place(finding) == line_of("loops.py", tag)
            assert finding["gain_ppm"] / 1e6 == pytest.approx(saved, abs=0.05)


def test_summary_opens_with_the_lines_to_fix(loop):
    result = loop("loader_and_item", GPUTIME_TOP=None)
    lines = result.stderr.splitlines()
    at = next(i for i, line in enumerate(lines) if line.startswith("What to fix"))
    assert lines[at + 1].startswith("{}:{} in load_batch, ".format(*line_of("loops.py", "loader")))
    assert "in loader_and_item, a wait for a 4-byte copy" in lines[at + 2]
    assert lines[at + 2].endswith("33%")
    assert len(lines) <= 30
    assert "\nWait " not in result.stderr
    (path,) = result.profile_paths
    assert gputime("report", path).stdout == result.stderr
    assert "\nWait " in gputime("report", "--full", path).stdout
    assert "To fix: loops.py:" in gputime("report", "--format", "html", path).stdout


def test_folded_idle_stacks_add_up_to_the_idle_time(loop):
    result = loop("loader_and_item")
    folded = gputime("report", "--format", "folded", "--weight", "idle", *result.profile_paths)
    stacks = {
        line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in folded.stdout.splitlines()
    }
    assert sum(stacks.values()) == result.profile["devices"][0]["idle_ns"] == 39 * 20 * MS
    loader = "in loader_and_item;{}:{} in load_batch;".format(*line_of("loops.py", "loader"))
    assert sum(ns for stack, ns in stacks.items() if loader in stack) > 30 * 20 * MS


def test_findings_merge_across_ranks(loop, tmp_path):
    for rank in (0, 1):
        loop("two_items", RANK=rank, WORLD_SIZE=2, GPUTIME_DIR=tmp_path / "job")
    text = gputime("report", tmp_path / "job").stdout
    (row,) = (line for line in text.splitlines() if "4-byte copy and the next ones" in line)
    assert row.split()[-1] == "28%"


def test_slow_start_before_healthy_steps_has_no_findings(loop):
    result = loop("healthy")
    assert result.profile["findings"] == []
    assert result.stderr.splitlines()[1].startswith("GPU-bound")


def test_a_rare_stall_goes_before_the_wait_whose_removal_would_hide_it(loop):
    result = loop("rare_stall")
    stall, wait = result.profile["findings"]
    assert [place(stall), place(wait)] == [line_of("loops.py", t) for t in ("stall", "stall_item")]
    assert " every 20 steps, 150.00 ms each" in result.stderr


def test_a_loader_of_many_small_functions_is_one_finding_at_its_call(loop):
    loader = loop("spread_loader").profile["findings"][0]
    assert place(loader) == line_of("loops.py", "spread")
    assert loader["gain_ppm"] == pytest.approx(667_000, abs=100_000)


def test_kernels_of_start_up_do_not_head_the_short_table(loop):
    lines = loop("tunes", GPUTIME_TOP=None).stderr.partition("Kernel, in the steps")[2].splitlines()
    assert [line.split()[0] for line in lines[1:3]] == ["backward_spin", "forward_spin"]


@pytest.mark.parametrize("cost_ns", [0, 100_000])
def test_allocation_in_every_step_is_a_finding(loop, cost_ns):
    result = loop("allocates", GPUSIM_PIN_NS=cost_ns)
    (finding,) = result.profile["findings"]
    assert place(finding) == line_of("loops.py", "allocate")
    assert "in allocates, allocating memory" in result.stderr


def test_long_irregular_silences_are_waiting_for_work(loop):
    result = loop("silences")
    assert result.stderr.splitlines()[1].startswith("Waiting for work")
    assert "While it works: GPU-bound" in result.prose
    assert result.profile["findings"] == []


@pytest.mark.parametrize(("name", "tag"), [("naps", "nap"), ("late_loader", "loader")])
def test_even_sleeps_and_sleeps_in_a_loader_starve_the_gpu(loop, name, tag):
    result = loop(name)
    assert result.stderr.splitlines()[1].startswith("Starved by CPU work")
    assert place(result.profile["findings"][0]) == line_of("loops.py", tag)


def test_without_stacks_the_verdict_stands_alone(loop):
    result = loop("small_layers", "layer_sync", GPUTIME_STACKS=0)
    assert result.stderr.splitlines()[1].startswith("Launch-bound")
    assert result.profile["findings"] == result.profile["idle_stacks"] == []
