"""Data, step, iteration and epoch times of a loop, and its ETA."""

import contextlib
import functools
from collections.abc import Callable, Generator, Iterable, Sized
from dataclasses import dataclass
from typing import Any, TypeVar

from gputime import _core
from gputime._timers import format_time

T = TypeVar("T")

_MODES = {"train": _core.TRAIN, "val": _core.VAL, "test": _core.TEST}


@dataclass(frozen=True)
class Stats:
    """Seconds, as they were when read. All are 0 while `count` is."""

    count: int
    last: float
    mean: float
    min: float
    max: float
    sum: float


def _length(batches: object) -> int | None:
    # A DataLoader has __len__ even where its data set has none.
    with contextlib.suppress(TypeError, NotImplementedError, OverflowError):
        return len(batches) if isinstance(batches, Sized) else None
    return None


class _Epoch(Generator[T, None, None]):
    """A generator with a length, which progress bars ask for."""

    def __init__(self, batches: Generator[T, None, None], length: int) -> None:
        self._batches = batches
        self._length = length

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"<gputime epoch of {self._length} batches>"

    def __next__(self) -> T:
        return next(self._batches)

    def send(self, value: None) -> T:
        return self._batches.send(value)

    def throw(self, *error: Any) -> T:
        return self._batches.throw(*error)


class Tracker:
    """Follows the loop of one mode: "train", "val" or "test".

    In training, `total` counts the iterations of the whole run, of which `start` are done already.
    In the other modes it counts an epoch's. Without it, the length of the epoch's loader is used.
    """

    def __init__(
        self,
        total: int | None = None,
        start: int = 0,
        *,
        mode: str = "train",
        name: str | None = None,
    ) -> None:
        if mode not in _MODES:
            raise ValueError(f"the mode must be 'train', 'val' or 'test', not {mode!r}")
        if total and start > total > 0:
            raise ValueError(f"start ({start}) is beyond total ({total})")
        self.mode = mode
        self.name = mode if name is None else name
        self._total = total or 0
        self._handle = _core.tracker_new(self.name, _MODES[mode], self._total, start)

    def __reduce__(self) -> tuple[Callable[[], "Tracker"], tuple[()]]:
        """A copy, or one from a checkpoint, resumes the training's count with no times yet."""
        done = self.done if self.mode == "train" else 0
        start = min(done, self._total or done)
        return functools.partial(type(self), self._total, start, mode=self.mode, name=self.name), ()

    def __repr__(self) -> str:
        parts = [f"{self.done} of {self.total} done" if self.total else f"{self.done} done"]
        if self.iter.count:
            parts.append(f"{format_time(self.iter.mean)} each")
        if self.eta:
            parts.append(f"{format_time(self.eta)} left")
        return f"<gputime.Tracker {self.name!r}: {', '.join(parts)}>"

    def track(
        self, batches: Iterable[T], samples: int | Callable[[T], int] = 0
    ) -> Generator[T, None, None]:
        """Yield the batches as one epoch. `samples` is a batch's size, or a function for that.

        The result has a len() if the batches do.
        """
        epoch, length = self._track(batches, samples), _length(batches)
        return epoch if length is None else _Epoch(epoch, length)

    def _track(
        self, batches: Iterable[T], samples: int | Callable[[T], int]
    ) -> Generator[T, None, None]:
        self.begin_epoch(_length(batches) or 0)
        try:
            for batch in batches:
                self.mark_data(samples(batch) if callable(samples) else samples)
                yield batch
                self.mark_iter()
        finally:
            self.end_epoch()

    def mark_iter(self, samples: int = 0) -> None:
        """End one iteration and begin the next. The first mark only sets the origin."""
        _core.tracker_mark(self._handle, _core.MARK_ITER, samples)

    def mark_data(self, samples: int = 0) -> None:
        """The batch is loaded."""
        _core.tracker_mark(self._handle, _core.MARK_DATA, samples)

    def mark_step(self) -> None:
        """The model's step is done. Without this mark it lasts to the end of the iteration."""
        _core.tracker_mark(self._handle, _core.MARK_STEP, 0)

    def mark_epoch(self, iterations: int = 0) -> None:
        """End one epoch and begin the next. The first mark only sets the origin."""
        _core.tracker_mark(self._handle, _core.MARK_EPOCH, iterations)

    def begin_epoch(self, iterations: int = 0) -> None:
        _core.tracker_mark(self._handle, _core.MARK_EPOCH_BEGIN, iterations)

    def end_epoch(self) -> None:
        _core.tracker_mark(self._handle, _core.MARK_EPOCH_END, 0)

    def _phase(self, index: int) -> Stats:
        phases, *_ = _core.tracker_read(self._handle)
        return Stats(*phases[index])

    @property
    def data(self) -> Stats:
        return self._phase(0)

    @property
    def step(self) -> Stats:
        return self._phase(1)

    @property
    def iter(self) -> Stats:
        return self._phase(2)

    @property
    def epoch(self) -> Stats:
        return self._phase(3)

    @property
    def done(self) -> int:
        """Iterations that have ended: in training since 0, else in this epoch."""
        return _core.tracker_read(self._handle)[1]

    @property
    def total(self) -> int | None:
        return _core.tracker_read(self._handle)[2] or None

    @property
    def samples(self) -> int:
        return _core.tracker_read(self._handle)[3]

    @property
    def samples_per_second(self) -> float:
        return _core.tracker_read(self._handle)[4]

    @property
    def eta(self) -> float | None:
        """Seconds left. None without a total, and until an iteration has ended."""
        seconds = _core.tracker_read(self._handle)[5]
        return seconds if seconds >= 0 else None
