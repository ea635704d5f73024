"""snapshot(), load(), metrics() and what the objects say of themselves."""

import json
import re

import pytest

from cli.command import SAMPLE, gputime
from harness import MS, needs_a_quick_collector

# The collector runs in real time, and snapshot() waits for it.
LOOP = """
    gpu = Gpu()
    def train(steps, cpu_ms, gpu_ms):
        for _ in range(steps):
            spend(cpu_ms)
            gpu.spin(gpu_ms), gpu.sync()
            gputime.step()
        gputime.snapshot()
"""


def test_a_snapshot_is_the_profile_in_the_files_form(python):
    code = "    train(5, 1, 2); say(gputime.snapshot(), list(gputime.Profile.__annotations__))"
    result = python(LOOP + code, preload=True)
    ((snapshot, typed_keys),) = result.said
    assert snapshot.keys() == result.profile.keys()
    assert set(snapshot) - set(typed_keys) == set()
    assert snapshot["kernels"] == result.profile["kernels"]
    assert snapshot["totals"]["gpu_ns"] == pytest.approx(10 * MS, rel=0.02)
    assert (snapshot["complete"], result.profile["complete"]) == (False, True)


def test_metrics_cover_the_time_since_the_previous_call(python):
    first, second, third, fourth = python(
        LOOP
        + """
    spend(60_000)
    gputime.step()
    train(50, 0, 10), say(gputime.metrics())
    train(40, 15, 5), say(gputime.metrics())
    gputime.reset(), gputime.step()
    train(10, 10, 10), say(gputime.metrics())
    spend(500), gputime.snapshot(), say(gputime.metrics())
    """,
        preload=True,
    ).said
    keys = ["gpu_busy", "steps", "step_seconds", "launches", "gpu_seconds", "wait_seconds"]
    assert first == pytest.approx(dict(zip(keys, [1, 50, 0.01, 50, 0.5, 0.5], strict=True)), 0.03)
    assert second == pytest.approx(
        dict(zip(keys, [0.25, 40, 0.02, 40, 0.2, 0.2], strict=True)), 0.03
    )
    assert (third["gpu_busy"], third["launches"]) == pytest.approx((0.5, 10), 0.03)
    assert (fourth["gpu_busy"], fourth["launches"], fourth["steps"]) == (0, 0, 0)
    assert {type(value) for value in first.values()} == {float}


@needs_a_quick_collector
def test_metrics_of_short_steps_are_each_steps_own(python):
    code = """
    gpu = Gpu()
    for _ in range(100):
        spend(6), gpu.spin(4), gpu.sync()
        say(gputime.metrics())
    """
    # Left to itself, the collector would look once or twice in this time. On a busy machine it is
    # late for some calls, and the next one makes up for that.
    fresh = [said for said in python(code, preload=True).said[1:] if said.get("launches")]
    assert len(fresh) >= 5
    assert all(said["gpu_busy"] == pytest.approx(0.4, abs=0.05) for said in fresh[1:])


def test_metrics_leave_out_a_pause_and_never_wait_for_the_gpu(python):
    (paused,) = python(
        LOOP
        + """
    train(10, 5, 5), gputime.pause(), train(10, 100, 1), gputime.resume(), train(10, 5, 5)
    say(gputime.metrics()["gpu_busy"])
    """,
        preload=True,
    ).said
    assert paused == pytest.approx(0.5, abs=0.03)
    stuck = python(
        """
        import os
        Gpu().spin(3_600_000)
        say(gputime.metrics())
        os.kill(os.getpid(), 9)
        """,
        preload=True,
        virtual_clock=False,
        status=-9,
    )
    assert "gpu_busy" not in stuck.said[0]


def test_without_the_preload_metrics_claim_nothing_of_the_gpu(python):
    (figures,) = python(LOOP + "    gputime.step(), train(4, 1, 2), say(gputime.metrics())").said
    assert figures == pytest.approx({"steps": 4, "step_seconds": 0.003}, rel=0.03)


