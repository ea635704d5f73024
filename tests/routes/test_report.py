"""The form of the summary and of the profile's file."""

import socket
import subprocess
import unicodedata

import pytest

from harness import SECOND, environment, scenario
from routes.support import PROGRAMS

TRAINING = scenario("loops/training", 10)
AWKWARD_NAMES = ["x" * 300, "漢字" * 80, "two\nlines\x1b[31m", 'quote" \\ %s%n', "\udcff\u202e"]


def columns(line):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)


def row_of(result, name):
    (row,) = (line for line in result.stderr.splitlines() if line.split()[:1] == [name])
    return " ".join(row.split())


def test_the_summary_is_one_write(tmp_path):
    """A socket of this type keeps each write apart."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    command = [PROGRAMS / "measure", "named", *(f"spin_{i}" for i in range(200))]
    with ours, theirs:
        settings = environment(tmp_path, GPUTIME_TOP=200)
        subprocess.run(command, env=settings, stderr=theirs, check=True, timeout=120)
        theirs.close()
        (text,) = iter(lambda: ours.recv(1 << 20), b"")
    assert text.startswith(b"gputime: ")
    assert b"200 timed" in text


def test_a_usual_summary_is_short_and_has_every_part(run):
    result = run(TRAINING)
    assert len(result.stderr.splitlines()) <= 35
    process = result.profile["process"]
    assert process["host"] == socket.gethostname()
    for part in ("loops", process["host"], f"pid {process['pid']}", "Simulated GPU", "50.00 ms"):
        assert part in result.prose
    assert row_of(result, "Region").startswith("Region calls total self GPU launch wait")
    assert "step 10 50.00 ms 30.00 ms 30.00 ms 0.00 us 30.00 ms" in result.prose
    assert row_of(result, "spin_backward").startswith("spin_backward 10 20.00 ms 67% 2.00 ms")
    assert "10 30.00 ms" in row_of(result, "stream")
    assert "20 launches seen, 20 timed" in result.prose


def test_the_summary_is_useful_without_markers(run):
    result = run([PROGRAMS / "measure", "named", "_Z4spinIfEvPT_", "_ZN4demo4spinIdEEvPT_"])
    assert "Region" not in result.stderr
    assert row_of(result, "spin<double>").startswith("spin<double> 1 2.00 ms 67%")
    assert result.kernel("_Z4spinIfEvPT_")["name"] == "void spin<float>(float*)"
    assert "1 3.00 ms" in row_of(result, "device")


def test_the_coverage_says_why_launches_were_not_timed(run):
    result = run(TRAINING, GPUSIM_FAIL="cuEventRecord:1+")
    assert "20 launches seen, 0 timed. Not timed: 20 " in result.prose
    assert sum(result.profile["untimed"].values()) == 20


@pytest.mark.parametrize("unit", ["auto", "us"])
@pytest.mark.parametrize(
    "command",
    [
        [PROGRAMS / "regions", "nested", *AWKWARD_NAMES],
        [PROGRAMS / "regions", "nested", *(f"level {i}" for i in range(80))],
        [PROGRAMS / "measure", "named", *(f"spin_{name}" for name in AWKWARD_NAMES)],
        scenario("loops/training", 3, *[86_400 * SECOND] * 3),
    ],
    ids=["region names", "depth", "kernel names", "days"],
)
def test_no_line_is_wider_than_100_columns_or_holds_a_control(run, command, unit):
    lines = run(command, GPUTIME_UNIT=unit, GPUTIME_TOP=100).stderr.split("\n")
    assert len(lines) > 5
    assert [line for line in lines if columns(line) > 100 or not line.isprintable()] == []


def test_the_profile_keeps_names_as_they_were_given(run):
    names = ["漢字", "two\nlines\x1b[31m", 'quote" \\ %s%n']
    assert run([PROGRAMS / "regions", "nested", *names]).region(*names)["calls"] == 1


def test_processes_never_share_a_file(run):
    result = run(["sh", "-c", '"$@" & "$@" & "$@"; wait', "sh", *TRAINING], virtual_clock=False)
    assert [profile["totals"]["launches"] for profile in result.profiles] == [20] * 3
    assert len(list((result.folder / "profiles").iterdir())) == 3
