"""Timers and groups of them."""

import contextlib
import logging
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from gputime import _core, _streams
from gputime._decorators import F, Turn, in_block, name_of

T = TypeVar("T", bound="_Clock")

_LOGGER = logging.getLogger("gputime")
_LEVELS = {"info": logging.INFO, "debug": logging.DEBUG}


def format_time(seconds: float, unit: str = "auto") -> str:
    """Such as "1.50 ms". The unit is "s", "ms", "us" or "auto"."""
    return _core.format_time(seconds, unit)


def _misuse(error: Exception, strict: bool, depth: int) -> None:
    """`depth` counts the calls between the program's code and this one."""
    if strict:
        raise error from None
    warnings.warn(str(error), RuntimeWarning, stacklevel=depth + 2)


def _checked_unit(unit: str, strict: bool) -> str:
    try:
        format_time(0, unit)
    except (TypeError, ValueError):
        _misuse(ValueError(f"the unit must be s, ms, us or auto, not {unit!r}"), strict, 2)
        return "auto"
    return unit


def _level(level: str | int) -> int:
    if isinstance(level, str) and level not in _LEVELS:
        raise ValueError(f"the level must be 'info', 'debug' or a number, not {level!r}")
    return _LEVELS[level] if isinstance(level, str) else logging.INFO if level is True else level


class _Options(NamedTuple):
    flags: int
    stream: object
    device: int
    strict: bool

    @classmethod
    def of(
        cls,
        cpu: bool,
        gpu: bool,
        stream: object,
        device: object,
        sync: bool,
        enabled: bool,
        strict: bool,
    ) -> "_Options":
        if not cpu and not gpu:
            raise ValueError("cpu and gpu are both False; enabled=False turns a timer off")
        if stream is not None:
            _streams.stream_handle(stream)
        index = _streams.device_index(device)
        flags = _core.CPU * bool(cpu) | _core.GPU * bool(gpu) | _core.SYNC * bool(sync)
        flags = (_core.CPU if index is None else flags) | _core.OFF * (not enabled)
        return cls(flags, stream, _streams.CURRENT_DEVICE if index is None else index, strict)


class _Reading(NamedTuple):
    cpu: float = 0.0
    gpu: float = -1.0
    elapsed: float = 0.0
    mean: float = 0.0
    trimmed_mean: float = 0.0
    intervals: int = 0


class _Clock:
    """What a lone timer and a group's timer share."""

    def __init__(self, name: str, handle: object, options: _Options) -> None:
        self.name = name
        self._handle = handle
        self._options = options

    def __repr__(self) -> str:
        """Without the GPU time, since reading that may wait."""
        heading = f"<gputime.{type(self).__name__} {self.name!r}"
        if self._handle is None:
            return f"{heading}: off>"
        try:
            seconds = _Reading(*_core.timer_read(self._handle, _core.CPU)).cpu
        except _core.TimerError:
            return f"{heading}: not started>"
        state = "running" if self.running else "stopped"
        return f"{heading}: {state}{f', CPU {format_time(seconds)}' if seconds >= 0 else ''}>"

    def _refuse(self, action: str, error: Exception) -> None:
        message = f"can't {action} timer {self.name!r}: {error}"
        _misuse(_core.TimerError(message), self._options.strict, 3)

    def _start(self) -> None:
        flags, stream, device, _ = self._options
        self._starting_afresh()
        try:
            if self._handle is not None and flags & (_core.GPU | _core.SYNC):
                _streams.start(self._handle, stream, device, bool(flags & _core.SYNC))
            else:
                _core.timer_start(self._handle, 0, device, False)
        except _core.TimerError as error:
            self._refuse("start", error)

    def _stop(self) -> None:
        try:
            _core.timer_stop(self._handle, bool(self._options.flags & _core.SYNC))
        except _core.TimerError as error:
            self._refuse("stop", error)
        else:
            self._stopped()

    def _starting_afresh(self) -> None:
        pass

    def _stopped(self) -> None:
        pass

    def _read(self, flags: int = 0) -> _Reading:
        try:
            return _Reading(*_core.timer_read(self._handle, flags))
        except _core.TimerError as error:
            self._refuse("read", error)
            return _Reading()

    def start(self: T) -> T:
        self._start()
        return self

    def stop(self) -> None:
        self._stop()

    def __enter__(self: T) -> T:
        self._start()
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        # A complaint about the timer must not take the place of the block's own exception.
        if kind is None or self.running:
            self._stop()

    def reset(self) -> None:
        """Make it as new, and stop it if it is running. The profile keeps its intervals."""
        _core.timer_reset(self._handle)
        self._starting_afresh()

    @property
    def running(self) -> bool:
        return _core.timer_running(self._handle)

    @property
    def cpu(self) -> float | None:
        """Seconds; None if only the GPU was timed. It never waits."""
        seconds = self._read(_core.CPU).cpu
        return seconds if seconds >= 0 else None

    @property
    def gpu(self) -> float | None:
        """Seconds; None without CUDA or in a graph capture. It waits for the timer's last event."""
        seconds = self._read().gpu
        return seconds if seconds >= 0 else None


