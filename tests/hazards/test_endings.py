import fcntl
import os
import random
import shutil
import subprocess
import time
from signal import SIGABRT, SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU

import pytest

from harness import LIBRARY, MS, SANITIZER, unsanitized, without_tsan
from hazards.programs import PROGRAMS, hazard, untimed

# What a scenario is told to do, its status, and what the report calls it.
SELF_ENDINGS = [
    ("exit", 7, "exit"),
    ("_exit", 7, "_exit"),
    ("abort", -SIGABRT, "SIGABRT"),
]

# These get a handler only where the program can't see it.
WHERE_HIDDEN = [] if SANITIZER == "tsan" else [SIGUSR1, SIGUSR2, SIGPIPE, SIGXCPU]


def assert_reported(result, status, ended):
    assert result.status == status, result.stderr
    assert (result.profile["complete"], result.profile["ended"]) == (True, ended)
    assert result.prose.count("Coverage:") == 1
    assert ("ended by" in result.prose) == (ended != "exit")
    assert ended == "exit" or f"ended by {ended}" in result.prose


def end_within_two_seconds(begin, *signals):
    """A busy machine can delay any one try."""
    for _ in range(3):
        program = begin()
        result = program.end(*signals)
        if program.seconds < 2:
            return result
    pytest.fail(f"it took {program.seconds:.2f} s to end")


@pytest.mark.any_driver
def test_kernels_in_flight_at_return_are_timed(live):
    result = live(hazard("endings/return_in_flight"))
    assert_reported(result, 0, "exit")
    assert (result.totals["timed"], untimed(result.profile)) == (10, {})
    assert result.totals["gpu_ns"] == pytest.approx(200 * MS, rel=0.25)


@pytest.mark.any_driver
@pytest.mark.parametrize(
    ("how", "status", "ended"),
    [
        *SELF_ENDINGS,
        ("_Exit", 7, "_exit"),
        ("quick_exit", 7, "quick_exit"),
        ("assert", -SIGABRT, "SIGABRT"),
    ],
)
def test_each_ending_gives_the_report_and_keeps_the_status(live, how, status, ended):
    result = live(hazard("endings/end_in_flight", how), status=None)
    assert_reported(result, status, ended)
    assert (result.region("open")["launches"], result.region("open")["open"]) == (4, 1)
    assert untimed(result.profile) == {}


@pytest.mark.parametrize(("how", "status", "ended"), SELF_ENDINGS)
def test_kernel_that_never_ends_is_reported_as_unfinished(start, how, status, ended):
    command = hazard("endings/end_with_a_stuck_kernel", how)
    result = end_within_two_seconds(lambda: start(command).ready())
    assert_reported(result, status, ended)
    assert (result.totals["timed"], untimed(result.profile)) == (3, {"unfinished": 1})
    assert "1 unfinished" in result.prose


@pytest.mark.any_driver
@pytest.mark.parametrize(
    "number", [SIGTERM, SIGINT, SIGHUP, *WHERE_HIDDEN], ids=lambda number: number.name
)
def test_signal_gives_the_report_and_keeps_the_status(start, number):
    result = end_within_two_seconds(lambda: start(hazard("endings/idle")).ready(), number)
    assert_reported(result, -number, number.name)
    assert (result.stdout, result.totals["timed"]) == ("", 3)


def stuck(start, *arguments, **settings):
    program = start(hazard("endings/stuck_in_a_sync", *arguments), **settings).ready()
    program.profile(lambda profile: any(wait["unfinished"] for wait in profile["waits"]))
    return program


def assert_shows_the_stuck_wait(result):
    assert result.totals["launches"] == 4
    assert untimed(result.profile) == {"unfinished": 1}
    assert [w["region"] for w in result.profile["waits"] if w["unfinished"]] == [["stuck"]]
    assert result.region("stuck")["sync_ns"] > 0


BLOCKING = pytest.mark.parametrize("block", [pytest.param(0, marks=pytest.mark.any_driver), 1])


@BLOCKING
@pytest.mark.parametrize("number", [SIGTERM, SIGINT], ids=lambda number: number.name)
def test_signal_during_a_stuck_sync(start, number, block):
    result = end_within_two_seconds(
        lambda: stuck(start, GPUSIM_QUERIES_BLOCK=block, GPUTIME_INTERVAL="10ms"), number
    )
    assert_reported(result, -number, number.name)
    assert_shows_the_stuck_wait(result)


