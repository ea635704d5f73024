"""What has happened since the last look, as numbers for an experiment tracker."""

import os
import threading
from itertools import zip_longest
from typing import NamedTuple

from gputime import _core


class _Totals(NamedTuple):
    steps: int = 0
    steps_ns: int = 0
    launches: int = 0
    wait_ns: int = 0
    known_ns: int = 0
    busy_ns: tuple[int, ...] = ()


class Meter:
    """Each keeps its own place, so that a callback takes nothing from the program's metrics()."""

    def __init__(self) -> None:
        self._before = _Totals()
        self._latest: dict[str, float] = {}

    def read(self) -> dict[str, float]:
        before, now = self._before, _Totals(*_core.totals())
        self._before = now
        # The count falls when the library has found a better way to cut the run into steps.
        steps = max(now.steps - before.steps, 0)
        if steps and now.steps_ns > before.steps_ns:
            self._latest["step_seconds"] = (now.steps_ns - before.steps_ns) / steps / 1e9
        figures = {"steps": float(steps)}
        if now.launches:
            pairs = zip_longest(now.busy_ns, before.busy_ns, fillvalue=0)
            busy_ns = [later - earlier for later, earlier in pairs if later > earlier]
            span_ns = now.known_ns - before.known_ns
            if span_ns > 0:
                self._latest["gpu_busy"] = min(sum(busy_ns) / span_ns / (len(busy_ns) or 1), 1.0)
            figures["gpu_seconds"] = sum(busy_ns) / 1e9
            figures["wait_seconds"] = (now.wait_ns - before.wait_ns) / 1e9
            figures["launches"] = float(now.launches - before.launches)
        return self._latest | figures


_meter = Meter()
_lock = threading.Lock()


def metrics() -> dict[str, float]:
    """What has happened since the previous call, or else since the GPU's first work.

    It never waits for the GPU: work that is still running counts in a later call.
    """
    with _lock:
        return _meter.read()


def _start_afresh() -> None:
    global _meter, _lock
    _meter, _lock = Meter(), threading.Lock()


os.register_at_fork(after_in_child=_start_afresh)
