"""gputime report on one process: its views and formats."""

import csv
import io
import json
import os
import signal
import subprocess

import pytest

import harness
from cli.command import (
    GPUTIME,
    JOB,
    SAMPLE,
    as_json,
    gputime,
    minimal,
    plain_environment,
    profiles_in,
    row,
    save,
    start,
    train,
    wait_until,
)
from harness import MS, US
from timers import scripts

HOSTILE = ["=cmd|' /C calc'!A0", "+1", "-2", "@SUM(A1)", " =1", "\t=1", "\uff1d1", 'a,"b"\nc',
           "x;y", "layer 12", "\x1b[2J", os.fsdecode(b"\xff"), os.fsdecode(b"\xfe")]  # fmt: skip


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = train(tmp_path_factory.mktemp("report") / "p", JOB_PASSES=3, JOB_FORWARD=100 * US,
                   JOB_INIT_LAUNCHES=1)  # fmt: skip
    return next(folder.iterdir())


@pytest.fixture
def hostile(run):
    return run([JOB, "names", *HOSTILE], JOB_NAMES=len(HOSTILE), GPUTIME_TOP=50)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"GPUTIME_TOP": 2, "GPUTIME_UNIT": "us"},
        {"GPUTIME_BACKEND": "cpu"},
        {"GPUTIME_BUDGET": "0.1%", "GPUSIM_RECORD_NS": 3000, "JOB_STEPS": 3000, "JOB_JITTER": 30},
        {"GPUTIME_WARMUP": 5, "GPUSIM_LAUNCH_NS": 4000, "GPUSIM_EVENT_GPU_NS": 1000},
        {"RANK": 0, "WORLD_SIZE": 4, "JOB_ODD_RANK": 1, "JOB_GPU_LAG": MS},
    ],
    ids=str,
)
def test_a_file_gives_the_summary_that_its_process_printed(run, settings):
    job = run([JOB, "train"], GPUTIME_STACKS=0, **settings)  # the report would add their lines
    (path,) = job.profile_paths
    assert gputime("report", path).stdout == job.stderr
    assert gputime("report", "--format", "json", path).stdout == path.read_text()


def test_names_that_are_not_utf8_come_back_as_they_were(hostile):
    (path,) = hostile.profile_paths
    assert "\\xff" in hostile.stderr
    assert gputime("report", path).stdout == hostile.stderr
    assert gputime("report", "--format", "json", path).stdout == path.read_text()


def test_the_version_1_sample_still_opens():
    text = gputime("report", "--unit", "ms", SAMPLE).stdout
    assert row(text, "spin_backward")[0][:2] == ["20", "40.00 ms"]
    assert row(text, "load")[0][:2] == ["20", "40.00 ms"]
    old, new = json.loads(SAMPLE.read_text()), as_json(SAMPLE)
    assert old["totals"].items() <= new["totals"].items()
    for name in ("regions", "kernels", "waits", "gaps"):
        assert all(a.items() <= b.items() for a, b in zip(old[name], new[name], strict=True))


def test_a_file_with_only_the_fixed_keys_opens(tmp_path):
    path = save(tmp_path / "p.json", minimal())
    text = gputime("report", path).stdout
    assert row(text, "step")[0][:4] == ["100", "300.00 ms", "100.00 ms", "100.00 ms"]
    assert row(text, "gemm")[0][:2] == ["100", "100.00 ms"]
    assert as_json(path)["copies"][0]["bytes"] == 4096
    assert (
        gputime("report", "--format", "folded", path).stdout == "step;(other kernels) 100000000\n"
    )


def with_a_collective(rank):
    """The fixed keys alone, with spread in the kernel's times and a collective outside regions."""
    profile = minimal(rank)
    (gemm,) = profile["kernels"]
    profile["kernels"].append(gemm | {"symbol": "ncclKernel", "name": "ncclKernel"})
    gemm |= {"gpu_min_ns": 1, "gpu_p50_ns": 900_001, "gpu_p99_ns": 1_100_000, "gpu_max_ns": 2 * MS}
    for key in ("launches", "timed", "gpu_ns", "sync_ns"):
        profile["totals"][key] *= 2
    return profile


