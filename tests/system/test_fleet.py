"""Many real agents against one head at its defaults."""

import pytest

from harness import forms, seconds_between, stays_true

AGENTS = 200
STARTING_AT_ONCE = 10


@pytest.mark.alone
@forms("seconds", short=5, full=60)
def test_200_agents_run_with_no_suspect(cluster, seconds):
    cluster.start_head(timeout=None, heartbeat=None)
    watcher = cluster.watch()
    for i in range(AGENTS):
        cluster.new_agent(f"node-{i}", "--labels", f"rack={i % 10}").launch()
        # On two cores, 200 programs starting at once would starve those that have joined.
        if (i + 1) % STARTING_AT_ONCE == 0:
            watcher.wait_for_event("joined", count=i + 1)

    stays_true(lambda: '"suspect"' not in watcher.stdout, seconds, "the absence of suspects")

    events = watcher.events()
    assert [event["type"] for event in events] == ["joined"] * AGENTS
    nodes = cluster.json("nodes", "--state", "alive")
    assert len(nodes) == AGENTS
    assert all(seconds_between(events[-1]["time"], node["last_seen"]) > 0 for node in nodes)
    assert len(cluster.json("nodes", "-l", "rack in (3,4)")) == AGENTS // 5
