import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from cli.command import gputime
from harness import MS, unsanitized, without_tsan
from hazards.programs import PROGRAMS, eventually, hazard, library_calls

WAITING = hazard("surroundings/waits_in_a_region")


@pytest.mark.parametrize("interval", ["10ms", "0.05", "0.05s"])
def test_periodic_profile_includes_open_regions(start, interval):
    program = start(WAITING, GPUTIME_INTERVAL=interval).ready()
    early = program.profile(lambda profile: profile["totals"]["timed"] == 3)
    later = program.profile(lambda p: p["totals"]["wall_ns"] > early["totals"]["wall_ns"])
    assert (early["complete"], early["ended"]) == (False, None)
    assert [(r["path"], r["open"], r["launches"]) for r in early["regions"]] == [
        (["outer"], 1, 3),
        (["outer", "inner"], 1, 3),
    ]
    assert later["regions"][0]["wall_ns"] > early["regions"][0]["wall_ns"] >= 3 * MS
    result = program.end()
    assert (result.profile["complete"], result.region("outer")["open"]) == (True, 0)
    assert result.stderr.count("gputime:") == 1
    assert len(list((result.folder / "profiles").iterdir())) == 1


@pytest.mark.parametrize("interval", [None, "2m"])
def test_first_profiles_come_early_at_growing_intervals(start, interval):
    program = start(WAITING, GPUTIME_INTERVAL=interval, GPUTIME_PROMETHEUS="metrics").ready()
    walls = [0]
    for _ in range(3):
        later = program.profile(lambda profile: profile["totals"]["wall_ns"] > walls[-1])
        walls.append(later["totals"]["wall_ns"])
    assert walls[1] >= 500 * MS and 2000 * MS <= walls[3] < 10_000 * MS
    assert not (program.folder / "metrics").exists()
    assert program.end(signal.SIGKILL).totals["launches"] == 3


def test_files_are_written_off_the_programs_threads(start):
    program = start(WAITING, GPUTIME_INTERVAL="10ms", FAULT_LOG="calls").ready()
    program.profile()
    calls = library_calls(program.end())
    assert {thread for name, _, thread in calls if name in ("write", "rename")} == {"other"}


def test_librarys_threads_block_every_signal(start):
    program = start(WAITING).ready()
    masks = {}
    for task in Path(f"/proc/{program.process.pid}/task").iterdir():
        mask = re.search(r"SigBlk:\s*(\w+)", (task / "status").read_text())[1]
        masks[int(task.name), (task / "comm").read_text().strip()] = int(mask, 16)
    ours = [mask for (_, name), mask in masks.items() if name.startswith("gputime")]
    assert len(ours) >= 2 and masks[program.process.pid, "surroundings"] == 0
    for name in ("SIGTERM", "SIGINT", "SIGCHLD", "SIGALRM", "SIGUSR1", "SIGRTMAX"):
        assert all(mask >> (getattr(signal, name) - 1) & 1 for mask in ours)


def test_process_1_gets_no_handler(run):
    command = hazard("surroundings/prints_its_sigterm_action")
    assert run(command).stdout == "caught\n"
    assert run(command, FAULT_PID=1).stdout == "default\n"


@unsanitized("the program replaces malloc")
def test_report_needs_none_of_the_programs_locks(start):
    result = start(hazard("locks/held")).ready().end(signal.SIGTERM)
    assert (result.status, result.totals["timed"]) == (-signal.SIGTERM, 3)
    assert "ended by SIGTERM" in result.prose


@unsanitized("the program replaces pthread_mutex_lock")
def test_signal_on_a_thread_that_holds_the_librarys_lock_costs_no_time(live):
    result = live(hazard("locks/signal_on_the_holder"), status=-signal.SIGTERM)
    assert (result.profile["ended"], result.totals["timed"]) == ("SIGTERM", 5)


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(("descriptor", "summary"), [(2, "stderr"), (1, "stdout")])
def test_file_that_takes_a_standard_streams_number_gets_nothing(run, descriptor, summary, when):
    command = hazard("surroundings/reuses_descriptor", descriptor, when)
    result = run(command, GPUTIME_SUMMARY=summary)
    assert (result.folder / "data").read_text() == "mine"
    assert result.profile["complete"]
    assert ("Coverage" in result.stderr) == (descriptor == 1)


@without_tsan("it makes a vfork a fork, and the child then has threads to miss")
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("call", ["dup2", "dup3", "freopen"])
def test_summary_and_warnings_follow_a_redirection(run, call, when):
    result = run(hazard("surroundings/redirects_stderr", call, when))
    log = (result.folder / "log").read_text()
    assert "gputime: surroundings" in log and "gputime_end" in log
    assert result.stderr == (result.folder / "childs").read_text() == ""


@pytest.mark.parametrize("then", ["restore", "keep"])
def test_summary_is_not_lost_in_a_pipe_that_the_program_reads_itself(run, then):
    result = run(hazard("surroundings/captures_stderr", then))
    assert result.stderr.count("gputime: surroundings") == 1


def test_descriptor_that_is_reused_after_a_redirection_gets_nothing(run):
    result = run(hazard("surroundings/captures_stderr", "close"))
    assert (result.folder / "data").read_text() == ""


def test_report_tells_a_running_process_from_one_that_was_killed(start):
    program = start(WAITING).ready()
    program.profile()

    def heading():
        return gputime("report", program.folder / "profiles").prose

    assert "is still running" in heading()
    program.process.kill()
    eventually(lambda: "ended without a last report" in heading())  # before it is reaped
    program.end(signal.SIGKILL)
    assert "ended without a last report" in heading()
    (path,) = (program.folder / "profiles").glob("*.json")
    path.write_text(re.sub(r'"place": ?"\w+"', '"place": "another machine"', path.read_text()))
    assert "was still running when this was written" in heading()