def csv_spread(path, name):
    rows = csv.DictReader(io.StringIO(gputime("report", "--format", "csv", path).stdout))
    (found,) = (each for each in rows if each["name"] == name)
    return [found[key] for key in ("min_ns", "p50_ns", "p99_ns", "max_ns")]


def test_stated_percentiles_are_given_back_but_not_merged(tmp_path):
    path = save(tmp_path / "0.json", with_a_collective(0))
    assert row(gputime("report", path).stdout, "gemm")[0][-1] == "1.10 ms"
    assert csv_spread(path, "gemm(float*)") == ["1", "900001", "1100000", "2000000"]
    gemm = as_json(path)["kernels"][0]
    assert (gemm["gpu_p50_ns"], gemm["gpu_p99_ns"], gemm["gpu_histogram"]) == (
        900_001,
        1_100_000,
        [],
    )
    save(tmp_path / "1.json", with_a_collective(1))
    assert csv_spread(tmp_path, "gemm(float*)") == ["1", "", "", "2000000"]
    assert as_json(tmp_path)["kernels"][0]["gpu_p99_ns"] is None


@pytest.mark.parametrize("full_rank", [None, 0, 2])
def test_what_a_file_does_not_say_stays_unknown(tmp_path, full_rank):
    folder = tmp_path / "job"
    save(folder / "1.json", with_a_collective(1))
    if full_rank is not None:
        full = json.loads(SAMPLE.read_text())
        full["process"] |= {"rank": full_rank, "command": "train"}
        full["copies"] = [{"kind": "htod", "pageable": {"calls": 3, "bytes": 4, "gpu_ns": 5}}]
        save(folder / f"{full_rank}.json", full)
    text = gputime("report", "--top", 10, folder).stdout
    assert "Collectives took 100.00 ms." in text
    assert not [word for word in ("pinned", "pageable", "own cost") if word in text]
    assert row(text, "copy to the device")[0][0] == ("2" if full_rank is None else "5")
    assert row(text, "(no region)")[0][-1] == "-"
    assert csv_spread(folder, "step") == [""] * 4
    written = as_json(folder)
    unknown = [
        *(written["totals"][key] for key in ("overhead_cpu_ns", "idle_outside_regions_ns")),
        *(written["devices"][0][key] for key in ("collective_only_ns", "idle_causes")),
        written["regions"][0]["wall_max_ns"],
        written["copies"][0].get("pinned"),
        written["process"]["started_unix_ms"],
    ]
    assert unknown == [None] * 7
    again = save(tmp_path / "again.json", written)
    assert (gputime("report", "--top", 10, again).stdout, as_json(again)) == (text, written)


def test_without_a_list_of_waits_the_totals_give_the_wait_outside_regions(tmp_path):
    text = gputime("report", save(tmp_path / "p.json", with_a_collective(0))).stdout
    assert row(text, "(no region)")[0][-2] == "100.00 ms"


def test_a_region_without_a_row_is_the_sum_of_its_children(tmp_path):
    profile = minimal()
    profile["regions"][0]["path"] = ["step", "forward"]
    step = as_json(save(tmp_path / "p.json", profile))["regions"][0]
    assert (step["path"], step["calls"], step["self_ns"]) == (["step"], 100, 0)
    assert (step["wall_ns"], step["gpu_ns"]) == (500 * MS, 100 * MS)


def test_a_profile_of_zeros_opens_in_every_format(tmp_path):
    profile = minimal(calls=0, forward_ns=0)
    profile["devices"][0]["name"] = ""
    path = save(tmp_path / "p.json", profile)
    assert "unnamed GPU" in gputime("report", path).stdout
    for form in ("json", "csv", "html"):
        assert "gemm" in gputime("report", "--format", form, path).stdout
    assert gputime("diff", "--fail-over", "10%", path, path).stdout.startswith("PASS")


