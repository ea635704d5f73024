"""PyTorch layers, queued back to back and timed by the program's own pair of events.

Usage: torch_layers.py LAYERS. It prints what workload.h describes.
"""

import ctypes
import importlib
import sys
import time

SIDE = 4096


def main() -> None:
    layers = int(sys.argv[1])
    process = ctypes.CDLL(None)
    profiled = hasattr(process, "gputime_begin")
    # By name, so that type checking doesn't need PyTorch.
    torch = importlib.import_module("torch")
    torch.manual_seed(0)
    weights = torch.randn(SIDE, SIDE, device="cuda")
    product = torch.empty_like(weights)
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def layer() -> None:
        torch.mm(weights, weights, out=product).relu_()

    layer()
    torch.cuda.synchronize()

    if profiled:
        process.gputime_begin(b"measured")
    began_ns = time.monotonic_ns()
    start.record()
    for _ in range(layers):
        layer()
    end.record()
    queued_ns = time.monotonic_ns()
    end.synchronize()
    ended_ns = time.monotonic_ns()
    if profiled:
        process.gputime_end()

    print(f"wall_ns={ended_ns - began_ns}")
    print(f"wait_ns={ended_ns - queued_ns}")
    print(f"span_ns={round(start.elapsed_time(end) * 1e6)}")
    print(f"sum={product.sum().item()}")


if __name__ == "__main__":
    main()
