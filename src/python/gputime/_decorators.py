"""Wraps a function of any kind in a context manager."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

from gputime import _core

F = TypeVar("F", bound=Callable[..., Any])
Block = Callable[[], AbstractContextManager[object]]


def name_of(function: Callable[..., Any]) -> str:
    name: str = getattr(function, "__qualname__", type(function).__qualname__)
    return name.rpartition("<locals>.")[2]


def in_region(name: str | None, function: F) -> F:
    return in_block(
        functools.partial(_core.region, name_of(function) if name is None else name), function
    )


def in_block(block: Block, function: F) -> F:
    """A coroutine or generator is in the block from its first step to its last."""
    if not callable(function):
        raise TypeError(f"only a function can be decorated, not {function!r}")

    def plain(*args: Any, **kwargs: Any) -> Any:
        with block():
            return function(*args, **kwargs)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with block():
            return await function(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with block():
            return (yield from function(*args, **kwargs))

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        with block():
            inner = function(*args, **kwargs)
            advance = inner.asend(None)
            while True:
                try:
                    item = await advance
                except StopAsyncIteration:
                    return
                try:
                    advance = inner.asend((yield item))
                except GeneratorExit:
                    await inner.aclose()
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
