"""Every way to reach a launch or a wait gives the figures of the simulator's ledger."""

import pytest
from script_runner import needs_nvcc_13

from harness import MS, ROOT, SIMULATOR, US, unsanitized
from routes.support import SOURCES, assert_agrees_with_ledger, output_of

COSTS = {"GPUSIM_LAUNCH_NS": 5 * US}
RUNTIME_CALLS = [
    ("cudaLaunchKernel", "cudaStreamSynchronize"),
    ("__cudaLaunchKernel", "cudaEventSynchronize"),
    ("cudaLaunchKernelExC", "cudaDeviceSynchronize"),
    ("cudaLaunchCooperativeKernel", "cudaStreamSynchronize"),
    ("cudaGraphLaunch", "cudaStreamSynchronize"),
]
DRIVER_CALLS = [
    ("cuLaunchKernel", "cuStreamSynchronize"),
    ("cuLaunchKernelEx", "cuEventSynchronize"),
    ("cuLaunchCooperativeKernel", "cuCtxSynchronize"),
    ("cuGraphLaunch", "cuStreamSynchronize"),
    ("cuLaunchKernel", "cuCtxSynchronize_v2"),
]
DRIVER_ROUTES = ["linked", "default", "dlsym", "cuGetProcAddress", "cuGetProcAddress_v2"]


def driver_program(route):
    return "driver_linked" if route in ("linked", "default") else "driver_loaded"


def assert_work_is_measured(result, per_thread, wait):
    """Kernels of 1, 2 and 3 ms on the default stream, and one of 50 ms on a blocking stream."""
    assert_agrees_with_ledger(result)
    assert (result.totals["launches"], result.totals["syncs"]) == (4, 2)
    assert result.totals["gpu_ns"] == pytest.approx(56 * MS, rel=1e-4)
    assert result.totals["launch_ns"] == 20 * US
    whole_device = "Device" in wait or "Ctx" in wait
    waited_ms = (50 if whole_device else 6) if per_thread else 56
    assert result.stdout == f"{waited_ms} ms\n"


@pytest.mark.parametrize(("launch", "wait"), RUNTIME_CALLS)
@pytest.mark.parametrize("flavour", ["", "_ptsz"])
@pytest.mark.parametrize("runtime", ["13", "hidden"])
def test_each_runtime_call_is_counted_once(machine, runtime, flavour, launch, wait):
    result = machine.run(f"runtime_{runtime}{flavour}", launch, wait, **COSTS)
    assert_work_is_measured(result, flavour, wait)


@pytest.mark.parametrize(("launch", "wait"), RUNTIME_CALLS)
@pytest.mark.parametrize("flavour", ["", "_ptsz"])
def test_an_older_runtime_on_the_11_8_driver(native, flavour, launch, wait):
    result = native.run(f"runtime_12{flavour}", launch, wait, driver=SIMULATOR / "old", **COSTS)
    assert "cuGetProcAddress_v2" not in result.ledger["entry_points"]
    assert_work_is_measured(result, flavour, wait)


@pytest.mark.parametrize(("launch", "wait"), RUNTIME_CALLS)
@pytest.mark.parametrize("flavour", ["", "_ptsz"])
def test_a_runtime_call_that_reaches_no_driver_is_counted_as_untimed(native, flavour, launch, wait):
    others = [native.path("libdriverless_runtime.so")]
    result = native.run(f"runtime_13{flavour}", launch, wait, after=others)
    # The kernels meant for the graphs are launches too, since no driver captures them.
    launches = 7 if launch == "cudaGraphLaunch" else 4
    totals = result.totals
    assert (totals["launches"], totals["launch_ns"]) == (launches, launches * 3 * US)
    assert (totals["syncs"], totals["sync_ns"]) == (2, 14 * US)
    assert (totals["gpu_ns"], sum(result.profile["untimed"].values())) == (None, launches)


def test_the_hidden_runtime_shows_no_cuda_symbol(native):
    assert "cuda" not in output_of("nm", "--dynamic", native.path("runtime_hidden")).lower()


@pytest.mark.parametrize(("launch", "wait"), DRIVER_CALLS)
@pytest.mark.parametrize("flavour", ["legacy", "ptsz"])
@pytest.mark.parametrize("route", DRIVER_ROUTES)
def test_each_driver_call_is_counted_once(native, route, flavour, launch, wait):
    result = native.run(driver_program(route), route, flavour, launch, wait, **COSTS)
    assert_work_is_measured(result, flavour == "ptsz", wait)
    called = result.ledger["entry_points"]
    assert launch + ("_ptsz" if flavour == "ptsz" else "") in called
    assert wait in called or f"{wait}_ptsz" in called


