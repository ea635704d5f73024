import re
import shutil
import signal
import sys
from functools import partial

import pytest

from cupti import libraries
from harness import MS, ROOT, SIMULATOR, US, scenario, unsanitized
from replay import player

each_version = pytest.mark.parametrize("major", [12, 13])
# Whether CUPTI gives a record its room at the launch, or only once the work has ended.
each_timing = pytest.mark.parametrize("late", [0, 1])


@pytest.fixture
def traced(run):
    """On the H100 model, where events could not be exact."""
    return partial(
        run, GPUTIME_BACKEND="cupti", GPUTIME_CUPTI=libraries.simulated(), GPUSIM_MODEL="h100"
    )


def untimed(result):
    return {reason: count for reason, count in result.profile["untimed"].items() if count}


def lines_about_cupti(result):
    return [line for line in result.stderr.splitlines() if "using events" in line]


def assert_events_took_over(result, reason):
    (line,) = lines_about_cupti(result)
    assert reason in line
    assert result.profile["backend"] == "events"
    assert result.totals["timed"] == result.totals["launches"] == result.ledger["launches"]


@each_version
def test_our_layouts_are_those_of_the_real_headers(major):
    source = ROOT / "tests/cupti/layout.c"
    libraries.compile_against(major, "-fsyntax-only", source)


@each_version
@each_timing
def test_kernels_are_exact_and_in_their_regions_without_events(traced, major, late):
    library = libraries.simulated(major)
    result = traced(scenario("cupti/regions", 1000), GPUTIME_CUPTI=library, GPUSIM_CUPTI_LATE=late)
    assert result.profile["backend"] == "cupti"
    assert result.region("first")["gpu_ns"] == result.region("second")["gpu_ns"] == 2000 * US
    assert result.totals["timed"] == 2000
    assert "cuEventRecord" not in result.ledger["calls"]
    assert not lines_about_cupti(result)


@player.each_trace
@each_timing
def test_replays_match_exactly(traced, name, late):
    result, expected = traced(player.command(name), GPUSIM_CUPTI_LATE=late), player.expected(name)
    assert result.totals["timed"] == expected["launches"]
    assert {
        row["symbol"]: {"calls": row["calls"], "gpu_ns": row["gpu_ns"]}
        for row in result.profile["kernels"]
    } == expected["kernels"]
    assert result.profile["devices"][0]["busy_ns"] == expected["gpu_busy_ns"]
    copy_ns = sum(row["gpu_ns"] for row in result.profile["copies"])
    assert copy_ns == result.ledger["copy_gpu_ns"]


@each_version
def test_each_kind_of_copy_is_exact(traced, major):
    result = traced(
        scenario("cupti/copies"),
        GPUTIME_CUPTI=libraries.simulated(major),
        GPUSIM_MODEL=None,
        GPUSIM_DEVICES=2,
    )
    truth = {kind: row["gpu_ns"] for kind, row in result.ledger["copy_kinds"].items()}
    assert {row["kind"]: row["gpu_ns"] for row in result.profile["copies"]} == {
        kind: truth[kind] for kind in ("htod", "dtoh", "dtod", "peer", "memset")
    }


@each_timing
@pytest.mark.parametrize("nodes", [3, 1000])
def test_a_graph_is_one_launch_and_shows_its_kernels(traced, late, nodes):
    result = traced(scenario("cupti/graph", 10, nodes), GPUSIM_CUPTI_LATE=late)
    assert result.totals["timed"] == result.totals["launches"] == 11
    assert result.totals["gpu_ns"] == result.ledger["gpu_ns"]
    assert result.kernel("spin_large")["gpu_ns"] == 7 * US
    inside = {row["name"]: (row["calls"], row["gpu_ns"]) for row in result.profile["graph_kernels"]}
    assert inside == {
        "spin_small(unsigned long)": (10 * nodes, 30 * nodes * US),
        "spin_large": (10, 1000 * US),
    }
    assert "spin_small" in result.stderr


def test_threads_each_get_their_own_records(traced):
    result = traced(scenario("cupti/threads"))
    assert result.totals["timed"] == 8001
    assert result.totals["gpu_ns"] == result.ledger["gpu_ns"]


@pytest.mark.parametrize(("name", "launches"), [("reset", 20), ("fork", 10)])
def test_it_outlasts_a_reset_and_a_fork(traced, name, launches):
    assert traced(scenario(f"cupti/{name}")).totals["gpu_ns"] == launches * 2 * US


@each_timing
@pytest.mark.parametrize("status", [0, -signal.SIGTERM])
def test_an_endless_kernel_does_not_hide_those_before_it(traced, late, status):
    result = traced(
        scenario("cupti/endless", int(status != 0)), status=status, GPUSIM_CUPTI_LATE=late
    )
    assert result.kernel("spin_ends")["gpu_ns"] == 10 * US
    assert untimed(result) == {"unfinished": 1}


