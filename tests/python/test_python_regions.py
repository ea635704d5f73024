import pytest

from harness import LIBRARY, MS, SANITIZER


def tree(result):
    return {"/".join(row["path"]): row["calls"] for row in result.profile["regions"]}


def walls(result):
    return {"/".join(row["path"]): row["wall_ns"] / MS for row in result.profile["regions"]}


def test_blocks_and_decorators_nest(python):
    result = python("""
        @gputime.region("forward")
        def forward(x, *, y):
            "Its text."
            spend(2)
            return x + y
        @gputime.region
        def backward():
            spend(3)
            raise KeyError
        say(gputime.inside(), forward.__name__, forward.__doc__)
        with gputime.region(name="step"):
            say(gputime.inside(), forward(1, y=2))
            try:
                backward()
            except KeyError:
                gputime.begin("plain")
                spend(1)
                gputime.end()
        say(gputime.inside())
    """)
    assert result.said == [[False, "forward", "Its text."], [True, 3], False]
    assert walls(result) == {"step": 6, "step/forward": 2, "step/backward": 3, "step/plain": 1}


def test_under_the_preload_the_loaded_copy_is_used(python):
    result = python(
        """
        gpu = Gpu()
        with gputime.region("forward"):
            gpu.spin(3), spend(3)
        say(sorted({line.split()[-1] for line in open("/proc/self/maps") if "libgputime" in line}))
        """,
        preload=True,
    )
    assert result.said == [[str(LIBRARY.resolve())]]
    assert result.region("forward")["gpu_ns"] == 3 * MS


def test_an_import_alone_leaves_no_trace(python):
    result = python("import os; say(len(os.listdir('/proc/self/task')), 'torch' in sys.modules)")
    assert (result.said, result.stderr, result.profiles) == ([[1, False]], "", [])


def test_any_text_is_a_name_and_nothing_else_is(python):
    result = python(r"""
        import copy
        for name in ["é\n", "a\0b", "\udc80", ""]:
            with copy.deepcopy(gputime.region(name)):
                pass
        for bad in [None, 3, b"x"]:
            try:
                gputime.region(bad)
            except TypeError as error:
                say("a name must be a str" in str(error))
    """)
    assert result.said == [True] * 3
    assert set(tree(result)) == {"é\n", "a\\x00b", "\\udc80", ""}


def test_generators_that_take_turns_keep_their_own_regions(python):
    result = python("""
        def produce(name):
            while True:
                with gputime.region(name):
                    yield
                    with gputime.region("inner"):
                        spend(1)
        with gputime.region("loop"):
            a, b = produce("a"), produce("b")
            for _ in range(500):
                next(a), next(b)
                with gputime.region("consume"):
                    spend(1)
            a.close(), b.close()
    """)
    assert tree(result) == {
        "loop": 1,
        "loop/a": 500,
        "loop/a/inner": 499,
        "loop/b": 500,
        "loop/b/inner": 499,
        "loop/consume": 500,
    }


@pytest.mark.parametrize("tasks", [2, 1000])
def test_tasks_nest_under_their_creator_and_not_under_each_other(python, tasks):
    result = python(f"""
        import asyncio
        shared = gputime.region("request")
        def decode():
            with gputime.region("decode"):
                spend(1)
        @gputime.region("reply")
        async def reply():
            await asyncio.sleep(0)
            decode()
        async def serve(turns):
            with shared:
                for _ in range(turns):
                    await asyncio.sleep(0)
                await reply()
        async def main():
            with gputime.region("server"):
                await asyncio.gather(*(serve(i % 3) for i in range({tasks})))
        with gputime.region("run"):
            asyncio.run(main())
        say(gputime.inside())
    """)
    assert result.said == [False]
    assert tree(result) == {
        "run": 1,
        "run/server": 1,
        "run/server/request": tasks,
        "run/server/request/reply": tasks,
        "run/server/request/reply/decode": tasks,
    }


def test_each_task_closes_its_own_entry_of_a_shared_region(python):
    result = python("""
        import asyncio
        shared = gputime.region("r")
        async def work(turns):
            with shared:
                spend(1)
                for _ in range(turns):
                    await asyncio.sleep(0)
                spend(10 * turns)
        async def main():
            await asyncio.gather(work(1), work(2))
        asyncio.run(main())
    """)
    row = result.region("r")
    assert (row["wall_min_ns"], row["wall_max_ns"]) == (12 * MS, 31 * MS)


