"""Each limit on the wire, at its boundary. test_frames.py has those of a frame."""

import resource
import select
import time

import pytest

from harness.lives import largest_labels, new_life, say_goodbye

KIB = 1024


def claim(head, **profile):
    """The head's answer, as its type and its message."""
    peer = head.connect("agent")
    peer.send("claim", **new_life(), profile={"name": f"n-{new_life()['id']}", **profile})
    type, answer = peer.receive()
    return type, answer.get("message", "")


def numbered(count, value):
    return {f"k{i}": value for i in range(count)}


@pytest.mark.parametrize("field, make, limit", [
    ("labels", lambda count: numbered(count, "v"), 256),
    ("labels", lambda size: {"k" * size: "v"}, 63),
    ("labels", lambda size: {"k": "v" * size}, 63),
    ("labels", lambda size: {("p." * size)[:size - 1] + "p/k": "v"}, 253),
    ("resources", lambda count: numbered(count, 1000), 64),
    ("name", lambda size: "n" * size, 63),
], ids=["labels", "key", "value", "prefix", "resources", "name"])
def test_a_profile(cluster, head, field, make, limit):
    assert claim(head, **{field: make(limit)}) == ("accepted", "")
    type, message = claim(head, **{field: make(limit + 1)})
    assert type != "accepted" and str(limit) in message
    assert len(cluster.json("nodes")) == 1


def test_the_largest_node_is_stored_and_read_back(cluster, head):
    own = ["os", "arch", "accelerator", "region", "zone", "instance-type", "market", "group"]
    labels = {**largest_labels(), **{f"muster/{key}": "v" for key in own}}
    assert claim(head, labels=labels, resources=numbered(64, 1000))[0] == "accepted"
    head.kill()
    head.start()
    [node] = cluster.json("nodes")
    assert labels.items() < node["labels"].items() and len(node["resources"]) == 64


@pytest.mark.parametrize("sent, kept", [
    ("x" * 4 * KIB, "x" * 4 * KIB),
    ("x" * (4 * KIB + 1), "x" * 4 * KIB),
    ("x" * (4 * KIB - 1) + "é", "x" * (4 * KIB - 1)),
    ("€" * 40 * KIB, "€" * (4 * KIB // 3)),
], ids=["at the limit", "one over", "a character across it", "far over"])
def test_a_long_goodbye_is_cut_and_never_refused(cluster, head, sent, kept):
    peer = head.connect("agent")
    assert say_goodbye(peer, peer.claim("raw"), sent)["death"]["message"] == kept
    agent = cluster.start_agent("a")
    agent.cli("leave", "--message", sent)
    assert agent.node()["death"]["message"] == kept


@pytest.mark.parametrize("make, limit, words", [
    (lambda size: "k".ljust(size), 64 * KIB, "64 KiB"),
    (lambda count: ",".join(numbered(count, None)), 256, "256"),
], ids=["size", "terms"])
def test_a_selector(head, make, limit, words):
    peer = head.connect("viewer")
    peer.request("nodes", selector=make(limit + 1))
    refusal = peer.expect("error")
    assert refusal["code"] == "invalid" and words in refusal["message"]
    peer.request("nodes", selector=make(limit))
    assert peer.expect("page")["last"]


def test_open_requests_on_one_connection(head):
    peer = head.connect("viewer")
    for _ in range(64):
        newest = peer.request("watch")
        assert peer.expect("page")["ready"]
    peer.request("watch")
    assert "at most 64" in peer.expect("error")["message"]
    peer.send("cancel", id=newest)
    peer.request("watch")
    assert peer.expect("page")["ready"]


def test_the_time_to_prove_a_role(head):
    start = time.monotonic()
    idle, proved = head.connect(), head.connect("viewer")
    assert idle.receive() is None
    assert time.monotonic() - start >= 10 - 0.002
    proved.beat()


@pytest.mark.alone
def test_the_number_of_connections_that_have_proved_no_role(head):
    limit = 2048
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < 3 * limit:
        pytest.skip("the head takes fewer where so few files may be open")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    proved = head.connect("viewer")
    closing = select.poll()
    for _ in range(limit - 1):
        closing.register(head.connect().socket, select.POLLIN)

    head.connect("viewer")
    assert closing.poll(0) == []
    closing.register(head.connect().socket, select.POLLIN)
    head.connect("viewer")
    assert len(closing.poll(60000)) == 1
    proved.beat()