class Timer(_Clock):
    """Times one interval at a time: by start and stop, as a `with` block or as a decorator."""

    def __init__(
        self,
        name: str | None = None,
        *,
        cpu: bool = True,
        gpu: bool = True,
        stream: object = None,
        device: object = None,
        sync: bool = False,
        enabled: bool = True,
        strict: bool = True,
        unit: str = "auto",
        log: str | int | None = None,
        logger: logging.Logger = _LOGGER,
    ) -> None:
        options = _Options.of(cpu, gpu, stream, device, sync, enabled, strict)
        self._named = name is not None
        name = "timer" if name is None else name
        super().__init__(name, _core.timer_new(name, options.flags), options)
        self._unit = _checked_unit(unit, strict)
        self._level = _level(log) if log else None
        self._logger = logger
        self._adds_up = False  # the handle is a group's, with the turns of a decorated call

    # A model that holds a timer can be copied or pickled; the copy's starts afresh.
    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_handle": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._renew()

    def _renew(self) -> None:
        self._handle = _core.timer_new(self.name, self._options.flags)
        self._adds_up = False

    def _starting_afresh(self) -> None:
        if self._adds_up:
            self._renew()

    def _stopped(self) -> None:
        if self._level and self._handle is not None and self._logger.isEnabledFor(self._level):
            self._logger.log(self._level, "%s", self)

    def elapsed(self) -> float:
        """The GPU time, or else the CPU time, in seconds."""
        return self._read().elapsed

    def __str__(self) -> str:
        try:
            return _core.timer_line(self._handle, self._unit) or f"{self.name}: off"
        except _core.TimerError:
            return f"{self.name}: not started"

    def __call__(self, function: F) -> F:
        name = self.name if self._named else name_of(function)

        # Calls may recurse or overlap, so each has its own timer. This one reads the latest.
        @contextlib.contextmanager
        def own_timer() -> Iterator[Timer]:
            own = object.__new__(type(self))
            own.__setstate__({**vars(self), "name": name})
            try:
                yield own
            finally:
                if not self.running:
                    self._handle, self._adds_up = own._handle, own._adds_up

        @contextlib.contextmanager
        def block() -> Iterator[None]:
            with own_timer() as own, own:
                yield

        @contextlib.contextmanager
        def turns() -> Iterator[Turn]:
            handle = _core.group_timer(_core.group_new(self._options.flags), name)
            summed = GroupTimer(name, handle, self._options)

            def turn(resume: Callable[..., object], *args: object) -> object:
                with summed:
                    return resume(*args)

            with own_timer() as own:
                own._handle, own._adds_up = handle, True
                try:
                    yield turn
                finally:
                    own._stopped()

        return in_block(block, turns, function)


class GroupTimer(_Clock):
    """One of a group's timers. Its intervals add up until it is reset."""

    def elapsed(self, reset: bool = True) -> float:
        """Seconds on the GPU, or on the CPU without CUDA. A running timer runs on."""
        return self._read(_core.RESET * bool(reset)).elapsed

    def mean(self) -> float:
        return self._read().mean

    def trimmed_mean(self) -> float:
        """Without the shortest and the longest tenth of the intervals."""
        return self._read().trimmed_mean

    @property
    def count(self) -> int:
        return self._read(_core.CPU).intervals


class Timers:
    """Timers by name: `timers("forward").start()`. Starting and stopping never wait."""

    def __init__(
        self,
        *,
        gpu: bool = True,
        stream: object = None,
        device: object = None,
        sync: bool = False,
        enabled: bool = True,
        strict: bool = True,
        unit: str = "auto",
        logger: logging.Logger = _LOGGER,
    ) -> None:
        self._options = _Options.of(True, gpu, stream, device, sync, enabled, strict)
        self._handle = _core.group_new(self._options.flags)
        self._timers: dict[str, GroupTimer] = {}
        self._unit = _checked_unit(unit, strict)
        self._logger = logger

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_handle": None, "_timers": {}}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._handle = _core.group_new(self._options.flags)

    def __call__(self, name: str) -> GroupTimer:
        if name not in self._timers:
            handle = _core.group_timer(self._handle, name)
            self._timers.setdefault(name, GroupTimer(name, handle, self._options))
        return self._timers[name]

    def __repr__(self) -> str:
        return f"<gputime.Timers {list(self)}>"

    def __contains__(self, name: object) -> bool:
        return name in self._timers

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._timers))

    def log(
        self,
        names: Iterable[str] | None = None,
        normalizer: float = 1.0,
        reset: bool = True,
        memory: bool = False,
        level: str | int = "info",
    ) -> str:
        """Log and return one line for those timers, or for all. Unknown names are passed over."""
        number = _level(level)
        if not normalizer > 0:
            error = ValueError(f"the normalizer must be above 0, not {normalizer!r}")
            _misuse(error, self._options.strict, 1)
            return ""
        chosen = (names,) if isinstance(names, str) else tuple(self if names is None else names)
        flags = _core.RESET * bool(reset) | _core.MEMORY * bool(memory)
        line = _core.group_line(self._handle, chosen, normalizer, flags, self._unit)
        if line:
            self._logger.log(number, "%s", line)
        return line