@pytest.mark.parametrize("block", [0, 1])
@pytest.mark.parametrize(("how", "status", "ended"), SELF_ENDINGS)
def test_watchdog_ends_a_stuck_sync(start, how, status, ended, block):
    result = end_within_two_seconds(
        lambda: stuck(start, how, GPUSIM_QUERIES_BLOCK=block, GPUTIME_INTERVAL="10ms")
    )
    assert_reported(result, status, ended)
    assert_shows_the_stuck_wait(result)


@pytest.mark.any_driver
def test_watchdog_aborts_a_stuck_sync_on_any_driver(start):
    result = stuck(start, "abort", GPUTIME_INTERVAL="10ms").end()
    assert_reported(result, -SIGABRT, "SIGABRT")
    assert_shows_the_stuck_wait(result)


def test_later_signal_does_not_change_the_status(start):
    program = stuck(start, GPUTIME_INTERVAL="10ms")
    program.process.send_signal(SIGTERM)
    time.sleep(0.1)
    assert_reported(program.end(SIGINT), -SIGTERM, "SIGTERM")


@pytest.mark.parametrize("how", ["exit", "_exit"])
def test_other_threads_do_not_overtake_an_exit_that_waits_for_a_kernel(live, how):
    result = live(hazard("endings/return_before_other_threads_end_it", how), status=None)
    assert_reported(result, 0, "exit")
    assert result.totals["timed"] == 4


def test_threads_in_the_same_wait_share_a_row_and_a_long_wait_gets_no_verdict(start):
    program = start(hazard("endings/threads_stuck_in_a_sync"), GPUTIME_INTERVAL="10ms").ready()
    program.profile(
        lambda found: (
            found["totals"]["syncs"] == 4
            and found["totals"]["timed"] == 3
            and found["totals"]["sync_ns"] > 100 * MS
        )
    )
    result = program.end(SIGTERM)
    assert [wait["calls"] for wait in result.profile["waits"] if wait.get("unfinished")] == [3]
    assert result.stderr.splitlines()[2].startswith("GPU busy")


def test_exit_does_not_overtake_a_signal(start):
    program = stuck(start, "_exit", GPUTIME_INTERVAL="10ms")
    program.process.send_signal(SIGTERM)
    time.sleep(0.1)
    assert_reported(program.end(), -SIGTERM, "SIGTERM")


@pytest.mark.any_driver
def test_signal_at_any_moment_of_a_busy_program(start):
    moments = random.Random(1)
    for _ in range(10):
        program = start(hazard("endings/busy")).ready()
        time.sleep(moments.uniform(0, 0.03))
        result = program.end(SIGTERM)
        assert_reported(result, -SIGTERM, "SIGTERM")
        assert set(untimed(result.profile)) <= {"exiting", "unfinished", "backlog", "budget"}


@pytest.mark.parametrize(("how", "status", "ended"), SELF_ENDINGS)
def test_ending_while_other_threads_launch(live, how, status, ended):
    result = live(hazard("endings/busy", how), status=None, misuse=True)
    assert_reported(result, status, ended)
    # The program's own threads run into the driver's teardown; the library must not.
    ours = [v for ledger in result.ledgers for v in ledger["violations"] if "Event" in v]
    assert ours == []


def test_full_stderr_does_not_hold_up_a_signal(start):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
    result = end_within_two_seconds(
        lambda: start(hazard("endings/idle"), stderr=writer).ready(), SIGTERM
    )
    os.close(reader)
    os.close(writer)
    assert (result.status, result.profile["ended"]) == (-SIGTERM, "SIGTERM")


@pytest.mark.any_driver
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(
    ("action", "status", "ended", "launches"),
    [
        ("return", 0, "exit", 6),
        ("chain", 0, "exit", 6),
        ("default", -SIGTERM, "SIGTERM", 3),
        ("restore", -SIGTERM, "SIGTERM", 3),
        ("_exit", 7, "_exit", 3),
    ],
)
def test_programs_own_handler_decides(start, when, action, status, ended, launches):
    result = start(hazard("endings/own_handler", when, action)).ready().end(SIGTERM)
    assert_reported(result, status, ended)
    assert result.stdout == ("handled\nwent on\n" if status == 0 else "handled\n")
    assert result.totals["timed"] == launches


@pytest.mark.any_driver
@pytest.mark.parametrize(
    ("how", "action"),
    [("abort", "return"), ("abort", "chain"), *(("assert", a) for a in ("default", "return"))],
)
def test_abort_is_reported_past_the_programs_own_handler(live, how, action):
    result = live(hazard("endings/own_abort_handler", how, action), status=None)
    assert_reported(result, -SIGABRT, "SIGABRT")
    assert (result.stdout, result.totals["timed"]) == ("handled\n", 3)


