"""What the callbacks for trainers share."""

from contextlib import AbstractContextManager

from gputime._core import region


class Phases:
    """One region at a time, for a loop whose hooks tell only what begins next."""

    def __init__(self) -> None:
        self.name: str | None = None
        self._open: AbstractContextManager[object] | None = None

    def switch(self, name: str | None) -> None:
        if name == self.name:
            return
        if self._open:
            self._open.__exit__(None, None, None)
        self.name = name
        self._open = None if name is None else region(name).__enter__()
