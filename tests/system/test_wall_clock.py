"""A step of the wall clock changes the times that are shown, and nothing else."""

import re
import signal
import sys
import time
from datetime import datetime, timezone

import pytest

from harness import BRIEF_TIMEOUT, HEARTBEAT, forms, seconds_between, stays_true
from harness.clock import DAY, WallClock
from harness.lives import verdict

each_way = pytest.mark.parametrize("step", [DAY, -DAY], ids=["forward", "back"])
timeouts = forms("timeout, calm", short=(BRIEF_TIMEOUT, 0), full=(10, 30))


def days_off(shown):
    now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
    return round(seconds_between(now, shown) / DAY)


def logged_time(agent):
    """Makes it log a line, and returns the time on it."""
    before = len(agent.stderr)
    agent.signal(signal.SIGHUP)
    return agent.wait_for(lambda: re.search(r"(\S+) reloaded", agent.stderr[before:]), "a line")[1]


def test_the_fake_clock_steps_only_the_wall(cluster):
    clocks = [time.CLOCK_REALTIME, time.CLOCK_MONOTONIC, time.CLOCK_BOOTTIME]
    clock = WallClock(cluster)
    clock.set(DAY)
    script = f"import time; print(list(map(time.clock_gettime, {clocks})))"
    faked = cluster.run(sys.executable, "-c", script, env=clock.env).json
    assert [round((f - time.clock_gettime(c)) / DAY) for f, c in zip(faked, clocks)] == [1, 0, 0]


@each_way
@timeouts
def test_a_step_on_the_head(cluster, step, timeout, calm):
    clock = WallClock(cluster)
    cluster.start_head("--tls", "on", timeout=timeout, env=clock.env)
    watcher = cluster.watch()
    victim, _ = cluster.start_agent("victim"), cluster.start_agent("steady")

    # The step falls within the victim's timeout, which it must neither end nor stretch.
    victim.kill()
    suspect = watcher.wait_for_event("suspect", "victim")
    clock.set(step)
    died = watcher.wait_for_event("died", "victim")
    assert (days_off(suspect["time"]), days_off(died["time"])) == (0, step / DAY)
    silence = seconds_between(suspect["node"]["last_seen"], died["time"]) - step
    assert timeout - 0.01 <= silence < timeout + 10
    stays_true(lambda: watcher.story("steady") == ["joined"], calm)

    cluster.start_agent("newcomer")
    watcher.wait_for_event("joined", "newcomer")
    assert watcher.story("steady") == ["joined"]
    assert cluster.json("events")[1:] == watcher.events()
    assert cluster.json("deaths") == [died["node"]]
    assert cluster.json("status")["head"]["paused_seconds"] < DAY / 2


@each_way
def test_a_step_while_the_head_is_down(cluster, step):
    clock = WallClock(cluster)
    head = cluster.start_head("--tls", "on", timeout=BRIEF_TIMEOUT, env=clock.env)
    watcher = cluster.watch()
    victim, steady = cluster.start_agent("victim"), cluster.start_agent("steady")
    life = steady.node()["id"]

    head.stop()
    victim.kill()
    clock.set(step)
    head.start()

    died, started = watcher.wait_for_event("died"), watcher.wait_for_event("head-started")
    assert (died["node"]["name"], days_off(started["time"])) == ("victim", step / DAY)
    assert BRIEF_TIMEOUT - 0.01 <= seconds_between(started["time"], died["time"])
    assert [node["id"] for node in cluster.json("nodes")] == [life]


def test_how_a_lease_ended_is_known_after_a_day_with_no_head(cluster):
    clock = WallClock(cluster)
    head = cluster.start_head(env=clock.env)
    cluster.start_agent("a")
    lease = cluster.json("place")["lease"]
    cluster.cli("release", lease)

    head.stop()
    clock.set(DAY)
    peer = head.start().connect("user")
    peer.request("place", key=lease)
    assert peer.expect("page")["leases"][0]["state"] == "released"


@each_way
@timeouts
def test_a_step_on_an_agent(cluster, step, timeout, calm):
    clock = WallClock(cluster)
    cluster.start_head("--tls", "on", timeout=timeout)
    watcher = cluster.watch()
    relay = cluster.relay()
    steady = cluster.start_agent("steady", env=clock.env)
    cut_off = cluster.start_agent("cut-off", "--head", relay.address, env=clock.env)
    assert days_off(logged_time(steady)) == 0

    relay.black_hole()
    clock.set(step)
    assert {days_off(logged_time(agent)) for agent in [steady, cut_off]} == {step / DAY}
    died = watcher.wait_for_event("died", "cut-off")
    assert timeout - 0.01 <= seconds_between(died["node"]["last_seen"], died["time"]) < timeout + 10

    # It comes back through a new handshake, and does not take the step for a pause of its own.
    relay.resume()
    amended = watcher.wait_for_event("amended", "cut-off")
    assert verdict(amended["node"]) == ("partitioned", "witnessed")
    watcher.wait_for_event("joined", "cut-off", 2)
    stays_true(lambda: watcher.story("steady") == ["joined"], calm + HEARTBEAT)
    assert steady.stop() == 0
    assert verdict(steady.node()) == ("stopped", "declared")
