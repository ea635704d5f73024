import json
import subprocess
import time

import pytest

from harness import MS, SECOND, environment, needs_a_quick_collector, scenario

FOREVER = 2**64 - 1


@pytest.fixture
def stuck(tmp_path):
    """Starts a program that never ends, and gives its stream, its words and its profile."""
    processes = []

    def start(*arguments, name="stuck", **settings):
        command = [str(word) for word in scenario(f"hangs/{name}", FOREVER, *arguments)]
        env = environment(tmp_path, virtual_clock=False, GPUTIME_HANG="500ms", **settings)
        said = tmp_path / "stderr"
        with said.open("w") as stderr:
            process = subprocess.Popen(
                command, env=env, stdout=subprocess.PIPE, stderr=stderr, text=True
            )
        processes.append(process)
        deadline = time.monotonic() + 60
        while "Thread" not in said.read_text() and time.monotonic() < deadline:
            time.sleep(0.05)
        (path,) = (tmp_path / "profiles").glob("*.json")
        time.sleep(1.2)
        assert process.poll() is None
        words = " ".join(said.read_text().split())
        assert words.count("Thread") == 1
        process.kill()
        return process.stdout.readline().strip(), words, json.loads(path.read_text())

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def stuck_names(profile):
    return [profile["kernels"][row["work"]["kernel"]]["name"] for row in profile["hang"]["work"]]


def test_stuck_kernel_is_named_once_and_the_program_runs_on(stuck):
    stream, words, profile = stuck(1)
    assert f"spin_stuck on stream {stream} of device 0, launched in step/reduce." in words
    assert "waiting in stream sync" in words
    assert "in step/wait." in words
    assert stuck_names(profile) == ["spin_stuck"]
    assert profile["hang"]["work"][0]["certain"]
    assert not profile["complete"]


@pytest.mark.parametrize("settings", [{"GPUSIM_QUERIES_BLOCK": 1}, {"GPUTIME_BACKEND": "cpu"}])
def test_without_answers_from_events_the_suspects_are_named(stuck, settings):
    _, words, profile = stuck(**settings)
    assert "spin_stuck" in stuck_names(profile)
    assert "spin_stuck" in words


def test_work_from_before_a_reset_keeps_its_region(stuck):
    _, words, profile = stuck(name="stuck_before_reset")
    assert "spin_stuck on the default stream of device 0, launched in step/reduce." in words
    assert profile["hang"]["work"][0]["region"] == ["step", "reduce"]
    assert [row["calls"] for row in profile["regions"]] == [0, 0]


@pytest.mark.parametrize(
    ("wait", "call", "syncs"),
    [(0, "device sync", 0), (1, "blocking copy", 0), (2, "device sync", 1)],
)
def test_wait_for_work_of_a_pause_is_reported_and_blames_no_other(stuck, wait, call, syncs):
    _, words, profile = stuck(MS, wait, name="paused")
    assert "GPU work that can't be named" in words and "spin_before" not in words
    assert f"waiting in {call}" in words and "in checkpoint." in words
    assert [row["work"] for row in profile["hang"]["work"]] == [None]
    assert profile["totals"]["syncs"] == syncs
    assert (profile["totals"]["sync_ns"] > 0) == bool(syncs)


def test_work_from_before_a_pause_is_named(stuck):
    _, _, profile = stuck(FOREVER, name="paused")
    assert stuck_names(profile) == ["spin_before"]


@pytest.mark.parametrize("wait", [0, 1])
def test_watching_a_pause_records_nothing_of_it(run, wait):
    result = run(scenario("hangs/paused", 5 * MS, MS, wait), GPUTIME_HANG="1h")
    assert [result.totals[key] for key in ("launches", "syncs", "sync_ns")] == [1, 0, 0]
    assert result.profile["copies"] == []


@pytest.mark.any_driver
def test_hang_that_ends_is_gone_from_the_last_profile(run):
    result = run(scenario("hangs/stuck", 3 * SECOND), virtual_clock=False, GPUTIME_HANG="500ms")
    assert result.stderr.count("Stuck for") == 1
    assert result.profile["hang"] is None


@pytest.mark.any_driver
def test_long_wait_behind_a_moving_queue_is_no_hang(run):
    result = run(scenario("hangs/deep_queue"), virtual_clock=False, GPUTIME_HANG="1.5s")
    assert "tuck" not in result.stderr
    assert result.totals["sync_ns"] > 1.5 * SECOND


@pytest.mark.parametrize(
    ("usual", "polls", "name"), [(0, 0, "spin_stuck"), (1, 0, "spin_usual"), (1, 1, "spin_usual")]
)
@needs_a_quick_collector
def test_hang_is_named_while_the_budget_leaves_launches_out(stuck, usual, polls, name):
    _, words, profile = stuck(usual, polls, name="stuck_late", GPUSIM_MODEL="h100")
    assert profile["untimed"]["budget"] > 0
    assert stuck_names(profile) == [name]
    assert usual or "Stuck for" in words


@needs_a_quick_collector
def test_long_wait_behind_a_moving_queue_of_untimed_work_is_no_hang(run):
    command = scenario("hangs/deep_queue_late")
    result = run(command, virtual_clock=False, GPUTIME_HANG="500ms", GPUSIM_RECORD_NS=1000)
    assert result.kernel("spin")["timed"] < 1000
    assert "tuck" not in result.stderr
