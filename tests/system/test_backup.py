"""A backup is the cluster at one instant, and another head can go on from it."""

import pytest

from harness import BRIEF_TIMEOUT, forms
from harness.lives import Churn, ids_by_name, live_and_die, verdict

pytestmark = pytest.mark.threaded


def without_cursors(events):
    return [{**event, "cursor": None} for event in events]


@forms("backups", short=2, full=30)
def test_a_backup_during_churn_is_one_instant(cluster, head, backups):
    acknowledged = []
    with Churn(head) as churn:
        for number in range(backups):
            churn.wait_for_goodbyes(10)
            acknowledged.append(set(churn.left))
            cluster.cli("backup", f"backup-{number}")
    history = without_cursors(cluster.json("events"))

    for number in range(backups):
        copy = cluster.new_head().start("--restore", f"backup-{number}")
        live_and_die(copy, ["marker"])
        join = ["--join", copy.join_file("viewer")]
        events = without_cursors(cluster.json("events", *join))
        events = events[:[event["type"] for event in events].index("head-started", 1)]
        assert events == history[:len(events)]

        joined, died = ({event["node"]["id"] for event in events if event["type"] == type}
                        for type in ["joined", "died"])
        assert acknowledged[number] <= died
        assert {node["id"] for node in cluster.json("deaths", *join)[1:]} == died
        assert {node["id"] for node in cluster.json("nodes", *join)} == joined - died
        copy.stop()


def test_nodes_keep_their_ids_and_join_files_with_a_head_restored_elsewhere(cluster):
    old = cluster.start_head("--tls", "on")
    new = cluster.new_head("--tls", "on")
    both = ["--head", f"{old.address},{new.address}"]
    watcher = cluster.watch(*both)
    hook = ["--on-death", "echo heard of $MUSTER_NODE >&2"]
    early = cluster.start_agent("early", *both, *hook)
    cluster.cli("backup", "backup")
    cluster.start_agent("late", *both)
    lives = ids_by_name(cluster)
    watcher.wait_for_event("joined", "late")

    old.kill()
    cluster.head = new.start("--restore", "backup")
    cluster.cli("wait", "--count", 2)
    assert ids_by_name(cluster) == lives
    assert cluster.json("deaths") == []

    watcher.wait_until_ready(2)
    assert [line["type"] for line in watcher.json_lines].count("reset") == 1
    early.wait_for_log("(?i)deaths.*miss|miss.*deaths")
    cluster.start_agent("doomed").stop()
    watcher.wait_for_event("died", "doomed")
    early.wait_for_log("heard of doomed")


def test_a_cursor_from_before_a_restore_is_reset_though_its_number_fits(cluster, head):
    live_and_die(head, ["a"])
    cursor = cluster.json("events")[0]["cursor"]
    cluster.cli("backup", "backup")
    cluster.head = cluster.new_head().start("--restore", "backup")
    assert cluster.watch("--after", cursor).json_lines[0]["type"] == "reset"


def test_a_life_that_ended_after_the_backup_ends_again(cluster, head):
    agent = cluster.start_agent("a")
    cluster.cli("backup", "backup")
    agent.stop()
    cluster.head = cluster.new_head(timeout=BRIEF_TIMEOUT).start("--restore", "backup")
    [node] = cluster.head.wait_for(lambda: cluster.json("deaths"), "a death")
    assert verdict(node) == ("lost", "inferred")


def test_a_restore_never_replaces_a_store(cluster, head):
    cluster.cli("backup", "backup")
    live_and_die(head, ["a"])
    head.stop()
    assert head.launch("--restore", "backup").wait() != 0
    assert "store.db" in head.stderr
    head.start()
    assert len(cluster.json("deaths")) == 1


@pytest.mark.parametrize("harm, words", [
    (lambda data: data[:-1], "cut short"),
    (lambda data: data[:100] + bytes([data[100] ^ 1]) + data[101:], "damaged"),
    (lambda data: data[:11] + b"\x02" + data[12:], "newer Muster"),
    (lambda data: b"notes\n" * 100, "not a Muster backup"),
], ids=["cut short", "one bit changed", "newer", "no backup"])
def test_a_bad_backup_is_refused_and_leaves_no_store(cluster, head, harm, words):
    cluster.cli("backup", "backup")
    cluster.write("bad", harm((cluster.folder / "backup").read_bytes()))
    copy = cluster.new_head()
    assert copy.launch("--restore", "bad").wait() == 2
    assert words in copy.stderr
    assert [path.name for path in copy.state_dir.iterdir()] == ["lock"]
    copy.start("--restore", "backup")