def first_words(text, names):
    return [
        line.split()[0] for line in text.splitlines() if line.split() and line.split()[0] in names
    ]


@pytest.mark.parametrize(
    ("key", "kernels", "regions"),
    [
        ("gpu", ["backward", "forward", "init"], ["backward", "forward", "load"]),
        ("calls", ["forward", "backward", "init"], ["forward", "load", "backward"]),
        ("mean", ["init", "backward", "forward"], ["load", "forward", "backward"]),
        ("p99", ["init", "backward", "forward"], ["load", "forward", "backward"]),
    ],
)
def test_sort_orders_regions_and_kernels(profile, key, kernels, regions):
    kernels = [f"spin_{name}" for name in kernels]
    text = gputime("report", "--sort", key, profile).stdout
    assert first_words(text, kernels)[:3] == kernels
    assert first_words(text, regions)[:3] == regions
    table = csv.DictReader(
        io.StringIO(gputime("report", "--sort", key, "--format=csv", profile).stdout)
    )
    assert [r["name"] for r in table if r["name"] in kernels + regions] == regions + kernels


def test_top_and_unit_override_the_runs_own(run):
    (path,) = run([JOB, "train"], GPUTIME_TOP=1, GPUTIME_UNIT="s").profile_paths
    text = gputime("report", "--top", 2, "--unit", "us", path).stdout
    assert row(text, "spin_forward")[0][1] == "20000.00 us"
    assert "(1 more kernel)" in text
    environment = plain_environment(GPUTIME_TOP=2, GPUTIME_UNIT="us")
    assert gputime("report", path, env=environment).stdout == text


@pytest.mark.parametrize("name", ["forward", "step/forward"])
def test_region_keeps_only_what_ran_in_it(profile, name):
    text = gputime("report", "--region", name, profile).stdout
    assert row(text, "spin_forward")[0][:3] == ["60", "6.00 ms", "100%"]
    assert "backward" not in text
    part = as_json("--region", name, profile)
    assert [region["path"] for region in part["regions"]] == [["step"], ["step", "forward"]]
    assert part["totals"]["launches"] == 60
    assert gputime("report", "-", input=json.dumps(part)).stdout == text


@pytest.mark.parametrize("name", ["ward", "init/forward", ""])
def test_an_unknown_region_is_an_error(profile, name):
    assert "no region" in gputime("report", "--region", name, profile, status=2).stderr


def test_csv_has_the_profiles_figures(profile):
    truth = json.loads(profile.read_text())
    table = list(csv.DictReader(io.StringIO(gputime("report", "--format", "csv", profile).stdout)))
    kernels = {
        r["symbol"]: (int(r["calls"]), int(r["gpu_ns"])) for r in table if r["type"] == "kernel"
    }
    assert kernels == {k["symbol"]: (k["calls"], k["gpu_ns"]) for k in truth["kernels"]}
    regions = {r["path"]: int(r["wall_ns"]) for r in table if r["type"] == "region"}
    assert regions == {"/".join(r["path"]): r["wall_ns"] for r in truth["regions"]}


def test_the_json_and_the_csv_have_the_verdict_on_each_device_that_has_a_say(run, tmp_path):
    stray = "^0 touch:10000 "
    result = scripts.play_script(
        run,
        tmp_path,
        stray + "^1" + scripts.times(50, scripts.train()) + stray + "wait",
        GPUSIM_DEVICES=2,
    )
    (verdict,) = result.profile["verdicts"]
    assert (verdict["device"], verdict["verdict"]) == (1, "GPU-bound")
    assert verdict["busy_ns"] == pytest.approx(500 * MS, rel=0.03)
    text = gputime("report", "--format=csv", save(tmp_path / "p.json", result.profile)).stdout
    rows = [cells for cells in csv.DictReader(text.splitlines()) if cells["type"] == "verdict"]
    assert [(cells["name"], cells["symbol"]) for cells in rows] == [("GPU-bound", "device 1")]


