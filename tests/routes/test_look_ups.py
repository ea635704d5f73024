"""dlsym and cuGetProcAddress hand out wrappers for our calls, and change nothing else."""

import shutil
import sys

import pytest

from harness import unsanitized
from routes.support import WRAPPER, assert_agrees_with_ledger

DRIVER = ("local", "libcuda.so.1")


def lines(result):
    return result.stdout.splitlines()


def unchanged(machine, *steps, **settings):
    """What the probe prints, which must be the same without the library."""
    printed = lines(machine.probe(*steps, **settings))
    assert printed == lines(machine.probe(*steps, preload=False, **settings))
    return printed


def assert_distinct_wrappers(machine, requests, verb="get"):
    """Requests get the same wrapper exactly where the driver gives them the same function."""
    steps = [DRIVER, *((verb, 0, *request) for request in requests)]
    ours = lines(machine.probe(*steps))
    theirs = lines(machine.probe(*steps, preload=False))
    assert [line.split()[0] for line in ours] == [WRAPPER] * len(requests)
    assert [line.split()[2:] for line in ours] == [line.split()[2:] for line in theirs]
    assert [ours.index(line) for line in ours] == [theirs.index(line) for line in theirs]
    return len(set(ours))


@pytest.mark.parametrize("verb", ["get", "get_old"])
@pytest.mark.parametrize(
    ("name", "versions", "count"),
    [
        ("cuGetProcAddress", (11030, 11080, 12000, 13000), 2),
        ("cuCtxSynchronize", (2000, 12090, 13000), 2),
        ("cuLaunchKernel", (4000, 7000, 13000), 2),
        ("cuStreamSynchronize", (2000, 7000, 13000), 2),
        ("cuMemcpyHtoD", (3020, 7000, 13000), 2),
        ("cuMemcpyBatchAsync", (12080, 12090, 13000), 4),
        ("cuStreamBeginCapture", (10000, 10010, 13000), 4),
    ],
)
def test_each_signature_and_flavour_has_its_own_wrapper(machine, verb, name, versions, count):
    requests = [(name, version, flags) for version in versions for flags in (0, 1, 2)]
    # The driver has no per-thread flavour from before CUDA 7.
    requests = [request for request in requests if request[1] >= 7000 or request[2] != 2]
    assert assert_distinct_wrappers(machine, requests, verb) == count


@pytest.mark.parametrize("flags", [0, 2])
@pytest.mark.parametrize("version", [12080, 13000])
def test_a_batch_copy_is_timed_on_the_stream_that_it_meant(machine, version, flags):
    result = machine.run("copies", "batch", version, flags)
    assert result.stdout == "0 ms\n"
    (row,) = (row for row in result.profile["copies"] if row["kind"] != "dtoh")
    truth = result.ledger["copy_kinds"]["htod"]
    assert row["bytes"] == truth["bytes"] == 2_000_000
    assert row["gpu_ns"] == pytest.approx(truth["gpu_ns"], rel=0.01)


def test_asking_again_and_again_gives_the_same_wrapper(machine):
    assert assert_distinct_wrappers(machine, [("cuLaunchKernel", 12000, 0)] * 20) == 1


@pytest.mark.parametrize("verb", ["get", "get_old"])
def test_other_look_ups_get_the_drivers_answer(machine, verb):
    requests = [
        ("", 12000, 0),
        ("cuNoSuchCall", 12000, 0),
        ("cuLaunchKernel_ptsz", 12000, 0),
        ("cudaLaunchKernel", 12000, 0),
        ("cuLaunchKernel", 3020, 0),
        ("cuLaunchKernel", 99000, 0),
        ("cuLaunchKernel", 12000, 7),
        ("cuGraphLaunch", 12000, 0),
        ("cuDeviceGet", 12000, 0),
        ("cuMemcpyHtoD", 2000, 0),
    ]
    steps = [(verb, 0, *request) for request in requests]
    printed = unchanged(machine, DRIVER, *steps, GPUSIM_HIDE="cuGraphLaunch", misuse=True)
    assert [line.split()[0] for line in printed] == ["NULL"] * 8 + ["libcuda.so.1"] * 2


