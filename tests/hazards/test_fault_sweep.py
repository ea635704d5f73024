"""Fails each call that the library makes, one at a time. The calls are found by watching a run."""

import re
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from cupti import libraries
from harness import LIBRARY, MS, without_tsan
from hazards.programs import hazard, library_calls, untimed

# The program makes these too, and tries again if one fails.
SHARED_CALLS = {"cuCtxGetCurrent", "cuCtxSetCurrent", "cuGraphGetNodes"}


@pytest.fixture(params=["tour", "instrumented"])
def tour(run, request):
    return partial(run, hazard(f"sweep/{request.param}"), status=7)


def faults(counts, lasting):
    for name, count in counts.items():
        yield from (f"{name}:{number}" for number in range(1, count + 1))
        if name in lasting:
            yield from {f"{name}:1+", f"{name}:{count // 2 + 1}+"}


def test_no_failed_driver_call_changes_the_program(tour):
    alone = tour(preload=False)
    made = tour().ledger["calls"]
    ours = {name: n for name, n in made.items() if n > alone.ledger["calls"].get(name, 0)}
    assert set(ours) & set(alone.ledger["calls"]) <= SHARED_CALLS
    assert {"cuEventCreate", "cuEventRecord", "cuEventQuery", "cuCtxPopCurrent"} <= set(ours)
    harmed = set()
    # Nothing can take a context off the stack for a driver that refuses every pop.
    for fault in faults(ours, lasting=set(ours) - SHARED_CALLS - {"cuCtxPopCurrent"}):
        print(fault)
        result = tour(GPUSIM_FAIL=fault)
        assert result.stdout == alone.stdout
        if untimed(result.profile):
            harmed.add(fault.partition(":")[0])
        if not fault.startswith("cuStreamIsCapturing"):
            assert result.totals["launches"] == alone.ledger["launches"]
    assert {"cuEventCreate", "cuEventRecord"} <= harmed


def test_no_refused_cupti_call_changes_the_program(tour):
    alone = tour(preload=False)
    traced = partial(tour, GPUTIME_BACKEND="cupti", GPUTIME_CUPTI=libraries.simulated())
    assert traced().profile["backend"] == "cupti"
    names = re.findall(rb"\0(cupti[A-Z]\w+)(?=\0)", LIBRARY.read_bytes())
    fell_back = set()
    for name in map(bytes.decode, names):
        print(name)
        result = traced(GPUSIM_CUPTI_FAIL=name)
        assert result.stdout == alone.stdout
        assert result.totals["launches"] == alone.ledger["launches"]
        if result.profile["backend"] == "events":
            fell_back.add(name)
    assert fell_back >= {"cuptiSubscribe", "cuptiActivityRegisterCallbacks", "cuptiActivityEnable"}


EVERY_OUTPUT = {
    "GPUTIME_SUMMARY": "summary.txt",
    "GPUTIME_TRACE": 100,
    "GPUTIME_PROMETHEUS": "metrics",
    "GPUTIME_BUDGET": "1%",
    "GPUTIME_HANG": "5m",
}


@pytest.mark.parametrize(
    "settings",
    [{}, EVERY_OUTPUT, {"GPUTIME_BACKEND": "cupti"}],
    ids=["default", "outputs", "cupti"],
)
def test_no_failed_allocation_thread_or_write_changes_the_program(tour, settings):
    alone = tour(preload=False)
    watched = tour(FAULT_LOG="calls", **settings)
    made = Counter(name for name, _, _ in library_calls(watched))
    assert {"mmap64", "pthread_create", "open64", "write", "rename", "__cxa_demangle"} <= set(made)
    harmed = set()
    for fault in faults(made, lasting=made):
        print(fault)
        result = tour(FAULT=fault, **settings)
        assert result.stdout == alone.stdout
        assert list((result.folder / "profiles").glob(".*")) == []
        # On a slow machine, an early profile may be there although the last one failed.
        reported = any(profile["complete"] for profile in result.profiles)
        if not reported or set(untimed(result.profile)) - {"budget"}:
            harmed.add(fault.partition(":")[0])
        if reported:
            assert result.totals["launches"] == alone.ledger["launches"]
        else:
            assert "gputime: " in result.stderr or fault.startswith("write")
    assert harmed >= {"mmap64", "pthread_create", "open64", "write", "rename"}


def test_timers_made_on_a_full_heap_are_refused_and_later_ones_work(run):
    timers = run(hazard("sweep/full_heap")).profile["timers"]
    assert [(timer["name"], timer["gpu_ns"]) for timer in timers] == [("member", MS)]


@without_tsan("the sanitizer's own thread keeps the process alive")
def test_process_ends_with_its_last_thread_when_one_of_ours_is_missing(run):
    command = hazard("surroundings/ends_its_only_thread")
    threads = [name for name, _, _ in library_calls(run(command, FAULT_LOG="calls"))]
    losses = [
        untimed(run(command, FAULT=f"pthread_create:{number + 1}", timeout=20).profile)
        for number in range(threads.count("pthread_create"))
    ]
    # Only the reporter and the collector are needed for the times.
    assert [loss for loss in losses if loss] == [{"no_resources": 3}] * 2


def test_sweep_covers_every_way_the_library_gets_memory_threads_and_files():
    listing = subprocess.check_output(["nm", "-D", "--undefined-only", LIBRARY], text=True)
    imported = {line.split()[-1].partition("@")[0] for line in listing.splitlines()}
    risky = re.compile(
        r"(.*alloc|.*memalign|strn?dup|v?asprintf|qsort|mmap|mremap|s?brk|pthread_create|clone|"
        r"f?open(at)?|creat|mk(dir|o?stemp)(at)?|p?writev?|fwrite|v?[fd]printf|rename(at2?)?|"
        r"f(data)?sync|ftruncate)(64)?"
    )
    injected = re.findall(r"^INJECT\((\w+)", Path(__file__).with_name("faults.c").read_text(), re.M)
    assert (
        {"mmap64"} <= {n for n in imported if risky.fullmatch(n) and "san_" not in n} <= {*injected}
    )
