"""Runs steps on an event loop, which reads a client's descriptor while any task waits for it."""

import asyncio
import contextlib
import math
import os
import time
from collections.abc import Coroutine, Generator
from typing import Any, TypeVar

from ._errors import Invalid
from ._library import Pointer, c
from ._steps import Pause, Steps

T = TypeVar("T")
M = TypeVar("M", bound=contextlib.AbstractAsyncContextManager[Any])


def _wake(future: "asyncio.Future[None]") -> None:
    if not future.done():
        future.set_result(None)


class _Reader:
    """The tasks that wait for one client. It keeps the client, and so the descriptor, open."""

    def __init__(self, client: Pointer, loop: asyncio.AbstractEventLoop) -> None:
        self.client = client
        self.loop = loop
        self.pid = os.getpid()
        self.waiting: dict["asyncio.Future[None]", Pause] = {}

    def on_news(self) -> None:
        c.fd_clear(self.client)
        for future, pause in self.waiting.items():
            if not pause.ready or pause.ready():
                _wake(future)


_readers: dict[int, _Reader] = {}


async def _wait_for_news(pause: Pause) -> None:
    loop, fd = asyncio.get_running_loop(), c.fd(pause.client)
    reader = _readers.get(fd)
    if reader is None or reader.loop.is_closed():
        reader = _readers[fd] = _Reader(pause.client, loop)
        loop.add_reader(fd, reader.on_news)
    elif reader.loop is not loop:
        raise Invalid("another event loop is waiting on this client: connect once for each loop")

    future: "asyncio.Future[None]" = loop.create_future()
    reader.waiting[future] = pause
    left = pause.deadline - time.monotonic()
    timer = loop.call_later(left, _wake, future) if left < math.inf else None
    try:
        await future
    finally:
        if timer:
            timer.cancel()
        del reader.waiting[future]
        # A forked child shares the loop's epoll set, and would take the parent's entry out of it.
        if not reader.waiting and _readers.get(fd) is reader and reader.pid == os.getpid():
            del _readers[fd]
            loop.remove_reader(fd)


async def run(steps: Steps[T]) -> T:
    """Nothing else runs between a try and the wait that follows, so no news is missed."""
    with contextlib.closing(steps):
        try:
            pause = next(steps)
            while True:
                await _wait_for_news(pause)
                pause = steps.send(0)
        except StopIteration as stop:
            result: T = stop.value
            return result


class Opening(Coroutine[Any, Any, M]):
    """A coroutine that gives a member or a lease. Await it, or use it in `async with`."""

    def __init__(self, coroutine: Coroutine[Any, Any, M]) -> None:
        self._coroutine = coroutine

    def send(self, value: Any) -> Any:
        return self._coroutine.send(value)

    def throw(self, *exception: Any) -> Any:
        return self._coroutine.throw(*exception)

    def close(self) -> None:
        self._coroutine.close()

    def __await__(self) -> Generator[Any, None, M]:
        return self._coroutine.__await__()

    async def __aenter__(self) -> M:
        self._opened = await self._coroutine
        return self._opened

    async def __aexit__(self, *exception: Any) -> None:
        await self._opened.__aexit__(*exception)
