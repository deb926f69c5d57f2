"""Killing the head loses nothing and kills nobody."""

import pytest

from harness import BRIEF_TIMEOUT, forms

pytestmark = pytest.mark.threaded


def roll(cluster):
    return {node["name"]: node["id"] for node in cluster.json("nodes")}


@forms("restarts", short=2, full=30)
def test_lives_history_and_watchers_outlast_a_killed_head(cluster, head, restarts):
    watcher = cluster.watch()
    before_watcher = cluster.json("events")
    for name in ["a", "b", "c"]:
        cluster.start_agent(name)

    for turn in range(restarts):
        cluster.start_agent(f"gone-{turn}").cli("leave", "--reason", "idle", "--message", turn)
        watcher.wait_for_event("died", f"gone-{turn}")
        lives, deaths, events = roll(cluster), cluster.json("deaths"), cluster.json("events")

        # Paused, the watcher cannot be back before things have happened that it must catch up on.
        watcher.pause()
        head.kill()
        newcomer = cluster.new_agent(f"new-{turn}").launch()
        head.start()
        lives[newcomer.name] = newcomer.wait_until_alive()["id"]
        watcher.resume()

        cluster.cli("wait", "--count", len(lives))
        assert roll(cluster) == lives
        assert cluster.json("deaths") == deaths
        assert cluster.json("events")[:len(events)] == events

    cluster.start_agent("last")
    watcher.wait_for_event("joined", "last")
    seen = before_watcher + watcher.events()
    assert cluster.json("events")[:len(seen)] == seen
    assert len(watcher.events("head-started")) == restarts
    assert "reset" not in [line["type"] for line in watcher.json_lines]


def test_a_restarted_head_tells_the_living_from_those_that_died_meanwhile(cluster):
    head = cluster.start_head(timeout=BRIEF_TIMEOUT)
    watcher = cluster.watch()
    survivor, victim = cluster.start_agent("survivor"), cluster.start_agent("victim")
    life = survivor.node()["id"]

    head.kill()
    victim.kill()
    head.start()

    watcher.wait_for_event("died", "victim")
    assert roll(cluster) == {"survivor": life}
    assert survivor.node()["state"] == "alive"
