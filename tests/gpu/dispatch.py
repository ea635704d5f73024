"""Words the row of src/timing/events/dispatch.c for this GPU, from events against CUPTI."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Sequence

from .machine import Machine

ROUNDED_TO_NS = 50
# 75 and 76 are CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR.
ASK_CAPABILITY = """
import ctypes, sys
driver, major, minor = ctypes.CDLL(sys.argv[1]), ctypes.c_int(), ctypes.c_int()
failed = driver.cuInit(0)
for value, attribute in ((major, 75), (minor, 76)):
    failed = failed or driver.cuDeviceGetAttribute(ctypes.byref(value), attribute, 0)
print(major.value * 10 + minor.value)
sys.exit(failed)
"""


def advice(machine: Machine, source: str, excesses_ns: Sequence[float], *, removed: bool) -> str:
    """`excesses_ns` say how much longer events read than CUPTI, per launch, in each program."""
    mean_ns = statistics.mean(excesses_ns)
    spread = f"{min(excesses_ns) / 1e3:.2f} to {max(excesses_ns) / 1e3:.2f} us"
    if removed:
        return f"This architecture's dispatch time is taken off. What remains is {spread} a launch."
    capability = int(machine.execute([sys.executable, "-c", ASK_CAPABILITY, machine.driver]))
    dispatch_ns = max(round(mean_ns / ROUNDED_TO_NS), 0) * ROUNDED_TO_NS
    return (
        "This architecture has no row in src/timing/events/dispatch.c. It would be:\n\n"
        f'    {{{capability}, {dispatch_ns}, "{source}: {spread} in {len(excesses_ns)} programs"}},'
    )
