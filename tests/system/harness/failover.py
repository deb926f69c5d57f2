"""Several heads with a busy fleet, and what must hold for it whatever befalls them."""

import collections
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from .lives import ids_by_name, verdict
from .waiting import PATIENCE, wait_until

# In seconds. Longer than any outage that a test makes.
OUTAGE = 5 * PATIENCE
PATIENT = f"--reconnect-timeout={OUTAGE}s"


def leader_of(heads):
    """Waits until one serves."""
    address = heads[0].cluster.json("status", PATIENT)["head"]["address"]
    return next(head for head in heads if head.address == address)


def wait_for_join_files(heads):
    """Until all have the same ones, which name them all."""
    def agree(role):
        first, *others = (head.join(role) for head in heads)
        return all(head.address in first["head"] for head in heads) and all(
            other == first for other in others)

    wait_until(lambda: all(map(agree, ["agent", "viewer", "user", "admin"])), "equal join files")


class Fleet:
    """Two steady agents, a watcher, a lease's holder and its rival, and churn.

    One lane of the churn starts and stops agents, and the other takes and releases leases. Each
    rests for `pause` seconds between turns. Leaving its `with` block checks that there was no
    false death, no lost or repeated event, and no lease lost or granted twice.
    """

    def __init__(self, heads, pause):
        self.heads = heads
        self.cluster = cluster = heads[0].cluster
        wait_for_join_files(heads)
        self.watcher = cluster.watch(PATIENT)
        self.agents = [cluster.start_agent(name, f"--resources={name}=1") for name in "ab"]
        self._lives = ids_by_name(cluster)
        self._holder = self._place("a", "sleep", "1d")
        self._wait_for_leases(1)
        self._rival = self._place("a", "echo", "granted")
        self._leases = self._wait_for_leases(2)
        self._left = {}  # whether the head acknowledged the goodbye, by name
        self._turns = collections.Counter()
        self._ending = threading.Event()
        self._abandoned = False
        self._hurry = {turn: threading.Event() for turn in (self._live, self._borrow)}
        self._pool = ThreadPoolExecutor()
        self._lanes = [self._pool.submit(self._churn, turn, pause) for turn in self._hurry]

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self._ending.set()
        self._abandoned = bool(failure)
        self.stir()
        self._pool.shutdown()
        if not failure:
            self._check()

    def _place(self, resource, *command):
        return self.cluster.spawn_cli(
            "place", PATIENT, "--wait=never", f"--resources={resource}=1", "--", *command)

    def _wait_for_leases(self, count):
        """Returns the ids of those held. One that waits is listed only while its client is back."""
        leases = wait_until(
            lambda: len(found := self.cluster.json("leases", PATIENT)) >= count and found,
            f"{count} leases")
        return [lease["id"] for lease in leases if lease["state"] == "held"]

    def _churn(self, turn, pause):
        for number in itertools.count():
            if self._ending.is_set():
                return
            turn(number)
            self._turns[turn] += 1
            self._hurry[turn].wait(pause)
            self._hurry[turn].clear()

    def _live(self, number):
        agent = self.cluster.new_agent(f"churn-{number}").launch()
        agent.wait_for(lambda: "joined as" in agent.stderr or self._abandoned, "a join", OUTAGE)
        assert agent.stop() == 0
        self._left[agent.name] = "did not acknowledge" not in agent.stderr

    def _borrow(self, _):
        # A lease that was granted twice would leave no room for the next.
        command = self._place("b", "echo", "granted")
        wait_until(lambda: not command.running or self._abandoned, f"the end of {command}", OUTAGE)
        assert (command.status, command.stdout) == (0, "granted\n"), command.stderr

    def stir(self):
        """Has both lanes begin a turn now, so that a fault meets work under way."""
        for hurry in self._hurry.values():
            hurry.set()

    def wait_for_progress(self):
        """Until each lane has ended one more turn, and the steady nodes are alive."""
        before = self._turns.copy()

        def has_moved():
            for lane in self._lanes:
                assert not lane.done(), lane.result()
            return all(self._turns[turn] > before[turn] for turn in self._hurry)

        self.stir()
        wait_until(has_moved, "more churn")
        self.cluster.cli("wait", PATIENT, "-l", "muster/name in (a,b)", "--count=2")

    def time_to_serve(self):
        """Seconds until a new command has its answer."""
        start = time.monotonic()
        self.cluster.cli("status", PATIENT)
        return time.monotonic() - start

    def _check(self):
        for lane in self._lanes:
            lane.result()
        # The next leader knows only what is in etcd.
        assert leader_of(self.heads).stop() == 0
        self._check_leases()
        self._check_lives(self._check_events())

    def _check_leases(self):
        assert self._wait_for_leases(2) == self._leases, "a lease was lost or granted twice"
        assert self._holder.running and self._rival.running and not self._rival.stdout
        self._holder.stop()
        assert (self._rival.wait(), self._rival.stdout) == (0, "granted\n")

    def _check_events(self):
        history = self.cluster.json("events", PATIENT)
        assert [event["seq"] for event in history] == list(range(1, len(history) + 1))
        self.watcher.wait_for(lambda: self.watcher.events()[-1]["seq"] >= len(history), "the rest")
        seen = [event for event in self.watcher.events() if event["seq"] <= len(history)]
        assert seen == history[-len(seen):], "an event was lost, repeated or rewritten"
        assert "reset" not in [line["type"] for line in self.watcher.json_lines]
        return seen

    def _check_lives(self, events):
        joins, deaths = (
            [event["node"] for event in events if event["type"] == type]
            for type in ("joined", "died")
        )
        assert sorted(node["name"] for node in joins) == sorted([*self._lives, *self._left])
        verdicts = {node["name"]: verdict(node) for node in deaths}
        assert len(verdicts) == len(deaths), "a node died twice"
        assert set(verdicts) <= set(self._left), "a false death"
        for name in filter(self._left.get, self._left):
            assert verdicts.get(name) == ("stopped", "declared"), name
        assert self._lives.items() <= ids_by_name(self.cluster).items()
