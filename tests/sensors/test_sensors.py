import json
import signal

import pytest
from playwright.sync_api import expect

from cli.command import as_json, gputime
from harness import BUILD, SECOND, SIMULATOR, scenario, without_tsan
from views.test_html import browser, check_layout, show  # noqa: F401
from views.test_prometheus import promtool, samples, text_when, value

WATCHED = BUILD / "tests/sensors/watched"
UUID = "GPU-67707573-696d-0000-0000-00000000000"
LAST_CALL = "nvmlDeviceGetComputeRunningProcesses_v3"
LINES = ("memory in use grows", "was held down", "was shared", "clock fell", "another process")


@pytest.fixture
def watch(run):
    return lambda *arguments, **settings: run([WATCHED, *arguments], **settings)


def sensors_of(result):
    (device,) = result.profile["devices"]
    return device["sensors"]


def lines_in(result):
    return [line for line in LINES if line in result.prose]


def test_a_healthy_device_is_read_once_a_second_and_gets_no_line(watch):
    result = watch("run", "healthy")
    sensors = sensors_of(result)
    # The last reading may still be under way at the exit.
    history = sensors.pop("history")[:24]
    assert [point["first_ns"] for point in history] == [i * SECOND for i in range(24)]
    figures = ("clock_mhz", "power_mw", "temperature_c", "memory_bytes", "other_processes")
    for point in (*history, sensors.pop("latest")):
        assert [point[key] for key in figures] == [1980, 350_000, 60, 10**10, 0]
        assert set(point["throttled"].values()) == {0}
    assert sensors == {
        "max_clock_mhz": 1980,
        "power_limit_mw": 700_000,
        "memory_limit_bytes": 8 * 10**10,
    }
    assert not lines_in(result)
    assert as_json(result.profile_paths[0]) == result.profile


@pytest.mark.parametrize(
    ("what", "words"),
    [
        ("capped", "the GPU's clock fell from 1,980 to 1,584 MHz (power limit)"),
        ("dipped", "in part because the GPU's clock fell from 1,980 to 1,880 MHz"),
        ("joined", "another process began using the GPU"),
    ],
)
def test_a_slowdown_is_blamed_on_what_the_device_did(watch, what, words):
    result = watch("run", what)
    assert "From step 12" in result.prose
    assert words in result.prose
    assert len(lines_in(result)) == 1


def test_a_clock_that_falls_because_the_gpu_is_starved_gets_no_blame(watch):
    result = watch("run", "starved")
    assert "From step 12" in result.prose
    assert not lines_in(result)


def test_memory_that_grows_gets_the_step_at_which_it_runs_out(watch):
    result = watch("run", "leak")
    # 70 GB are free at first, and each step of 0.1 s takes 50 MB.
    line = (
        "The GPU's memory in use grows by 50.0 MB a step. "
        "At that rate its 80.0 GB would run out at about step 1,400, in 116 s more."
    )
    assert line in result.prose
    assert line in gputime("report", result.profile_paths[0]).prose


def test_a_device_that_is_hot_or_shared_all_along_is_named(watch):
    result = watch("run", "hot,shared", 8)
    assert "held down for 100% of the run (too hot): its clock was 1,200 of 1,980" in result.prose
    assert "The GPU was shared with another process throughout" in result.prose


def test_each_device_is_found_by_what_it_is_and_not_by_its_index(watch):
    devices = watch("two_devices", GPUSIM_DEVICES=3).profile["devices"]
    assert [(d["uuid"], d["bus_id"], d["sensors"]["latest"]["clock_mhz"]) for d in devices] == [
        (UUID + "0", "00000000:01:00.0", 1980),
        (UUID + "2", "00000000:03:00.0", 1111),
    ]


def test_a_mig_instance_is_not_charged_with_its_neighbours_memory_and_processes(watch):
    latest = sensors_of(watch("instance"))["latest"]
    assert latest["clock_mhz"] == 1980
    assert (latest["memory_bytes"], latest["other_processes"]) == (None, None)


def test_the_programs_own_use_of_nvml_a_fork_and_a_reset(watch):
    history = sensors_of(watch("busy_host"))["history"]
    assert [point["first_ns"] for point in history[:2]] == [SECOND, 2 * SECOND]


def test_without_nvml_a_device_still_has_its_identity(run):
    result = run(scenario("views/rank"))
    (device,) = result.profile["devices"]
    assert (device["uuid"], device["sensors"]) == (UUID + "0", None)
    assert f"device 0, bus 00000000:01:00.0, {UUID}0" in result.prose


