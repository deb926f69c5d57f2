"""Whether a head's memory stays flat, and its disk bounded, while nodes come and go."""

import time

from rig import figure, new_cluster, show
from swarms import Swarm

CYCLES = 100000
STEPS = 5
# The defaults hold more than all these cycles, so only smaller limits show the bound.
LIMITS = {"default": [], "a tenth": ["--keep-events=100000", "--keep-deaths=10000"]}


def measure(name, flags):
    with new_cluster() as cluster:
        head = cluster.start_head(*flags, timeout=None, heartbeat=None)
        swarm = Swarm(cluster, head.join_file("agent"), processes=1)
        memory, disk = [], []
        began = time.monotonic()
        for _ in range(STEPS):
            swarm.churn(CYCLES // STEPS)
            memory.append(head.resident_bytes)
            disk.append(sum(path.stat().st_size for path in head.state_dir.iterdir()))
        rate = CYCLES / (time.monotonic() - began)
        assert cluster.json("status")["deaths"]["stopped"] == swarm.mark()["goodbyes"] == CYCLES
        swarm.close()
    return [[name, what, *(figure(size / 1e6) for size in sizes), figure(rate)]
            for what, sizes in [("memory, MB", memory), ("disk, MB", disk)]]


def main():
    show("Joining and dying", [
        ["history limits", "after", *(f"{CYCLES // STEPS * (i + 1):,}" for i in range(STEPS)),
         "cycles a second"],
        *(row for name, flags in LIMITS.items() for row in measure(name, flags)),
    ])


if __name__ == "__main__":
    main()
