"""Regions, timers and trackers for CUDA programs. The figures are kept by libgputime.so."""

import atexit

from gputime import _core
from gputime._core import TimerError, begin, end, inside, pause, region, reset, resume, step
from gputime._metrics import metrics
from gputime._profiles import ProfileError, load, snapshot
from gputime._summary import load_ipython_extension, print_summary, report_if_interrupted
from gputime._timers import GroupTimer, Timer, Timers, format_time
from gputime._tracker import Stats, Tracker
from gputime._types import Profile

__version__: str = _core.RELEASE

__all__ = [
    "GroupTimer",
    "Profile",
    "ProfileError",
    "Stats",
    "Timer",
    "TimerError",
    "Timers",
    "Tracker",
    "begin",
    "end",
    "format_time",
    "inside",
    "load",
    "load_ipython_extension",
    "metrics",
    "pause",
    "print_summary",
    "region",
    "reset",
    "resume",
    "snapshot",
    "step",
]

atexit.register(_core.stop_following)
atexit.register(report_if_interrupted)
