import pytest

from harness import MS, SECOND

LOGGING = """
        import logging
        class Sayer(logging.Handler):
            def emit(self, record):
                say(record.levelname, record.getMessage())
        logging.basicConfig(level="DEBUG", handlers=[Sayer()])
"""

TORCH = """
        import contextlib, types
        gpus = [Gpu(1), Gpu(0)][::-1]
        side = gpus[0].stream()
        class cuda:
            stream, started, index = 0, True, 0
            is_initialized = lambda: cuda.started
            current_device = lambda: cuda.index
            def current_stream(device=0):
                assert cuda.started
                return types.SimpleNamespace(cuda_stream=cuda.stream, device_index=device)
            @contextlib.contextmanager
            def device(index):
                gpus[0].call("cuCtxSetCurrent", gpus[index].context)
                yield
                gpus[0].call("cuCtxSetCurrent", gpus[0].context)
        sys.modules["torch"] = types.SimpleNamespace(cuda=cuda)
"""


def timers(result):
    return {row["name"]: (row["cpu_ns"], row["gpu_ns"]) for row in result.profile["timers"]}


@pytest.mark.parametrize("preload", [False, True])
def test_a_timer_has_either_clock_or_both(python, preload):
    result = python(
        """
        gpu = Gpu()
        for name, options in dict(
            both={}, cpu={"gpu": False}, gpu={"cpu": False}, host={"device": "cpu"},
            sync={"sync": True}, off={"enabled": False},
        ).items():
            gpu.call("cuCtxSynchronize")
            with gputime.Timer(name, **options) as t:
                gpu.spin(5)
                spend(2)
                inside = gputime.inside()
            say(t.cpu, t.gpu, t.elapsed(), inside)
        """,
        preload=preload,
    )
    assert result.said == [
        [0.002, 0.005, 0.005, True],
        [0.002, None, 0.002, True],
        [None, 0.005, 0.005, True],
        [0.002, None, 0.002, True],
        [0.005, 0.005, 0.005, True],
        [0, None, 0, False],
    ]
    assert timers(result)["both"] == (2 * MS, 5 * MS)
    assert "off" not in timers(result)


def test_without_cuda_a_timer_uses_the_cpu_until_cuda_starts(python):
    result = python("""
        for _ in range(2):
            t = gputime.Timer("t").start()
            spend(1)
            say(t.cpu, t.gpu, t.running)
            t.stop()
        gpu = Gpu()
        with t:
            gpu.spin(3)
        say(t.gpu)
    """)
    assert result.said == [[0.001, None, True], [0.001, None, True], 0.003]
    assert result.stderr.count("fall back to CPU time") == 1


def test_a_stream_may_be_given_in_each_librarys_form(python):
    result = python("""
        from types import SimpleNamespace as Thing
        from cuda.bindings.driver import CUstream
        gpu = Gpu()
        stream = gpu.stream()
        handle = stream.value
        protocol = Thing(__cuda_stream__=lambda: (0, handle))
        forms = handle, stream, CUstream(handle), Thing(cuda_stream=handle), Thing(ptr=handle)
        for form in (*forms, protocol):
            with gputime.Timer(stream=form) as t:
                gpu.spin(3, stream)
            say(t.gpu)
    """)
    assert result.said == [0.003] * 6


def test_pytorchs_current_stream_is_used_once_it_has_started_cuda(python):
    code = """
        cuda.stream = side.value
        with gputime.Timer() as t:
            gpus[0].spin(4, side)
        say(t.gpu)
        cuda.stream = 0
        with gputime.Timer(device="cuda:1") as t, cuda.device(1):
            gpus[1].spin(6)
        say(t.gpu)
        cuda.started = False
        with gputime.Timer() as t:
            gpus[0].spin(2)
        say(t.gpu)
    """
    assert python(TORCH + code, GPUSIM_DEVICES=2).said == [0.004, 0.006, 0.002]


def test_a_decorator_times_each_call_of_a_recursion(python):
    result = python("""
        timer = gputime.Timer(gpu=False)
        @timer
        def down(n):
            spend(1)
            return n and down(n - 1)
        down(2)
        say(timer.cpu)
    """)
    assert result.said == [0.003]
    assert timers(result) == {"down": (6 * MS, None)}


