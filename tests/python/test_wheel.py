"""The portable wheel. These run once scripts/wheel has fetched its tools."""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, MS, ROOT, unsanitized

TOOLS = ROOT / ".deps/wheel-tools"
SYSROOT = TOOLS / f"{platform.machine()}-conda-linux-gnu/sysroot"

pytestmark = [
    unsanitized("the wheel has a library of its own"),
    pytest.mark.skipif(not (TOOLS / "bin/auditwheel").exists(), reason="run scripts/wheel first"),
]

PROGRAM = """
from prelude import *
import ctypes, os, subprocess
libc_version = ctypes.CDLL(None).gnu_get_libc_version
libc_version.restype = ctypes.c_char_p
gpu = Gpu()
def batches():
    with gputime.region("load"):
        yield from range(5)
for _ in batches():
    with gputime.region("forward"):
        gpu.spin(2), gpu.sync()
asked = subprocess.check_output([*sys.argv[1:], "report", "--format=json", f"--pid={os.getpid()}"])
say(libc_version().decode(), asked.decode())
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([ROOT / "scripts/wheel", folder], check=True)
    (wheel,) = folder.iterdir()
    return wheel


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--target", target]
    subprocess.run([*pip, wheel], check=True)
    return target


def old_simulator(folder):
    """The one in the build folder needs this machine's glibc."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    words = next(row for row in commands if "sim/driver/" in row["file"])["command"].split()
    cuda_headers = "-isystem" + words[words.index("-isystem") + 1]
    sysroot = [f"--sysroot={SYSROOT}", f"-B{SYSROOT}/usr/lib64", f"-L{SYSROOT}/lib64"]
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", "-fvisibility=hidden", "-Wl,-Bsymbolic"]
    sources = [*ROOT.glob("tests/sim/driver/*.c"), f"-I{ROOT}/tests/sim", cuda_headers]
    output = ["-o", folder / "libcuda.so.1", "-Wl,-soname,libcuda.so.1", "-pthread", "-ldl"]
    subprocess.run(["cc", *sysroot, *flags, *sources, *output], check=True)
    return folder


def test_it_is_tagged_for_old_systems_and_holds_the_header(wheel, site):
    tag = f"manylinux_2_28_{platform.machine()}"
    assert wheel.name.endswith(f"-cp310-abi3-{tag}.whl")
    audit = subprocess.check_output([TOOLS / "bin/auditwheel", "show", wheel], text=True)
    assert '"manylinux_2_' in audit
    header = "include/gputime.h"
    assert (site / "gputime" / header).read_bytes() == (ROOT / header).read_bytes()


def test_it_profiles_python_3_10_on_glibc_2_28(run, site, tmp_path):
    (loader,) = SYSROOT.glob("lib64/ld-linux*")
    folders = f"{SYSROOT}/lib64:{old_simulator(tmp_path)}"
    on_old_glibc = [loader, "--library-path", folders]
    result = run(
        [
            *on_old_glibc,
            TOOLS / "bin/python",
            "-c",
            PROGRAM,
            *on_old_glibc,
            site / "gputime/gputime",
        ],
        virtual_clock=False,
        LD_PRELOAD=site / "gputime/libgputime.so",
        LD_LIBRARY_PATH=None,
        PYTHONPATH=os.pathsep.join([str(site), str(Path(__file__).parent)]),
    )
    version, asked = json.loads(result.stdout)
    assert version == "2.28"
    assert json.loads(asked)["totals"]["launches"] == 5
    assert result.region("forward")["launches"] == result.ledger["launches"] == 5
    assert result.region("forward")["gpu_ns"] > 5 * MS
    assert "forward" in result.stderr