def test_csv_leaves_an_unmeasured_time_empty(run):
    (path,) = run([JOB, "train"], GPUTIME_BACKEND="cpu").profile_paths
    table = csv.DictReader(io.StringIO(gputime("report", "--format", "csv", path).stdout))
    assert {r["gpu_ns"] for r in table} == {""}


def test_names_stay_text_in_csv(hostile):
    text = gputime("report", "--format", "csv", *hostile.profile_paths).stdout
    rows = [r for r in csv.DictReader(io.StringIO(text)) if r["type"] == "region"]
    expected = ["'" + name for name in HOSTILE[:7]] + HOSTILE[7:10] + ["\\x1b[2J", "\\xff", "\\xfe"]
    assert [r["name"] for r in rows] == [r["path"] for r in rows] == expected


def stacks(*arguments):
    lines = gputime("report", "--format", "folded", *arguments).stdout.splitlines()
    return {
        tuple(line.rpartition(" ")[0].split(";")): int(line.rpartition(" ")[2]) for line in lines
    }


def test_folded_stacks_add_up_to_the_totals(profile):
    totals = json.loads(profile.read_text())["totals"]
    assert stacks(profile)["step", "forward", "spin_forward"] == pytest.approx(6 * MS, abs=US)
    assert sum(stacks(profile).values()) == totals["gpu_ns"]
    assert sum(stacks("--weight", "wall", profile).values()) == totals["wall_ns"]
    assert stacks("--weight", "wall", "--region", "load", profile) == {("step", "load"): 40 * MS}


def test_launches_outside_regions_are_in_the_folded_stacks(run):
    job = run(harness.scenario("loops/queued"))
    assert stacks(*job.profile_paths) == {("(no region)", "spin"): job.totals["gpu_ns"]}


def test_names_stay_one_frame_in_folded_stacks(hostile):
    found = stacks(*hostile.profile_paths)
    assert [len(stack) for stack in found] == [2] * len(HOSTILE)
    assert {"x\\x3by", "layer_12", 'a,"b"\\x0ac', "\\x1b[2J"} <= {stack[0] for stack in found}


def test_output_never_replaces_its_input(profile, tmp_path):
    before = profile.read_text()
    assert "would be lost" in gputime("report", "-o", profile, profile, status=2).stderr
    assert profile.read_text() == before
    gputime("report", "-o", tmp_path / "out.txt", profile)
    assert [path.read_text() for path in tmp_path.iterdir()] == [gputime("report", profile).stdout]


def test_a_failed_write_is_an_error(profile):
    assert "No space left" in gputime("report", "-o", "/dev/full", profile, status=2).stderr


def test_a_closed_pipe_ends_it_quietly(profile):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [GPUTIME, "report", profile], stdout=writer, stderr=subprocess.PIPE, check=False
    )
    os.close(writer)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


def test_watch_follows_a_job_from_before_its_start_to_its_end(tmp_path):
    folder, log = tmp_path / "later", tmp_path / "log"
    with log.open("w") as output:
        watcher = subprocess.Popen(
            [GPUTIME, "report", "--watch=20ms", folder], stdout=output, stderr=output
        )
    job = None
    try:
        wait_until(lambda: "waiting for a profile" in log.read_text())
        job = start(tmp_path, "until_told", GPUTIME_DIR=folder, GPUTIME_INTERVAL="50ms")
        wait_until(lambda: "spin_first" in log.read_text())
        assert "still running" in log.read_text()
        assert watcher.poll() is None
        job.communicate(timeout=60)
        assert watcher.wait(timeout=60) == 0
    finally:
        for process in filter(None, (watcher, job)):
            process.kill()
    assert profiles_in(folder)[0]["complete"]
    assert log.read_text().endswith(gputime("report", folder).stdout)
