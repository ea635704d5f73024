"""Checks timers and NVTX against PyTorch on a real GPU. Run it with and without the preload."""

import json
import os
import sys
import tempfile
import threading
import time
from pathlib import Path

if "GPUTIME_DIR" not in os.environ:
    os.execve(sys.executable, sys.orig_argv, {**os.environ, "GPUTIME_DIR": tempfile.mkdtemp()})

import gputime
import torch

failures = []


def check(name, passed, *seen):
    print("ok  " if passed else "FAIL", name, *seen, flush=True)
    failures.extend([] if passed else [name])


def work(cycles=20_000_000):
    torch.cuda._sleep(cycles)


def against_events(name, timer):
    outer, inner = ([torch.cuda.Event(enable_timing=True) for _ in "ab"] for _ in "ab")
    work()
    outer[0].record()
    with timer:
        inner[0].record(), work(), inner[1].record()
    outer[1].record()
    work(400_000_000)
    gpu = timer.gpu
    check(f"{name}: the read left later work running", not torch.cuda.current_stream().query())
    torch.cuda.synchronize()
    low, high = (first.elapsed_time(last) / 1e3 for first, last in (inner, outer))
    check(
        f"{name}: between torch's events", gpu and low - 2e-6 <= gpu <= high + 2e-6, low, gpu, high
    )
    check(f"{name}: start and stop did not wait", timer.cpu < low / 2, timer.cpu)


x = torch.ones(256, 256, device="cuda", requires_grad=True)
(x @ x).sum().backward()
work()
with gputime.Timer("first"):
    pass
against_events("default stream", gputime.Timer("default"))
with torch.cuda.stream(torch.cuda.Stream()):
    against_events("side stream", gputime.Timer("side"))
against_events("given device", gputime.Timer("device", device=x.device))
thread = threading.Thread(target=against_events, args=("new thread", gputime.Timer("thread")))
thread.start(), thread.join()

with gputime.Timer("sync", sync=True) as timer:
    work()
check("sync: both times agree", abs(timer.cpu - timer.gpu) < 1e-3, timer.cpu, timer.gpu)

timers = gputime.Timers()
begun = time.perf_counter()
for _ in range(5000):
    timers("empty").start().stop()
print(f"a start and a stop: {(time.perf_counter() - begun) / 5000 * 1e6:.1f} us")
print(timers.log(memory=True))

graph, y = torch.cuda.CUDAGraph(), torch.zeros(4, device="cuda")
earlier = gputime.Timer("earlier").start()
earlier.stop()
with torch.cuda.graph(graph):
    with gputime.Timer("captured", sync=True) as captured:
        y += 1
    read_in_capture = earlier.gpu
with gputime.Timer("replay") as replay:
    graph.replay(), graph.replay()
check("capture: unmeasured, and intact", captured.gpu is None and y.tolist() == [2] * 4)
check("capture: other timers work", read_in_capture is not None and replay.gpu > 0)

for i in gputime.Tracker().track(range(5), samples=256):
    with torch.cuda.nvtx.range(f"step {i}"), torch.autograd.profiler.emit_nvtx(record_shapes=True):
        (x @ x).sum().backward()
with gputime.Timer("unread"):
    work()
torch.cuda.synchronize()
gputime.print_summary()
(path,) = Path(os.environ["GPUTIME_DIR"]).glob(f"*{os.getpid()}*.json")
profile = json.loads(path.read_text())
regions = {"/".join(row["path"]): row for row in profile["regions"]}
check("nvtx: steps fold", regions.get("step", {}).get("calls") == 5)
product = regions.get("step/aten::matmul/aten::mm", {})
check("emit_nvtx: operators fold", product.get("calls") == 5, len(regions), "regions")
check("emit_nvtx: no suffix is left", not [name for name in regions if " = " in name])
if "gputime" in os.environ.get("LD_PRELOAD", ""):
    check("emit_nvtx: operators have GPU time", bool(product.get("gpu_ns")), product.get("gpu_ns"))
check(
    "an unread timer is there",
    [t["gpu_count"] for t in profile["timers"] if t["name"] == "unread"] == [1],
)
sys.exit(f"failed: {failures}" if failures else 0)
