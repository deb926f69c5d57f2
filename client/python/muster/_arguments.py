"""Python's values as libmuster's options, profiles and requests. The library judges them."""

import enum
import math
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from ctypes import c_bool, c_char_p, c_int64, c_void_p
from datetime import datetime, timedelta, timezone
from typing import Any

from ._errors import Invalid
from ._library import NEVER, Pointer, c, text_of

Selector = str | Mapping[str, str]
Selectors = Selector | Iterable[Selector]
Resources = Mapping[str, float]
Duration = float | timedelta
When = datetime | timedelta
Path = str | os.PathLike[str]
Addresses = str | Iterable[str]

_EPOCH = datetime.fromtimestamp(0, timezone.utc)


class Operation(enum.IntEnum):
    STATUS = 1
    NODES = 2
    NODE = 3
    DEATHS = 4
    EVENTS = 5
    WATCH = 6
    WAIT = 7
    ROTATE = 8
    DRAIN = 10
    UNDRAIN = 11
    FORGET = 12
    PLACE = 13
    LEASES = 14
    RELEASE = 15


def _wrong_type(what: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"{what} must be {wanted}, not {type(value).__name__}")


def _whole(what: str, data: bytes) -> bytes:
    if b"\0" in data:
        raise Invalid(f"{what} must not contain a NUL character")
    return data


def text(what: str, value: object) -> bytes:
    if not isinstance(value, str):
        raise _wrong_type(what, "str", value)
    return _whole(what, value.encode(errors="surrogatepass"))


def optional_text(what: str, value: object) -> bytes | None:
    return None if value is None else text(what, value)


def path(what: str, value: Path) -> bytes:
    """Absolute, since the library uses it later, when the program may be in another folder."""
    name = _whole(what, os.fsencode(value))
    return os.path.join(os.getcwdb(), name) if name and not os.path.isabs(name) else name


def milliseconds(what: str, value: object) -> int:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if isinstance(seconds, bool) or not isinstance(seconds, (int, float)):
        raise _wrong_type(what, "seconds or a timedelta", value)
    if not seconds >= 0:
        raise Invalid(f"{what} must be 0 seconds or more, or math.inf for no limit, not {value}")
    return NEVER if seconds * 1000 >= NEVER else math.ceil(seconds * 1000)


def _time(what: str, value: object) -> int:
    if isinstance(value, timedelta):
        return max(_time(what, datetime.now(timezone.utc)) - milliseconds(what, value), 0)
    if not isinstance(value, datetime):
        raise _wrong_type(what, "a datetime, or a timedelta for so long ago", value)
    aware = value if value.tzinfo else value.astimezone()
    return max((aware - _EPOCH) // timedelta(milliseconds=1), 0)


def _count(what: str, value: Any) -> int:
    # ctypes would wrap it around.
    if not 0 <= operator.index(value) <= NEVER:
        raise Invalid(f"{what} must be from 0 to {NEVER}, not {value}")
    return operator.index(value)


def _flag(what: str, value: object) -> bool:
    return bool(value)


def _items(what: str, value: object) -> Iterable[tuple[Any, Any]]:
    if not isinstance(value, Mapping):
        raise _wrong_type(what, "a dictionary", value)
    return value.items()


def _labels(what: str, labels: object) -> list[tuple[bytes, bytes]]:
    return [
        (text(f"a key of {what}", key), text(f"the value of {key!r} in {what}", value))
        for key, value in _items(what, labels)
    ]


def _selector(what: str, value: object) -> bytes:
    if isinstance(value, str):
        return text(what, value)
    if not isinstance(value, Mapping):
        raise _wrong_type(what, "str or a dictionary", value)
    terms = _labels(what, value)
    keys, values = ((c_char_p * len(terms))(*(term[i] for term in terms)) for i in (0, 1))
    return text_of(c.selector_of_map(keys, values, len(terms))).encode()


def _set_resources(setter: Any, target: Pointer, resources: object) -> None:
    for name, amount in _items("resources", resources):
        if not hasattr(amount, "__float__"):
            raise _wrong_type(f"the amount of {name!r}", "a number", amount)
        setter(target, text("a resource's name", name), float(amount))


_Convert = Callable[[str, Any], object]
_KINDS: list[tuple[str, Any, _Convert, str]] = [
    ("set", c_char_p, text, "node state reason cursor role message lease same spread resources"),
    ("set", c_char_p, _selector, "selector"),
    ("add", c_char_p, _selector, "prefer fallback"),
    ("set", c_bool, _flag, "all missing unexpected snapshot deaths_only leave self vacant waiting"),
    ("set", c_bool, _flag, "pack dry_run blocking"),
    ("set", c_int64, _count, "count"),
    ("set", c_int64, _time, "since until"),
    ("set", c_int64, milliseconds, "grace deadline wait ttl holder_timeout timeout"),
]
_SETTERS = {
    name: (c.declare(f"request_{verb}_{name}", None, c_void_p, kind), convert)
    for verb, kind, convert, names in _KINDS
    for name in names.split()
}


def request(operation: Operation, settings: Mapping[str, Any]) -> Pointer:
    """A setting that is None or False keeps the library's default."""
    made: Pointer = c.request_new(operation)
    for name, value in settings.items():
        setter, convert = _SETTERS[name]
        if value is None or (value is False and convert is _flag):
            continue
        if name == "resources" and not isinstance(value, str):
            _set_resources(c.request_set_resource, made, value)
            continue
        several = name in ("prefer", "fallback") and not isinstance(value, (str, Mapping))
        for each in value if several else [value]:
            setter(made, convert(name, each))
    return made


def options(
    join: Path | None,
    head: Addresses | None,
    reconnect_timeout: Duration | None,
    role: str | None,
    queue_limit: int | None,
) -> Pointer:
    made: Pointer = c.options_new()
    # A hook would wait for the GIL on the thread that sends the heartbeats.
    c.options_set_keep_log(made, True)
    if join is not None:
        c.options_set_join(made, path("join", join))
    if head is not None:
        c.options_set_head(made, text("head", head if isinstance(head, str) else ",".join(head)))
    if reconnect_timeout is not None:
        c.options_set_reconnect_timeout(made, milliseconds("reconnect_timeout", reconnect_timeout))
    if role is not None:
        c.options_set_role(made, text("role", role))
    if queue_limit is not None:
        c.options_set_queue_limit(made, _count("queue_limit", queue_limit))
    return made


def profile(
    name: str | None, labels: Mapping[str, str], resources: Resources, address: str | None
) -> Pointer:
    made: Pointer = c.profile_new(optional_text("name", name))
    c.profile_set_address(made, optional_text("address", address))
    for key, value in _labels("labels", labels):
        c.profile_set_label(made, key, value)
    _set_resources(c.profile_set_resource, made, resources)
    return made
