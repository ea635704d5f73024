"""The call sites of compiled programs."""

import ctypes.util
import shutil
import subprocess

import pytest

from cli.command import gputime
from harness import BUILD, MS, ROOT, scenario, unsanitized
from stacks.support import line_of

SOURCE = ROOT / "tests/preload/scenarios/sites.c"
needs_libdw = pytest.mark.skipif(not ctypes.util.find_library("dw"), reason="libdw is absent")


def test_functions_on_either_side_of_a_gap_and_at_a_wait_are_named(run):
    result = run(scenario("sites/solver"))
    gap, wait = result.profile["findings"]
    assert (gap["function"], gap["after"]["function"]) == ("assemble", "smooth")
    assert gap["idle_ns"] == pytest.approx(49 * 18 * MS, rel=0.03)
    assert (wait["function"], wait["kind"], wait["line"]) == ("residual", "wait", 0)
    assert "assemble in sites, CPU work since smooth" in result.stderr
    callers = [frame["function"] for frame in result.profile["idle_stacks"][0]["frames"]]
    assert callers[-4:] == ["main", "scenario_solver", "assemble", "(before this call)"]


@needs_libdw
def test_report_adds_file_and_line(run):
    text = gputime("report", *run(scenario("sites/solver")).profile_paths).stdout
    assert "{}:{} in assemble, CPU work since ".format(*line_of(SOURCE, "assemble")) in text
    assert "{}:{} in residual, a wait for an 8-byte".format(*line_of(SOURCE, "residual")) in text


def test_a_program_that_was_rebuilt_since_gives_no_wrong_line(run, tmp_path):
    copy = shutil.copy(scenario("sites/solver")[0], tmp_path)
    result = run([copy, "solver"])
    shutil.copy(BUILD / "tests/preload/scenarios/causes", copy)
    assert gputime("report", *result.profile_paths).stdout == result.stderr


def test_a_stripped_program_gets_addresses(run, tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "bare", scenario("sites/solver")[0]], check=True)
    gap, wait = run([tmp_path / "bare", "solver"]).profile["findings"]
    assert gap["function"] == hex(gap["address"]) != wait["function"]


def build(folder, *words):
    """The last word is the source."""
    headers = subprocess.check_output([ROOT / "scripts/find-cuda"], text=True).strip()
    paths = [f"-I{headers}", f"-I{ROOT}/tests/sim", f"-L{BUILD}/tests/sim"]
    links = ["-l:libcuda.so.1", "-Wl,--allow-shlib-undefined", "-o", folder / "app"]
    subprocess.run([*words[:-1], "-", *paths, *links], input=words[-1], text=True, check=True)
    return folder / "app"


CPP = """
#include <cuda.h>
#include <gpusim.h>
#include <vector>
namespace solver {
template <class T> struct Grid {
    __attribute__((noinline)) int relax(std::vector<T> &, CUfunction kernel) {
        unsigned long long ns = 5000000;
        void *arguments[] = {&ns};
        gpusim_spend(ns);
        cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr);
        return cuCtxSynchronize() + 1;
    }
};
}
int main() {
    CUcontext context; CUmodule module; CUfunction kernel;
    cuInit(0); cuDevicePrimaryCtxRetain(&context, 0); cuCtxSetCurrent(context);
    cuModuleLoadData(&module, ""); cuModuleGetFunction(&kernel, module, "spin");
    std::vector<float> cells(8);
    for (int i = 0; i < 20; i++) solver::Grid<float>().relax(cells, kernel);
}
"""


@pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
@unsanitized("the program would need the sanitizer too")
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_cpp_names_are_readable(run, tmp_path, level):
    findings = run([build(tmp_path, "c++", level, "-xc++", CPP)]).profile["findings"]
    assert [row["function"] for row in findings] == ["solver::Grid<float>::relax"] * 2


HELPER = """
#include <cuda.h>
#include <gpusim.h>
static CUfunction kernel;
static void launch(void) { cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0); }
static void forces(void) { gpusim_spend(9000000); launch(); }
#define output __grid_MOD_output /* as gfortran names it */
static void output(void) { gpusim_spend(3000000); launch(); }
int main(void) {
    CUcontext context; CUmodule module;
    cuInit(0); cuDevicePrimaryCtxRetain(&context, 0); cuCtxSetCurrent(context);
    cuModuleLoadData(&module, ""); cuModuleGetFunction(&kernel, module, "cells");
    for (int i = 0; i < 50; i++) { forces(); output(); }
    return cuCtxSynchronize();
}
"""


@unsanitized("the program would need the sanitizer too")
def test_a_helper_that_launches_for_several_functions_leaves_the_blame_to_them(run, tmp_path):
    result = run([build(tmp_path, "cc", "-xc", HELPER)])
    assert [row["function"] for row in result.profile["findings"]] == ["forces", "grid::output"]
    assert "forces in app (launch), CPU work since grid::output" in result.stderr


CUDA = """
#include <unistd.h>
template <class T> __global__ void spin_typed(unsigned long long, T) {}
__global__ void spin_plain(unsigned long long) {}
__attribute__((noinline)) int first() { usleep(20000); spin_plain<<<1, 1>>>(1000); return 0; }
__attribute__((noinline)) int second() { usleep(20000); spin_typed<<<1, 1>>>(1000, 1.f); return 1; }
int main() {
    int sum = 0;
    for (int i = 0; i < 10; i++) sum += first() + second();
    return cudaDeviceSynchronize() + sum - 10;
}
"""


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is absent")
@unsanitized("the program would need the sanitizer too")
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_nvccs_stubs_are_not_the_programs_own_frames(run, tmp_path, level):
    (tmp_path / "app.cu").write_text(CUDA)
    subprocess.run(["nvcc", level, "-cudart", "shared", "app.cu"], cwd=tmp_path, check=True)
    findings = run([tmp_path / "a.out"], virtual_clock=False).profile["findings"]
    assert {row["function"] for row in findings[:2]} == {"first", "second"}
