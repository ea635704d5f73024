import pytest

from harness import MS, SANITIZER, SIMULATOR, US

UNMEASURED = -1
GPUTIME_OFF = 8

with_and_without_preload = pytest.mark.parametrize("late", [False, True])


def row(profile, name):
    (found,) = (timer for timer in profile["timers"] if timer["name"] == name)
    return found


def sums(timer):
    return timer["cpu_ns"], timer["gpu_ns"], timer["gpu_unmeasured"]


@with_and_without_preload
def test_only_a_read_waits_and_only_for_the_timers_own_event(play, late):
    result = play("timers/both_clocks", late=late)
    assert result.said == {
        "cpu": 0.002,
        "before_read_ns": 2 * MS,
        "gpu": 0.007,
        "after_read_ns": 7 * MS,
    }
    assert "decode: CPU 2.00 ms, GPU 7.00 ms\n" in result.stderr
    assert "decode 1 2.00 ms 2.00 ms 7.00 ms 7.00 ms" in result.prose
    assert sums(row(result.profile, "decode")) == (2 * MS, 7 * MS, 0)
    assert result.ledger["syncs"] == result.totals["syncs"] == 1
    assert result.totals["sync_ns"] == 5 * MS


def test_a_running_timer_is_read_and_runs_on(play):
    result = play("timers/while_running")
    assert result.said == {
        "cpu": 0.001,
        "gpu": 0.004,
        "running": 1,
        "whole": 0.006,
        "latest": 0.008,
    }
    assert row(result.profile, "run")["gpu_ns"] == 14 * MS


def test_synchronising_leaves_out_earlier_work_and_takes_in_its_own(play):
    result = play("timers/synchronised")
    assert result.said == {"cpu": 0.003, "gpu": UNMEASURED}
    assert sums(row(result.profile, "sync")) == (3 * MS, None, 0)


def test_without_cuda_timers_use_the_cpu_and_say_so_once(play):
    result = play("timers/no_cuda")
    assert result.stderr.count("fall back to CPU time") == 1
    assert sums(row(result.profile, "cpu")) == (6 * MS, None, 0)
    assert not any(ledger["calls"].get("cuInit") for ledger in result.ledgers)


@pytest.mark.parametrize(
    ("flags", "settings", "available"),
    [(GPUTIME_OFF, {}, 1), (0, {"GPUTIME_ENABLE": 0}, 1), (0, {"preload": False}, 0)],
)
def test_a_timer_that_is_off_does_nothing(play, flags, settings, available):
    result = play("timers/off", flags, **settings)
    assert result.said == {"elapsed": 0, "gpu": UNMEASURED, "available": available}
    assert result.ledger["syncs"] == 0
    assert not any(profile["timers"] for profile in result.profiles)


def test_misuse_returns_a_code_and_changes_nothing(play):
    result = play("timers/misuse")
    assert result.said == {"cpu": 0.002}
    assert row(result.profile, "t")["cpu_ns"] == 2 * MS


@with_and_without_preload
def test_a_group_adds_up_resets_and_prints_a_line(play, late):
    result = play("timers/group", late=late)
    assert result.said == {
        "unused": 0,
        "waited_ns": 0,
        "mean": 0.002,
        "sum": 0.006,
        "after_reset": 0,
        "first_part": 0.002,
        "running": 1,
        "second_part": 0.005,
    }
    assert "bwd: 4.00 ms | fwd: 2.00 ms | device memory: 3 of " in result.stderr
    forward = row(result.profile, "fwd")
    assert (forward["gpu_ns"], forward["gpu_max_ns"]) == (13 * MS, 7 * MS)


