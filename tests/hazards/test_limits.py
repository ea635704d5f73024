"""Past a limit the totals stay exact, the report says what was folded, and memory is bounded."""

import re
import subprocess
from itertools import accumulate

import pytest

from harness import LIBRARY, ROOT, SANITIZER, US, needs_a_quick_collector, unsanitized, without_tsan
from hazards.programs import hazard, library_calls, untimed

MIB = 1 << 20
CAP, USUAL_CAP = 64 * MIB, 16 * MIB
MANY_THREADS = without_tsan("a thousand instrumented threads take gigabytes")


def static_bytes():
    """The library's writable data."""
    _, data, bss = subprocess.check_output(["size", LIBRARY], text=True).split()[6:9]
    return int(data) + int(bss)


def peak_bytes(result):
    signs = {"mmap64": 1, "munmap": -1}
    changes = (size * signs.get(name, 0) for name, size, _ in library_calls(result))
    return max(accumulate(changes)) + (0 if SANITIZER else static_bytes())


@pytest.fixture
def measured(run):
    def measured(name, *arguments, **settings):
        result = run(hazard(f"limits/{name}", *arguments), FAULT_LOG="calls", **settings)
        print(f"peak {peak_bytes(result) / MIB:.1f} MiB")
        assert peak_bytes(result) < CAP
        assert result.totals["launches"] == result.ledger["launches"]
        assert sum(row["calls"] for row in result.profile["kernels"]) == result.ledger["launches"]
        assert result.totals["syncs"] == result.ledger["syncs"]
        return result

    return measured


@needs_a_quick_collector
def test_ten_million_launches_without_a_synchronisation(measured):
    launches = 200_000 if SANITIZER else 10_000_000
    result = measured("unsynchronised", launches)
    timed = result.totals["timed"]
    assert timed >= 8192
    assert untimed(result.profile) == {"backlog": launches - timed}
    assert result.region("all")["launches"] == launches
    assert "over the backlog limit" in result.prose
    assert peak_bytes(result) < USUAL_CAP


def test_a_million_region_names(measured):
    names = 50_000 if SANITIZER else 1_000_000
    result = measured("region_names", names)
    rows = [row for row in result.profile["regions"] if len(row["path"]) == 2]
    assert sum(row["calls"] for row in rows) == names
    assert sum(row["wall_ns"] for row in rows) == names * US
    assert sum(row["launches"] for row in rows) == names // 1000
    folded = result.region("all", "request_*_")["calls"]
    assert result.profile["notes"]["numbered_region_calls"] == folded == names - len(rows) + 1
    assert f"for each number: {folded:,}" in result.prose


@pytest.mark.parametrize(("kernels", "length", "kept"), [(40_000, 0, 8192), (3000, 5000, 1000)])
def test_more_kernel_names_than_fit(measured, kernels, length, kept):
    result = measured("kernel_names", kernels, length)
    folded = result.kernel("(other kernels)")["calls"]
    assert result.profile["notes"]["folded_kernel_launches"] == folded <= kernels - kept
    assert f"(other kernels): {folded:,}" in result.prose
    assert result.region("all")["launches"] == kernels
    assert result.totals["gpu_ns"] == pytest.approx(result.totals["timed"] * US, rel=0.01)


def test_regions_deeper_than_the_limit_fold_into_their_parent(measured):
    result = measured("deep", 1000)
    assert result.region("level")["launches"] == 1000
    assert result.region(*["level"] * 128)["launches"] == 1000 - 127
    assert result.region("after")["launches"] == 1
    assert result.profile["notes"]["too_deep_region_calls"] == 1000 - 128


def test_ten_thousand_short_threads(measured):
    threads = 1500 if SANITIZER else 10_000
    result = measured("threads", threads // 4, 4)
    assert (result.region("worker")["calls"], result.region("worker")["launches"]) == (threads,) * 2
    assert set(untimed(result.profile)) <= {"backlog"}
    assert peak_bytes(result) < USUAL_CAP


@MANY_THREADS
def test_more_threads_at_once_than_fit(measured):
    result = measured("threads", 1, 1500)
    dropped = result.profile["notes"]["dropped_region_calls"]
    assert 0 < dropped == 1500 - result.region("worker")["calls"] <= 500
    assert untimed(result.profile)["no_resources"] == dropped


def test_usual_run_stays_under_16_mib(measured):
    result = measured("usual", GPUTIME_INTERVAL="50ms")
    assert (len(result.profile["kernels"]), len(result.profile["regions"])) == (500, 200)
    assert peak_bytes(result) < USUAL_CAP


@MANY_THREADS
@pytest.mark.parametrize(("length", "driver"), [(0, 12020), (1000, 13000)])
def test_every_limit_at_once_still_gives_a_report(measured, length, driver):
    result = measured("everything", length, GPUTIME_TOP=1000, GPUSIM_DRIVER_VERSION=driver)
    for what in ["region_calls", "kernel_launches", "waits"]:
        assert result.profile["notes"][f"folded_{what}"] > 0
    assert "Coverage" in result.prose


def constants():
    sources = "".join(path.read_text() for path in ROOT.glob("src/**/*.[ch]"))
    numbers = re.findall(r"^#define (\w+) \(?(\d+)(?: \* MIB\))?$", sources, re.M)
    return {name: int(value) for name, value in numbers}


@unsanitized("a sanitizer pads static data")
def test_pools_tables_and_static_data_add_up_to_less_than_the_cap(measured):
    """Only a table's slots are mapped outside the pools, and never given back."""
    calls = library_calls(measured("everything", 0, GPUSIM_DRIVER_VERSION=12020))
    unlisted = 2 * 4 * constants()["HANDLE_LIMIT"]
    mapped = [size for name, size, _ in calls if name == "mmap64"]
    slots = sum(size for size in mapped if size % 3 == 0 or size == unlisted)
    pools = (constants()["RECORDING_BYTES"] + constants()["REPORT_BYTES"]) * MIB
    print(f"slots {slots / MIB:.1f} MiB, static data {static_bytes() / MIB:.1f} MiB")
    assert 0 < slots < CAP - pools - static_bytes()


def test_manual_states_the_limits_in_the_source():
    manual = (ROOT / "docs/safety.md").read_text()
    rows = re.findall(r"^\|[^|]+\| ([\d,]+)[^|]*\|.*\| `([A-Z_]+)` \|$", manual, re.M)
    assert len(rows) >= 10
    for figure, name in rows:
        assert int(figure.replace(",", "")) == constants()[name], name
