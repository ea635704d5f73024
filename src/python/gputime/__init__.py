"""Regions, timers and trackers for CUDA programs. The figures are kept by libgputime.so."""

import contextlib
import sys

from gputime import _core
from gputime._core import TimerError, begin, end, inside, pause, region, reset, resume, step
from gputime._timers import GroupTimer, Timer, Timers, format_time
from gputime._tracker import Stats, Tracker

__all__ = [
    "GroupTimer",
    "Stats",
    "Timer",
    "TimerError",
    "Timers",
    "Tracker",
    "begin",
    "end",
    "format_time",
    "inside",
    "pause",
    "print_summary",
    "region",
    "reset",
    "resume",
    "step",
]


def print_summary() -> bool:
    """Write the summary and the profile now. False if that was not done in time."""
    # The library writes straight to the descriptors, and would overtake buffered lines.
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
    return _core.print()
