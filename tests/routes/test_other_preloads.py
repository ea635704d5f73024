"""Beside another preloaded library that replaces dlsym, such as one that shares a GPU."""

import pytest

from harness import BUILD, unsanitized
from routes.support import by_symbol

pytestmark = unsanitized("a sanitizer can't start beside a dlsym that makes no jump")

PROGRAMS = pytest.mark.parametrize(
    "command",
    [
        *(
            ("driver_loaded", route, "legacy", "cuLaunchKernel", "cuCtxSynchronize")
            for route in ("dlsym", "cuGetProcAddress_v2")
        ),
        ("runtime_13", "cudaLaunchKernel", "cudaDeviceSynchronize"),
        ("runtime_hidden", "cudaLaunchKernel", "cudaDeviceSynchronize"),
    ],
    ids=lambda command: " ".join(command[:2]),
)


def assert_both_saw_every_launch(result):
    launches = result.ledger["launches"]
    assert f"limiter saw {launches}\n" in result.stdout
    assert result.totals["launches"] == result.totals["timed"] == launches > 0
    assert "bypassed" not in result.stderr


@PROGRAMS
def test_the_next_dlsym_in_the_chain_sees_every_look_up(machine, command):
    assert_both_saw_every_launch(machine.run(*command, after=[machine.path("liblimiter.so")]))


@PROGRAMS
def test_it_does_so_with_the_library_turned_off(native, command):
    result = native.run(*command, after=[native.path("liblimiter.so")], GPUTIME_ENABLE=0)
    assert f"limiter saw {result.ledger['launches']}\n" in result.stdout


@PROGRAMS
def test_gputime_run_picks_the_order_in_which_both_see_all(run, native, command):
    words = [BUILD / "gputime", "run", native.path(command[0]), *command[1:]]
    preload = f"{BUILD}/tests/sim/libgpusim_clock.so:{native.path('liblimiter.so')}"
    assert_both_saw_every_launch(run(words, LD_PRELOAD=preload))


@PROGRAMS
def test_one_line_says_that_the_library_was_bypassed(native, command):
    result = native.run(*command, before=[native.path("liblimiter.so")])
    assert f"limiter saw {result.ledger['launches']}\n" in result.stdout
    (line,) = (line for line in result.stderr.splitlines() if "bypassed" in line)
    assert "liblimiter.so" in line and "LD_PRELOAD" in line


def test_a_bypassed_process_with_nothing_else_to_tell_prints_that_line_alone(native):
    command = ("driver_linked", "linked", "legacy", "cuLaunchKernel", "cuCtxSynchronize")
    result = native.run(*command, before=[native.path("liblimiter.so")])
    assert result.totals["syncs"] > 0
    assert result.stderr.startswith("gputime: bypassed") and result.stderr.count("\n") == 1


def test_a_process_that_never_starts_cuda_gets_no_such_line(native):
    result = native.probe(("local", "libcuda.so.1"), before=[native.path("liblimiter.so")])
    assert result.stderr == ""


def test_a_launch_is_judged_once_if_a_pause_begins_inside_it(native):
    command = ("runtime_13", "cudaLaunchKernel", "cudaDeviceSynchronize")
    result = native.run(*command, after=[native.path("libpauser.so")])
    assert result.profile["untimed"]["no_driver_call"] == 0
    ours, truth = by_symbol(result.profile["kernels"]), by_symbol(result.ledger["kernels"])
    assert {name: row[0] for name, row in ours.items()} == {n: row[0] for n, row in truth.items()}
