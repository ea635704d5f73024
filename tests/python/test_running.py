"""gputime report --pid and gputime top, on processes that have nothing but the preload."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cli.command import GPUTIME, JOB, as_json, gputime, wait_until
from harness import MS, environment, unsanitized

THREE_KERNELS = """
    gpu = Gpu()
    for _ in range(3):
        gpu.spin(2), gpu.sync()
    say("ready")
    sys.stdin.read()
"""
NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it acts as another user")


def segments_of(pid):
    rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    return [row for row in rows if int(row[4]) == pid]


def refusal(*arguments, **options):
    result = gputime("report", *arguments, status=2, **options)
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    return line


def top_row(pid):
    lines = gputime("top").stdout.splitlines()
    (row,) = (line for line in lines if line.split()[0] == str(pid))
    return " ".join(row.split())


def go_on(process):
    print(file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def test_a_running_process_is_reported_in_every_format(started):
    pid = started(THREE_KERNELS).pid
    profile = as_json("--pid", pid)
    assert (profile["process"]["pid"], profile["complete"]) == (pid, False)
    assert (profile["totals"]["launches"], profile["totals"]["syncs"]) == (3, 3)
    assert "still running" in gputime("report", "--pid", pid).prose
    for form, sign in [("csv", 'kernel,"spin"'), ("folded", "spin "), ("html", "<html")]:
        assert sign in gputime("report", "--pid", pid, "--format", form).stdout


def test_a_process_that_is_stuck_in_a_wait_answers(started):
    pid = started(
        """
        gpu = Gpu()
        gpu.spin(1), gpu.sync(), gpu.spin(3_600_000)
        say("ready")
        gpu.sync()
        """,
        virtual_clock=False,
    ).pid
    wait_until(lambda: any(wait["unfinished"] for wait in as_json("--pid", pid)["waits"]))
    wait_until(lambda: re.search(r" - - Waiting for the GPU .* in one device sync", top_row(pid)))


def test_a_launchers_workers_are_one_job_without_their_helpers(started):
    worker = "from prelude import *; Gpu().spin(1); say(0); input()"
    helper = "from prelude import *; gputime.begin('load'); say(0); input()"
    launcher = started(f"""
        import os, subprocess
        ranks = [({worker!r}, 0), ({worker!r}, 1), ({helper!r}, 1)]
        for code, rank in ranks:
            child = subprocess.Popen(
                ["sh", "-c", '"$@" 2>/dev/null; true', "sh", sys.executable, "-c", code],
                env=dict(os.environ, RANK=str(rank), WORLD_SIZE="2"), stdout=subprocess.PIPE)
            child.stdout.readline()
        say("ready")
        sys.stdin.read()
    """)
    started(THREE_KERNELS)
    job = as_json("--pid", launcher.pid)
    assert (len(job["ranks"]), job["totals"]["launches"]) == (2, 2)


def test_it_takes_no_descriptor_and_survives_the_closing_of_all(started):
    process = started("""
        import os
        before = os.listdir("/proc/self/fd")
        gpu = Gpu()
        gpu.spin(1), gpu.sync()
        say(before)
        input()
        os.closerange(3, 65536)
        say([os.open("/dev/null", os.O_RDONLY) for _ in range(2)])
        sys.stdin.read()
    """)
    as_json("--pid", process.pid)
    wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/fd")) == len(process.said) - 1)
    assert go_on(process) == [3, 4]
    assert as_json("--pid", process.pid)["totals"]["launches"] == 1


@unsanitized("a sanitizer starts no thread in the child of a threaded process")
def test_a_kill_leaves_nothing_even_while_a_forked_child_lives(started):
    process = started("""
        import os
        gputime.begin("parent")
        if os.fork() == 0:
            gputime.begin("child")
            say(os.getpid())
        sys.stdin.read()
        os._exit(0)
    """)
    child = process.said
    assert [row["path"] for row in as_json("--pid", child)["regions"]] == [["child"]]
    ((_, _, mode, *_),) = segments_of(process.pid)
    assert mode.endswith("600")
    process.kill()
    wait_until(lambda: not segments_of(process.pid))
    wait_until(lambda: "has ended" in refusal("--pid", process.pid))
    os.kill(child, signal.SIGKILL)
    wait_until(lambda: not segments_of(child))


def test_many_ask_at_once_and_a_large_profile_arrives_whole(started):
    small = started(THREE_KERNELS).pid
    with ThreadPoolExecutor(4) as pool:
        profiles = list(pool.map(lambda _: as_json("--pid", small), range(8)))
    assert {profile["totals"]["launches"] for profile in profiles} == {3}
    large = started("""
        with gputime.region("\\x01" * 100), gputime.region("\\x02" * 100):
            for i in range(4000):
                gputime.begin(str(i)), gputime.end()
        say(len(gputime.snapshot()["regions"]))
        sys.stdin.read()
    """)
    text = gputime("report", "--format", "json", "--pid", large.pid).stdout
    assert len(text) > 4 << 20
    assert len(json.loads(text)["regions"]) == large.said == 4002


def test_a_stopped_process_is_named_and_answers_afterwards(started):
    process = started(THREE_KERNELS)
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    for _ in range(40):
        assert f"process {process.pid} is stopped" in refusal("--pid", process.pid)
    assert "is stopped" in top_row(process.pid)
    process.send_signal(signal.SIGCONT)
    assert as_json("--pid", process.pid)["totals"]["launches"] == 3


def test_a_pid_that_cant_be_reported_gets_one_line_with_the_cause(started):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as plain:
        assert "is not profiled, nor is any" in refusal("--pid", plain.pid)
    assert f"no process {plain.pid}: it has ended" in refusal("--pid", plain.pid)
    assert "has the library, but" in refusal("--pid", started("say(0); input()").pid)
    for bad in ("0", "-1", "12x", "", "9" * 20):
        assert "is not valid" in refusal("--pid", bad)
    assert "not both" in refusal("--pid", 1, "profiles")


@as_root
@unsanitized("a sanitizer's runtime needs files of its own")
def test_only_its_own_user_and_root_can_read_a_process(started):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        env = environment(folder, virtual_clock=False, GPUTIME_DIR=None, GPUSIM_LEDGER=None)
        for path in (GPUTIME, JOB, env["LD_PRELOAD"], f"{env['LD_LIBRARY_PATH']}/libcuda.so.1"):
            shutil.copy(path, folder)
        env |= {"LD_PRELOAD": f"{name}/libgputime.so", "LD_LIBRARY_PATH": name}
        nobody = {"command": folder / "gputime", "user": NOBODY, "cwd": folder}
        roots = started(THREE_KERNELS).pid
        assert "belongs to another user" in refusal("--pid", roots, **nobody)
        command = [folder / "job", "until_told"]
        with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, user=NOBODY) as theirs:
            wait_until(lambda: segments_of(theirs.pid))
            wait_until(lambda: top_row(theirs.pid).split()[2] == "job")
            assert as_json("--pid", theirs.pid)["process"]["pid"] == theirs.pid
            assert f"pid {theirs.pid}" in gputime("report", "--pid", theirs.pid, **nobody).prose
            listed = gputime("top", **nobody).stdout
        assert re.findall(r"^ *(\d+) ", listed, re.M) == [str(theirs.pid)]
        assert "Not shown" in listed


def test_watch_follows_a_process_until_it_ends(started):
    process = started(THREE_KERNELS)
    command = [GPUTIME, "report", "--watch=20ms", "--pid", str(process.pid)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        headings = (line for line in watch.stdout if line.startswith("gputime:"))
        next(headings), next(headings)
        process.kill()
        watch.communicate(timeout=60)
    assert watch.returncode == 0


TWO_PHASES = """
    gpu = Gpu()
    def load(ms):
        spend(ms)
    def train(seconds, load_ms):
        for _ in range(seconds):
            for _ in range(10):
                gputime.step()
                load(load_ms)
                gpu.spin(100 - load_ms), gpu.sync()
            gputime.snapshot()  # the collector keeps up with the virtual clock
        say("done")
        input()
    train(90, 0)
    train(45, 70)
    for _ in range(45):
        spend(1000), gputime.snapshot()
    train(0, 0)
"""


def test_top_tells_of_the_last_half_minute(started):
    process = started(TWO_PHASES)
    assert re.search(r" 100\.\d\d ms 100% GPU-bound$", top_row(process.pid))
    go_on(process)
    assert re.search(r" 100\.\d\d ms 30% Starved by CPU work \w+\.py:\d+ in ", top_row(process.pid))
    (device,) = as_json("--pid", process.pid)["devices"]
    assert device["busy_ns"] == pytest.approx((90_000 + 13_500) * MS, rel=0.01)
    go_on(process)
    assert top_row(process.pid).endswith(" - 0% No launches")


def test_top_redraws_on_a_terminal(started):
    pid = started(THREE_KERNELS).pid
    ours, theirs = pty.openpty()
    with subprocess.Popen([GPUTIME, "top", "--interval", "20ms"], stdout=theirs) as top:
        shown = b""
        while shown.count(b" %d " % pid) < 2:
            shown += b" " + os.read(ours, 65536).replace(b"\n", b" ")
        top.terminate()
    os.close(ours), os.close(theirs)
    assert shown.count(b"\033[2J") >= 2
