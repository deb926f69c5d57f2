"""Connections that prove no role are never in the way of real agents."""

import contextlib
import itertools
import resource
import selectors
import socket
import ssl
import threading
import time

import pytest

from harness import HEARTBEAT, forms, frame, stays_true, wait_until

DOOR_LIMIT = 2048
# Connections are replaced at this pace at most, so that the test does not starve the head.
BATCH, BATCHES_A_SECOND = 100, 20


def client_hello():
    written = ssl.MemoryBIO()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), written, False, "head")
    with contextlib.suppress(ssl.SSLWantReadError):
        tls.do_handshake()
    return written.read()


def openings(kind, tls):
    """What members of the crowd send, in turn, before they fall silent."""
    start = client_hello() if tls == "on" else frame(["hello", {"padding": bytes(1000)}])
    return {
        "idle": [b""],
        "stalled": [start if tls == "on" else start[:-1]],
        "junk": [start[:3], start[:-1], start, b"GET / HTTP/1.1\r\n\r\n", bytes(range(256)) * 8],
    }[kind]


class Crowd:
    """Keeps that many connections open, and replaces those that the head closes."""

    def __init__(self, port, size, openings):
        self.opened = 0
        self._port, self._size = port, size
        self._openings = itertools.cycle(openings)
        self._members = selectors.DefaultSelector()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def __len__(self):
        return len(self._members.get_map())

    def _add(self):
        member = socket.create_connection(("127.0.0.1", self._port))
        member.sendall(next(self._openings))
        self._members.register(member, selectors.EVENT_READ)
        self.opened += 1

    def _remove(self, member):
        self._members.unregister(member)
        member.close()

    def _read(self, member):
        with contextlib.suppress(ConnectionError):
            if member.recv(65536):
                return
        self._remove(member)

    def _run(self):
        while not self._closed.wait(1 / BATCHES_A_SECOND):
            for key, _ in self._members.select(0):
                self._read(key.fileobj)
            for _ in range(min(BATCH, self._size - len(self))):
                self._add()

    def close(self):
        self._closed.set()
        self._thread.join()
        for key in list(self._members.get_map().values()):
            self._remove(key.fileobj)


@pytest.fixture
def descriptors():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < 3 * DOOR_LIMIT:
        pytest.skip(f"a process may have only {hard} descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.mark.parametrize("tls", ["off", "on"])
@pytest.mark.parametrize("size, kind", [(1000, "junk"), (3000, "idle"), (3000, "stalled")])
@forms("joins, timeout", short=(2, 60), full=(30, None))
def test_agents_join_and_stay_alive_in_a_crowd(cluster, descriptors, size, kind, tls, joins,
                                               timeout):
    head = cluster.start_head("--tls", tls, timeout=timeout)
    watcher = cluster.watch()
    cluster.start_agent("first")

    with contextlib.closing(Crowd(head.port, size, openings(kind, tls))) as crowd:
        wait_until(lambda: len(crowd) >= 0.9 * min(size, DOOR_LIMIT) and crowd.opened >= size,
                   "the crowd")
        waits = []
        for i in range(joins):
            began = time.monotonic()
            cluster.new_agent(f"node-{i}").launch()
            watcher.wait_for_event("joined", f"node-{i}")
            waits.append(time.monotonic() - began)
            stays_true(lambda: not watcher.events("suspect"), 2 * HEARTBEAT)
        status = cluster.json("status", "--reconnect-timeout=60")
        print(f"{crowd.opened} opened, {status['head']['connections']} held, slowest join "
              f"{max(waits):.2f}s, median {sorted(waits)[joins // 2]:.2f}s, "
              f"head {head.resident_bytes >> 20} MiB")

    # The count also has the proved ones, and those that are turned away but not yet closed.
    assert status["head"]["connections"] < 1.2 * DOOR_LIMIT
    assert status["nodes"]["alive"] == 1 + joins
    assert [event["type"] for event in watcher.events()] == ["joined"] * (1 + joins)
    assert len(head.stderr.splitlines()) < 100