@pytest.mark.parametrize("preload", [False, True])
def test_ctrl_c_gives_one_last_report_and_the_status_of_sigint(python, preload):
    code = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with gputime.region("interrupted"):
            signal.raise_signal(signal.SIGINT)
    """
    result = python(code, preload=preload, status=-2)
    assert (result.profile["ended"], result.region("interrupted")["calls"]) == ("SIGINT", 1)
    assert result.stderr.partition("KeyboardInterrupt")[2].count("gputime:") == 1


def test_turned_off_there_is_no_snapshot(python):
    result = python("say(gputime.metrics()); gputime.snapshot()", GPUTIME_ENABLE=0, status=1)
    assert result.said == [{"steps": 0}]
    assert "RuntimeError: there is no profile, since GPUTIME_ENABLE is 0" in result.stderr


def test_load_gives_a_file_however_it_was_saved_and_merges_a_folder(python, tmp_path):
    text = SAMPLE.read_text()
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / f"-{encoding}").write_text(text.replace("\n", "\r\n"), encoding=encoding)
    (tmp_path / "job").mkdir()
    for rank in range(2):
        profile = json.loads(text)
        profile["process"] |= {"rank": rank, "world_size": 2}
        (tmp_path / f"job/{rank}.json").write_text(json.dumps(profile))
    *files, job = python(f"""
        import os, pathlib
        os.chdir({str(tmp_path)!r})
        for name in ["-utf-8", "-utf-8-sig", pathlib.Path("-utf-16"), "job"]:
            say(gputime.load(name))
    """).said
    assert files == [json.loads(text)] * 3
    assert job["totals"]["launches"] == 2 * files[0]["totals"]["launches"]


def test_load_names_the_file_and_what_is_wrong_with_it(python, tmp_path):
    text = SAMPLE.read_text()
    causes = {
        "empty": "",
        "cut short": text[:300],
        "gputime": '{"traceEvents": []}',
        "version": json.dumps(json.loads(text) | {"version": 99}),
        "kernels": json.dumps(json.loads(text) | {"kernels": 3}),
    }
    paths = [str(tmp_path / f"{number}.json") for number in range(len(causes) + 1)]
    for path, content in zip(paths, causes.values(), strict=False):
        with open(path, "w") as file:
            file.write(content)
    *damaged, absent = python(f"""
        for path in {paths}:
            try:
                gputime.load(path)
            except (ValueError, OSError) as error:
                say(type(error).__name__, str(error))
    """).said
    assert absent[0] == "FileNotFoundError"
    for (kind, message), path, cause in zip(damaged, paths[:-1], causes, strict=True):
        assert kind == "ProfileError"
        assert re.fullmatch(f"{re.escape(path)}: [^-].*", message)
        assert cause in message.removeprefix(path)


def test_objects_describe_themselves(python):
    result = python("""
        timer, timers, tracker = gputime.Timer("t"), gputime.Timers(), gputime.Tracker(total=4)
        say(gputime.__version__, repr(gputime.region("a")), repr(timer))
        with timer, timers("fwd"):
            spend(2)
            say(repr(timer))
        for _ in tracker.track("a"):
            spend(3)
        say(repr(timers), repr(tracker), repr(gputime.Timer("x", enabled=False)))
    """)
    release = gputime("--version").stdout.split()[1]
    assert result.said == [
        [release, "gputime.region('a')", "<gputime.Timer 't': not started>"],
        "<gputime.Timer 't': running, CPU 2.00 ms>",
        [
            "<gputime.Timers ['fwd']>",
            "<gputime.Tracker 'train': 1 of 4 done, 3.00 ms each, 9.00 ms left>",
            "<gputime.Timer 'x': off>",
        ],
    ]


def test_track_has_its_loaders_length_and_still_ends_at_a_break(python):
    result = python("""
        tracker = gputime.Tracker()
        unsized = tracker.track(iter("abc"))
        say(len(tracker.track("abc")), len(tracker.track([])), hasattr(unsized, "__len__"))
        for _ in tracker.track("abc"):
            break
        epoch = tracker.track("abc")
        next(epoch), epoch.close()
        say(tracker.done, tracker.epoch.count, list(tracker.track("ab")))
    """)
    assert result.said == [[3, 0, False], [2, 2, ["a", "b"]]]


def test_the_import_brings_in_no_framework(python):
    (modules,) = python("say(list(sys.modules))").said
    assert not {"gputime.lightning", "gputime.transformers", "torch", "IPython"} & set(modules)
