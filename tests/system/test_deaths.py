"""Each way to die gives its reason, in its time, and everyone hears of it."""

import json
import signal

import pytest

from harness import BRIEF_TIMEOUT, HEARTBEAT, PATIENCE, seconds_between, wait_until

pytestmark = pytest.mark.threaded


def cause(node):
    return tuple(node["death"][key] for key in ["reason", "expected", "evidence"])


def assert_silent_for(event, seconds):
    """By the head's own record. Each of the two times is cut to the millisecond."""
    silence = seconds_between(event["node"]["last_seen"], event["time"])
    assert seconds - 0.002 <= silence < seconds + 10


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT], ids=lambda how: how.name)
def test_a_signal_to_stop_is_a_goodbye(cluster, head, how):
    watcher = cluster.watch()
    agent = cluster.start_agent("a")
    agent.signal(how)
    assert agent.wait() == 0

    node = watcher.wait_for_event("died", "a")["node"]
    assert cause(node) == ("stopped", True, "declared")
    assert watcher.story("a") == ["joined", "died"]
    assert cluster.json("deaths") == [node]
    assert cluster.json("nodes") == []


def test_leaving_gives_the_reason_and_the_text(cluster, head):
    text = 'spot notice: "i-0f3" in zürich, 100% $gone'
    watcher = cluster.watch()
    agent = cluster.start_agent("a")
    agent.cli("leave", "--reason", "preempted", "--message", text)
    assert agent.wait() == 0

    node = watcher.wait_for_event("died", "a")["node"]
    assert cause(node) == ("preempted", True, "declared")
    assert node["death"]["message"] == text
    assert agent.node()["death"] == node["death"]


def test_a_killed_agent_is_suspect_at_once(cluster):
    """Heartbeats are so rare here that only the closed connection can have told the head."""
    cluster.start_head(heartbeat=PATIENCE, timeout=5 * PATIENCE)
    watcher = cluster.watch()
    cluster.start_agent("a").kill()
    assert_silent_for(watcher.wait_for_event("suspect", "a"), 0)


def test_a_killed_agent_has_crashed_at_the_timeout(cluster):
    cluster.start_head(timeout=BRIEF_TIMEOUT)
    watcher = cluster.watch()
    cluster.start_agent("a").kill()

    died = watcher.wait_for_event("died", "a")
    assert cause(died["node"]) == ("crashed", False, "inferred")
    assert_silent_for(died, BRIEF_TIMEOUT)
    assert watcher.story("a") == ["joined", "suspect", "died"]


def test_a_frozen_agent_is_suspect_after_three_heartbeats_and_lost_at_the_timeout(cluster):
    cluster.start_head(timeout=BRIEF_TIMEOUT)
    watcher = cluster.watch()
    cluster.start_agent("a").pause()

    died = watcher.wait_for_event("died", "a")
    assert cause(died["node"]) == ("lost", False, "inferred")
    assert_silent_for(watcher.wait_for_event("suspect", "a"), 3 * HEARTBEAT)
    assert_silent_for(died, BRIEF_TIMEOUT)
    assert watcher.story("a") == ["joined", "suspect", "died"]


def test_a_watcher_and_every_other_agent_hear_each_death(cluster):
    cluster.start_head(timeout=BRIEF_TIMEOUT)
    watcher = cluster.watch()
    notes = [cluster.write(f"heard-{i}", "") for i in range(3)]
    for note in notes:
        cluster.start_agent(note.name, "--on-death", f"cat >> {note}")
    reasons = ["stopped", "preempted", "crashed", "lost"]
    doomed = {reason: cluster.start_agent(reason) for reason in reasons}

    doomed["stopped"].stop()
    doomed["preempted"].cli("leave", "--reason", "preempted")
    doomed["crashed"].kill()
    doomed["lost"].pause()

    def summary(events):
        return [(e["seq"], e["node"]["name"], e["node"]["death"]["reason"]) for e in events]

    watcher.wait_for_event("died", count=len(reasons))
    deaths = summary(watcher.events("died"))
    assert sorted(death[1:] for death in deaths) == sorted(zip(reasons, reasons))
    for note in notes:
        wait_until(lambda: note.read_text().count("\n") >= len(reasons), f"the hooks of {note}")
        assert summary(map(json.loads, note.read_text().splitlines())) == deaths
