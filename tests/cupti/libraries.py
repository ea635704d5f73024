"""NVIDIA's CUPTI from its Python packages, and the simulated one built against its headers."""

import os
import subprocess
import sysconfig
import tempfile
from functools import cache
from pathlib import Path

from harness import ROOT, SIMULATOR

_PACKAGES = Path(sysconfig.get_path("purelib")) / "nvidia"
_HOMES = {12: _PACKAGES / "cuda_cupti", 13: _PACKAGES / "cu13"}


def real(major):
    return _HOMES[major] / f"lib/libcupti.so.{major}"


def compile_against(major, *arguments):
    cuda = subprocess.check_output([ROOT / "scripts/find-cuda"], text=True).strip()
    headers = ["-isystem", _HOMES[major] / "include", "-idirafter", cuda]
    flags = ["-O1", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE"]
    subprocess.run([os.environ.get("CC", "cc"), *flags, *headers, *arguments], check=True)


@cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="cupti-")


def _shared_library(major, name, source, *flags):
    path = Path(tempfile.mkdtemp(dir=_scratch().name)) / name
    options = ["-shared", "-fPIC", f"-Wl,-soname,{name}", "-Wl,-Bsymbolic"]
    compile_against(major, *options, ROOT / source, *flags, "-o", path)
    return path


@cache
def simulated(major=13):
    name = f"libcupti.so.{major}"
    return _shared_library(major, name, "tests/sim/cupti/cupti.c", SIMULATOR / "libcuda.so.1")


@cache
def client(*, looks_up):
    cupti = ["-Wl,--no-as-needed", simulated(), f"-Wl,-rpath,{simulated().parent}"]
    flags = ["-DLOOKS_UP"] * looks_up
    return _shared_library(13, "libclient.so", "tests/cupti/client.c", *flags, *cupti)
