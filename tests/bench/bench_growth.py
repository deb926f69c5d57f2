"""Whether a head's costs grow faster than its fleet."""

import resource

from fleet import Fleet
from rig import figure, median, new_cluster, show

# For the head's own files, and for those who are still at its door.
SPARE_DESCRIPTORS = 1000
MOST = 19000


def measure(kind, size):
    with new_cluster() as cluster:
        fleet = Fleet(cluster, kind)
        fleet.grow(size)
        memory = fleet.bytes_per_node()
        cpu, _ = fleet.heartbeats(5)
        broadcast = median(fleet.broadcasts(5))
        fleet.close()
    return [f"{size:,}", kind, figure(cpu * 1e6), figure(memory / 1000),
            figure(broadcast / size * 1e6)]


def main():
    most = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1] - SPARE_DESCRIPTORS, MOST)
    show("Growth", [
        ["nodes", "link", "CPU per heartbeat, µs", "memory per node, KB",
         "one death to all, µs per node"],
        *(measure(kind, size) for kind in ["plain", "TLS"] for size in [1000, 10000, most]),
    ])


if __name__ == "__main__":
    main()