@without_tsan("writing to a closed descriptor is a race in itself")
def test_output_to_closed_streams_stays_out_of_the_profile(run):
    result = run(hazard("surroundings/prints_to_closed_streams"))
    assert result.totals["timed"] == 3


@without_tsan("closing another thread's descriptor is a race in itself")
@pytest.mark.parametrize("moment", ["fcntl64", "write", "rename"])
def test_program_that_closes_every_descriptor_keeps_its_files(run, moment):
    """Without stacks no other thread of the library opens a file, so the moment is exact."""
    command = hazard("surroundings/closes_every_descriptor", moment)
    result = run(command, GPUTIME_INTERVAL="10ms", GPUTIME_STACKS=0)
    assert (result.folder / "data").read_text() == "x" * 8
    assert (result.profile["complete"], result.totals["timed"]) == (True, 3)


def test_relative_paths_stay_where_the_program_started(run, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    command = hazard("surroundings/changes_folder", tmp_path / "elsewhere")
    result = run(command, GPUTIME_DIR="profiles", GPUTIME_SUMMARY="summary.txt")
    assert result.totals["timed"] == 3
    assert "3 timed" in (result.folder / "summary.txt").read_text()
    assert list((tmp_path / "elsewhere").iterdir()) == []


def make_comma_locale(folder):
    """From nothing, since a small machine has no locale sources."""
    characters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    (folder / "ascii").write_text(f"<code_set_name> ASCII\nCHARMAP\n{characters}END CHARMAP\n")
    (folder / "source").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    )
    command = ["localedef", "-c", "-f", "./ascii", "-i", "./source", "./comma"]
    subprocess.run(command, cwd=folder, capture_output=True, check=False)


def test_decimal_comma_changes_no_figure(run, tmp_path):
    make_comma_locale(tmp_path)
    plain, comma = (
        run(hazard("surroundings/sets_locale", name), LOCPATH=tmp_path) for name in ("C", "comma")
    )
    assert (plain.stdout, comma.stdout) == ("1.5\n", "1,5\n")
    assert comma.profile["regions"] == plain.profile["regions"]
    assert re.sub(r"pid \d+,", "", comma.prose) == re.sub(r"pid \d+,", "", plain.prose)


def warnings(result):
    return [line for line in result.stderr.splitlines() if line.startswith("gputime: can't")]


def test_full_disk_gives_one_warning_and_keeps_the_previous_profile(start):
    program = start(hazard("surroundings/runs_out_of_room"), GPUTIME_INTERVAL="10ms").ready()
    program.profile(lambda profile: profile["totals"]["timed"] == 3)
    result = program.end()
    assert (result.status, result.profile["complete"]) == (7, False)
    (warning,) = warnings(result)
    assert "GPUTIME_DIR" in warning and "File too large" in warning
    assert "6 launches seen" in result.prose
    assert len(list((result.folder / "profiles").iterdir())) == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"FAULT": "mkdir:1+"}, "Read-only file system"),
        ({"FAULT": "open64:1+"}, "Read-only file system"),
        ({"GPUTIME_DIR": "/dev/null/profiles"}, "Not a directory"),
    ],
)
def test_folder_that_cannot_be_written_gives_one_warning(start, settings, cause):
    program = start(WAITING, GPUTIME_INTERVAL="10ms", **settings).ready()
    time.sleep(0.1)
    result = program.end()
    assert (result.status, result.profiles) == (0, [])
    (warning,) = warnings(result)
    assert cause in warning
    assert "3 launches seen" in result.prose


@pytest.mark.parametrize("settings", [{}, {"GPUTIME_TOP": "bad"}, {"FAULT": "pthread_create:1"}])
def test_closed_pipe_on_stderr_raises_no_signal(start, settings):
    reader, writer = os.pipe()
    os.close(reader)
    result = start(WAITING, stderr=writer, **settings).ready().end()
    os.close(writer)
    assert (result.status, result.totals["launches"]) == (0, 3)


def test_planted_links_are_not_followed(start, tmp_path):
    victim = tmp_path / "victim"
    victim.write_text("precious")
    program = start(WAITING, GPUTIME_INTERVAL="10ms").ready()
    (path,) = eventually(lambda: list((program.folder / "profiles").glob("*.json")))
    for _ in range(100):
        for target in (path, path.with_name(f".{path.stem}.tmp")):
            (tmp_path / "link").symlink_to(victim)
            (tmp_path / "link").replace(target)
        time.sleep(0.001)
    result = program.end()
    assert victim.read_text() == "precious"
    assert result.profile["complete"] and not path.is_symlink()


def test_summary_does_not_follow_a_link_or_wait_for_a_pipe(run, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "victim")
    os.mkfifo(tmp_path / "pipe")
    for name in ("link", "pipe"):
        result = run(WAITING, GPUTIME_SUMMARY=tmp_path / name)
        assert "GPUTIME_SUMMARY" in warnings(result)[0]
        assert "3 launches seen" in result.prose
    assert not (tmp_path / "victim").exists()


def test_nothing_written_holds_an_argument_or_the_environment(run):
    result = run(hazard("surroundings/changes_title", "--token=hunter2"), API_TOKEN="hunter2")
    assert result.profile["process"]["command"] == "surroundings"
    written = json.dumps(result.profile) + result.stderr + result.profile_paths[0].name
    assert "hunter2" not in written
    assert str(PROGRAMS) not in written
