import pytest

from harness import MS, SIMULATOR, US, scenario
from hazards.programs import calls_by_symbol, hazard, untimed


@pytest.mark.any_driver
def test_contexts_in_turn_are_each_timed(live):
    result = live(hazard("contexts/in_turn", 4))
    assert calls_by_symbol(result.profile) == {"spin_even": 100, "spin_odd": 100}
    assert untimed(result.profile) == {}


@pytest.mark.parametrize(("contexts", "devices"), [(2, 2), (16, 8)])
def test_devices_in_turn_get_their_exact_times(run, contexts, devices):
    result = run(hazard("contexts/in_turn", contexts, devices), GPUSIM_DEVICES=devices)
    launches = 25 * contexts
    assert result.kernel("spin_even")["gpu_ns"] == pytest.approx(launches * 100 * US, rel=1e-3)
    assert result.kernel("spin_odd")["gpu_ns"] == pytest.approx(launches * 200 * US, rel=1e-3)
    assert [device["index"] for device in result.profile["devices"]] == list(range(devices))


def test_more_contexts_in_turn_than_a_thread_has_batches(run):
    result = run(hazard("contexts/in_turn", 40))
    assert result.totals["launches"] == 2000
    assert set(untimed(result.profile)) <= {"backlog"}


@pytest.mark.any_driver
def test_events_go_in_the_streams_context_not_the_current_one(live):
    result = live(hazard("contexts/stream_of_another_context"))
    assert (result.totals["launches"], untimed(result.profile)) == (40, {})


@pytest.mark.parametrize(
    "program",
    [
        pytest.param("contexts/ended_with_work_pending destroy", marks=pytest.mark.any_driver),
        pytest.param("contexts/ended_with_work_pending release", marks=pytest.mark.any_driver),
        "contexts/ended_with_work_pending reset",
        "runtime/reset_with_work_pending once",
        "runtime/reset_with_work_pending twice",
        "runtime/reset_with_work_pending elsewhere",
    ],
)
def test_pending_work_is_read_before_its_context_goes(live, program):
    result = live(hazard(*program.split()))
    assert (result.totals["launches"], untimed(result.profile)) == (30, {})
    assert result.totals["gpu_ns"] > 30 * MS


@pytest.mark.parametrize(
    "program",
    [
        pytest.param("contexts/release_that_is_not_the_last", marks=pytest.mark.any_driver),
        "runtime/reset_beside_a_busy_device",
    ],
)
def test_context_that_stays_is_not_waited_for(live, program):
    result = live(hazard(program), GPUSIM_DEVICES=2)
    assert result.stdout == "running\n"
    assert untimed(result.profile) == {}


def test_reset_gives_up_on_a_stuck_kernel(run):
    result = run(hazard("contexts/reset_with_a_stuck_kernel"))
    assert (result.totals["timed"], untimed(result.profile)) == (6, {"context_gone": 1})


def test_contexts_one_after_another_have_no_limit(run):
    result = run(hazard("contexts/many_contexts", 1100))
    assert (result.totals["launches"], untimed(result.profile)) == (1100, {})


def test_context_destroyed_during_exit_leaves_no_stale_event(live):
    result = live(hazard("contexts/destroyed_during_exit"))
    assert (result.totals["launches"], untimed(result.profile)) == (2, {})


@pytest.mark.any_driver
def test_work_on_a_destroyed_stream_is_timed(live):
    result = live(hazard("contexts/stream_reused"))
    assert (result.totals["launches"], untimed(result.profile)) == (23, {})


def test_reused_stream_handle_does_not_cut_overlapping_work(run):
    result = run(hazard("contexts/stream_reused"))
    assert result.totals["gpu_ns"] == pytest.approx(23 * MS, rel=1e-3)


NUMBERED = {f"spin_{number}": number for number in range(1, 6)}


@pytest.mark.any_driver
@pytest.mark.parametrize("program", ["module_reused", "module_reused_after_its_context"])
def test_reused_function_handle_gets_the_new_name(live, program):
    assert calls_by_symbol(live(hazard(f"contexts/{program}")).profile) == NUMBERED


def test_reused_function_handle_gets_the_new_name_from_a_driver_without_names(run):
    result = run(hazard("contexts/module_reused"), GPUSIM_DRIVER_VERSION=12020)
    assert result.stdout == "reused\n"
    assert calls_by_symbol(result.profile) == NUMBERED


@pytest.mark.any_driver
def test_a_graph_built_again_with_a_reused_handle_keeps_its_row(live):
    result = live(hazard("contexts/graph_reused"))
    calls = {row["name"]: row["calls"] for row in result.profile["kernels"]}
    assert calls == {"graph: spin": 6}


@pytest.mark.any_driver
def test_failed_launch_keeps_its_code_and_errno(live):
    result = live(hazard("contexts/failed_launch"))
    assert result.stdout == live(hazard("contexts/failed_launch"), preload=False).stdout
    assert (result.totals["launches"], untimed(result.profile)) == (4, {})
    assert result.profile["notes"]["failed_launches"] == 2


@pytest.mark.any_driver
def test_faulting_kernel_keeps_its_error_and_the_report_so_far(live):
    result = live(hazard("contexts/kernel_faults"), status=3)
    assert result.stdout == live(hazard("contexts/kernel_faults"), status=3, preload=False).stdout
    assert "0" not in result.stdout.split()
    assert calls_by_symbol(result.profile) == {"spin": 3, "trap_now": 1}
    assert untimed(result.profile) == {"driver_error": 1}
    assert result.kernel("trap_now")["gpu_ns"] is None


def test_runtime_keeps_its_last_error_and_errno(run):
    result = run(hazard("runtime/errors"))
    assert result.stdout == run(hazard("runtime/errors"), preload=False).stdout
    assert "cudaGetLastError(): 719" in result.stdout
    assert calls_by_symbol(result.profile) == {"spin": 3, "trap": 1}


@pytest.mark.any_driver
def test_kernel_handle_is_named_like_a_function(live):
    result = live(hazard("contexts/library_kernel"))
    assert calls_by_symbol(result.profile) == {"spin_library": 3, "spin_module": 1}


@pytest.mark.parametrize("version", [12000, 12020, 12070])
def test_older_driver_gives_the_same_names(run, version):
    result = run(hazard("contexts/library_kernel"), GPUSIM_DRIVER_VERSION=version)
    assert calls_by_symbol(result.profile) == {"spin_library": 3, "spin_module": 1}
    assert result.totals["gpu_ns"] == pytest.approx(5 * MS, rel=1e-3)


def test_driver_that_lacks_the_newer_calls_gives_the_same_names_and_times(run):
    result = run(scenario("loops/training"), LD_LIBRARY_PATH=SIMULATOR / "old")
    assert "cuEventElapsedTime_v2" not in result.ledger["entry_points"]
    assert result.kernel("spin_forward")["gpu_ns"] == pytest.approx(10 * MS, rel=1e-3)
    assert result.kernel("spin_backward")["gpu_ns"] == pytest.approx(20 * MS, rel=1e-3)


@pytest.mark.any_driver
def test_programmatic_launches_are_pointed_out(live):
    result = live(hazard("contexts/programmatic"))
    assert result.profile["notes"]["programmatic_launches"] == 2
    assert "programmatic serialization" in result.prose
