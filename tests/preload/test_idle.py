import re

import pytest

from harness import MS, SECOND, scenario


def device(result):
    (row,) = result.profile["devices"]
    return row


def test_work_queued_behind_a_very_long_kernel_follows_it(run):
    gpu = device(run(scenario("causes/long_queue")))
    assert gpu["busy_ns"] == pytest.approx(30 * SECOND, abs=MS)
    assert gpu["idle_ns"] < MS


def test_busy_time_is_the_union_of_streams(run):
    result = run(scenario("lengths/overlap"))
    assert result.totals["gpu_ns"] == 21 * MS
    assert (device(result)["busy_ns"], device(result)["idle_ns"]) == (16 * MS, 5 * MS)


def test_idle_time_on_either_side_of_a_pause_counts(run):
    result = run(scenario("causes/pauses"))
    assert (device(result)["busy_ns"], device(result)["idle_ns"]) == (11 * MS, 70 * MS)
    assert "Starved by CPU work" in result.prose


def test_long_kernel_covers_the_gaps_of_another_stream(run):
    gpu = device(run(scenario("lengths/long_beside_short")))
    assert gpu["busy_ns"] == pytest.approx(SECOND, rel=0.001)
    assert gpu["idle_ns"] < MS


def test_first_launch_behind_unseen_work_leaves_no_gap(run):
    gpu = device(run(scenario("causes/resume_behind_work")))
    assert (gpu["busy_ns"], gpu["idle_ns"]) == (50 * MS, 0)


def test_gap_is_split_among_the_regions_open_during_it(run):
    result = run(scenario("causes/split_gap"))
    idle = {"/".join(row["path"]): row["idle_ns"] for row in result.profile["regions"]}
    assert idle == {"outer": 9 * MS, "outer/first": 3 * MS, "outer/second": 5 * MS}
    assert result.totals["idle_outside_regions_ns"] == 2 * MS
    assert result.totals["idle_unattributed_ns"] == 0
    assert device(result)["idle_ns"] == 11 * MS


def test_device_used_only_in_the_warm_up_spoils_no_figure(run):
    result = run(scenario("causes/devices_in_turn", 0), GPUSIM_DEVICES=2, GPUTIME_WARMUP=1)
    assert result.region("step")["idle_ns"] == result.profile["devices"][0]["idle_ns"] > 0
    assert "on average" not in result.prose


def test_work_left_from_the_warm_up_is_not_idle_time(run):
    result = run(scenario("causes/reset_with_a_queue"), GPUTIME_WARMUP=10)
    assert (device(result)["busy_ns"], device(result)["idle_ns"]) == (190 * MS, 0)
    assert result.totals["gpu_ns"] == 110 * MS


@pytest.mark.parametrize("backend", ["events", "cpu"])
def test_hang_names_work_from_before_a_reset_and_its_device(run, backend):
    settings = {"GPUSIM_DEVICES": 2, "GPUTIME_HANG": "100ms", "GPUTIME_BACKEND": backend}
    result = run(scenario("causes/stuck_before_reset"), virtual_clock=False, **settings)
    assert "spin_stuck on the default stream of device 1" in result.prose


def test_copy_between_pinned_buffers_blocks(run):
    result = run(scenario("causes/host_copy"))
    assert result.totals["sync_ns"] == result.ledger["sync_ns"] == device(result)["busy_ns"] == MS


def test_cost_is_not_divided_among_devices(run):
    result = run(scenario("causes/devices_in_turn"), GPUSIM_DEVICES=2, GPUSIM_MODEL="h100")
    cost_ns = result.totals["overhead_cpu_ns"]
    share = 100 * cost_ns / (result.totals["wall_ns"] - cost_ns)
    assert float(re.search(r"cost: ([\d.]+)%", result.prose)[1]) == pytest.approx(share, abs=0.1)


