"""Prints what one `with gputime.region(...)` block costs, in nanoseconds."""

import os
import time
import timeit

os.environ.setdefault("GPUTIME_SUMMARY", "none")

import gputime

BLOCKS = 100_000


def best_ns(statement):
    timer = timeit.Timer(statement, timer=time.thread_time, globals={"gputime": gputime})
    return min(timer.repeat(15, BLOCKS)) / BLOCKS * 1e9


if __name__ == "__main__":
    print(round(best_ns("with gputime.region('forward'): pass") - best_ns("pass")))