@each_timing
@pytest.mark.parametrize("fault", ["GPUSIM_CUPTI_DROP", "GPUSIM_CUPTI_ZERO"])
def test_lost_records_are_counted_and_said(traced, fault, late):
    result = traced(scenario("cupti/regions", 500), GPUSIM_CUPTI_LATE=late, **{fault: 10})
    assert untimed(result) == {"cupti_lost": 100}
    assert result.totals["gpu_ns"] == 900 * 2 * US
    assert "lost by CUPTI" in result.prose


def test_a_graph_with_a_lost_record_is_not_reported_short(traced):
    result = traced(scenario("cupti/graph", 1, 3), GPUSIM_CUPTI_DROP=4)
    assert untimed(result) == {"cupti_lost": 1}


@unsanitized("the exit does not wait for a collector that is so slow")
def test_a_full_backlog_of_kernels_fits_in_the_buffers(traced):
    result = traced(scenario("cupti/flood", 32_000), GPUSIM_MODEL=None)
    assert result.totals["timed"] == result.totals["launches"] == 32_001


@each_timing
def test_sixteen_queued_launches_of_a_large_graph_keep_their_times(traced, late):
    result = traced(scenario("graphs/large", 1, 16), GPUSIM_CUPTI_LATE=late)
    assert result.totals["gpu_ns"] == result.ledger["gpu_ns"] == 160 * MS
    assert result.profile["graph_kernels"][0]["calls"] == 32_000


@each_version
@each_timing
def test_graphs_past_the_buffers_are_timed_with_events(traced, major, late):
    """CUPTI 12.0 would crash if it were refused a buffer."""
    library = libraries.simulated(major)
    result = traced(scenario("graphs/large", 1, 64), GPUTIME_CUPTI=library, GPUSIM_CUPTI_LATE=late)
    assert not untimed(result)
    assert result.totals["gpu_ns"] == pytest.approx(result.ledger["gpu_ns"], rel=0.001)
    assert "had no room to list: 44" in result.prose


def test_a_total_that_lacks_lost_work_is_marked(traced):
    result = traced(scenario("cupti/graph", 10, 3), GPUSIM_CUPTI_ZERO=8)
    assert untimed(result) == {"cupti_lost": 5}
    assert re.search(r"^graph: .* 10 +>545\.00 us", result.stderr, re.M)
    assert "at least" in result.prose
    assert max(map(int, re.findall(r"(\d+)%", result.stderr))) <= 100


def test_events_take_over_once_cupti_gives_no_more_times(traced):
    result = traced(scenario("cupti/rounds"), GPUSIM_CUPTI_TIMED=150, GPUTIME_BUDGET="off")
    assert lines_about_cupti(result) == [
        "gputime: CUPTI has stopped giving times; using events from here on"
    ]
    assert result.totals["timed"] + untimed(result)["cupti_lost"] == 10_000
    assert result.totals["timed"] > 1000


def test_regions_captured_in_a_graph_get_their_time(traced):
    result = traced(scenario("graphs/regions"))
    assert {"/".join(row["path"]): row["in_graph_ns"] for row in result.profile["regions"]} == {
        "model": 41 * MS,
        "model/attention": 10 * MS,
        "model/mlp": 31 * MS,
        "draft": 4100 * US,
        "draft/attention": MS,
        "draft/mlp": 3100 * US,
        "replay": None,
    }
    assert re.search(r"^model/mlp +20 +31\.00 ms$", result.stderr, re.M)


def test_a_graphs_main_kernel_and_its_collectives_are_measured(traced):
    (row,) = traced(scenario("graphs/main_kernel")).profile["kernels"]
    assert row["name"].startswith("graph: spin_heavy + spin_a")
    (row,) = traced(scenario("graphs/collective", "nccl_spin")).profile["kernels"]
    assert (row["split_ns"], row["split_collective_ns"]) == (40 * MS, 10 * MS)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"GPUTIME_CUPTI": "/no/such/libcupti.so"}, "/no/such/libcupti.so"),
        ({"GPUTIME_CUPTI": SIMULATOR / "libcuda.so.1"}, "lacks cuptiGetVersion"),
        ({"GPUSIM_CUPTI_VERSION": 140000}, "(API version 140000) is not 12 or 13"),
        ({"GPUSIM_CUPTI_BUSY": 1}, "another tool is using CUPTI"),
        ({"GPUSIM_CUPTI_FAIL": "cuptiSubscribe"}, "INSUFFICIENT_PRIVILEGES"),
        ({"GPUSIM_CUPTI_FAIL": "cuptiEnableCallback"}, "INSUFFICIENT_PRIVILEGES"),
        ({"GPUSIM_CUPTI_FAIL": "cuptiActivityEnable"}, "INSUFFICIENT_PRIVILEGES"),
    ],
)
def test_one_line_says_why_events_take_over(traced, settings, reason):
    assert_events_took_over(traced(scenario("cupti/regions"), **settings), reason)


@each_version
def test_the_real_cupti_fails_cleanly_on_a_driver_that_it_cannot_use(traced, major):
    result = traced(scenario("cupti/regions"), GPUTIME_CUPTI=libraries.real(major))
    assert_events_took_over(result, "CUPTI can't start")


