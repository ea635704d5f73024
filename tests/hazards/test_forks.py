import re

import pytest

from harness import ROOT, unsanitized
from hazards.programs import eventually, hazard, untimed

# ThreadSanitizer ends a child that starts a thread, if its parent had several. AddressSanitizer
# hangs it, if one of those held its lock at the fork.
THREADS_IN_CHILD = unsanitized("the child of a threaded process starts threads")


def paths(profile):
    return [region["path"] for region in profile["regions"]]


@pytest.mark.any_driver
@pytest.mark.parametrize("parent_marks", [0, pytest.param(1, marks=THREADS_IN_CHILD)])
def test_each_worker_has_a_report_of_its_own(live, parent_marks):
    result = live(hazard("forks/workers", parent_marks))
    found = sorted((p["totals"]["timed"], p["ended"], paths(p)) for p in result.profiles)
    parent = [(0, "exit", [["parent"]])] * parent_marks
    assert found == [*parent, (1, "_exit", [["worker"]]), (2, "_exit", [["worker"]])]
    assert len({p["process"]["pid"] for p in result.profiles}) == len(found)
    assert result.stderr.count("gputime:") == len(found)


@pytest.mark.parametrize(
    "how",
    [
        "exit",
        *(
            pytest.param(how, marks=pytest.mark.any_driver)
            for how in ("_exit", "signal", "vfork", "system", "posix_spawn")
        ),
    ],
)
def test_children_of_a_launching_program_stay_silent(live, how):
    result = live(hazard("forks/children_while_launching", how), GPUTIME_INTERVAL="10ms")
    assert (result.totals["launches"], result.profile["ended"]) == (int(result.stdout), "exit")
    assert set(untimed(result.profile)) <= {"backlog", "budget"}
    assert result.stderr.count("gputime:") == 1
    # The simulator gives a ledger to any child that calls the driver.
    assert len(result.ledgers) <= 1


@pytest.mark.any_driver
@THREADS_IN_CHILD
def test_child_that_marks_regions_reports_only_those(live):
    result = live(hazard("forks/marking_child"))
    found = sorted((p["totals"]["launches"], paths(p)) for p in result.profiles)
    assert found == [(0, [["child"]]), (3, [["parent"]])]
    assert len(result.ledgers) <= 1


@pytest.mark.any_driver
@THREADS_IN_CHILD
@pytest.mark.parametrize(
    ("settings", "summaries"),
    [({}, 1), ({"RANK": 0, "WORLD_SIZE": 1}, 1), ({"GPUTIME_SUMMARY": "stderr"}, 2)],
    ids=str,
)
def test_child_that_only_marks_regions_prints_only_if_asked(live, settings, summaries):
    result = live(hazard("forks/marking_child"), **settings)
    assert (len(result.profiles), result.stderr.count("wall time")) == (2, summaries)


def test_daemon_leaves_its_profile_where_it_was_asked_for(live):
    result = live(hazard("forks/daemon"), GPUTIME_DIR="profiles")
    (profile,) = eventually(lambda: result.profiles)
    assert (profile["totals"]["timed"], result.stderr) == (3, "")


@THREADS_IN_CHILD
@pytest.mark.parametrize(("calls", "enable"), [("marks", 0), ("reads", 1), ("marks", 1)])
def test_no_child_inherits_a_held_lock(live, calls, enable):
    live(hazard("forks/while_a_thread_uses_timers", calls), GPUTIME_ENABLE=enable, GPUTIME_DIR=None)


def test_every_lock_in_the_source_is_renewed_after_a_fork():
    locks = {
        (path.name, name): f"pthread_mutex_init(&{name}, NULL)" in path.read_text()
        for path in (ROOT / "src").rglob("*.c")
        for name in re.findall(r"(\w+) = PTHREAD_MUTEX_INITIALIZER", path.read_text())
    }
    assert locks and [lock for lock, renewed in locks.items() if not renewed] == []