def test_a_newer_driver_is_wrapped_only_where_the_signature_is_known(machine):
    requests = [("cuLaunchKernel", 14000), ("cuLaunchKernel", 13000), ("cuEventSynchronize", 14000)]
    steps = [("local", machine.path("libfuture_driver.so"))]
    steps += [("get", 0, *request, 0) for request in requests]
    new, *known = lines(machine.probe(*steps))
    assert new == lines(machine.probe(*steps, preload=False))[0]
    assert [line.split()[0] for line in known] == [WRAPPER, WRAPPER]


@pytest.mark.parametrize("name", ["cuLaunchKernel", "cudaLaunchKernel", "__cudaLaunchKernel_ptsz"])
def test_without_cuda_dlsym_fails_with_a_text(machine, name):
    opened = [("local", ""), ("local", "libc.so.6")]
    steps = [("dlsym", handle, name) for handle in ("default", "next", 0, 1)]
    assert unchanged(machine, *opened, *steps) == ["NULL error"] * 4


@pytest.mark.parametrize("name", ["cuGetProcAddress_v2", "cuCtxSynchronize_v2"])
def test_dlsym_fails_with_a_text_for_a_call_that_this_driver_lacks(machine, name):
    steps = [("global", "libcuda.so.1"), *(("dlsym", h, name) for h in (0, "default", "next"))]
    old = machine.build / "tests/sim/old"
    assert unchanged(machine, *steps, driver=old) == ["NULL error"] * 3


def test_a_local_driver_stays_out_of_the_global_scope(machine):
    assert unchanged(machine, DRIVER, ("dlsym", "default", "cuLaunchKernel")) == ["NULL error"]


def test_a_wrapper_comes_with_no_dlerror(machine):
    steps = [("dlsym", handle, "cuLaunchKernel") for handle in (0, "default", "next")]
    assert lines(machine.probe(("global", "libcuda.so.1"), *steps)) == [WRAPPER] * 3


def test_when_disabled_look_ups_get_the_drivers_functions(machine):
    steps = [DRIVER, ("dlsym", 0, "cuLaunchKernel"), ("get", 0, "cuLaunchKernel", 12000, 0)]
    printed = unchanged(machine, *steps, GPUTIME_ENABLE="0")
    assert [line.split()[0] for line in printed] == ["libcuda.so.1"] * 2


@unsanitized("a sanitizer defines some of these names itself")
@pytest.mark.parametrize("place", ["before", "after"])
def test_rtld_next_is_relative_to_the_library_that_asks(machine, place):
    others = {place: [machine.path("libinterposer.so")]}
    printed = unchanged(machine, ("call", "default", "find_next_names"), **others)
    assert printed == ["libc.so.6"] * 3 + ["NULL"]


@pytest.mark.parametrize("place", ["before", "after"])
def test_another_interposer_of_the_same_call_sees_it_too(machine, place):
    others = {place: [machine.path("libinterposer.so")]}
    result = machine.run("runtime_13", "cudaLaunchKernel", "cudaDeviceSynchronize", **others)
    assert lines(result) == ["interposed", "56 ms", "interposed"]
    assert_agrees_with_ledger(result)


def test_rtld_default_in_a_plug_in_searches_the_plug_ins_scope(machine):
    steps = [("local", machine.path("libplugin.so")), ("call", 0, "find_own_names")]
    assert unchanged(machine, *steps) == ["libplugin.so"] * 6


def test_rtld_default_in_an_extension_finds_its_own_runtime(machine):
    steps = [("local", machine.path(f"libextension_{version}.so")) for version in (12, 13)]
    steps += [("call", 1, "find_own_runtime"), ("call", 1, "tell")]
    assert unchanged(machine, *steps) == ["runtime 13000: 0 launches, 1 syncs"]
    assert machine.probe(*steps).totals["syncs"] == 1