def test_it_is_found_in_the_toolkit_or_on_the_library_path(traced, tmp_path):
    folder = tmp_path / "toolkit/extras/CUPTI/lib64"
    folder.mkdir(parents=True)
    shutil.copy(libraries.simulated(), folder)
    on_path = {"LD_LIBRARY_PATH": f"{SIMULATOR}:{folder}", "CUDA_HOME": None, "CUDA_PATH": None}
    for place in ({"CUDA_HOME": folder.parents[2]}, on_path):
        result = traced(scenario("cupti/regions"), GPUTIME_CUPTI=None, **place)
        assert result.profile["backend"] == "cupti"


@unsanitized("Python is not instrumented")
@pytest.mark.parametrize(("major", "folder"), [(12, "cuda_cupti"), (13, "cu13")])
def test_the_copy_beside_pytorch_comes_before_the_toolkits(traced, tmp_path, major, folder):
    packages = tmp_path / "site-packages"
    (packages / f"nvidia/{folder}/lib").mkdir(parents=True)
    shutil.copy(libraries.simulated(major), packages / f"nvidia/{folder}/lib")
    extension = shutil.copy(SIMULATOR / "libcudart.so.13", packages)
    program = f"""
import ctypes
runtime = ctypes.CDLL({str(extension)!r})
memory = ctypes.c_void_p()
assert runtime.cudaMalloc(ctypes.byref(memory), ctypes.c_size_t(8)) == 0
assert runtime.cudaMemset(memory, 0, ctypes.c_size_t(8)) == runtime.cudaDeviceSynchronize() == 0
"""
    result = traced([sys.executable, "-c", program], GPUTIME_CUPTI=None)
    assert result.profile["backend"] == "cupti"
    assert result.profile["copies"][0]["gpu_ns"] == US


@pytest.mark.parametrize("looks_up", [False, True])
@pytest.mark.parametrize("earlier", [0, 50])
def test_the_programs_own_use_wins(traced, looks_up, earlier):
    command = scenario("cupti/client", libraries.client(looks_up=looks_up), earlier)
    result = traced(command, GPUTIME_CUPTI="/unused/since/the/client/loads/one")
    assert result.stdout == "7 records\n"
    assert_events_took_over(result, "the program uses CUPTI")
    assert result.ledger["calls"]["cuEventRecord"] >= 2 * 10
    if earlier:
        assert result.kernel("spin_before")["gpu_ns"] == 100 * US


@pytest.mark.parametrize(
    ("version", "graphs", "newer_call"), [(130001, 1, 1), (22, 0, 1), (22, 1, None)]
)
def test_cupti_is_finalised_for_the_program_where_that_is_safe(traced, version, graphs, newer_call):
    command = scenario("cupti/client", libraries.client(looks_up=False), 50, MS, graphs)
    result = traced(command, GPUSIM_CUPTI_VERSION=version, CLIENT_V2=newer_call)
    assert result.stdout == "7 records\n"


def test_work_still_running_at_the_takeover_is_counted_as_lost(traced):
    command = scenario("cupti/client", libraries.client(looks_up=False), 50, 0)
    result = traced(command, GPUSIM_MODEL=None)
    assert result.stdout == "7 records\n"
    assert untimed(result) == {"cupti_lost": 50}


def test_a_call_that_cupti_misses_ends_its_use(traced):
    result = traced(scenario("cupti/regions"), GPUSIM_CUPTI_DEAF=1)
    assert lines_about_cupti(result) == [
        "gputime: CUPTI did not see a call; using events from here on"
    ]
    assert (result.totals["timed"], untimed(result)) == (199, {"cupti_lost": 1})


def test_a_hang_names_the_stuck_kernel_and_not_those_held_back_with_it(traced):
    result = traced(scenario("cupti/endless"), GPUTIME_HANG="400ms")
    stuck = [line for line in result.stderr.lower().splitlines() if "stuck for" in line]
    assert stuck
    assert all("spin_endless" in line for line in stuck)


def test_the_budget_applies_only_once_events_take_over(traced):
    command = scenario("cupti/regions", 10_000)
    by_cupti = traced(command, GPUTIME_BUDGET="1%")
    assert not untimed(by_cupti)
    assert by_cupti.totals["timed_by_cupti"] == by_cupti.totals["launches"]
    assert untimed(traced(command, GPUTIME_BUDGET="1%", GPUSIM_CUPTI_BUSY=1))["budget"] > 5000


def test_a_warm_up_leaves_out_its_kernels_inside_graphs(traced):
    result = traced(scenario("cupti/graph", 10, 3), GPUTIME_WARMUP=4)
    assert sorted(row["calls"] for row in result.profile["graph_kernels"]) == [6, 18]


def test_other_back_ends_leave_the_programs_use_alone(run):
    result = run(scenario("cupti/client", libraries.client(looks_up=False), 50))
    assert result.stdout == "7 records\n"
    assert not lines_about_cupti(result)