def test_a_decorator_adds_up_a_generators_turns_and_spans_a_coroutines_awaits(python):
    code = """
        import asyncio
        gpu = Gpu()
        logging.getLogger("asyncio").setLevel("INFO")
        timer = gputime.Timer("t", log="info")
        @timer
        def loader():
            for _ in range(3):
                gpu.spin(2), spend(1)
                yield
        @timer
        async def task():
            gpu.spin(4), spend(4)
            await asyncio.sleep(0)
            gpu.spin(1), spend(1)
        async def other():
            gpu.spin(20), spend(30)
        async def main():
            await asyncio.gather(task(), other())
        for _ in loader():
            gpu.spin(20), spend(30)
        say(timer.cpu, timer.gpu)
        asyncio.run(main())
        with timer:
            gpu.spin(9), spend(9)
    """
    result = python(LOGGING + code)
    assert result.said == [
        ["INFO", "t: CPU 3.00 ms, GPU 6.00 ms"],
        [0.003, 0.006],
        ["INFO", "t: CPU 35.00 ms, GPU 35.00 ms"],
        ["INFO", "t: CPU 9.00 ms, GPU 9.00 ms"],
    ]
    assert timers(result) == {"t": (47 * MS, 50 * MS)}


def test_units_and_the_log_line(python):
    code = """
        say([gputime.format_time(s) for s in (0.000999, 0.001, 0.9999, 1, 61.239)])
        say([gputime.format_time(0.0015, unit) for unit in ("s", "ms", "us")])
        gpu = Gpu()
        with gputime.Timer("100%s", log="info"):
            gpu.spin(1500), spend(0.25)
        with gputime.Timer("b", log="debug", unit="us", gpu=False):
            spend(2)
        with gputime.Timer("quiet"):
            pass
        logging.getLogger().setLevel("INFO")
        with gputime.Timer("unread", log="debug"):
            gpu.spin(1)
    """
    result = python(LOGGING + code)
    assert result.said == [
        ["999.00 us", "1.00 ms", "999.90 ms", "1.00 s", "61.24 s"],
        ["0.00 s", "1.50 ms", "1500.00 us"],
        ["INFO", "100%s: CPU 250.00 us, GPU 1.50 s"],
        ["DEBUG", "b: CPU 2000.00 us"],
    ]
    assert result.ledger["syncs"] == 1


@pytest.mark.parametrize("strict", [True, False])
def test_misuse_raises_or_warns_and_changes_nothing(python, strict):
    result = python(f"""
        import warnings
        def attempt(action):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                try:
                    action()
                except (gputime.TimerError, ValueError) as error:
                    return say("raised", str(error))
            say("warned in " + caught[0].filename, str(caught[0].message))
        t = gputime.Timer("t", gpu=False, strict={strict})
        attempt(lambda: t.cpu)
        attempt(t.stop)
        t.start(), spend(1)
        attempt(t.start)
        spend(1), t.stop()
        attempt(lambda: gputime.Timer(unit="ns", strict={strict}))
        say(t.cpu)
        t.reset()
        attempt(t.elapsed)
    """)
    how = "raised" if strict else "warned in <string>"
    assert result.said == [
        [how, "can't read timer 't': it has not been started"],
        [how, "can't stop timer 't': it is not running"],
        [how, "can't start timer 't': it is already running"],
        [how, "the unit must be s, ms, us or auto, not 'ns'"],
        0.002,
        [how, "can't read timer 't': it has not been started"],
    ]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("Timer(device='tpu')", "ValueError: a device must be"),
        ("Timer(stream='x')", "TypeError: 'x' is not a CUDA stream"),
        ("Timer(log='loud')", "ValueError: the level must be"),
        ("Timers().log(normalizer=0)", "ValueError: the normalizer must be above 0"),
        ("Tracker(total=-1)", "ValueError: a count must be from 0"),
        ("Tracker(total=3, start=4)", "ValueError: start (4) is beyond total (3)"),
        ("Tracker(mode='eval')", "ValueError: the mode must be"),
    ],
)
def test_a_bad_argument_is_named(python, call, words):
    assert words in python(f"gputime.{call}", status=1).stderr


def test_a_group(python):
    code = """
        gpu = Gpu()
        timers = gputime.Timers()
        say(timers("fwd").elapsed())
        for ms in [1000, *[2] * 8, 0.5]:
            timers("fwd").start()
            gpu.spin(ms)
            timers("fwd").stop()
        fwd = timers("fwd")
        say(fwd.count, fwd.cpu, fwd.mean(), fwd.trimmed_mean(), fwd.elapsed(reset=False))
        with timers("bwd"):
            gpu.spin(30)
        timers.log(["bwd", "absent"], normalizer=10, memory=True)
        timers.log(reset=False, level="debug")
        say(list(timers), "absent" in timers)
        del timers
        say(fwd.elapsed(), fwd.elapsed())
    """
    said = python(LOGGING + code).said
    assert said[2][1].startswith("bwd: 3.00 ms | device memory: 0 of ")
    assert said[:2] + said[3:] == [
        0,
        [10, 0, 0.10165, 0.002, 1.0165],
        ["DEBUG", "fwd: 1.02 s | bwd: 0.00 us"],
        [["fwd", "bwd"], False],
        [1.0165, 0],
    ]


