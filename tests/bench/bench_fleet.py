"""A head under 10,000 nodes, with and without TLS, beside the floor and etcd."""

import etcd_load
from fleet import Fleet, spread
from rig import centile, figure, median, new_cluster, show, verdict

NODES = 10000
AT_ONCE = 1000


def ms(values):
    return ", ".join(figure(value * 1000) for value in spread(values))


def measure(kind):
    with new_cluster() as cluster:
        fleet = Fleet(cluster, kind)
        fleet.grow(NODES)
        found = {"bytes": fleet.bytes_per_node()}
        found["cpu"], found["trips"] = fleet.heartbeats()
        found["broadcasts"] = fleet.broadcasts()
        if kind != "floor":
            found["late"] = fleet.lateness()
            found["leave"] = fleet.mass_death("leave", AT_ONCE)
            found["kill"] = fleet.mass_death("kill", AT_ONCE)
            found["restart"] = fleet.restart()
        fleet.close()
    return found


def measure_handshake():
    """What TLS adds to the head's CPU for a connection, from its first byte to its last."""
    def cycle(kind):
        with new_cluster() as cluster:
            fleet = Fleet(cluster, kind)
            used = fleet.cycle()
            fleet.close()
        return used

    return cycle("TLS") - cycle("plain")


def against_floor(ours, floor, unit, scale, most):
    cells = [verdict(f"{figure(value * scale, unit)}, {figure(value / floor)} × floor",
                     value <= most * floor) for value in ours]
    return [*cells, figure(floor * scale, unit), f"{most} × floor"]


def all_within(times, bystanders, limit, suspects_count):
    suspects, dead = bystanders
    text = f"{figure(median(times))}, {figure(max(times), 's')}; {suspects} suspect, {dead} dead"
    return verdict(text, max(times) <= limit and not dead and not (suspects and suspects_count))


def main():
    floor, *heads = (measure(kind) for kind in ["floor", "plain", "TLS"])
    with new_cluster() as cluster:
        etcd_cpu, etcd_bytes = etcd_load.measure(cluster)

    def each(key):
        return [head[key] for head in heads]

    cpu = against_floor(each("cpu"), floor["cpu"], "µs", 1e6, 4)
    cpu[2] = f"floor {cpu[2]}; etcd {figure(etcd_cpu * 1e6, 'µs')}"
    casts = against_floor(map(median, each("broadcasts")), median(floor["broadcasts"]), "s", 1, 2.5)
    handshake = measure_handshake()
    show(f"{NODES:,} nodes", [
        ["", "Muster", "with TLS", "floor or peer", "target"],
        ["head CPU per heartbeat", *cpu],
        ["a heartbeat's round trip, ms: median, 99th centile, longest",
         *map(ms, [*each("trips"), floor["trips"]]), ""],
        ["head memory per node",
         *(verdict(figure(size / 1000, "KB"), size <= most)
           for size, most in zip(each("bytes"), [8000, 48000])),
         f"etcd {figure(etcd_bytes / 1000, 'KB')}", "8 KB; 48 KB with TLS"],
        ["death after the timeout, ms late: median, 99th centile, longest",
         *(verdict(ms(late), centile(late, 0.99) <= 0.05) for late in each("late")), "",
         "50 at the 99th"],
        ["one death until the last agent hears, median", *casts],
        ["the same, longest",
         *(figure(max(times), "s") for times in [*each("broadcasts"), floor["broadcasts"]]), ""],
        *([f"{AT_ONCE:,} {words} at once, until an agent has heard of all: median, last",
           *(all_within(*outcome, 5, True) for outcome in each(how)), "", "5 s; no other suspect"]
          for how, words in [("leave", "say goodbye"), ("kill", "crash")]),
        ["the head restarts, until a node is back: median, last",
         *(all_within(times, others, 5, False) for times, _, others in each("restart")), "",
         "5 s; none dead"],
        ["head CPU per node in that restart",
         *(figure(used * 1000, "ms") for _, used, _ in each("restart")), "", ""],
        ["head CPU per TLS handshake", "",
         verdict(figure(handshake * 1000, "ms"), handshake <= 0.001), "", "1 ms"],
    ])


if __name__ == "__main__":
    main()
