"""Trains a small network of many kinds of kernel. It prints what workload.h describes.

Usage: torch_network.py MODE NUMBER
  counted   NUMBER steps in the measured region
  steady    runs for NUMBER milliseconds without markers, and times the second half
  traced    the same, with the second half under torch.profiler
  sessions  two sessions of torch.profiler, of NUMBER steps each
  graphs    the same, with a graph that is replayed before, in and between the sessions
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import sys
import time
from typing import Any, Callable

# By name, so that type checking doesn't need PyTorch.
torch: Any = importlib.import_module("torch")

# Of about 70 launches: more than the library times in any case, at the start of a run.
WARM_UP_STEPS = 200
STEPS_PER_WAIT = 10

Train = Callable[[int], None]


def make_training(batch: int) -> Train:
    nn = torch.nn
    torch.manual_seed(0)
    layers = []
    for inputs, outputs in ((3, 64), (64, 128), (128, 256)):
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]
    network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(256 * 8 * 8, 10)).cuda()
    optimiser = torch.optim.SGD(network.parameters(), lr=0.001)
    images = torch.randn(batch, 3, 64, 64, device="cuda")
    labels = torch.randint(10, (batch,), device="cuda")

    def train(count: int) -> None:
        for _ in range(count):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(images), labels).backward()
            optimiser.step()
        torch.cuda.synchronize()

    return train


def with_graph(train: Train) -> Train:
    values = torch.ones(1 << 20, device="cuda")
    values.mul_(0.5).add_(1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(10):
            values.mul_(0.5).add_(1)

    def replay_and_train(count: int) -> None:
        for _ in range(count):
            graph.replay()
        train(count)

    return replay_and_train


def profiler() -> Any:
    activity = torch.profiler.ProfilerActivity
    return torch.profiler.profile(activities=[activity.CPU, activity.CUDA])


def count_steps(train: Train, steps: int) -> None:
    process = ctypes.CDLL(None)
    profiled = hasattr(process, "gputime_begin")
    train(steps)
    if profiled:
        process.gputime_begin(b"measured")
    train(steps)
    if profiled:
        process.gputime_end()


def mean_step_ns(train: Train, length_ns: int) -> int:
    """A mean, since a median would hide a cost that falls on few steps."""
    began_ns, steps = time.monotonic_ns(), 0
    while steps == 0 or time.monotonic_ns() - began_ns < length_ns:
        train(STEPS_PER_WAIT)
        steps += STEPS_PER_WAIT
    return (time.monotonic_ns() - began_ns) // steps


def time_steps(train: Train, milliseconds: int, *, traced: bool) -> None:
    half_ns = milliseconds * 500_000
    train(1)
    began_ns = time.monotonic_ns()
    train(WARM_UP_STEPS)
    mean_step_ns(train, half_ns - (time.monotonic_ns() - began_ns))
    with profiler() if traced else contextlib.nullcontext():
        train(1)
        print(f"step_ns={mean_step_ns(train, half_ns)}")


def run_sessions(train: Train, steps: int) -> None:
    train(steps)
    for _ in range(2):
        with profiler() as session:
            train(steps)
        on_gpu = [e for e in session.events() if e.device_type == torch.autograd.DeviceType.CUDA]
        print(f"profiler_records={sum(event.device_time > 0 for event in on_gpu)}")
        train(1)


def main() -> None:
    mode, number = sys.argv[1], int(sys.argv[2])
    if mode in ("steady", "traced"):
        # Large enough for the GPU to set the pace: the CPU's own noise is far above 0.5%.
        time_steps(make_training(256), number, traced=mode == "traced")
    elif mode == "counted":
        count_steps(make_training(64), number)
    else:
        train = make_training(64)
        run_sessions(with_graph(train) if mode == "graphs" else train, number)


if __name__ == "__main__":
    main()
