"""Measures of a head, or of the floor, under a swarm. Times are in seconds."""

import time

from rig import Watch, centile, cpu_seconds, median, start_head
from swarms import Swarm, start_floor

TIMEOUT = 10
QUIET = 2


class Fleet:
    """`kind` is "floor", "plain" or "TLS"."""

    def __init__(self, cluster, kind):
        self.cluster = cluster
        if kind == "floor":
            self.server, join_file = start_floor(cluster)
        else:
            self.server = start_head(cluster, kind == "TLS")
            join_file = self.server.join_file("agent")
        self.swarm = Swarm(cluster, join_file)
        self.empty_bytes = self.server.resident_bytes
        self.size = 0
        self.watch = None

    def grow(self, size):
        self.size = size
        self.swarm.grow(size)
        time.sleep(QUIET)

    def bytes_per_node(self):
        return (self.server.resident_bytes - self.empty_bytes) / self.size

    def heartbeats(self, seconds=10):
        """The server's CPU for each, and their round trips."""
        self.swarm.mark()
        before = cpu_seconds(self.server)
        time.sleep(seconds)
        used = cpu_seconds(self.server) - before
        counts = self.swarm.mark()
        assert counts["acks"] > 0.95 * self.size * seconds
        return used / counts["acks"], counts["round_trips"]

    def cycle(self, count=4000):
        """The head's CPU for a node that connects, joins and leaves."""
        before = cpu_seconds(self.server)
        self.swarm.churn(count)
        assert self.swarm.mark()["goodbyes"] == count
        return (cpu_seconds(self.server) - before) / count

    def broadcasts(self, rounds=15):
        """For each, from one node's goodbye until the last of the others has heard."""
        times = []
        for _ in range(rounds):
            self.swarm.mark()
            began, _ = self.swarm.strike("leave", 1)
            times.append(max(self.swarm.hear(1)) - began)
            self.swarm.grow(self.size)
            time.sleep(0.5)
        return times

    def _watch_anew(self):
        self.watch = self.watch or Watch(self.cluster)
        self.watch.forget()
        self.swarm.mark()

    def _bystanders(self, victims=()):
        """How many others turned suspect, and how many died."""
        time.sleep(QUIET)
        suspects, dead = (set(self.watch.events(type)) - set(victims)
                          for type in ["suspect", "died"])
        assert self.swarm.mark()["lives_lost"] <= len(dead)
        return len(suspects), len(dead)

    def lateness(self, count=200):
        """For each of some nodes that freeze, how long after its timeout a watcher hears."""
        self._watch_anew()
        _, victims = self.swarm.strike("freeze", count)
        self.swarm.hear(count)
        heard = self.watch.wait_for("died", victims)
        assert self._bystanders(victims) == (0, 0)
        self.grow(self.size)
        return [heard[name] - last_word - TIMEOUT for name, last_word in victims.items()]

    def mass_death(self, how, count):
        """When each survivor had heard of all, counted from when they were due; and bystanders."""
        self._watch_anew()
        began, victims = self.swarm.strike(how, count)
        due = began if how == "leave" else min(victims.values()) + TIMEOUT
        times = [at - due for at in self.swarm.hear(count)]
        bystanders = self._bystanders(victims)
        self.grow(self.size)
        return times, bystanders

    def restart(self):
        """When each node was back, from the new head's start; its CPU for each; and bystanders."""
        self._watch_anew()
        self.server.kill()
        began = time.monotonic()
        self.server.launch()
        times = [at - began for at in self.swarm.come_back()]
        used = cpu_seconds(self.server) / self.size
        time.sleep(max(began + TIMEOUT - time.monotonic(), 0))
        return times, used, self._bystanders()

    def close(self):
        self.server.kill()
        self.swarm.close()


def spread(values):
    return median(values), centile(values, 0.99), max(values)