@pytest.mark.any_driver
@pytest.mark.parametrize("program", ["ignoring", "sigwait 0", "sigwait 1"])
def test_signal_that_the_program_survives_is_no_ending(live, program):
    result = live(hazard(*f"endings/{program}".split()))
    assert_reported(result, 0, "exit")
    assert result.totals["timed"] == 6


@pytest.mark.any_driver
def test_signal_let_in_only_during_a_poll_still_ends_the_program(start):
    result = start(hazard("endings/ppoll")).ready().end(SIGTERM)
    assert_reported(result, -SIGTERM, "SIGTERM")
    assert result.stdout == ""


def test_handlers_go_in_at_the_first_launch(start):
    result = start(hazard("endings/dispositions")).end()
    watched = sorted([SIGHUP, SIGINT, SIGABRT, SIGTERM, *WHERE_HIDDEN])
    assert result.stdout == f"before:\nafter: {' '.join(str(int(n)) for n in watched)}\n"


def test_signals_can_be_left_alone(start):
    result = start(hazard("endings/dispositions"), GPUTIME_SIGNALS=0).end()
    assert (result.stdout, result.totals["timed"]) == ("before:\nafter:\n", 3)
    program = start(hazard("endings/own_handler", "after", "default"), GPUTIME_SIGNALS=0)
    result = program.ready().end(SIGTERM)
    assert (result.status, result.stderr, result.profiles) == (-SIGTERM, "", [])


@without_tsan("the sanitizer's own thread keeps the process alive")
def test_process_ends_with_its_last_thread(live):
    result = live(hazard("endings/first_thread_exits"), timeout=30)
    assert_reported(result, 0, "exit")
    assert (result.stdout, result.totals["timed"]) == ("worker done\n", 6)


@unsanitized("a sanitizer needs /proc")
def test_process_ends_with_its_last_thread_without_proc(live):
    hide_proc = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh"]
    if subprocess.run([*hide_proc, "true"], capture_output=True, check=False).returncode:
        pytest.skip("this machine allows no mount namespace")
    result = live([*hide_proc, *hazard("endings/relay_after_the_first_thread")])
    assert_reported(result, 0, "exit")
    assert (result.stdout, result.totals["launches"]) == ("worker done\n", 6)


@unsanitized("valgrind can't run such a program")
@pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind is not installed")
def test_valgrind_finds_no_leak_of_ours(live):
    check = ["valgrind", "-q", "--leak-check=full", "--error-exitcode=9"]
    result = live([*check, *hazard("endings/idle")])
    assert (result.profile["ended"], result.totals["launches"]) == ("exit", 3)


@without_tsan("it keeps a handler of its own in the kernel")
def test_default_put_back_is_noticed_by_a_library_that_was_opened_late(start):
    program = start(hazard("endings/default_put_back_unseen", LIBRARY), preload=False)
    result = program.ready().end(SIGTERM)
    assert (result.status, result.profile["ended"]) == (-SIGTERM, "SIGTERM")


def test_end_of_the_thread_that_loaded_the_library_is_not_the_end(live):
    result = live(hazard("endings/loaded_by_a_passing_thread", LIBRARY), preload=False, status=7)
    assert (result.stdout, result.region("loader")["calls"]) == ("went on\n", 1)


@pytest.mark.any_driver
def test_work_in_a_later_exit_handler_is_counted(live):
    result = live(hazard("endings/work_in_an_exit_handler"))
    assert (result.totals["timed"], untimed(result.profile)) == (1, {"exiting": 1})
    assert result.region("cleanup")["launches"] == 1


@pytest.mark.parametrize("call", ["execl", "execlp", "execle", "execvpe", "fexecve"])
def test_exec_gives_a_report_and_starts_another(live, call):
    result = live(hazard("endings/exec", PROGRAMS / "endings", call))
    assert result.stdout.splitlines()[1] == "before:"
    found = sorted((p["complete"], p["ended"], p["totals"]["launches"]) for p in result.profiles)
    assert found == [(False, "exec", 3), (True, "exit", 3)]
    assert result.stderr.count("gputime: endings") == 2


def test_failed_exec_changes_nothing(live):
    result = live(hazard("endings/exec", "/no/such/program"))
    assert_reported(result, 0, "exit")
    assert result.totals["timed"] == 6


def test_200_kills_leave_200_profiles_that_load(start):
    moments = random.Random(2)
    for _ in range(20 if SANITIZER else 200):
        program = start(hazard("endings/busy"), GPUTIME_INTERVAL="10ms")
        program.profile()
        time.sleep(moments.uniform(0, 0.02))
        result = program.end(SIGKILL)
        assert (result.status, result.profile["complete"]) == (-SIGKILL, False)
        untimed(result.profile)