def test_a_programs_own_context_managers_hold_their_blocks(python):
    result = python("""
        import asyncio, contextlib
        @contextlib.contextmanager
        def phase(name):
            with gputime.region(name):
                yield
        @contextlib.asynccontextmanager
        async def async_phase(name):
            with phase(name):
                yield
        class Scope:
            def __enter__(self):
                self.region = gputime.region("scope").__enter__()
            def __exit__(self, *error):
                self.region.__exit__(*error)
        with phase("a"), Scope(), contextlib.ExitStack() as stack:
            stack.enter_context(phase("b"))
            with gputime.region("c"):
                pass
        async def task(name):
            async with async_phase(name):
                await asyncio.sleep(0)
                with Scope():
                    await asyncio.sleep(0)
        async def main():
            await asyncio.gather(task("x"), task("y"))
        asyncio.run(main())
    """)
    paths = ["a", "a/scope", "a/scope/b", "a/scope/b/c", "x", "x/scope", "y", "y/scope"]
    assert tree(result) == dict.fromkeys(paths, 1)


def test_decorated_generators_behave_as_before(python):
    result = python("""
        import asyncio
        @gputime.region("numbers")
        def numbers():
            spend((yield 1))
            return 7
        @gputime.region("stream")
        async def stream():
            try:
                spend((yield 1))
                yield 2
            except KeyError:
                yield 3
        def outer():
            say((yield from numbers()))
        async def main():
            items = stream()
            say(await items.asend(None), await items.asend(5), await items.athrow(KeyError()))
            await items.aclose()
        generator = outer()
        next(generator)
        try:
            generator.send(4)
        except StopIteration:
            asyncio.run(main())
    """)
    assert result.said == [7, [1, 2, 3]]
    assert walls(result) == {"numbers": 4, "stream": 5}


def gpu_times(result):
    return {"/".join(row["path"]): row["gpu_ns"] / MS for row in result.profile["regions"]}


def test_a_decorated_generator_is_charged_only_while_it_runs(python):
    code = """
        gpu = Gpu()
        @gputime.region("load")
        def loader():
            for batch in range(10):
                gpu.spin(2), spend(1)
                yield batch
        for _ in loader():
            gpu.spin(20), spend(30)
            assert not gputime.inside()
    """
    result = python(code, preload=True)
    assert (tree(result), walls(result)) == ({"load": 11}, {"load": 10})
    assert gpu_times(result) == {"load": 20}
    assert result.totals["gpu_ns"] == 220 * MS


def test_a_decorated_async_generator_keeps_its_own_kernels(python):
    code = """
        import asyncio
        gpu = Gpu()
        @gputime.region("stream")
        async def stream():
            for _ in range(3):
                await asyncio.sleep(0)
                gpu.spin(4), spend(4)
                yield
        async def consume():
            async for _ in stream():
                gpu.spin(100), spend(100)
        async def other():
            for _ in range(3):
                await asyncio.sleep(0)
                gpu.spin(10), spend(10)
        async def main():
            await asyncio.gather(other(), consume())
        asyncio.run(main())
    """
    result = python(code, preload=True)
    assert gpu_times(result) == walls(result) == {"stream": 12}


def test_regions_inside_a_decorated_generator_are_suspended_with_it(python):
    result = python("""
        import threading
        def side(name):
            with gputime.region(name):
                yield
        @gputime.region("load")
        def loader():
            with gputime.region("file"):
                sides = [side("x"), side("y")]
                for each in sides:
                    next(each)
                yield sides[0]
                with gputime.region("parse"):
                    spend(1)
                    yield
                    spend(2)
        batches = loader()
        with gputime.region("first"):
            next(batches).close()
            spend(50)
        thread = threading.Thread(target=next, args=[batches])
        thread.start(), thread.join()
        spend(50)
        say(list(batches), gputime.inside())
    """)
    assert result.said == [[[], False]]
    first = ["first/load", "first/load/file", "first/load/file/x", "first/load/file/y"]
    later = ["load", "load/file", "load/file/y", "load/file/parse"]
    assert walls(result) == {"first": 50, **dict.fromkeys(first, 0), **dict.fromkeys(later, 3)}


def test_a_decorated_function_cleans_up_in_its_region(python):
    result = python("""
        import asyncio
        @gputime.region("closed")
        def closed():
            try:
                yield
            finally:
                spend(1)
        @gputime.region("cancelled")
        async def cancelled():
            try:
                await asyncio.Event().wait()
            except asyncio.CancelledError:
                spend(2)
                return 7
        async def main():
            task = asyncio.create_task(cancelled())
            await asyncio.sleep(0)
            spend(50), task.cancel()
            say(await task)
        for _ in closed():
            spend(50)
            break
        asyncio.run(main())
    """)
    assert result.said == [7]
    assert walls(result) == {"closed": 1, "cancelled": 52}
    assert tree(result)["cancelled"] == 1


