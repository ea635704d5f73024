"""Reading each Python's stacks, on the real clock. No test depends on how long anything takes."""

import itertools
import re
import subprocess

import pytest

from cli.command import gputime
from harness import ROOT, scenario, unsanitized
from stacks.support import HERE, LIBRARY_PATH, VERSIONS, line_of, place, program, python

each_version = pytest.mark.parametrize("version", VERSIONS)


@pytest.fixture
def live(run):
    def live(command, **settings):
        return run(command, virtual_clock=False, **LIBRARY_PATH, **settings)

    return live


def ask(version, expression):
    code = f"import sysconfig; print({expression})"
    return subprocess.check_output([python(version), "-c", code], text=True).strip()


@each_version
def test_layout_is_that_of_the_headers(version, tmp_path):
    headers = ask(version, "sysconfig.get_path('include')")
    sources = [f"-I{headers}", f"-I{ROOT / 'src'}", HERE / "layout.c"]
    subprocess.run(["cc", "-w", *sources, "-o", tmp_path / "layout"], check=True)
    assert subprocess.check_output([tmp_path / "layout"], text=True) == f"{version} agrees\n"


def check_sleepy_loader(result):
    loader = result.profile["findings"][0]
    assert (place(loader), loader["function"]) == (line_of("live.py", "loader"), "batches")
    heaviest = result.profile["idle_stacks"][0]["frames"]
    assert [frame["function"] for frame in heaviest] == ["<module>", "sleepy_loader", "batches"]
    assert place(heaviest[1]) == line_of("live.py", "loop")
    assert "in batches, asleep" in result.stderr
    (wait,) = (row for row in result.profile["findings"] if row["kind"] == "wait")
    assert (place(wait), wait["function"]) == (line_of("live.py", "item"), "größe")


@each_version
def test_a_sleeping_generator_and_a_wait_get_their_lines(live, version):
    check_sleepy_loader(live(program("live.py", "sleepy_loader", version=version)))


def test_an_interpreter_in_a_shared_library_is_read_too(live, tmp_path):
    home = python("3.12").parents[1]
    source = (
        "int Py_BytesMain(int, char **); int main(int n, char **v) { return Py_BytesMain(n, v); }"
    )
    build = ["cc", "-xc", "-", "-o", tmp_path / "host", f"-L{home}/lib", "-lpython3.12"]
    subprocess.run([*build, f"-Wl,-rpath,{home}/lib"], input=source, text=True, check=True)
    command = [tmp_path / "host", *program("live.py", "sleepy_loader")[1:]]
    check_sleepy_loader(live(command, PYTHONHOME=home))


@each_version
def test_garbage_collection_is_named(live, version):
    finding = live(program("live.py", "garbage", version=version)).profile["findings"][0]
    assert place(finding) == line_of("live.py", "collect")
    assert finding["activity"] == "garbage_collection"


def test_collections_on_many_lines_are_one_finding_and_comprehensions_are_lines(live):
    findings = live(program("live.py", "automatic_garbage", version="3.10")).profile["findings"]
    assert [row["activity"] for row in findings].count("garbage_collection") == 1
    assert "<listcomp>" not in [row["function"] for row in findings]


def test_logging_is_named(live):
    result = live(program("live.py", "logs"))
    assert "{}:{} in emit, logging".format(*line_of("live.py", "emit")) in result.stderr


@unsanitized("an instrumented launch is not small")
def test_a_thread_that_computes_between_small_kernels_is_never_asleep(live):
    findings = live(program("live.py", "small_kernels")).profile["findings"]
    (launches,) = (row for row in findings if row["kind"] == "launches")
    assert place(launches) == line_of("live.py", "dispatch")
    assert all(row["asleep_ns"] <= row["idle_ns"] / 2 for row in findings)


@pytest.mark.parametrize(
    "name", ["web_server", "event_loop", "bare_socket", "worker_behind_a_socket"]
)
def test_a_server_waits_for_work(live, name):
    result = live(program("live.py", name))
    assert "\nWaiting for work" in result.stderr
    assert not [row for row in result.profile["findings"] if row["gain_ppm"] > 300_000]


@pytest.mark.parametrize(
    ("name", "tag", "words"),
    [
        ("loads_from_a_socket", "remote", "load_batch, waiting on a socket"),
        ("downloads", "download", "downloads, waiting for an HTTP reply"),
    ],
)
def test_a_loop_that_gets_its_data_from_a_socket_starves_the_gpu(live, name, tag, words):
    result = live(program("live.py", name))
    assert "\nStarved by CPU work" in result.stderr
    assert "{}:{} in {}".format(*line_of("live.py", tag), words) in result.stderr


def test_a_free_threaded_build_gets_one_line(live):
    result = live(program("live.py", "sleepy_loader", version="3.14t"))
    assert result.stderr.count("can't read the stacks of free-threaded Python 3.14") == 1
    assert result.profile["findings"] == []
    assert "Starved by CPU work" in result.stderr


def test_where_the_kernel_refuses_sampling_the_rest_works(live):
    result = live([*scenario("sites/without_sampling"), *program("live.py", "sleepy_loader")])
    assert result.stderr.count("can't sample Python's stack") == 1
    assert line_of("live.py", "item") in map(place, result.profile["findings"])


def test_a_hang_shows_the_stack_and_groups_ranks_by_it(live, tmp_path):
    settings = {"GPUTIME_HANG": "300ms", "WORLD_SIZE": 2, "GPUTIME_DIR": tmp_path / "job"}
    frame = "{}:{} in hangs".format(*line_of("live.py", "stuck"))
    for rank in (0, 1):
        assert f"\n    {frame}\n" in live(program("live.py", "hangs"), RANK=rank, **settings).stderr
    report = gputime("report", tmp_path / "job").prose
    assert re.search(rf"Stuck: ranks 0\D+1, .*in call < .*{frame} < live.py", report)


def test_a_run_that_ends_in_a_long_wait_says_where(live):
    result = live(program("live.py", "hangs"))
    line = "{}:{} in hangs".format(*line_of("live.py", "stuck"))
    assert re.search(
        rf"Still waiting: \S+ s in one stream sync at {line}, after stuck", result.prose
    )


def test_the_sampler_rests_in_a_process_that_launches_nothing(live):
    assert int(live(program("live.py", "falls_silent")).stdout) <= 10


@each_version
def test_no_frame_is_made_up_while_threads_and_code_come_and_go(live, version):
    result = live(program("churn.py", 1.5, version=version))
    (profile,) = (profile for profile in result.profiles if profile["totals"]["launches"])
    stacks = [stack["frames"] for stack in profile["idle_stacks"]]
    assert any(frame["function"] == "turn" for frames in stacks for frame in frames)
    for frames in stacks:
        for caller, frame in itertools.pairwise(frames):
            if (frame["file"] or "").startswith("made_") and frame["function"] != "<module>":
                letter, number = frame["function"][0], int(frame["function"][1])
                assert frame["file"] == f"made_{letter}.py"
                assert frame["line"] in (2 * number + 1, 2 * number + 2)
                callers = [f"{letter}{number - 1}"] if number else ["turn", "<lambda>"]
                assert caller["function"] in callers


def test_no_other_fix_saves_anything_while_the_loaders_workers_set_the_pace(live):
    (finding,) = live(program("live.py", "slow_workers")).profile["findings"]
    assert (place(finding), finding["activity"]) == (line_of("live.py", "prefetch"), "data_loader")