@pytest.mark.parametrize("flavour", ["legacy", "ptsz"])
@pytest.mark.parametrize(
    ("route", "driver"),
    [(route, "") for route in DRIVER_ROUTES] + [(route, "old") for route in DRIVER_ROUTES[:-1]],
)
def test_each_driver_route_on_each_driver(machine, route, driver, flavour):
    folder = machine.build / "tests/sim" / driver
    calls = DRIVER_CALLS[0]
    result = machine.run(driver_program(route), route, flavour, *calls, driver=folder, **COSTS)
    assert_work_is_measured(result, flavour == "ptsz", calls[1])


@needs_nvcc_13
@pytest.mark.parametrize(("stream", "flavour"), [("legacy", ""), ("per-thread", "_ptsz")])
def test_a_program_built_by_nvcc(run, tmp_path, stream, flavour):
    program = tmp_path / "chevrons"
    options = ["-cudart", "shared", "--default-stream", stream, "-Werror", "all-warnings"]
    output_of("nvcc", *options, "-I", ROOT / "include", SOURCES / "chevrons.cu", "-o", program)
    assert f"__cudaLaunchKernel{flavour}@" in output_of("nm", "--dynamic", program)

    result = run([program], **COSTS)
    assert_agrees_with_ledger(result)
    assert result.stdout == run([program], preload=False).stdout == "0\n"
    assert result.region("step")["gpu_ns"] == pytest.approx(6 * MS, rel=1e-4)
    assert round(result.region("step", "wait")["sync_ns"] / MS) == (6 if flavour else 56)
    assert "spin<50>" in result.stderr


def extension(machine, version):
    return machine.path(f"libextension_{version}.so")


def calls(library, *names):
    return [("call", library, name) for name in names]


@pytest.mark.parametrize("version", ["13", "12", "hidden"])
def test_a_runtime_opened_rtld_local(machine, version):
    steps = calls(0, "launch", "launch", "finish", "tell")
    result = machine.probe(("local", extension(machine, version)), *steps, **COSTS)
    assert_agrees_with_ledger(result)
    assert result.stdout.endswith(": 2 launches, 1 syncs\n")


@pytest.mark.parametrize("scopes", [("local", "local"), ("global", "local"), ("global", "global")])
@pytest.mark.parametrize("versions", [("12", "13"), ("13", "12")])
def test_each_caller_reaches_its_own_runtime(machine, versions, scopes):
    steps = [
        *((scope, extension(machine, v)) for scope, v in zip(scopes, versions, strict=True)),
        *calls(0, "launch", "wait_once"),
        *calls(1, "launch", "launch", "wait_once", "wait_once"),
        *calls(0, "launch", "launch", "wait_once"),
    ]
    result = machine.probe(*steps, *calls(0, "tell"), *calls(1, "tell"))
    assert_agrees_with_ledger(result)
    counts = [line.partition(": ")[2] for line in result.stdout.splitlines()]
    assert counts == ["3 launches, 2 syncs", "2 launches, 2 syncs"]


@pytest.mark.parametrize("scopes", [("local", "local"), ("global", "local")])
def test_a_call_made_by_a_jump_reaches_the_jumpers_runtime(machine, scopes):
    steps = [
        (scopes[0], extension(machine, "12")),
        (scopes[1], extension(machine, "13")),
        *calls(1, "launch", "finish", "tell"),
        *calls(0, "launch", "finish", "tell"),
    ]
    assert machine.probe(*steps).stdout.splitlines() == [
        "runtime 13000: 1 launches, 1 syncs",
        "runtime 12080: 1 launches, 1 syncs",
    ]


@pytest.mark.parametrize("scope", ["local", "global"])
def test_a_library_loaded_where_another_was_reaches_its_own_runtime(machine, scope):
    simulator = machine.build / "tests/sim"
    steps = [
        (scope, simulator / "libcudart.so.12"),
        ("local", simulator / "libcudart.so.13"),
        ("local", extension(machine, "12")),
        *calls(2, "launch", "wait_once"),
        ("close", 2),
        ("local", extension(machine, "13")),
        *calls(3, "launch", "wait_once", "tell"),
    ]
    assert machine.probe(*steps).stdout == "runtime 13000: 1 launches, 1 syncs\n"


@unsanitized("a sanitizer's dlopen has no RUNPATH, and its locks don't survive a fork")
def test_a_child_can_load_libraries_whatever_its_parents_threads_were_calling(native):
    """The dynamic linker's lock on its list stays locked in a child that is forked while held."""
    steps = [("local", extension(native, "13")), ("fork", 0, "wait_once", 150)]
    assert native.probe(*steps).totals["syncs"] > 1
