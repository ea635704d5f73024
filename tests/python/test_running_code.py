"""A launch belongs to a region of the code that is running. That reads the interpreter's own
structures, so it is tried on each version that .deps/pythons has."""

import sys

import pytest

from harness import ROOT, SANITIZER

OTHERS = [] if SANITIZER else sorted(ROOT.glob(".deps/pythons/*/bin/python"))
EVERY_PYTHON = pytest.mark.parametrize(
    "interpreter", [sys.executable, *OTHERS], ids=["own", *(path.parts[-3] for path in OTHERS)]
)


def own_launches(result):
    counts = {
        "/".join(row["path"]): sum(share["calls"] for share in row["kernels"])
        for row in result.profile["regions"]
    }
    counts[""] = result.totals["launches"] - sum(counts.values())
    return {path: count for path, count in counts.items() if count}


LAUNCH = """
        import asyncio, contextvars, threading
        from gputime import region
        gpu = Gpu()
        def launch(count):
            for _ in range(count):
                gpu.spin(0.01)
"""

TASKS = """
        for i in range(100):
            contextvars.ContextVar(str(i)).set(i)
        async def request(name, count):
            with region(name):
                for _ in range(2):
                    await asyncio.sleep(0)
                    launch(count)
        async def unmarked(count):
            for _ in range(2):
                await asyncio.sleep(0)
                launch(count)
        def in_thread():
            gpu.call("cuCtxSetCurrent", gpu.context)
            launch(7)
        async def hands_over():
            with region("hands over"):
                await asyncio.to_thread(in_thread)
        async def marks():
            await asyncio.sleep(0)
            gputime.begin("begun"), launch(9), gputime.end()
        async def main():
            await asyncio.gather(unmarked(4), request("a", 1), request("b", 2), marks())
            with region("serve"):
                await asyncio.gather(unmarked(5), hands_over(), request("c", 3))
        asyncio.run(main())
        launch(100)
"""

GENERATORS = """
        def inner():
            with region("inner"):
                while True:
                    launch(1)
                    yield
        def outer():
            items = inner()
            with region("outer"):
                while True:
                    with region("fetch"):
                        next(items)
                    launch(10)
                    yield
        async def stream():
            with region("stream"):
                for _ in range(2):
                    await asyncio.sleep(0)
                    launch(3)
                    yield
        async def consume():
            with region("consume"):
                async for _ in stream():
                    launch(4)
        batches = outer()
        for _ in range(3):
            with region("load"):
                next(batches)
                launch(20)
            launch(100)
        asyncio.run(consume())
"""


@EVERY_PYTHON
def test_a_sleeping_task_gets_no_other_tasks_kernels(python, interpreter):
    result = python(LAUNCH + TASKS, preload=True, interpreter=interpreter)
    assert own_launches(result) == {
        "": 108,
        "a": 2,
        "b": 4,
        "begun": 9,
        "serve": 10,
        "serve/c": 6,
        "serve/hands over": 7,
    }


@EVERY_PYTHON
def test_a_generator_that_yields_in_a_region_gets_only_its_own_kernels(python, interpreter):
    result = python(LAUNCH + GENERATORS, preload=True, interpreter=interpreter)
    assert own_launches(result) == {
        "": 300,
        "load": 60,
        "load/outer": 30,
        "load/outer/fetch/inner": 3,
        "consume": 8,
        "consume/stream": 6,
    }


def test_a_suspended_greenlet_gets_no_other_greenlets_kernels(python):
    code = """
        import greenlet
        hub = greenlet.getcurrent()
        def request(name):
            with region(name):
                launch(1), hub.switch()
                with region("part"):
                    launch(2), hub.switch()
        requests = [greenlet.greenlet(request) for _ in "ab"]
        for _ in range(3):
            for name, each in zip("ab", requests):
                each.switch(name), launch(10)
    """
    result = python(LAUNCH + code, preload=True)
    assert own_launches(result) == {"": 60, "a": 1, "a/part": 2, "b": 1, "b/part": 2}


@EVERY_PYTHON
def test_a_helper_thread_borrows_only_a_region_that_is_running(python, interpreter):
    code = """
        def on_helper(count):
            def work():
                gpu.call("cuCtxSetCurrent", gpu.context)
                launch(count)
            thread = threading.Thread(target=work)
            thread.start(), thread.join()
        def batches():
            with region("load"):
                on_helper(1)
                yield
        async def request(name):
            with region(name):
                await asyncio.sleep(0)
                if name == "first":
                    launch(2), on_helper(3)
                await asyncio.sleep(0)
        async def engine():
            on_helper(200)
        async def main():
            await asyncio.gather(request("first"), *(request("other") for _ in range(50)), engine())
        launch(1000)
        for _ in batches():
            with region("backward"):
                on_helper(4)
            on_helper(100)
        asyncio.run(main())
    """
    result = python(LAUNCH + code, preload=True, interpreter=interpreter)
    assert own_launches(result) == {"": 1300, "load": 1, "backward": 4, "first": 5}


def test_each_of_more_tasks_than_the_stack_holds_keeps_its_kernels_and_waits(python):
    code = """
        async def request(number):
            with region(f"r{number}"):
                await asyncio.sleep(0)
                launch(1)
                with region("part"):
                    launch(2)
                await asyncio.sleep(0)
                gpu.sync()
        async def main():
            await asyncio.gather(*map(request, range(300)))
        asyncio.run(main())
    """
    result = python(LAUNCH + code, preload=True)
    own = {f"r{number}": 1 for number in range(300)}
    assert own_launches(result) == own | {f"{name}/part": 2 for name in own}
    assert {result.region(name)["syncs"] for name in own} == {1}


@EVERY_PYTHON
def test_threads_open_regions_and_launch_at_once(python, interpreter):
    code = """
        shared = region("shared")
        def produce(name):
            with region(name):
                for _ in range(300):
                    with shared:
                        launch(1)
                    yield
        def work(name):
            gpu.call("cuCtxSetCurrent", gpu.context)
            for _ in produce(name):
                launch(1)
        threads = [threading.Thread(target=work, args=name) for name in "abcd"]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        import sysconfig
        say(not sysconfig.get_config_var("Py_GIL_DISABLED") or not sys._is_gil_enabled())
    """
    result = python(LAUNCH + code, preload=True, interpreter=interpreter)
    assert own_launches(result) == {"": 1200} | {f"{name}/shared": 300 for name in "abcd"}
    assert result.said == [True]
