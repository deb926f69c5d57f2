"""What the benchmarks of real processes share: a cluster, meters, a watcher and a table."""

import contextlib
import json
import math
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from harness import Cluster
from harness.reaper import Reaper
from harness.waiting import wait_until

LONG = 300


@contextlib.contextmanager
def new_cluster():
    reaper = Reaper()
    cluster = Cluster(Path(sys.argv[1]), reaper)
    try:
        yield cluster
    finally:
        faults = cluster.close()
        reaper.close()
    assert not faults, faults


def start_head(cluster, tls):
    """At the default settings."""
    return cluster.start_head("--tls", "on" if tls else "off", timeout=None, heartbeat=None)


def cpu_seconds(process):
    """Of all its threads, from the process's own CPU clock, which counts nanoseconds."""
    return time.clock_gettime((~process.pid << 3) | 2)


def thread_count(process):
    return len(os.listdir(f"/proc/{process.pid}/task"))


def centile(values, share):
    """The value that this share of them does not exceed."""
    return sorted(values)[max(math.ceil(len(values) * share) - 1, 0)]


def median(values):
    return centile(values, 0.5)


class Lines:
    """A program's output, each line with the time.monotonic() at which it came."""

    def __init__(self, cluster, *argv, **options):
        self.process = cluster.spawn(*argv, stdout=subprocess.PIPE, **options)
        self.lines = []
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with contextlib.suppress(ValueError):  # the pipe is closed at the end
            for line in self.process.popen.stdout:
                self.lines.append((time.monotonic(), line))


class Watch(Lines):
    """`muster watch`."""

    def __init__(self, cluster):
        super().__init__(cluster, "muster", "watch", "--json",
                         env={"MUSTER_JOIN": cluster.head.join_file("viewer")})
        wait_until(lambda: self.lines, "the watcher")

    def events(self, type):
        """Names, each with when its event came."""
        mark = f'"type": "{type}"'.encode()
        return {json.loads(line)["node"]["name"]: at for at, line in self.lines[:] if mark in line}

    def wait_for(self, type, names):
        def found():
            events = self.events(type)
            return all(name in events for name in names) and events

        return wait_until(found, f"{type} events", LONG)

    def forget(self):
        self.lines = []


def show(title, rows):
    """Prints a Markdown table. The first row is its heading."""
    print(f"\n{title}\n")
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print("| " + " | ".join(row) + " |", flush=True)


def figure(value, unit=""):
    """With three significant digits."""
    digits = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{round(value, digits):,.{max(digits, 0)}f} {unit}".strip()


def verdict(text, is_met):
    return text if is_met else f"**{text}, missed**"
