"""What a heartbeat and a node cost etcd: a connection each, renewing a lease as JSON."""

import asyncio
import base64
import itertools
import json
import time

from harness.etcd import Etcd
from rig import cpu_seconds

# One member cannot keep up with 10,000 on two cores.
NODES = 1000
SETTLE, MEASURE = 8, 10


async def call(reader, writer, method, **request):
    body = json.dumps(request)
    writer.write(f"POST /v3/{method} HTTP/1.1\r\nHost: etcd\r\nContent-Length: {len(body)}\r\n\r\n"
                 f"{body}".encode())
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    assert b" 200 " in head, head
    if b"chunked" in head:
        await reader.readuntil(b"\r\n0\r\n")
        while await reader.readline() != b"\r\n":  # trailers
            pass
    else:
        await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))


async def be_node(port, number, beats):
    await asyncio.sleep(number / NODES * 3)
    stream = await asyncio.open_connection("127.0.0.1", port)
    await call(*stream, "lease/grant", ID=number, TTL=10)
    key = base64.b64encode(f"node-{number}".encode()).decode()
    await call(*stream, "kv/put", key=key, value=key, lease=number)
    for due in itertools.count(time.monotonic()):
        await asyncio.sleep(due - time.monotonic())
        await call(*stream, "lease/keepalive", ID=number)
        beats.append(number)


async def load(member):
    empty = member.resident_bytes
    beats = []
    nodes = [asyncio.create_task(be_node(member.port, i + 1, beats)) for i in range(NODES)]
    await asyncio.sleep(SETTLE)
    before = cpu_seconds(member)
    beats.clear()
    await asyncio.sleep(MEASURE)
    assert len(beats) > 0.9 * NODES * MEASURE and not any(node.done() for node in nodes)
    return (cpu_seconds(member) - before) / len(beats), (member.resident_bytes - empty) / NODES


def measure(cluster):
    """Its CPU seconds for each heartbeat, and its bytes for each node."""
    return asyncio.run(load(Etcd(cluster).start().members[0]))