def test_allocation_of_many_seconds_is_not_cpu_work(run):
    gpu = device(run(scenario("causes/pinning"), GPUSIM_PIN_NS=10 * SECOND))
    assert gpu["idle_causes"]["driver_ns"] == pytest.approx(gpu["idle_ns"], rel=0.001)


def test_without_markers_gaps_are_named_by_their_neighbours(run):
    result = run(scenario("causes/unmarked"))
    (gap,) = result.profile["gaps"]
    names = [result.profile["kernels"][gap[side]["kernel"]]["name"] for side in ("before", "after")]
    assert (names, gap["count"], gap["idle_ns"]) == (["spin_last", "spin_first"], 9, 45 * MS)
    assert "45.00 ms of the idle time fell between spin_last and spin_first" in result.prose
    assert "spin_last -> spin_first" in result.stderr


def test_what_the_history_has_lost_is_unattributed(run):
    result = run(scenario("causes/forgotten_gap"))
    charged = result.region("sample")["idle_ns"]
    assert 10 * MS < charged < 20 * MS
    assert charged + result.totals["idle_unattributed_ns"] == device(result)["idle_ns"] == 100 * MS
    assert "unattributed" in result.prose


def test_helper_thread_works_under_the_main_threads_region(run):
    result = run(scenario("causes/backward_thread"))
    backward = result.region("backward")
    assert (backward["gpu_ns"], backward["idle_ns"]) == (3 * MS, 2 * MS)
    assert result.region("backward", "nccl:all_reduce")["gpu_ns"] == 2 * MS


def test_threads_stay_apart_when_asked(run):
    result = run(scenario("causes/backward_thread"), GPUTIME_BORROW=0)
    backward = result.region("backward")
    assert (backward["gpu_ns"], backward["idle_ns"]) == (0, 0)
    assert result.region("nccl:all_reduce")["gpu_ns"] == 2 * MS


@pytest.mark.parametrize(("in_line", "exposed_ns"), [(1, 160 * MS), (0, 0)])
def test_nccl_time_that_nothing_overlaps(run, in_line, exposed_ns):
    result = run(scenario("causes/collectives", in_line))
    assert device(result)["collective_only_ns"] == pytest.approx(exposed_ns, abs=2000)
    assert [row["collective"] for row in result.profile["kernels"]] == [False, True]
    assert "Collectives took 160.00 ms" in result.prose


def test_pinning_and_freeing_are_not_cpu_work(run):
    result = run(scenario("causes/pinning"), GPUSIM_PIN_NS=4 * MS)
    waits = {row["kind"]: row["wait_ns"] for row in result.profile["waits"]}
    assert waits == {"allocate": 80 * MS, "free": result.ledger["free_wait_ns"]}
    assert device(result)["idle_causes"]["driver_ns"] == device(result)["idle_ns"] == 76 * MS
    assert result.totals["sync_ns"] == 0
    assert "Starved" not in result.stderr


def test_polling_is_a_wait_with_its_pauses(run):
    result = run(scenario("causes/polling"))
    (wait,) = result.profile["waits"]
    assert (wait["kind"], wait["region"], wait["calls"]) == ("poll", ["step"], 5)
    assert (wait["wait_ns"], wait["max_ns"]) == (50 * MS, 10 * MS)


def test_idle_time_is_unknown_without_gpu_times(run):
    result = run(scenario("causes/split_gap"), GPUTIME_BACKEND="cpu")
    assert device(result)["busy_ns"] is device(result)["idle_ns"] is None
    assert result.region("outer")["idle_ns"] is None


def test_idle_time_is_unknown_when_work_was_lost(run):
    result = run(scenario("causes/unmarked"), GPUSIM_FAIL="cuEventRecord:5")
    assert result.totals["timed"] == 19
    assert device(result)["busy_ns"] is None
    assert "Busy and idle time are not measured" in result.prose


def test_wait_across_a_reset_counts_from_it(run):
    result = run(scenario("causes/reset_during_wait"), virtual_clock=False)
    assert result.totals["sync_ns"] <= result.totals["wall_ns"]