def test_a_group_without_cuda_gives_cpu_time(python):
    result = python("""
        timers = gputime.Timers()
        timers("a").start(), spend(3)
        say(timers("a").elapsed(), timers("a").running)
        spend(4), timers("a").stop()
        say(timers.log(reset=False), timers("a").elapsed())
    """)
    assert result.said == [[0.003, True], ["a: 4.00 ms (CPU)", 0.004]]
    assert timers(result) == {"a": (7 * MS, None)}


def test_a_line_says_when_a_sum_mixes_gpu_and_cpu_time(python):
    result = python("""
        import ctypes
        gpu = Gpu()
        stream = gpu.stream()
        timers = gputime.Timers(stream=stream)
        gpu.call("cuStreamBeginCapture_v2", stream, 0)
        with timers("m"):
            gpu.spin(5, stream), spend(1)
        gpu.call("cuStreamEndCapture", stream, ctypes.byref(ctypes.c_void_p()))
        say(timers.log(reset=False))
        with timers("m"):
            gpu.spin(7, stream)
            say(timers.log(reset=False))
        say(timers.log())
        with timers("m"):
            gpu.spin(2, stream)
        say(timers.log())
    """)
    assert result.said == ["m: 1.00 ms (CPU)", *["m: 8.00 ms (partly CPU)"] * 2, "m: 2.00 ms"]


def test_timers_that_are_never_read_reach_the_profile(python):
    result = python("""
        gpu = Gpu()
        kept = []
        for _ in range(10000):
            with gputime.Timer("t") as t:
                gpu.spin(0.25), spend(0.5)
            kept.append(t)
        say(kept[0].gpu)
    """)
    assert result.said == [0.0005]
    assert timers(result) == {"t": (5 * SECOND, 5 * SECOND)}


LOADER = """
        class Loader:
            def __init__(self, length):
                self.length = length
            def __len__(self):
                return self.length
            def __iter__(self):
                for i in range(self.length):
                    spend(500)
                    yield [i] * 8
"""


@pytest.mark.parametrize("enable", [1, 0])
def test_a_tracker_follows_a_loader(python, enable):
    code = """
        tracker = gputime.Tracker(total=100, start=40)
        say(tracker.eta, tracker.iter.count)
        for epoch in range(2):
            spend(9000)
            for batch in tracker.track(Loader(5), samples=len):
                spend(1500)
        say([vars(getattr(tracker, name)) for name in ("data", "step", "iter", "epoch")])
        say(tracker.done, tracker.eta, tracker.samples_per_second)
    """
    result = python(LOADER + code, GPUTIME_ENABLE=enable)
    stats = [
        {"count": count, "last": s, "mean": s, "min": s, "max": s, "sum": count * s}
        for count, s in [(10, 0.5), (10, 1.5), (10, 2), (2, 10)]
    ]
    assert result.said == [[None, 0], stats, [50, 100, 4]]
    assert ("Steps: 10, mean 2.00 s" in result.prose) == enable
    assert ("25% waiting for data, 0.50 steps/s, 4.00 samples/s" in result.prose) == enable


def test_validation_has_an_eta_per_epoch_and_a_break_ends_the_epoch(python):
    code = """
        tracker = gputime.Tracker(mode="val")
        for ms in (6500, 1500):
            for batch in tracker.track(Loader(4)):
                if batch[0] == 2:
                    say(tracker.eta)
                    break
                spend(ms)
        say(tracker.iter.count, tracker.epoch.last)
    """
    assert python(LOADER + code).said == [14, 4, [6, 4.5]]


@pytest.mark.parametrize("body", ["gputime.step(); spend(1500)", "spend(1500); gputime.step()"])
def test_steps_are_not_counted_twice_beside_a_tracker(python, body):
    code = f"""
        for batch in gputime.Tracker().track(Loader(5)):
            {body}
    """
    assert (
        "Steps: 4, mean 2.00 s, p50 2.00 s, p99 2.00 s, 25% waiting" in python(LOADER + code).prose
    )


def test_copies_start_afresh_and_a_tracker_resumes(python):
    result = python("""
        import pickle
        timer, group = gputime.Timer("t", gpu=False).start(), gputime.Timers(gpu=False)
        tracker = gputime.Tracker(total=10)
        for _ in tracker.track(range(4)):
            with group("g"):
                spend(1)
        timer, group, tracker = pickle.loads(pickle.dumps([timer, group, tracker]))
        for _ in tracker.track(range(1)):
            with timer, group("g"):
                spend(2)
        say(timer.cpu, group("g").elapsed(), tracker.done, tracker.eta)
    """)
    assert result.said == [[0.002, 0.002, 5, 0.01]]
