"""What the library shows to the dynamic linker, and what the build and the install give."""

import os
import re
from pathlib import Path

from harness import BUILD, LIBRARY, ROOT, unsanitized
from routes.support import SOURCES, output_of

pytestmark = unsanitized("a sanitizer adds symbols and libraries of its own")


def test_the_exported_symbols_are_those_listed(machine):
    table = output_of("readelf", "--wide", "--dyn-syms", machine.build / LIBRARY.name)
    exported = re.findall(r"(?:GLOBAL|WEAK) +\w+ +(?:\d+|ABS) (\S+)", table)
    lists = Path(__file__).with_name("exports").glob("*.txt")
    assert sorted(exported) == sorted(name for path in lists for name in path.read_text().split())


def test_the_library_needs_libc_alone(machine):
    section = output_of("readelf", "--dynamic", machine.build / LIBRARY.name)
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", section))
    parts_of_libc = {"libdl.so.2", "libpthread.so.0", "ld-linux-aarch64.so.1"}
    assert needed - parts_of_libc == {"libc.so.6"}


def test_the_library_asks_for_no_executable_stack(machine):
    segments = output_of("readelf", "--wide", "--segments", machine.build / LIBRARY.name)
    assert re.search(r"GNU_STACK.* RW +0x", segments)


def test_a_build_without_tests_installs_what_a_program_needs(run, tmp_path):
    build, prefix = tmp_path / "build", tmp_path / "prefix"
    output_of("meson", "setup", build, ROOT, "-Dtests=disabled", "--prefix", prefix, "--libdir=lib")
    output_of("meson", "install", "-C", build)
    assert " -O2 " in (build / "compile_commands.json").read_text()
    assert not (build / "tests").exists()
    assert (build / LIBRARY.name).exists()
    assert (build / "gputime").exists() == (BUILD / "gputime").exists()
    assert not list(prefix.rglob("*cuda*"))

    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = output_of("pkg-config", "--cflags", "gputime", env=environment).split()
    preload = output_of("pkg-config", "--variable=preload", "gputime", env=environment).strip()
    output_of("cc", *flags, SOURCES / "markers.c", "-o", tmp_path / "program")
    assert run([tmp_path / "program"], LD_PRELOAD=preload).region("outer")["calls"] == 3