def test_a_generator_may_end_on_another_thread(python):
    result = python("""
        import threading
        def produce():
            with gputime.region("moved"):
                yield
                spend(2)
        generator = produce()
        next(generator)
        thread = threading.Thread(target=list, args=[generator])
        thread.start(), thread.join()
        say(gputime.inside())
        with gputime.region("after"):
            spend(1)
    """)
    assert result.said == [False]
    assert walls(result) == {"moved": 2, "after": 1}


def test_random_interleavings_give_the_tree_of_the_call_stacks(python):
    result = python("""
        import collections, random, threading
        expected = collections.Counter()
        def walk(chance, path):
            for _ in range(chance.randrange(1, 4)):
                name = chance.choice("abc")
                expected["/".join([*path, name])] += 1
                with gputime.region(name):
                    yield
                    if len(path) < 4 and chance.random() < 0.6:
                        yield from walk(chance, [*path, name])
        def drive(seed):
            chance = random.Random(seed)
            with gputime.region(f"thread{seed}"):
                expected[f"thread{seed}"] += 1
                live = [walk(chance, [f"thread{seed}"]) for _ in range(200)]
                while live:
                    generator = chance.choice(live)
                    if chance.random() < 0.02 or next(generator, True):
                        generator.close()
                        live.remove(generator)
        sys.setswitchinterval(1e-5)
        threads = [threading.Thread(target=drive, args=[seed]) for seed in range(3)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        say(expected)
    """)
    assert tree(result) == result.said[0]


@pytest.mark.skipif(bool(SANITIZER), reason="it can't start threads after such a fork")
def test_a_forked_child_leaves_its_parents_regions(python):
    result = python("""
        import os
        with gputime.region("parent"):
            child = os.fork()
            if child:
                os.waitpid(child, 0)
        with gputime.region("after" if child else "child"):
            pass
    """)
    paths = sorted([row["path"] for row in profile["regions"]] for profile in result.profiles)
    assert paths == [[["child"]], [["parent"], ["after"]]]


def test_the_profile_is_paused_printed_and_reset(python):
    result = python("""
        def work(name):
            with gputime.region(name):
                spend(1)
        work("early")
        say(gputime.print_summary())
        gputime.reset()
        gputime.pause()
        work("paused")
        gputime.resume()
        work("late")
    """)
    assert result.said == [True]
    assert "early 1 1.00 ms" in result.prose
    assert {path for path, calls in tree(result).items() if calls} == {"late"}


def test_the_garbage_collector_may_close_a_region_at_any_moment(python):
    result = python("""
        import gc
        def abandoned():
            cycle = yield
            with gputime.region("abandoned"):
                yield
        def producer():
            with gputime.region("producer"):
                yield from range(1)
                call(leave_garbage)
                call(work)
        def call(function):
            function()
        def leave_garbage():
            generator = abandoned()
            next(generator), generator.send(generator)
        def work():
            with gputime.region("work"):
                pass
        for threshold in list(range(1, 40)) * 20:
            gc.set_threshold(threshold, 1, 1)
            list(producer())
        gc.collect()
        say(gputime.inside())
    """)
    assert result.said == [False]
    assert tree(result) == dict.fromkeys(["producer", "producer/abandoned", "producer/work"], 780)


def test_without_the_preload_gpu_times_are_unmeasured_and_the_summary_says_why(python):
    result = python("""
        gpu = Gpu()
        for _ in gputime.Tracker().track(range(2)):
            with gputime.region("forward"), gputime.Timer("t") as t:
                gpu.spin(3), spend(1)
            t.gpu
    """)
    assert result.totals["gpu_ns"] is result.region("forward")["gpu_ns"] is None
    assert (
        "Per step calls total forward 1.00 1.00 ms Region calls total self forward" in result.prose
    )
    assert "seen only under LD_PRELOAD" in result.prose
    assert "GPU time" not in result.prose and "launches seen" not in result.prose


@pytest.mark.parametrize(("top", "rows"), [(2, 2), (10, 5), (11, 8)])
def test_the_per_step_table_has_the_heaviest_regions(python, top, rows):
    code = """
        for _ in gputime.Tracker().track(range(2)):
            for ms in range(1, 9):
                with gputime.region(f"r{ms}"):
                    spend(ms)
    """
    table = python(code, GPUTIME_TOP=top).stderr.split("Per step")[1].split("\n\n")[0]
    names = [line.split()[0] for line in table.splitlines()[1:]]
    assert names == [f"r{ms}" for ms in range(9 - rows, 9)] + [f"({8 - rows}"] * (rows < 8)
