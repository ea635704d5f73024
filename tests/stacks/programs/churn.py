"""Threads that start, end, recurse, fork and free their code, under the sampler: churn.py SECONDS.

A function of a generated file calls only the next of the same file, from a line that follows from
its name, so a test can tell a frame that was never there."""

import os
import random
import sys
import threading
import time
import warnings

import simgpu as gpu

END = time.monotonic() + float(sys.argv[1])
warnings.simplefilter("ignore")


def generated(letter):
    """Function N of file L is named LN, and its body is line 2 * N + 2."""
    lines = [f"def {letter}{n}(leaf):\n    return {letter}{n + 1}(leaf)\n" for n in range(3)]
    space = {}
    source = "".join(lines) + f"def {letter}3(leaf):\n    return leaf()\n"
    exec(compile(source, f"made_{letter}.py", "exec"), space)
    return space


def recurse(depth, leaf):
    return recurse(depth - 1, leaf) if depth else leaf()


def brief():
    return sum(range(20))


def wait():
    gpu.launch("tiny", 0.01)
    gpu.sync()


def turn():
    spaces = {letter: generated(letter) for letter in random.sample("abcd", 2)}
    end = time.perf_counter() + 0.004
    while time.perf_counter() < end:
        for letter, space in spaces.items():
            space[f"{letter}0"](brief)
    recurse(random.choice((0, 0, 0, 3, 400)), lambda: space[f"{letter}0"](wait))
    for space in spaces.values():
        space.clear()


def worker(turns):
    gpu.attach()
    for _ in range(turns):
        turn()


def outlive():
    gpu.attach()
    while True:
        wait()


while time.monotonic() < END:
    thread = threading.Thread(target=worker, args=(3,))
    thread.start()
    thread.join()
    worker(10)
    if random.random() < 0.2:
        if (child := os.fork()) == 0:
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
threading.Thread(target=outlive, daemon=True).start()
time.sleep(0.02)
