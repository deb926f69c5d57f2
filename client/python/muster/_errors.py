"""An exception for each of libmuster's errors. All that one holds is in `args`, so it pickles."""

import ctypes
import json
from typing import Any

from ._library import Failure, Pointer, c, text_of
from ._results import Node, node_of


class Error(Exception):
    """Any error of Muster's. `code` is its name in the command line's JSON."""

    code = "failed"

    @property
    def message(self) -> str:
        return str(self.args[0]) if self.args else ""

    def __str__(self) -> str:
        return self.message


class Failed(Error):
    """The system failed, as with a full disk."""


class Invalid(Error, ValueError):
    """A bad argument or file."""

    code = "invalid"


class Unreachable(Error, ConnectionError):
    """No head answered within the reconnect timeout."""

    code = "unreachable"


class TimedOut(Error, TimeoutError):
    """A timeout that the caller gave ran out."""

    code = "timed-out"


class QueueFull(Error):
    """Too many bytes of requests are waiting for the head. Only muster.aio raises it."""

    code = "queue-full"


class Refused(Error):
    """The head said no, as to a wrong secret or too low a role."""

    code = "refused"


class NotFound(Error, LookupError):
    """There is no such node or lease."""

    code = "not-found"


class NoMatch(Error):
    """No placement. `explanation` has, as JSON, what the message says in words."""

    code = "no-match"

    def __init__(self, message: str, explanation: dict[str, Any]) -> None:
        super().__init__(message, explanation)
        self.explanation = explanation


class Impossible(NoMatch):
    """The request would not fit even if every lease ended."""

    code = "impossible"


class Busy(NoMatch):
    """The request would fit, but not now."""

    code = "busy"


class LeaseEnded(Error):
    """Someone else released the lease, it ran out, or its holder was away too long."""

    code = "lease-ended"


class NodeDied(Error):
    """A lease ended because `node` died. `node.death` says how."""

    code = "node-died"

    def __init__(self, message: str, node: Node) -> None:
        super().__init__(message, node)
        self.node = node


class Cancelled(Error):
    """The client, member, lease or watch was closed, before the call or during it."""

    code = "cancelled"


class Forked(Error):
    """This process was forked from one that had already connected or joined."""

    code = "forked"


_PLAIN = {
    kind.code: kind
    for kind in (Failed, Invalid, Unreachable, TimedOut, QueueFull, Refused, NotFound, LeaseEnded,
                 Cancelled, Forked)
}
_REFUSALS = {kind.code: kind for kind in (NoMatch, Impossible, Busy)}
_TIMED_OUT = 4


def error_of(failure: Pointer) -> Error:
    fields = json.loads(text_of(c.error_json(failure)))
    code, message = fields["code"], fields["message"]
    if code == NodeDied.code:
        return NodeDied(message, node_of(fields["node"]))
    if code in _REFUSALS:
        return _REFUSALS[code](message, fields.get("explanation", {}))
    if code in _PLAIN:
        return _PLAIN[code](message)
    error = Error(message)  # from a later library
    error.code = code
    return error


def attempt(function: Any, *arguments: object) -> tuple[Any, Pointer | None]:
    """Calls a function whose last argument takes an error. Raises any but a timeout."""
    failure = Failure()
    result = function(*arguments, ctypes.byref(failure))
    if failure and c.error_code(failure) != _TIMED_OUT:
        raise error_of(failure)
    return result, failure or None


def checked(function: Any, *arguments: object) -> Any:
    """The same, but a timeout is raised too."""
    result, late = attempt(function, *arguments)
    if late:
        raise error_of(late)
    return result
