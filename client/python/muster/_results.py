"""What the head answers: plain values, which need no client and can be pickled."""

import json
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, TypeVar

from ._library import Pointer, c, text_of

T = TypeVar("T")
Json = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Death:
    reason: str
    expected: bool
    evidence: str
    message: str
    time: datetime


@dataclass(frozen=True, kw_only=True)
class Drain:
    reason: str
    message: str
    by: str
    deadline: datetime | None
    leave: bool = False
    inherited: bool = False


@dataclass(frozen=True, kw_only=True)
class Node:
    """One life of a machine or a member, as it stood when the head answered."""

    id: str
    name: str
    address: str
    version: str
    state: str
    labels: dict[str, str] = field(hash=False)
    resources: dict[str, float] = field(hash=False)
    available: dict[str, float] = field(hash=False)
    joined: datetime
    last_seen: datetime
    drain: Drain | None
    death: Death | None
    # Known only for the nodes that a request returns, and 0 in an event or an error.
    lease_count: int = field(default=0, compare=False)
    idle_seconds: float = field(default=0, compare=False)


@dataclass(frozen=True, kw_only=True)
class Demand:
    """What a placement asked for."""

    selector: str
    prefer: list[str]
    fallback: list[str]
    resources: dict[str, float]
    count: int
    same: str | None
    spread: str | None
    pack: bool


@dataclass(frozen=True, kw_only=True)
class LeaseInfo:
    """A lease, or a request that waits for one, as the head lists it."""

    id: str
    state: str
    by: str
    request: Demand = field(hash=False)
    node_ids: tuple[str, ...]
    node_names: tuple[str, ...]
    since: datetime
    expires: datetime | None
    detached: bool
    holder_timeout_seconds: float | None
    waiting: str | None
    explanation: Json | None = field(hash=False)


@dataclass(frozen=True, kw_only=True)
class NodeDetails(Node):
    """A node, with the other lives of its name, newest first, and its leases."""

    lives: tuple[Node, ...]
    leases: tuple[LeaseInfo, ...]


@dataclass(frozen=True, kw_only=True)
class Event:
    """A change. "ready" has only a cursor, and "reset" only a cursor and `nodes`."""

    type: str
    cursor: str
    seq: int = 0
    time: datetime | None = None
    message: str = ""
    node: Node | None = None
    was: str | None = None
    nodes: tuple[Node, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Placement:
    """A detached lease's id, or None after a dry run, and its nodes."""

    lease: str | None
    nodes: list[Node]


@dataclass(frozen=True, kw_only=True)
class Undrained:
    """The living nodes whose drains were lifted, and the names that are away."""

    nodes: list[Node]
    away: list[str]


@dataclass(frozen=True, kw_only=True)
class HeadStatus:
    version: str
    address: str
    started: datetime
    uptime_seconds: float
    healthy: bool
    problem: str | None
    store: str
    tls: bool
    heartbeat_seconds: float
    reconnect_timeout_seconds: float
    hold_limit_seconds: float | None
    pauses: int
    paused_seconds: float
    connections: int


@dataclass(frozen=True, kw_only=True)
class NodeCounts:
    alive: int
    suspect: int
    draining: int
    dead: int
    missing: int


@dataclass(frozen=True, kw_only=True)
class Hold:
    since: datetime
    silent: int
    nodes: int


@dataclass(frozen=True, kw_only=True)
class LabelUse:
    nodes: int
    distinct: int
    values: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class ResourceUse:
    total: float
    available: float


@dataclass(frozen=True, kw_only=True)
class Status:
    """`json` is all that `muster status --json` prints, with whatever a later head adds."""

    cluster: str
    cursor: str
    head: HeadStatus
    hold: Hold | None
    nodes: NodeCounts
    deaths: dict[str, int]
    labels: dict[str, LabelUse]
    resources: dict[str, ResourceUse]
    json: Json = field(repr=False)


def _make(kind: type[T], data: Json, **given: Any) -> T:
    """Fills the fields that are not given from JSON, whose other members are left out."""
    for part in fields(kind):
        if part.name in data and part.name not in given:
            value = data[part.name]
            if value and part.type in _TIMES:
                value = datetime.fromisoformat(value.replace("Z", "+00:00"))
            given[part.name] = value
    return kind(**given)


_TIMES: tuple[object, ...] = (datetime, datetime | None)


def _node_parts(data: Json) -> Json:
    return {
        "drain": data["drain"] and _make(Drain, data["drain"]),
        "death": data["death"] and _make(Death, data["death"]),
    }


def _usage(node: object) -> Json:
    return {"lease_count": c.node_leases(node), "idle_seconds": c.node_idle(node) / 1000}


def node_of(data: Json) -> Node:
    return _make(Node, data, **_node_parts(data))


def _lease_of(data: Json) -> LeaseInfo:
    return _make(
        LeaseInfo,
        data,
        request=_make(Demand, data["request"]),
        node_ids=tuple(node["id"] for node in data["nodes"]),
        node_names=tuple(node["name"] for node in data["nodes"]),
    )


def _json(result: Pointer) -> Any:
    return json.loads(text_of(c.result_json(result)))


def read_node(node: object) -> Node:
    return node_of({**json.loads(text_of(c.node_json(node))), **_usage(node)})


def read_nodes(result: Pointer) -> list[Node]:
    return [read_node(c.result_node(result, i)) for i in range(c.result_count(result))]


def read_details(result: Pointer) -> NodeDetails:
    data = _json(result)
    return _make(
        NodeDetails,
        data,
        lives=tuple(map(node_of, data["lives"])),
        leases=tuple(map(_lease_of, data["leases"])),
        **_node_parts(data),
        **_usage(c.result_node(result, 0)),
    )


def read_leases(result: Pointer) -> list[LeaseInfo]:
    return [_lease_of(data) for data in _json(result)]


def read_placement(result: Pointer) -> Placement:
    lease = c.result_lease(result, 0)
    return Placement(lease=lease and lease.decode(), nodes=read_nodes(result))


def read_text(result: Pointer) -> str:
    return str(c.result_text(result), errors="replace")


def read_event(event: Pointer) -> Event:
    data = json.loads(text_of(c.event_json(event)))
    node = data.get("node")
    return _make(
        Event, data, node=node and node_of(node), nodes=tuple(map(node_of, data.get("nodes", ())))
    )


def read_status(result: Pointer) -> Status:
    data = _json(result)
    return _make(
        Status,
        data,
        head=_make(HeadStatus, data["head"]),
        hold=data["hold"] and _make(Hold, data["hold"]),
        nodes=_make(NodeCounts, data["nodes"]),
        labels={key: _make(LabelUse, use) for key, use in data["labels"].items()},
        resources={name: _make(ResourceUse, use) for name, use in data["resources"].items()},
        json=data,
    )
