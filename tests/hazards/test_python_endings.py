import sys
from pathlib import Path
from signal import SIGABRT, SIGINT, SIGTERM

import pytest

from harness import unsanitized, without_tsan

pytestmark = pytest.mark.any_driver


def python(function):
    return [sys.executable, "-S", Path(__file__).with_name("python_program.py"), function]


def test_ctrl_c_unwinds_then_reports_with_the_status_of_sigint(start):
    result = start(python("idle")).ready().end(SIGINT)
    assert (result.status, result.stdout) == (-SIGINT, "unwound\n")
    assert (result.profile["ended"], result.totals["timed"]) == ("SIGINT", 3)
    assert "KeyboardInterrupt" in result.stderr and "ended by SIGINT" in result.prose


def test_ctrl_c_that_is_caught_is_no_ending(start):
    result = start(python("catch")).ready().end(SIGINT)
    assert (result.status, result.profile["ended"], result.totals["timed"]) == (0, "exit", 6)


def test_sigterm_reports_without_unwinding(start):
    result = start(python("idle")).ready().end(SIGTERM)
    assert (result.status, result.stdout) == (-SIGTERM, "")
    assert (result.profile["ended"], result.totals["timed"]) == ("SIGTERM", 3)


@pytest.mark.parametrize("when", ["early", "late"])
def test_abort_gives_both_the_traceback_and_the_report(live, when):
    result = live(python(f"abort_with_{when}_faulthandler"), status=-SIGABRT)
    assert "Fatal Python error: Aborted" in result.stderr
    assert (result.profile["ended"], result.totals["timed"]) == ("SIGABRT", 3)


def test_each_multiprocessing_worker_has_a_report(live):
    profiles = live(python("workers")).profiles
    assert sorted((p["totals"]["timed"], p["ended"]) for p in profiles) == [
        (1, "_exit"),
        (2, "_exit"),
    ]


@unsanitized("its runtime comes first, and wraps sigaction")
def test_ctypes_is_told_of_the_default_action(live):
    assert live(python("ask_libc_itself")).stdout == "0\n"


@without_tsan("under it the library learns of that only a moment later")
def test_sigterm_after_an_event_loop_has_put_the_default_back_is_reported(start):
    result = start(python("handle_sigterm_in_asyncio")).ready().end(SIGTERM)
    assert (result.status, result.profile["ended"]) == (-SIGTERM, "SIGTERM")