@pytest.mark.parametrize(
    ("count", "error"), [(1, 0), (9, 0), (10, 0), (1024, 0), (1025, 0.03), (50_000, 0.03)]
)
def test_the_trimmed_mean_is_exact_up_to_1024_intervals(play, count, error):
    times = sorted(900 * MS if i % 20 == 0 else (i * 7919 % 1000 + 100) * US for i in range(count))
    kept = times[count // 10 : count - count // 10]
    said = play("timers/means", count).said
    assert said["mean"] == sum(times) / count / 1e9
    assert said["trimmed"] == pytest.approx(sum(kept) / len(kept) / 1e9, rel=error, abs=0)


@with_and_without_preload
def test_unread_intervals_reach_the_profile_from_a_bounded_pool(play, late):
    result = play("timers/unread", 30_000, 500 * US, late=late)
    assert sums(row(result.profile, "unread")) == (0, 30_000 * 250 * US, 0)
    assert result.ledger["syncs"] == 0
    if late:
        assert result.ledger["calls"]["cuEventCreate"] < 1000


def test_intervals_past_the_pool_are_counted_as_unmeasured(play):
    result = play("timers/unread", 9000, 0, late=True)
    assert sums(row(result.profile, "unread")) == (0, 8192 * 250 * US, 9000 - 8192)
    assert "GPU time is unmeasured: 808 (unread)" in result.prose
    assert result.ledger["syncs"] == 0


def test_a_read_is_as_exact_after_three_days(play):
    result = play("timers/three_days")
    assert result.said == {"gpu": 0.000125}
    assert "Timers still running, and not counted: 1 (t)" in result.prose


@with_and_without_preload
def test_a_capture_stays_intact_and_its_timers_are_unmeasured(play, late):
    result = play("timers/in_capture", late=late)
    assert result.said == {
        "running": UNMEASURED,
        "earlier": 0.003,
        "inside": UNMEASURED,
        "inside_cpu": 0.002,
        "across": UNMEASURED,
        "nodes": 1,
    }
    assert sums(row(result.profile, "inside")) == (2 * MS, None, 1)


@with_and_without_preload
def test_another_threads_global_capture_survives_a_read(play, late):
    assert play("timers/beside_capture", late=late).said == {"gpu": 0.004, "mode": 0, "nodes": 1}


@pytest.mark.parametrize(
    ("settings", "stopped"),
    [({}, 0.002), ({"LD_LIBRARY_PATH": SIMULATOR / "old"}, 0.002), ({"late": True}, UNMEASURED)],
)
def test_no_stale_event_is_used_after_a_context_reset(play, settings, stopped):
    assert play("timers/context_reset", **settings).said == {
        "still_running": UNMEASURED,
        "running": UNMEASURED,
        "running_cpu": 0.002,
        "stopped": stopped,
        "afterwards": 0.006,
    }


@with_and_without_preload
def test_a_given_device_is_timed_while_another_is_current(play, late):
    result = play("timers/two_devices", late=late, GPUSIM_DEVICES=3)
    assert result.said == {"gpu": 0.002, "unknown": UNMEASURED}
    assert "device 2, on which no context is known" in result.stderr


@pytest.mark.parametrize("call", ["cuEventCreate", "cuEventRecord", "cuEventElapsedTime"])
def test_a_failing_driver_call_costs_only_the_gpu_time(play, call):
    result = play("timers/both_clocks", late=True, GPUSIM_FAIL=f"{call}:1+")
    assert (result.said["cpu"], result.said["gpu"]) == (0.002, UNMEASURED)
    assert sums(row(result.profile, "decode")) == (2 * MS, None, 1)


@pytest.mark.skipif(bool(SANITIZER), reason="it can't start threads after such a fork")
@with_and_without_preload
def test_a_forked_child_keeps_cpu_times_and_leaves_the_driver_alone(play, late):
    result = play("timers/forked", late=late)
    assert result.said == {"gpu": 0.005}
    child, parent = sorted(result.profiles, key=lambda profile: len(profile["timers"]))
    assert [sums(timer) for timer in child["timers"]] == [(2 * MS, None, 0)]
    assert row(parent, "pending")["gpu_ns"] == 5 * MS


def test_threads_share_a_group(play):
    timers = play("timers/threads", virtual_clock=False).profile["timers"]
    assert [(t["gpu_count"], t["gpu_unmeasured"]) for t in timers] == [(1000, 0)] * 4


def test_names_past_the_limit_are_folded_and_nothing_is_lost(play):
    result = play("timers/many_names")
    assert sum(timer["cpu_ns"] for timer in result.profile["timers"]) == 5000 * US
    assert row(result.profile, "(others)")["cpu_count"] == 5000 - 256
    assert "timer\\x0a0 1 1.00 us" in result.prose
    assert "(247 more timers) 247 247.00 us" in result.prose


def test_a_pause_and_a_reset_act_on_the_profile_and_not_on_readings(play):
    result = play("timers/paused")
    assert result.said == {"cpu": 0.071}
    assert sums(row(result.profile, "part")) == (0, 5 * MS, 0)
    assert sums(row(result.profile, "whole")) == (69 * MS, None, 1)


@with_and_without_preload
def test_a_timer_works_in_an_exit_handler_after_the_drivers_own(play, late):
    assert play("timers/exit_handler", late=late).said == {"earlier": 0.002, "later": UNMEASURED}


def test_an_interval_that_never_ends_does_not_hold_up_the_exit(play):
    assert sums(row(play("timers/never_ends", late=True).profile, "stuck")) == (0, None, 1)
