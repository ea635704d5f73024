"""Wraps a function of any kind in a region or a timer, for as long as it runs."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar, cast

from gputime import _core

F = TypeVar("F", bound=Callable[..., Any])
Block = Callable[[], AbstractContextManager[object]]
# Calls its first argument with the rest.
Turn = Callable[..., Any]


def name_of(function: Callable[..., Any]) -> str:
    name: str = getattr(function, "__qualname__", type(function).__qualname__)
    return name.rpartition("<locals>.")[2]


class _Turns:
    """Stands in for a generator under `yield from` or `await`, and runs it through `turn`."""

    def __init__(self, inner: Generator[Any, Any, Any], turn: Turn) -> None:
        self._inner = inner
        self._turn = turn

    def send(self, value: object = None) -> Any:
        return self._turn(self._inner.send, value)

    def throw(self, *error: object) -> Any:
        return self._turn(self._inner.throw, *error)

    def close(self) -> Any:
        return self._turn(self._inner.close)

    def __iter__(self) -> Any:
        return self

    __next__ = send
    __await__ = __iter__


def in_region(name: str | None, function: F) -> F:
    block = functools.partial(_core.region, name_of(function) if name is None else name)

    def turns() -> AbstractContextManager[Turn]:
        held: list[object] = []

        # Regions that it leaves open inside its own would take the others' launches just the same.
        def turn(resume: Callable[..., Any], *args: object) -> Any:
            nonlocal held
            with block():
                mark = _core.resume_regions(held)
                try:
                    return resume(*args)
                finally:
                    held = _core.suspend_regions(mark)

        return nullcontext(turn)

    return in_block(block, turns, function)


def in_block(block: Block, turns: Callable[[], AbstractContextManager[Turn]], function: F) -> F:
    """A call runs in `block`, as does a coroutine with its awaits. A generator runs in `turns`,
    whose value makes each of its turns: from a resumption to the next suspension."""
    if not callable(function):
        raise TypeError(f"only a function can be decorated, not {function!r}")

    def plain(*args: Any, **kwargs: Any) -> Any:
        with block():
            return function(*args, **kwargs)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with block():
            return await function(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with turns() as turn:
            return (yield from _Turns(function(*args, **kwargs), turn))

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        with turns() as turn:
            inner = function(*args, **kwargs)
            advance = inner.asend(None)
            while True:
                try:
                    item = await _Turns(advance.__await__(), turn)
                except StopAsyncIteration:
                    return
                try:
                    advance = inner.asend((yield item))
                except GeneratorExit:
                    await _Turns(inner.aclose().__await__(), turn)
                    raise
                except BaseException as error:
                    advance = inner.athrow(error)

    wrapper: Callable[..., Any] = plain
    if inspect.iscoroutinefunction(function):
        wrapper = coroutine
    elif inspect.isgeneratorfunction(function):
        wrapper = generator
    elif inspect.isasyncgenfunction(function):
        wrapper = async_generator
    return cast(F, functools.wraps(function)(wrapper))