def test_nvml_is_opened_at_run_time(run):
    result = run(
        scenario("views/rank"), LD_LIBRARY_PATH=f"{SIMULATOR}:{SIMULATOR}/nvml", LD_DEBUG="files"
    )
    assert "file=libnvidia-ml.so.1 [0]; dynamically loaded by" in result.prose


def test_the_setting_keeps_nvml_untouched(watch):
    result = watch("unwatched", GPUTIME_NVML=0)
    assert (result.stdout, sensors_of(result)) == ("0\n", None)


def test_a_figure_that_is_refused_is_null_and_the_rest_stand(watch):
    refused = "nvmlDeviceGetPowerUsage,nvmlDeviceGetCurrentClocksEventReasons"
    latest = sensors_of(watch("until", LAST_CALL, 3, GPUSIM_NVML_FAIL=refused))["latest"]
    assert (latest["power_mw"], latest["throttled"], latest["clock_mhz"]) == (None, None, 1980)


@pytest.mark.parametrize(
    ("fault", "call"),
    [
        ("FAIL", "nvmlInit_v2"),
        ("FAIL", "nvmlDeviceGetHandleByUUID,nvmlDeviceGetHandleByPciBusId_v2"),
        ("BLOCK", "nvmlInit_v2"),
        ("BLOCK", "nvmlDeviceGetMemoryInfo"),
    ],
)
def test_an_nvml_that_refuses_or_hangs_changes_nothing_else(watch, fault, call):
    result = watch("until", call.split(",")[-1], **{f"GPUSIM_NVML_{fault}": call})
    assert sensors_of(result) is None
    assert (result.profile["complete"], result.totals["launches"]) == (True, 21)
    assert "NVML" not in result.stderr


@without_tsan("it holds back a signal until getchar returns")
def test_an_nvml_that_hangs_does_not_hold_up_the_report_of_a_signal(start):
    settings = {"GPUSIM_NVML_BLOCK": LAST_CALL, "GPUTIME_INTERVAL": "30ms"}
    program = start([WATCHED, "served"], virtual_clock=True, **settings)
    program.profile(lambda profile: profile["totals"]["launches"] == 61)
    result = program.end(signal.SIGTERM)
    assert (result.status, result.profile["ended"]) == (-signal.SIGTERM, "SIGTERM")


def test_a_merged_profile_claims_no_one_devices_identity_or_readings(watch, tmp_path):
    for rank in range(2):
        watch("run", "", 3, GPUTIME_DIR=tmp_path / "job", RANK=rank, WORLD_SIZE=2)
    (device,) = as_json(tmp_path / "job")["devices"]
    assert (device["uuid"], device["sensors"]) == (None, None)


def test_the_metrics_have_the_latest_reading_and_the_found_steps(start, tmp_path):
    settings = {"GPUTIME_PROMETHEUS": tmp_path / "metrics", "GPUTIME_INTERVAL": "30ms"}
    start([WATCHED, "served"], virtual_clock=True, **settings)
    text = text_when(
        tmp_path / "metrics",
        lambda text: value(text, "device_clock_hertz") and value(text, "steps_total") >= 28,
    )
    promtool("check", "metrics", text=text)
    expected = {
        "device_clock_hertz": 1.98e9,
        "device_power_watts": 699.5,
        "device_temperature_celsius": 60,
        "device_memory_used_bytes": 1e10,
        "device_memory_limit_bytes": 8e10,
        "device_other_processes": 2,
    }
    assert {name: value(text, name, device="0") for name in expected} == expected
    assert [labels["reason"] for labels, on in samples(text, "device_throttled") if on] == ["power"]
    assert value(text, "device_info", uuid=UUID + "0", bus_id="00000000:01:00.0") == 1
    assert value(text, "steps_info", source="found") == 1
    assert 0 <= value(text, "profiler_slowdown_ratio") < 0.01


def test_the_page_draws_each_figure_and_shades_the_throttling(watch, show):  # noqa: F811
    result = watch("run", "capped,leak", 12)
    page = show(result.profile_paths[0])
    section = page.locator("#sensors")
    expect(section.get_by_role("img")).to_have_count(4)
    for words in ("1,584 MHz to 1,980 MHz", "Limit 1,980 MHz. Shaded: power limit.", UUID):
        expect(section).to_contain_text(words)
    check_layout(page)


def test_readings_that_a_file_garbles_still_give_a_report(watch, tmp_path):
    profile = watch("run", "leak,hot,shared", 8).profile
    for number in (0, 2**63 - 1):
        for point in profile["devices"][0]["sensors"]["history"]:
            point.update(first_ns=number, last_ns=number, readings=number, clock_mhz=number)
        (tmp_path / "garbled.json").write_text(json.dumps(profile))
        assert "memory in use grows" not in gputime("report", tmp_path / "garbled.json").prose
