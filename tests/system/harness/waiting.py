"""Waiting, and the times that the head records."""

import time
from datetime import datetime

# How long anything may take, in seconds. Only a failing test waits this long, so it is set for a
# sanitized build on a crowded machine.
PATIENCE = 60


def wait_until(condition, what=None, timeout=PATIENCE):
    """Calls `condition` until it returns something true, and returns that."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.005
    while True:
        late = time.monotonic() > deadline
        result = condition()
        if result:
            return result
        if late:
            raise AssertionError(f"waited {timeout}s for {what or 'a condition'}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)


def stays_true(condition, seconds, what=None):
    """Fails as soon as `condition` returns something false within that time."""
    __tracebackhide__ = True
    deadline = time.monotonic() + seconds
    while True:
        done = time.monotonic() > deadline
        if not condition():
            raise AssertionError(f"{what or 'a condition'} did not hold for {seconds}s")
        if done:
            return
        time.sleep(0.1)


def seconds_between(earlier, later):
    """The distance between two times in Muster's JSON."""
    start, end = (datetime.strptime(text, "%Y-%m-%dT%H:%M:%S.%f%z") for text in (earlier, later))
    return (end - start).total_seconds()
