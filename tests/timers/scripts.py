"""Writes programs for script.c, whose head has the words."""

import pytest

from harness import BUILD, MS


def close_to(ns):
    """Events tell a kernel's length to some nanoseconds."""
    return pytest.approx(ns, rel=1e-4)


def kernel(name, ms):
    return f" {name}:{round(ms * MS)} "


def cpu(ms):
    return f" +{round(ms * MS)} "


def times(count, body):
    return f" {count}( {body} ) "


def each(count, body):
    """`body` gets the step's number, from 1."""
    return " ".join(body(number) for number in range(1, count + 1))


def train(ms=10, end="item"):
    parts = [("forward", 0.3), ("backward", 0.6), ("optimizer", 0.1)]
    return "".join(kernel(name, ms * share) for name, share in parts) + f" {end} "


def forward(layers, ms=0.1):
    layer = kernel("norm", ms) + kernel("gemm", ms) + kernel("attention", ms) + kernel("gemm", ms)
    return kernel("embed", ms) + times(layers, layer) + kernel("head", ms) + kernel("loss", ms)


def backward(layers, ms=0.1):
    layer = kernel("gemm", ms) + kernel("attention_back", ms) + kernel("norm_back", ms)
    return kernel("loss_back", ms) + times(layers, layer) + kernel("embed_back", ms)


def play_script(run, folder, text, *, launches_at_a_time=4000, **settings):
    """The Run also has `steps`, from its profile. By default every launch is timed."""
    path = folder / "script.txt"
    path.write_text(text)
    command = [BUILD / "tests/timers/script", "play", path, launches_at_a_time]
    result = run(command, **{"GPUTIME_BUDGET": "100%", "GPUSIM_QUEUE_DEPTH": 1024, **settings})
    result.steps = result.profile["steps"]
    return result
