"""The rows of the check, each with a truth that the library has no part in."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable

from . import programs
from .machine import Machine

US = 1_000
MS = 1_000_000
CUPTI = {"GPUTIME_BACKEND": "cupti"}
EACH_TIMED = {"GPUTIME_BUDGET": "off"}


@dataclass(frozen=True)
class Case:
    """A program that does something `repeats` times in its measured region.

    With `launch_ns`, each repeat is one launch that spins that long on the GPU's own clock.
    Without, a library picks the kernels: each repeat is at least `least_launches` of them, and
    their time is the span between the program's own two events.
    """

    name: str
    build: Callable[[Machine], list[object]]
    repeats: int
    launch_ns: int | None = None
    mode: str | None = None
    least_launches: int = 1
    # A pair of events adds microseconds to each kernel, so short ones give a figure, not a verdict.
    times_judged: bool = True

    def command(self, machine: Machine) -> list[object]:
        arguments = (self.mode, self.repeats, self.launch_ns)
        return [*self.build(machine), *(value for value in arguments if value is not None)]


def spin(name: str, repeats: int, ns: int, mode: str = "queued", *, judged: bool = True) -> Case:
    return Case(name, programs.shared_runtime, repeats, ns, mode, times_judged=judged)


ACCURACY = (
    Case("static runtime, 1 ms", programs.static_runtime, 200, 1 * MS, "queued"),
    spin("shared runtime, 1 ms", 200, 1 * MS),
    Case("per-thread stream, 1 ms", programs.per_thread_stream, 200, 1 * MS, "queued"),
    Case("driver API, 1 ms", programs.driver_api, 200, 1 * MS),
    spin("captured graph, 4 x 1 ms", 50, 4 * MS, "graph"),
    Case("cuBLAS SGEMM", programs.cublas, 50),
    Case("PyTorch mm and relu", programs.pytorch, 50, least_launches=2),
    spin("two streams, 1 ms", 200, 1 * MS, "pair"),
    spin("idle stream, 10 ms", 20, 10 * MS, "idle"),
    spin("queued, 20 us", 2000, 20 * US, judged=False),
    spin("idle stream, 5 us", 2000, 5 * US, "idle", judged=False),
)


@dataclass(frozen=True)
class CopyCase:
    """Copies back to back. Their true time is the span between the program's own two events."""

    name: str
    mode: str
    kind: str
    repeats: int = 20
    bytes: int = 64 << 20

    def command(self, machine: Machine) -> list[object]:
        return [*programs.copies(machine), self.mode, self.repeats, self.bytes]


# The span includes the gaps between copies, so each must last some hundreds of microseconds.
COPIES = (
    CopyCase("pinned to the device, 64 MiB", "htod", "htod"),
    CopyCase("device to pinned, 64 MiB", "dtoh", "dtoh"),
    CopyCase("device to pageable, blocking, 64 MiB", "pageable", "dtoh"),
    CopyCase("within the device, 1 GiB", "dtod", "dtod", 250, 1 << 30),
    CopyCase("memset, 2 GiB", "memset", "memset", 250, 2 << 30),
)

HANDOVERS = (
    Case("torch.profiler twice", programs.pytorch_network, 3, mode="sessions"),
    Case("torch.profiler twice, with graphs", programs.pytorch_network, 3, mode="graphs"),
)

BACKENDS = (
    Case("static runtime, 100 us", programs.static_runtime, 1000, 100 * US, "queued"),
    Case("per-thread stream, 20 us", programs.per_thread_stream, 2000, 20 * US, "queued"),
    Case("driver API, 5 us", programs.driver_api, 2000, 5 * US),
    spin("5 us on an idle stream", 2000, 5 * US, "idle"),
    spin("graph of 4 x 1 ms", 50, 4 * MS, "graph"),
    Case("PyTorch training", programs.pytorch_network, 30, mode="counted"),
)
