"""Builds the workloads. Each builder returns the start of the command that runs its program."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from .machine import Machine

SOURCES = Path(__file__).resolve().parent
PUBLIC_INCLUDE = SOURCES.parents[1] / "include"


class RowSkippedError(Exception):
    """This machine can't run the row's program."""


def nvcc(machine: Machine, name: str, source: str, *flags: str) -> list[object]:
    if not machine.simulator:
        # A toolkit's libraries are often missing from the loader's search path.
        toolkit = machine.nvcc.resolve().parents[1]
        flags += ("-arch=native", f"-Xlinker=-rpath={toolkit}/lib64:{toolkit}/lib")
    return build(machine, machine.nvcc, name, source, *flags)


def build(machine: Machine, tool: object, name: str, source: str, *flags: object) -> list[object]:
    """Rows share programs; the machine's folder is new for each check."""
    path = machine.folder / name
    if not path.exists():
        sources = sorted(SOURCES.glob(source))
        machine.execute([tool, "-O2", f"-I{PUBLIC_INCLUDE}", *sources, *flags, "-o", path])
    return [path]


def build_all(machine: Machine, builders: Iterable[Callable[[Machine], object]]) -> None:
    """Side by side. A builder that fails will fail again in its row, which reports it."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for builder in dict.fromkeys(builders):
            pool.submit(builder, machine)


def need_real_driver(machine: Machine, what: str) -> None:
    if machine.simulator:
        raise RowSkippedError(f"{what} needs a real driver")


def static_runtime(machine: Machine) -> list[object]:
    need_real_driver(machine, "the static runtime")
    return nvcc(machine, "spin-static", "spin.cu", "-cudart=static")


def shared_runtime(machine: Machine) -> list[object]:
    return nvcc(machine, "spin-shared", "spin.cu", "-cudart=shared")


def per_thread_stream(machine: Machine) -> list[object]:
    flags = ("-cudart=shared", "--default-stream=per-thread")
    return nvcc(machine, "spin-per-thread", "spin.cu", *flags)


def with_driver(machine: Machine, name: str, source: str) -> list[object]:
    flags = ("-D_GNU_SOURCE", f"-I{machine.cuda_include}", machine.driver, "-pthread", "-ldl")
    return build(machine, os.environ.get("CC", "cc"), name, source, *flags)


def driver_api(machine: Machine) -> list[object]:
    return with_driver(machine, "driver", "driver.c")


def copies(machine: Machine) -> list[object]:
    return with_driver(machine, "copies", "copies.c")


def steady(machine: Machine) -> list[object]:
    return with_driver(machine, "steady", "steady.c")


def questions(machine: Machine) -> list[object]:
    return with_driver(machine, "questions", "questions/*.c")


def cublas(machine: Machine) -> list[object]:
    need_real_driver(machine, "cuBLAS")
    if not (machine.cuda_include / "cublas_v2.h").exists():
        raise RowSkippedError("the toolkit has no cuBLAS")
    return nvcc(machine, "gemm", "gemm.cu", "-lcublas")


@cache
def has_pytorch(machine: Machine) -> bool:
    probe = (
        "import importlib.util as util;"
        "print(bool(util.find_spec('torch')) and __import__('torch').cuda.is_available())"
    )
    return machine.execute([sys.executable, "-c", probe]).strip() == "True"


def with_pytorch(machine: Machine, script: str) -> list[object]:
    need_real_driver(machine, "PyTorch")
    if not has_pytorch(machine):
        raise RowSkippedError("python3 has no PyTorch that sees the GPU")
    return [sys.executable, SOURCES / script]


def pytorch(machine: Machine) -> list[object]:
    return with_pytorch(machine, "torch_layers.py")


def pytorch_network(machine: Machine) -> list[object]:
    return with_pytorch(machine, "torch_network.py")
