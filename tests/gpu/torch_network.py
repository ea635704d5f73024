"""Trains a small network of many kinds of kernel. It prints what workload.h describes.

Usage: torch_network.py STEPS [profile]. With `profile` it goes on under torch.profiler, twice.
"""

import ctypes
import importlib
import statistics
import sys
import time

BLOCKS = 10


def main() -> None:
    steps = int(sys.argv[1])
    process = ctypes.CDLL(None)
    profiled = hasattr(process, "gputime_begin")
    # By name, so that type checking doesn't need PyTorch.
    torch = importlib.import_module("torch")
    nn = torch.nn
    torch.manual_seed(0)
    layers = []
    for inputs, outputs in ((3, 64), (64, 128), (128, 256)):
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]
    network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(256 * 8 * 8, 10)).cuda()
    optimiser = torch.optim.SGD(network.parameters(), lr=0.001)
    images = torch.randn(64, 3, 64, 64, device="cuda")
    labels = torch.randint(10, (64,), device="cuda")

    def train(count: int) -> None:
        for _ in range(count):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(images), labels).backward()
            optimiser.step()
        torch.cuda.synchronize()

    train(steps)
    if profiled:
        process.gputime_begin(b"measured")
    steps_ns = []
    for _ in range(BLOCKS):
        began_ns = time.monotonic_ns()
        train(steps // BLOCKS)
        steps_ns.append((time.monotonic_ns() - began_ns) / max(steps // BLOCKS, 1))
    if profiled:
        process.gputime_end()
    print(f"step_ns={statistics.median(steps_ns):.0f}")

    for _ in range(2 if sys.argv[2:] == ["profile"] else 0):
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
            train(3)
        on_gpu = [e for e in profiler.events() if e.device_type == torch.autograd.DeviceType.CUDA]
        print(f"profiler_records={sum(event.device_time > 0 for event in on_gpu)}")
        train(1)


if __name__ == "__main__":
    main()