def test_more_runtimes_than_there_are_wrappers_are_all_reached_and_counted(native, tmp_path):
    steps = []
    for number in range(6):
        copy = shutil.copy(native.build / "tests/sim/libcudart.so.13", tmp_path / f"{number}.so")
        steps += [("local", copy), ("call", number, "cudaDeviceSynchronize")]
    result = native.probe(*steps)
    assert result.totals["syncs"] == result.ledger["syncs"] == 6


def test_names_that_only_begin_like_ours_are_untouched(machine):
    names = ["cudnnCreate", "curl_easy_init", "cuLaunchKernelHelper", "cuLaunchKerne"]
    steps = [("dlsym", 0, name) for name in [*names, "__cudaLaunch", "", "_", "__", "c", "cu"]]
    printed = unchanged(machine, ("local", machine.path("libplugin.so")), *steps)
    assert printed == ["libplugin.so"] * 5 + ["NULL error"] * 5


@unsanitized("a sanitizer is an allocator that does just this, in every other test")
def test_dlsym_before_any_constructor_allocates_nothing(machine):
    printed = machine.run("allocator").stdout
    assert printed == machine.run("allocator", preload=False).stdout
    assert printed.startswith("libc.so.6 libc.so.6 libc.so.6, ")


@pytest.mark.parametrize(
    "command",
    [
        ("driver_linked", "linked", "legacy", "cuLaunchKernel", "cuCtxSynchronize"),
        ("driver_loaded", "dlsym", "legacy", "cuLaunchKernel", "cuCtxSynchronize"),
        ("runtime_13", "cudaLaunchKernel", "cudaDeviceSynchronize"),
        ("runtime_hidden", "cudaLaunchKernel", "cudaDeviceSynchronize"),
    ],
    ids=lambda command: command[0],
)
def test_a_driver_in_two_layers_gives_one_count(machine, tmp_path, command):
    (tmp_path / "libcuda.so.1").symlink_to(machine.path("libouter_driver.so"))
    result = machine.run(*command, driver=tmp_path)
    assert lines(result) == ["outer launch"] * 4 + ["56 ms"]
    assert_agrees_with_ledger(result)


@unsanitized("a sanitizer wraps dlopen, and so loses the RUNPATH")
def test_dlopen_still_searches_the_callers_runpath(machine):
    assert unchanged(machine, ("local", "libplugin.so"), ("dlsym", 0, "own")) == ["libplugin.so"]


@unsanitized("these programs are not built with the sanitizer")
@pytest.mark.parametrize(
    "command",
    [
        ["sh", "-c", "echo out; echo error >&2; ls /proc/$$/task | wc -l; exit 3"],
        [shutil.which("ls"), "-d", "/", "/no/such/file"],
        [sys.executable, "-c", "pass"],
        [sys.executable, "-c", "import os, ctypes; print(len(os.listdir('/proc/self/task')))"],
    ],
    ids=["sh", "ls", "python", "python threads"],
)
def test_a_program_without_cuda_is_left_alone(run, command):
    settings = {"status": None, "virtual_clock": False, "LD_LIBRARY_PATH": None}
    ours, theirs = run(command, **settings), run(command, preload=False, **settings)
    assert (ours.status, ours.stdout, ours.stderr) == (theirs.status, theirs.stdout, theirs.stderr)
    assert [path.name for path in ours.folder.iterdir()] == ["ledgers"]


def test_looking_calls_up_starts_no_thread_and_prints_nothing(machine):
    steps = [DRIVER, ("get", 0, "cuLaunchKernel", 12000, 0), ("threads",)]
    result = machine.probe(*steps, GPUTIME_TOP="wrong")
    assert lines(result)[-1] == lines(machine.probe(*steps, preload=False))[-1]
    assert (result.stderr, result.profiles) == ("", [])
