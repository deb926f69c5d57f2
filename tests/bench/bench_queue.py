"""Whether waiting requests slow a real head's heartbeats, or its news of a death.

Each round disturbs the queue, with a node that joins, a lease that ends and a `muster leases`, and
then times heartbeats and a goodbye while the head deals with that.
"""

import contextlib
import secrets
import statistics
import sys
import time
from pathlib import Path

from harness import Cluster
from harness.reaper import Reaper
from harness.waiting import wait_until

NODES = 500
WAITING = 10000
ROUNDS = 40
BEATS = 10
HOUR = 3600 * 1000  # on the wire, durations and amounts are in thousandths
CPU = 1000


def busy(amount):
    return {"selector": "pool=full", "resources": {"cpu": amount}}


QUEUES = {
    "none": [],
    "identical, busy": [busy(CPU)] * WAITING,
    "distinct, busy": [busy(CPU + i) for i in range(WAITING)],
    "identical, impossible": [{"selector": "pool=none"}] * WAITING,
    "distinct, impossible": [{"selector": f"pool=none{i}"} for i in range(WAITING)],
}


def join(head, name, pool):
    peer = head.connect("agent")
    life = {key: secrets.token_hex(16) for key in ("id", "secret", "process", "boot")}
    profile = {"name": name, "labels": {"pool": pool}, "resources": {"cpu": 64 * CPU}}
    peer.send("claim", **life, dial=1, profile=profile)
    peer.expect("accepted")
    return peer, life


def place(user, demand, **fields):
    key = secrets.token_hex(16)
    user.request("place", key=key, demand=demand, **fields)
    return key


def take(user, demand):
    key = place(user, demand)
    while not (page := user.expect("page")).get("leases"):
        pass
    assert page["leases"][0]["state"] == "held", page
    return key


def await_death(watcher, watch):
    while True:
        page = watcher.expect("page")
        watcher.send("more", id=watch, pages=1)
        if page.get("events"):
            return


@contextlib.contextmanager
def timed(times):
    start = time.perf_counter()
    yield
    times.append((time.perf_counter() - start) * 1000)


def measure(cluster, demands):
    head = cluster.start_head(timeout=3600, heartbeat=600)
    beater, _ = [join(head, f"n{i}", "full") for i in range(NODES)][0]
    user, crowd, watcher = (head.connect("user") for _ in range(3))
    take(user, {**busy(64 * CPU), "count": NODES})
    leases = [take(user, {"selector": "pool=full"}) for _ in range(ROUNDS)]
    watch = watcher.request("watch", deaths_only=True)
    watcher.expect("page")
    for demand in demands:
        place(crowd, demand, wait=HOUR)
    wait_until(lambda: len(cluster.json("leases")) == len(demands) + ROUNDS + 1, "the queue")

    beats, deaths, listing = [], [], None
    for i, lease in enumerate(leases):
        if not listing or listing.status is not None:
            listing = cluster.spawn("muster", "leases", "--join", head.join_file("user"))
        leaver, life = join(head, f"leaver{i}", "spare")
        user.request("release", key=secrets.token_hex(16), lease=lease)
        for _ in range(BEATS):
            with timed(beats):
                beater.beat()
        user.expect("page")
        with timed(deaths):
            leaver.send("goodbye", **life, dial=1, account={"goodbye": {"reason": "stopped"}})
            await_death(watcher, watch)
    listing.wait()
    return beats, deaths


def summary(times):
    return f"{statistics.median(times):8.2f} {statistics.quantiles(times, n=20)[-1]:8.2f}"


def main():
    print(f"{NODES} nodes and {WAITING} waiting requests. Median and 95th centile, in ms:")
    print(f"{'':22} {'heartbeat':>17} {'goodbye to watcher':>19}")
    with contextlib.closing(Reaper()) as reaper:
        for name, demands in QUEUES.items():
            with contextlib.closing(Cluster(Path(sys.argv[1]), reaper)) as cluster:
                beats, deaths = measure(cluster, demands)
            print(f"{name:22} {summary(beats)}   {summary(deaths)}", flush=True)


if __name__ == "__main__":
    main()
