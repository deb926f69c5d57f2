"""Work that waits is written once, as a generator, and is run by a thread or by an event loop.

Whenever the library has nothing yet, the generator yields a Pause. It is sent the milliseconds for
which its next try may block: a short while by a thread, and 0 by a loop, once there is news.
"""

import contextlib
import math
import time
from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar

from ._arguments import Duration, milliseconds
from ._errors import attempt, error_of
from ._library import Pointer

T = TypeVar("T")

# Python handles a signal only between calls into C.
SLICE_SECONDS = 0.1


class Pause(NamedTuple):
    client: Pointer  # whose news ends it
    deadline: float = math.inf
    # A look that takes nothing. With it, news for one of many calls does not wake them all.
    ready: Callable[[], bool] | None = None


Steps = Generator[Pause, int, T]


def deadline_of(timeout: Duration | None) -> float:
    if timeout is None:
        return math.inf
    return time.monotonic() + milliseconds("timeout", timeout) / 1000


def until(client: Pointer, deadline: float, function: Any, *arguments: object) -> Steps[Any]:
    """Repeats a function that ends in `timeout, error` until it does not time out."""
    patience = 0
    while True:
        result, late = attempt(function, *arguments, patience)
        if not late:
            return result
        if time.monotonic() >= deadline:
            raise error_of(late)
        patience = yield Pause(client, deadline)


def block(steps: Steps[T]) -> T:
    """Runs the steps on this thread."""
    with contextlib.closing(steps):
        try:
            pause = next(steps)
            while True:
                left = min(max(pause.deadline - time.monotonic(), 0), SLICE_SECONDS)
                pause = steps.send(math.ceil(left * 1000))
        except StopIteration as stop:
            result: T = stop.value
            return result
