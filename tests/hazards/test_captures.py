import pytest

from harness import scenario
from hazards.programs import hazard, untimed


@pytest.mark.any_driver
@pytest.mark.parametrize(
    ("program", "launches", "captured"),
    [
        ("plain 0", 5, 4),
        ("plain 1", 5, 4),
        ("plain 2", 5, 4),
        ("before_any_launch", 1, 4),
        ("per_thread_stream", 4, 4),
        ("into_a_graph", 4, 4),
        ("joined", 5, 4),
        ("copies", 4, 1),
        ("overlapping", 4, 4),
        ("while_the_collector_reads", 29, 4),
        ("while_a_thread_launches", 104, 4),
    ],
)
def test_capture_keeps_only_the_programs_nodes(live, program, launches, captured):
    result = live(hazard(*f"captures/{program}".split()))
    assert result.stdout == "4 nodes\n"
    assert (result.totals["launches"], untimed(result.profile)) == (launches, {})
    assert result.profile["notes"]["captured_launches"] == captured


@pytest.mark.any_driver
def test_capture_that_the_program_breaks_gives_the_same_errors(live):
    alone = live(hazard("captures/invalidated"), preload=False, misuse=True)
    result = live(hazard("captures/invalidated"), misuse=True)
    assert result.stdout == alone.stdout
    assert result.stdout.split() == ["0", "900", "901", "901", "0", "0"]
    assert (result.totals["launches"], untimed(result.profile)) == (4, {})


@pytest.mark.any_driver
def test_exit_with_a_capture_open_times_the_earlier_work(live):
    result = live(hazard("captures/left_open"))
    assert (result.totals["launches"], untimed(result.profile)) == (4, {})


def test_only_launches_during_a_capture_ask_about_it(run):
    assert "cuStreamIsCapturing" not in run(scenario("loops/queued")).ledger["calls"]
    assert run(hazard("captures/plain")).ledger["calls"]["cuStreamIsCapturing"] == 4


def test_launch_is_not_timed_when_the_driver_will_not_say(run):
    result = run(hazard("captures/plain"), GPUSIM_FAIL="cuStreamIsCapturing:1+")
    assert result.stdout == "4 nodes\n"
    assert untimed(result.profile) == {"capture_unknown": 4}


def test_collector_that_cannot_relax_stays_away_from_a_capture(live):
    result = live(
        hazard("captures/while_the_collector_reads"),
        GPUSIM_FAIL="cuThreadExchangeStreamCaptureMode:1+",
    )
    assert result.stdout == "4 nodes\n"
    assert untimed(result.profile) == {}
