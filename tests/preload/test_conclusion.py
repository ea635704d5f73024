import pytest

from harness import SECOND, US, scenario
from replay import player

VERDICTS = {
    "cpu_work": "Starved by CPU work",
    "launches": "Launch-bound",
    "syncs": "Stalled by synchronisations",
    "copies": "Copy-bound",
    "collectives": "Communication-bound",
    None: "GPU-bound",
}
OTHER_VERDICTS = ["Waiting for work", "Waiting for another stage"]
MACHINES = {
    "plain": {"GPUSIM_LAUNCH_NS": 6 * US, "GPUSIM_RECORD_NS": 1400},
    "H100": {"GPUSIM_MODEL": "h100", "GPUSIM_LAUNCH_NS": 6 * US, "GPUSIM_COPY_BYTES_PER_US": 10000},
}


def verdicts(result):
    """They must open the summary, on the line after the heading."""
    found = [words for words in [*VERDICTS.values(), *OTHER_VERDICTS] if words in result.prose]
    assert all(result.stderr.splitlines()[1].startswith(words) for words in found)
    return found


@pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)
@pytest.mark.parametrize("fault", [fault for fault in VERDICTS if fault])
def test_each_fault_is_named_and_its_cure_is_gpu_bound(run, fault, machine):
    assert verdicts(run(scenario(f"causes/{fault}", 1), **machine)) == [VERDICTS[fault]]
    assert verdicts(run(scenario(f"causes/{fault}", 0), **machine)) == ["GPU-bound"]


def test_conclusion_names_the_region_that_left_the_gpu_idle(run):
    result = run(scenario("causes/cpu_work"))
    assert (
        "GPU busy 20% of 996.00 ms. 796.00 ms of the idle time fell in step/load." in result.prose
    )


def test_sliver_of_gpu_work_in_a_long_run_gets_no_verdict(run):
    result = run(scenario("loops/training", 1, 30 * SECOND))
    assert verdicts(result) == []
    assert "GPU busy 100% of 3.00 ms" in result.prose


def test_own_cost_is_a_share_of_the_whole_run_where_gpu_work_is_a_sliver(run):
    result = run(scenario("loops/training", 1, 30 * SECOND), GPUSIM_RECORD_NS=100 * US)
    assert "own cost: 0.0% of the run" in result.prose
    assert "GPUTIME_BUDGET" not in result.prose


@pytest.mark.parametrize("syncs", [1, 3])
def test_waiting_for_another_device_is_no_cpu_work(run, syncs):
    result = run(scenario("causes/two_stages", syncs), GPUSIM_DEVICES=2)
    assert verdicts(result) == ["Waiting for another stage"]
    assert "CPU work" not in result.prose


def test_wait_on_a_default_stream_never_names_another_devices_kernel(run):
    waits = run(scenario("causes/devices_together"), GPUSIM_DEVICES=2).stderr.splitlines()
    (second,) = (line for line in waits if line.startswith("stream sync, after spin_second"))
    assert second.split()[-5:] == ["1", "2.00", "ms", "2.00", "ms"]


@pytest.mark.parametrize("launches", [100, 3000])
def test_gpu_is_busy_while_a_kernel_that_never_ends_runs(run, launches):
    result = run(scenario("causes/beside_an_endless_kernel", launches))
    (device,) = result.profile["devices"]
    assert device["busy_ns"] == pytest.approx(launches * 3100 * US, rel=0.02)
    assert device["idle_ns"] == 0


def test_blocking_launches_get_no_verdict(run):
    assert (
        verdicts(run(scenario("causes/launches", 1), CUDA_LAUNCH_BLOCKING=1, **MACHINES["plain"]))
        == []
    )


def test_idle_time_that_the_profiler_caused_gets_no_verdict(run):
    command = scenario("causes/launches", 1, 5 * US)
    result = run(command, GPUSIM_LAUNCH_NS=5 * US, GPUSIM_RECORD_NS=2500)
    assert verdicts(result) == []
    assert "GPU busy 50%" in result.prose
    assert "100% the profiler's events" in result.prose


@player.needs_traces
def test_resnet_recording_is_starved_by_its_cpu(run):
    result = run(player.command("resnet50_ddp_a100", speed=0), GPUSIM_MODEL="h100")
    assert verdicts(result) == ["Starved by CPU work"]


@player.needs_traces
def test_timesformer_recording_waits_in_copies(run):
    result = run(player.command("timesformer_h100", speed=0), GPUSIM_MODEL="h100")
    assert verdicts(result) == ["GPU-bound"]
    assert "waiting, mostly in blocking copies" in result.prose
    assert "800-byte copy to the host" in result.prose


@player.needs_traces
@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("bert_small_h100", "Launch-bound"),
        ("vllm_eager_b200", "Launch-bound"),
        ("linear_2080ti", "Launch-bound"),
        ("resnet50_loader0_v100", "Starved by CPU work"),
    ],
)
def test_pytorch_recordings_get_an_experts_verdict(run, name, verdict):
    recording = player.TRACES / "workloads" / f"{name}.tsv.gz"
    result = run(player.command(recording, speed=0, ranges=False), GPUSIM_MODEL="h100")
    assert verdicts(result) == [verdict]
    assert ("torch.compile" in result.prose) == (verdict == "Launch-bound")


def test_barely_used_device_has_no_say(run):
    result = run(scenario("sites/two_devices", 0), GPUSIM_DEVICES=2)
    assert verdicts(result) == ["GPU-bound"]
    assert " on device 1." in result.prose
    assert result.profile["findings"] == []


def test_each_device_is_judged_by_itself(run):
    result = run(scenario("sites/two_devices", 1), GPUSIM_DEVICES=2)
    assert result.stderr.splitlines()[1].startswith("GPU-bound")
    assert "Device 0: Starved by CPU work: GPU busy 20%." in result.prose
