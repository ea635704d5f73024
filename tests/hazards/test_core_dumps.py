"""An abort's core dump shows the same signal, thread and instruction as without the library."""

import platform
import resource
import struct
from pathlib import Path
from signal import SIGABRT

import pytest

from harness import unsanitized
from hazards.programs import hazard

PT_NOTE = 4
NT_PRSTATUS = 1
PAGE = 4096
# Of the program counter among the registers in struct elf_prstatus.
COUNTER_INDEX = {"x86_64": 16, "aarch64": 32}

pytestmark = [
    unsanitized("its shadow memory is too large to dump"),
    pytest.mark.skipif(
        Path("/proc/sys/kernel/core_pattern").read_text() != "core\n"
        or resource.getrlimit(resource.RLIMIT_CORE)[1] != resource.RLIM_INFINITY,
        reason="this machine leaves no core dump in the program's folder",
    ),
]


def place_of_death(result, pid):
    """The signal, whether the first thread took it, and where in its page the code stood."""
    (path,) = result.folder.glob("core*")
    with path.open("rb") as core:
        (headers_at,) = struct.unpack_from("Q", core.read(64), 32)
        core.seek(headers_at)
        kind, _, notes_at = struct.unpack("IIQ", core.read(16))
        core.seek(notes_at)
        _, _, note, _ = struct.unpack("III8s", core.read(20))
        status = core.read(512)
    path.unlink()
    assert (kind, note) == (PT_NOTE, NT_PRSTATUS)
    number, thread = struct.unpack_from("12xh18xi", status)
    (counter,) = struct.unpack_from("Q", status, 112 + 8 * COUNTER_INDEX[platform.machine()])
    return number, thread == pid, counter % PAGE


@pytest.mark.parametrize("how", ["abort", "assert"])
@pytest.mark.parametrize(
    ("name", "on_first_thread"), [("end_with_a_stuck_kernel", True), ("stuck_in_a_sync", False)]
)
def test_core_dump_is_that_of_the_programs_own_abort(start, name, on_first_thread, how):
    places = []
    for preload in (False, True):
        program = start(hazard(f"endings/{name}", how), preload=preload, DUMP_CORE=1).ready()
        result = program.end()
        assert (result.status, len(result.profiles)) == (-SIGABRT, preload)
        places.append(place_of_death(result, program.process.pid))
    assert places[0] == places[1]
    assert places[1][:2] == (SIGABRT, on_first_thread)
