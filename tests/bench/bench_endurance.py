"""Whether any of 10,000 live nodes is called dead in ten minutes, while one core is kept busy."""

import sys
import time

from fleet import Fleet, spread
from rig import Watch, figure, new_cluster, show

NODES = 10000
SECONDS = 600


def main():
    with new_cluster() as cluster:
        fleet = Fleet(cluster, "TLS")
        fleet.grow(NODES)
        watch = Watch(cluster)
        cluster.spawn(sys.executable, "-c", "while True: pass")
        before = fleet.server.resident_bytes
        trips, lives_lost = [], 0
        for _ in range(SECONDS // 10):
            time.sleep(10)
            counts = fleet.swarm.mark()
            trips += counts["round_trips"]
            lives_lost += counts["lives_lost"]
        suspects, dead = (len(watch.events(type)) for type in ["suspect", "died"])
        show("Ten minutes with TLS, beside a busy loop", [
            ["nodes", "suspect", "dead", "round trip, ms: median, 99th centile, longest",
             "head memory before and after, MB"],
            [f"{NODES:,}", str(suspects), str(dead),
             ", ".join(figure(value * 1000) for value in spread(trips)),
             f"{figure(before / 1e6)}, {figure(fleet.server.resident_bytes / 1e6)}"],
        ])
        assert dead == lives_lost == 0 and len(cluster.json("nodes")) == NODES
        fleet.close()


if __name__ == "__main__":
    main()
