"""gputime run, and the help."""

import os
import re
import shutil
import signal
import subprocess

import pytest

import harness
from cli.command import GPUTIME, JOB, gputime, plain_environment, profiles_in

SETTINGS = re.findall(
    r'^ +X\((\w+), \w+, [\w ]+, parse_\w+,[\s\\]+"([^"]*)"',
    (harness.ROOT / "src/base/settings.h").read_text(),
    re.MULTILINE,
)


def preloading(*libraries, **values):
    preload = ":".join(map(str, [*harness.sanitizer_runtime(), *libraries]))
    return plain_environment(LD_PRELOAD=preload, ASAN_OPTIONS="detect_leaks=0", **values)


def variables(*options, env=None, **more):
    lines = gputime("run", *options, "--", "env", env=env or preloading(), **more).stdout
    return dict(line.partition("=")[::2] for line in lines.splitlines())


def test_the_program_is_profiled_with_the_settings_given(tmp_path):
    result = gputime(
        "run", "--dir", "profiles", "--unit=us", "--summary", "stdout", JOB, "train",
        env=preloading(LD_LIBRARY_PATH=harness.SIMULATOR, JOB_STEPS=3), cwd=tmp_path,
    )  # fmt: skip
    assert profiles_in(tmp_path / "profiles")[0]["totals"]["launches"] == 9
    assert " us" in result.stdout
    assert " ms" not in result.stdout


def test_each_setting_is_a_flag():
    assert len(SETTINGS) >= 17
    samples = {"TOP": "20", "HANG": "5m", "NVTX_DOMAINS": "all"}
    values = {name: default or samples.get(name, "/folder") for name, default in SETTINGS}
    found = variables(*(f"--{name.lower().replace('_', '-')}={v}" for name, v in values.items()))
    assert {name: found[f"GPUTIME_{name}"] for name in values} == values


def test_a_path_holds_wherever_the_workers_start(tmp_path):
    found = variables("--dir", "out", "--summary", "log", cwd=tmp_path)
    assert found["GPUTIME_DIR"] == str(tmp_path / "out")
    assert found["GPUTIME_SUMMARY"] == str(tmp_path / "log")


def preloaded(env):
    return [os.path.basename(entry) for entry in variables(env=env)["LD_PRELOAD"].split(":")]


def test_the_library_goes_before_what_is_preloaded_and_only_once():
    sanitizer = [os.path.basename(path) for path in harness.sanitizer_runtime()]
    for libraries in (["libm.so.6"], ["libm.so.6", harness.LIBRARY, harness.LIBRARY]):
        assert preloaded(preloading(*libraries)) == [*sanitizer, "libgputime.so", "libm.so.6"]


@harness.unsanitized("two sanitizers can't share a process")
def test_a_program_built_with_addresssanitizer_runs_and_is_profiled(tmp_path):
    source = harness.ROOT / "tests/routes/programs/markers.c"
    command = ["cc", "-fsanitize=address", "-I", harness.ROOT / "include", source]
    subprocess.run([*command, "-o", tmp_path / "program"], check=True)
    result = gputime("run", "--dir", tmp_path, tmp_path / "program", env=plain_environment())
    assert "Sanitizer" not in result.stderr
    assert profiles_in(tmp_path)[0]["regions"][0]["calls"] == 3


@harness.unsanitized("a sanitizer's runtime needs glibc")
@pytest.mark.skipif(not shutil.which("musl-gcc"), reason="musl-tools is not installed")
def test_a_child_linked_with_musl_runs_and_its_own_children_are_profiled(tmp_path):
    source = "#include <unistd.h>\nint main(int n, char **words) { execv(words[1], words + 1); }"
    command = ["musl-gcc", "-xc", "-", "-o", tmp_path / "wrapper"]
    subprocess.run(command, input=source, text=True, check=True)
    env = plain_environment(LD_LIBRARY_PATH=harness.SIMULATOR, JOB_STEPS=3)
    gputime("run", "--dir", tmp_path, "env", tmp_path / "wrapper", JOB, "train", env=env)
    assert profiles_in(tmp_path)[0]["totals"]["launches"] == 9


def test_a_copy_in_a_folder_with_a_space_uses_the_library_beside_it(tmp_path):
    folder = tmp_path / "my tools"
    folder.mkdir()
    for path in (GPUTIME, harness.LIBRARY):
        shutil.copy(path, folder)
    result = gputime("run", "cat", "/proc/self/maps", command=folder / "gputime", env=preloading())
    assert f"{folder}/libgputime.so" in result.stdout
    assert result.stderr == ""


def test_the_exit_status_arguments_and_input_are_the_commands():
    script = 'cat; echo "$@"; exit 42'
    result = gputime(
        "run", "sh", "-c", script, "sh", "--dir", "-h", input="in\n", status=42, env=preloading()
    )
    assert result.stdout == "in\n--dir -h\n"
    assert "No such file" in gputime("run", "./absent", status=127).stderr
    assert "Permission denied" in gputime("run", harness.ROOT / "README.md", status=126).stderr


@pytest.mark.parametrize(("trap", "status"), [("", -signal.SIGTERM), ("trap 'exit 9' TERM;", 9)])
def test_a_signal_reaches_the_command(trap, status):
    command = [GPUTIME, "run", "sh", "-c", f"{trap} echo ready; while :; do sleep 0.05; done"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=preloading()) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait(timeout=60) == status


def test_the_version_is_the_projects():
    version = re.search(r"\bversion: '([\d.]+)'", (harness.ROOT / "meson.build").read_text())[1]
    assert gputime("--version").stdout == f"gputime {version}\n"


@pytest.mark.parametrize("subcommand", ["run", "report", "diff"])
def test_help_has_an_example_and_the_manual_has_its_options(subcommand):
    text = gputime(subcommand, "--help").stdout
    assert re.search(rf"Examples?:\n  gputime {subcommand} ", text)
    assert all(len(line) <= 100 for line in text.splitlines())
    assert f"  {subcommand} " in gputime("--help").stdout
    flags = set(re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE)) - {"--help"}
    manual = (harness.ROOT / "docs/command.md").read_text()
    assert subcommand == "run" or [flag for flag in flags if f"`{flag}" not in manual] == []


def test_the_library_has_none_of_the_commands_code():
    def names(path):
        listing = subprocess.check_output(["nm", path], text=True)
        return {line.split()[-1].partition("@")[0] for line in listing.splitlines()}

    for name in ("pool_alloc", "merge_add", "diff_profiles", "csv_write", "json_loadb"):
        assert name in names(GPUTIME)
        assert name not in names(harness.LIBRARY)
