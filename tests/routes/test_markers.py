"""include/gputime.h from each language and kind of binary, and the regions that it makes."""

import pytest
from script_runner import needs_nvcc_13

from harness import BUILD, MS, ROOT, unsanitized
from routes.support import PROGRAMS, SOURCES, output_of

REGIONS = PROGRAMS / "regions"
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]
LANGUAGES = {
    "C99": ["cc", "-std=c99", "-O0", *STRICT],
    "C++98": ["c++", "-x", "c++", "-std=c++98", "-O2", *STRICT],
    "C++20": ["c++", "-x", "c++", "-std=c++20", "-O2", "-Wold-style-cast", *STRICT],
}
PRINTED = "2 early, errno kept\n"


def compile_markers(compiler, output, *options):
    output_of(*compiler, "-I", ROOT / "include", SOURCES / "markers.c", *options, "-o", output)
    return output


def calls(result):
    return {"/".join(row["path"]): row["calls"] for row in result.profile["regions"]}


def assert_markers_were_seen(result, throws):
    expected = {"outer": 3, "outer/inner": 3, "outer/inner/late": 1, "last": 1}
    assert calls(result) == expected | ({"thrown": 1} if throws else {})
    assert result.stdout == PRINTED
    assert "left open" not in result.prose


def assert_markers_work_only_with_the_library(run, command, throws):
    assert_markers_were_seen(run(command), throws)
    alone = run(command, preload=False)
    assert (alone.stdout, alone.stderr, alone.profiles) == (PRINTED, "", [])


@unsanitized("these programs are not built with the sanitizer")
@pytest.mark.parametrize("kind", ["pie", "no-pie", "library"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_markers_need_no_link_flag(run, tmp_path, language, kind):
    program = tmp_path / "program"
    if kind == "library":
        options = ["-DAS_LIBRARY", "-fPIC", "-shared", "-Wl,--no-undefined"]
        library = compile_markers(LANGUAGES[language], tmp_path / "libmarked.so", *options)
        name = "use_markers" if language == "C99" else "_Z11use_markersv"
        command = [PROGRAMS / "probe", "local", library, "call", 0, name]
    else:
        command = [compile_markers(LANGUAGES[language], program, f"-f{kind}", f"-{kind}")]
    assert_markers_work_only_with_the_library(run, command, throws=language != "C99")


@needs_nvcc_13
@unsanitized("these programs are not built with the sanitizer")
def test_markers_compile_with_nvcc(run, tmp_path):
    nvcc = ["nvcc", "-x", "cu", "-cudart", "shared", "-Werror", "all-warnings"]
    program = compile_markers(nvcc, tmp_path / "program")
    assert_markers_work_only_with_the_library(run, [program], throws=True)


@unsanitized("these programs are not built with the sanitizer")
def test_linking_the_library_does_as_well_as_preloading_it(run, tmp_path):
    options = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-Wl,--no-as-needed", "-lgputime"]
    program = compile_markers(LANGUAGES["C99"], tmp_path / "program", *options)
    assert_markers_were_seen(run([program], preload=False), throws=False)


@pytest.mark.parametrize(
    ("misuse", "warning"),
    [("stray_ends", "no region open"), ("null_names", "NULL"), ("left_open", "left open")],
)
def test_misuse_warns_once_and_spoils_nothing_else(run, misuse, warning):
    result = run([REGIONS, misuse], GPUTIME_SUMMARY="none")
    (line,) = result.stderr.splitlines()
    assert warning in line
    good = result.region("good")
    assert (good["calls"], good["wall_ns"], good["gpu_ns"]) == (2, 2 * MS, 2 * MS)


def test_a_region_left_open_is_counted_to_the_end_of_its_thread(run):
    forgotten = run([REGIONS, "left_open"]).region("forgotten")
    assert (forgotten["calls"], forgotten["wall_ns"]) == (3, 7 * MS)


def test_names_are_copied_and_regions_form_paths(run):
    result = run([REGIONS, "nested", "a", "b/c", "a"])
    times = [(row["path"], row["wall_ns"], row["self_ns"]) for row in result.profile["regions"]]
    assert times == [(["a"], 3 * MS, MS), (["a", "b/c"], 2 * MS, MS), (["a", "b/c", "a"], MS, MS)]


def test_a_kernel_belongs_to_the_region_of_its_launch(run):
    result = run([REGIONS, "shares"])
    symbols = [row["symbol"] for row in result.profile["kernels"]]

    def shares(name):
        rows = result.region(name)["kernels"]
        return {symbols[row["kernel"]]: (row["calls"], round(row["gpu_ns"] / MS)) for row in rows}

    assert shares("first") == {"spin": (1, 1), "spin_other": (1, 2)}
    assert shares("second") == {"spin": (2, 8)}
    assert result.region("first")["wall_ns"] == result.region("second")["wall_ns"] == 0


@pytest.mark.parametrize("which", ["borrow", "borrow_from_stepping_thread"])
def test_a_launching_thread_borrows_the_main_threads_region(run, which):
    result = run([REGIONS, which])
    assert calls(result).keys() - {"first_thread"} == {"backward", "backward/all_reduce", "decode"}
    assert (result.region("backward")["gpu_ns"], result.region("backward")["sync_ns"]) == (
        3 * MS,
        0,
    )
    inner = result.region("backward", "all_reduce")
    assert inner["gpu_ns"] == inner["sync_ns"] == 2 * MS


def test_borrowing_can_be_turned_off(run):
    result = run([REGIONS, "borrow"], GPUTIME_BORROW=0)
    launches = {"/".join(row["path"]): row["launches"] for row in result.profile["regions"]}
    assert launches == {"backward": 0, "all_reduce": 1, "decode": 0}
