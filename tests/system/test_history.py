"""History is bounded, long answers are whole, and a watcher is told when it has missed events."""

import pytest

from harness import forms
from harness.lives import Churn, largest_labels, live_and_die

MIB = 1024 * 1024


def names(count, stem="n"):
    return [f"{stem}-{i:04}" for i in range(count)]


def first_lines(cluster, cursor, *flags):
    """What a watcher prints from that cursor until it has caught up."""
    lines = cluster.watch("--after", cursor, *flags).json_lines
    return lines[:[line["type"] for line in lines].index("ready")]


def assert_reset(cluster, cursor, living):
    [reset] = first_lines(cluster, cursor)
    assert reset["type"] == "reset"
    assert [node["name"] for node in reset["nodes"]] == living
    assert first_lines(cluster, reset["cursor"]) == []


def test_only_the_newest_events_and_deaths_are_kept(cluster):
    head = cluster.start_head("--keep-events", 10, "--keep-deaths", 7)
    live_and_die(head, names(20))
    assert [event["seq"] for event in cluster.json("events")] == list(range(32, 42))
    assert [node["name"] for node in cluster.json("deaths")] == names(20)[:-8:-1]
    assert cluster.json("status")["deaths"]["stopped"] == 20

    head.stop()
    head.start("--keep-events", 3, "--keep-deaths", 2)
    live_and_die(head, ["last"])
    assert [event["seq"] for event in cluster.json("events")] == [42, 43, 44]
    assert [node["name"] for node in cluster.json("deaths")] == ["last", "n-0019"]


@pytest.mark.alone
@forms("lives", short=600, full=20000)
def test_at_its_limits_the_store_stops_growing(cluster, lives):
    head = cluster.start_head("--keep-events", lives // 3, "--keep-deaths", lives // 6)
    sizes = []
    for _ in range(2):
        with Churn(head) as churn:
            for _ in range(lives // 200):
                churn.wait_for_goodbyes(100)
        head.stop()
        sizes.append((head.state_dir / "store.db").stat().st_size)
        head.start()
    print(f"the store had {sizes} bytes after {lives // 2} and {lives} lives")
    assert sizes[1] < 1.2 * sizes[0]


@pytest.mark.parametrize("restart", [False, True], ids=["from memory", "from disk"])
def test_a_cursor_is_reset_exactly_when_an_event_after_it_is_gone(cluster, restart):
    head = cluster.start_head("--keep-events", 5)
    watcher = cluster.watch()
    head.connect("agent").claim("living")
    live_and_die(head, names(5))
    watcher.wait_for_event("died", count=5)
    if restart:
        head.kill()
        head.start()
        watcher.wait_for_event("head-started")
        watcher.wait_for_event("suspect", "living")

    events = watcher.events()
    assert first_lines(cluster, events[-6]["cursor"]) == events[-5:]
    assert_reset(cluster, events[-7]["cursor"], ["living"])


def test_a_running_watcher_that_falls_too_far_behind_is_reset_and_goes_on(cluster):
    head = cluster.start_head("--keep-events", 5)
    watcher = cluster.watch()
    watcher.pause()
    head.kill()
    live_and_die(head.start(), names(5))
    watcher.resume()
    watcher.wait_until_ready(2)
    live_and_die(head, ["later"])
    watcher.wait_for_event("died", "later")
    types = [line["type"] for line in watcher.json_lines]
    assert types == ["ready", "reset", "ready", "joined", "died"]


def test_a_cursor_from_another_cluster_is_reset(cluster, head):
    other = cluster.start_head()
    cursor = cluster.watch("--join", other.join_file("viewer")).wait_until_ready()["cursor"]
    head.connect("agent").claim("living")
    assert_reset(cluster, cursor, ["living"])


@pytest.mark.threaded
@forms("count", short=40, full=400)
def test_answers_of_many_mebibytes_are_whole_and_in_order(cluster, count):
    head = cluster.start_head(heartbeat=600, timeout=3000)
    labels = largest_labels()
    live_and_die(head, names(count, "dead"), labels)
    for name in names(count):
        head.connect("agent").claim(name, labels)

    def checked(nodes):
        assert all(labels.items() <= node["labels"].items() for node in nodes)
        return [node["name"] for node in nodes]

    listing = cluster.cli("nodes", "--json")
    assert len(listing.stdout) > 3 * MIB
    assert checked(listing.json) == names(count)
    assert checked(cluster.json("deaths")) == names(count, "dead")[::-1]
    events = cluster.json("events")
    assert [event["seq"] for event in events] == list(range(1, 3 * count + 2))
    assert checked([event["node"] for event in events[-count:]]) == names(count)
    [reset] = first_lines(cluster, "0" * 32 + "-1")
    assert checked(reset["nodes"]) == names(count)
    assert cluster.json("status")["nodes"]["alive"] == count

    cluster.cli("backup", "backup")
    copy = cluster.new_head().start("--restore", "backup")
    restored = cluster.json("deaths", "--join", copy.join_file("viewer"))
    assert checked(restored) == names(count, "dead")[::-1]
