"""How soon Muster, Serf and etcd tell of a death, and what their agents cost while idle.

Each class's notice() strikes some agents with a signal, and gives for each the seconds until an
observer printed its first line about it.
"""

import random
import signal
import time

from harness import need
from harness.etcd import Etcd
from harness.waiting import wait_until
from rig import LONG, Lines, Watch, start_head

SERF_MEMBERS = 3
ETCD_TTL = 10


def strike(victims, number):
    """At random moments, so that none is in step with its heartbeats. Returns when."""
    times = []
    for victim in victims:
        time.sleep(random.uniform(0.05, 0.25))
        times.append(time.monotonic())
        victim.signal(number)
    return times


def first_line(observer, since, *words):
    def find():
        return next((at for at, line in observer.lines[:]
                     if at > since and all(word.encode() in line for word in words)), None)

    return wait_until(find, f"a line with {words}", LONG) - since


def kill_all(processes):
    for process in processes:
        process.kill()


class Muster:
    def __init__(self, cluster, tls):
        self.cluster = cluster
        start_head(cluster, tls)
        self.watch = Watch(cluster)

    def start_agent(self):
        return self.cluster.start_agent(self.cluster.new_path("node").name)

    def notice(self, number, trials=21):
        victims = [self.start_agent() for _ in range(trials)]
        time.sleep(1)
        self.watch.forget()
        type = "died" if number == signal.SIGTERM else "suspect"
        times = [first_line(self.watch, since, f'"type": "{type}"', f'"name": "{victim.name}"')
                 for victim, since in zip(victims, strike(victims, number))]
        if number == signal.SIGSTOP:
            # They go on and say goodbye, or their silence would start a hold.
            for victim in victims:
                victim.resume()
                victim.stop()
        return times


class Serf:
    """Each trial has a cluster of its own, in the default profile."""

    def __init__(self, cluster):
        self.cluster = cluster

    def _start_member(self, name, *flags):
        bind, rpc = (f"127.0.0.1:{self.cluster.reserve_port()}" for _ in range(2))
        member = Lines(self.cluster, need("serf"), "agent", f"-node={name}", f"-bind={bind}",
                       f"-rpc-addr={rpc}", *flags)
        first_line(member, 0, "EventMemberJoin", name)
        member.address = bind
        return member

    def start_group(self):
        first = self._start_member("member-0")
        others = [self._start_member(f"member-{i}", f"-join={first.address}")
                  for i in range(1, SERF_MEMBERS)]
        first_line(first, 0, "EventMemberJoin", f"member-{SERF_MEMBERS - 1}")
        return [first, *others]

    def notice(self, number, trials=11):
        groups = [self.start_group() for _ in range(trials)]
        time.sleep(3)
        # Serf takes SIGINT for a goodbye, and SIGTERM for a crash.
        leaves = number == signal.SIGTERM
        victims = [group[-1].process for group in groups]
        struck = strike(victims, signal.SIGINT if leaves else number)
        word = "EventMemberLeave" if leaves else "EventMemberFailed"
        times = [first_line(group[0], since, word, f"member-{SERF_MEMBERS - 1}")
                 for group, since in zip(groups, struck)]
        kill_all(member.process for group in groups for member in group)
        return times


class EtcdLeases:
    """A node is a key under a lease that `etcdctl lease keep-alive` renews."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.etcd = Etcd(cluster).start()

    def _ctl(self, *arguments):
        return Lines(self.cluster, need("etcdctl"), "--endpoints", self.etcd.members[0].address,
                     *arguments, env={"ETCDCTL_API": 3})

    def _start_holder(self, key):
        lease = self.etcd.etcdctl("lease", "grant", str(ETCD_TTL)).stdout.split()[1]
        self.etcd.etcdctl("put", key, "alive", f"--lease={lease}")
        holder = self._ctl("lease", "keep-alive", lease)
        first_line(holder, 0, "keepalived")
        time.sleep(random.uniform(0, ETCD_TTL / 15))
        return holder.process

    def notice(self, number, trials=11):
        keys = [f"node-{number}-{i:02}" for i in range(trials)]
        observer = self._ctl("watch", "--prefix", "node-")
        holders = [self._start_holder(key) for key in keys]
        times = [first_line(observer, since, key)
                 for key, since in zip(keys, strike(holders, number))]
        kill_all([*holders, observer.process])
        return times
