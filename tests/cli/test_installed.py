"""A new user's first jobs, with nothing but an installed copy and the real mpirun."""

import os
import re
import shutil
import signal
import subprocess

import pytest

import harness
from cli.command import JOB, gputime, plain_environment, wait_until
from harness import MS, US

pytestmark = harness.unsanitized("a sanitizer's runtime would be preloaded into mpirun")

# Each rank has a virtual clock of its own, so that a busy machine can't make one of them slow.
VIRTUAL_CLOCK = {
    "LD_PRELOAD": harness.SIMULATOR / "libgpusim_clock.so",
    "GPUTIME_CLOCK": "monotonic",
}
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--host", "localhost", "--mca",
          "plm", "isolated", "--bind-to", "none", "-n"]  # fmt: skip


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Under another root, so that only a look relative to the command finds the library."""
    root = tmp_path_factory.mktemp("installed")
    meson = shutil.which("meson", path=f"{harness.ROOT}/.deps/venv/bin:{os.environ['PATH']}")
    install = [meson, "install", "-C", harness.BUILD, "--no-rebuild", "--quiet", "--destdir", root]
    subprocess.run(install, check=True)
    (command,) = root.glob("**/bin/gputime")
    return command.parents[1]


@pytest.fixture
def user(prefix, tmp_path):
    def environment(**values):
        path = f"{prefix}/bin:{os.environ['PATH']}"
        return plain_environment(PATH=path, LD_LIBRARY_PATH=harness.SIMULATOR, **values)

    def type_in(command, *arguments, status=0, **values):
        env = environment(**values)
        return gputime(*arguments, command=command, status=status, env=env, cwd=tmp_path)

    type_in.environment = environment
    return type_in


def test_the_installed_library_is_the_one_found(prefix, user):
    maps = user("gputime", "run", "cat", "/proc/self/maps").stdout
    assert set(re.findall(r"/\S+/libgputime.so", maps)) == set(
        map(str, prefix.glob("**/libgputime.so"))
    )


def launch(user, folder, ranks=8, **values):
    clock = [f"{key}={value}" for key, value in VIRTUAL_CLOCK.items()]
    return user(
        *MPIRUN,
        ranks,
        "env",
        *clock,
        "gputime",
        "run",
        "--dir",
        folder,
        "--",
        JOB,
        "train",
        **values,
    )


def test_an_eight_rank_job_names_its_slow_rank(user):
    job = launch(user, "profiles", JOB_ODD_RANK=5, JOB_GPU_LAG=MS)
    assert job.stderr.count("Coverage") == 1
    report = user("gputime", "report", "profiles")
    assert "8 ranks" in report.prose
    assert re.search(r"Straggler: rank 5, on \S+ is slow in kernel spin_forward", report.prose)
    assert report.stderr == ""


def test_two_launches_of_mpirun_are_two_jobs(user, tmp_path):
    """Here mpirun runs under gputime, which works on a single host."""
    for _ in range(2):
        user("gputime", "run", "--dir", "profiles", "--", *MPIRUN, 2, JOB, "train", JOB_STEPS=2)
    assert len(list((tmp_path / "profiles").iterdir())) == 4
    assert "2 different jobs" in user("gputime", "report", "profiles").stderr


def test_a_slower_kernel_fails_the_gate_and_an_unchanged_run_passes(user):
    launch(user, "baseline", 2, JOB_JITTER=5)
    launch(user, "unchanged", 2, JOB_JITTER=5, JOB_SEED=1, JOB_STEPS=35)
    launch(user, "slower", 2, JOB_JITTER=5, JOB_SEED=2, JOB_FORWARD=1500 * US)
    assert "PASS" in user("gputime", "diff", "--fail-over", "10%", "baseline", "unchanged").stdout
    failed = user("gputime", "diff", "--fail-over", "10%", "baseline", "slower", status=1)
    assert "Slower: kernel spin_forward" in failed.prose


def test_a_stuck_kernel_is_named_and_the_job_is_left_running(user, tmp_path):
    command = [*MPIRUN, "3", "gputime", "run", "--dir", "profiles", "--hang", "300ms",
               "--interval", "100ms", "--", JOB, "hang"]  # fmt: skip
    log = tmp_path / "log"
    (tmp_path / "profiles").mkdir()

    def report():
        command = ["gputime", "report", tmp_path / "profiles"]
        options = {"env": user.environment(), "capture_output": True, "text": True}
        return subprocess.run(command, check=False, **options).stdout

    with log.open("w") as output:
        job = subprocess.Popen(command, env=user.environment(JOB_ODD_RANK=1), cwd=tmp_path,
                               stdin=subprocess.DEVNULL, stderr=output)  # fmt: skip
    try:
        wait_until(lambda: log.read_text().count("ncclDevKernel_AllReduce_spin") >= 2)
        wait_until(lambda: "Stuck: ranks 0, 2, in ncclDevKernel_AllReduce_spin" in report())
        wait_until(lambda: "Never arrived: rank 1, last seen in region load." in report())
        assert job.poll() is None
    finally:
        job.send_signal(signal.SIGTERM)
        job.wait(timeout=60)
