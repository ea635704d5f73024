"""Each setting has its effect, however it is typed. tests/unit has the parsers' finer points."""

import re

import pytest

from harness import MS, scenario
from routes.support import PROGRAMS

TRAINING = scenario("loops/training", 3)
TIME = r"\d\.\d\d (s|ms|us)\b"


@pytest.mark.parametrize("value", ["0", "OFF", "false", "No", " off ", "0\r", '"0"'])
def test_disabled_it_prints_and_records_nothing(run, value):
    result = run(TRAINING, GPUTIME_ENABLE=value)
    assert (result.stderr, result.profiles) == ("", [])
    assert result.ledger["calls"] == run(TRAINING, preload=False).ledger["calls"]


@pytest.mark.parametrize("value", ["", " ", "\r"])
def test_empty_means_unset(run, value):
    names = ["ENABLE", "SUMMARY", "DIR", "UNIT", "TOP", "BACKEND"]
    result = run(TRAINING, **{f"GPUTIME_{name}": value for name in names})
    assert result.stderr.startswith("gputime: loops on ")
    assert "6 timed" in result.prose
    assert [path.name for path in result.folder.iterdir()] == ["ledgers"]


def test_the_summary_can_go_to_stdout_or_nowhere(run):
    result = run(TRAINING, GPUTIME_SUMMARY="STDOUT\r")
    assert (result.stderr, "spin_forward" in result.stdout) == ("", True)
    result = run(TRAINING, GPUTIME_SUMMARY=" None")
    assert (result.stdout, result.stderr, result.totals["launches"]) == ("", "", 6)


def test_the_summary_is_appended_to_a_file(run, tmp_path):
    path = tmp_path / "my summary.txt"
    path.write_text("earlier\n")
    assert [run(TRAINING, GPUTIME_SUMMARY=path).stderr for _ in range(2)] == ["", ""]
    assert path.read_text().startswith("earlier\ngputime: ")
    assert path.read_text().count("Coverage") == 2


@pytest.mark.parametrize("name", ["GPUTIME_SUMMARY", "GPUTIME_DIR"])
def test_a_path_that_cannot_be_written_is_named_and_the_summary_survives(run, tmp_path, name):
    (tmp_path / "file").touch()
    result = run(TRAINING, **{name: tmp_path / "file/below"})
    assert f"({name}): Not a directory" in result.prose
    assert "spin_forward" in result.stderr


def test_a_missing_folder_is_made(run):
    result = run(TRAINING, GPUTIME_DIR=" a/b c/\r")
    assert [path.suffix for path in (result.folder / "a/b c").iterdir()] == [".json"]


@pytest.mark.parametrize("value", ["s", "MS", " us\r"])
def test_every_time_is_in_the_unit_asked_for(run, value):
    assert set(re.findall(TIME, run(TRAINING, GPUTIME_UNIT=value).prose)) == {value.strip().lower()}


@pytest.mark.parametrize(("value", "shown"), [(None, 5), (" 3 ", 3), ("12", 12)])
def test_rows_beyond_the_top_are_summed(run, value, shown):
    names = [f"spin_{letter}" for letter in "abcdefghijkl"]
    result = run([PROGRAMS / "measure", "named", *names], GPUTIME_TOP=value)
    assert re.findall(r"^spin_\w", result.stderr, re.M) == names[::-1][:shown]
    rest = 12 - shown
    row = f"({rest} more kernels) {rest} {rest * (rest + 1) // 2}.00 ms"
    assert (row in result.prose) == bool(rest)


def test_the_cpu_backend_records_no_event(run):
    result = run(TRAINING, GPUTIME_BACKEND="CPU", GPUSIM_LAUNCH_NS=5000)
    assert "cuEventRecord" not in result.ledger["calls"]
    totals = result.totals
    assert (totals["launches"], totals["timed"], totals["gpu_ns"]) == (6, 0, None)
    assert (totals["launch_ns"], totals["sync_ns"]) == (30_000, result.ledger["sync_ns"])


@pytest.mark.parametrize("value", ["auto", "Monotonic"])
def test_either_clock_measures_real_time(run, value):
    result = run(scenario("loops/queued", 2, 20 * MS), virtual_clock=False, GPUTIME_CLOCK=value)
    assert result.totals["gpu_ns"] > 0
    assert 40 * MS <= result.totals["wall_ns"] < 120_000 * MS
    assert 0.98 * result.ledger["sync_ns"] <= result.totals["sync_ns"] <= result.totals["wall_ns"]


@pytest.mark.parametrize(
    ("name", "value", "accepted"),
    [
        ("GPUTIME_ENABLE", "maybe", "off"),
        ("GPUTIME_UNIT", "minutes", "auto, s, ms, us"),
        ("GPUTIME_TOP", "-1", "whole number"),
        ("GPUTIME_CLOCK", "tsc\nsecond line", "monotonic"),
        ("GPUTIME_BACKEND", "gpu", "events"),
        ("GPUTIME_UNITS", "ms", "UNIT,"),
    ],
)
def test_a_mistake_gets_one_line_and_the_default(run, name, value, accepted):
    result = run(TRAINING, GPUTIME_SUMMARY="stdout", **{name: value})
    (line,) = result.stderr.splitlines()
    assert name in line
    assert accepted in line
    assert result.totals["launches"] == 6
    assert "spin_forward" in result.stdout
