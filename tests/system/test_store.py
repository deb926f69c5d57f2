"""What the head has acknowledged stays, and a store that it cannot trust stays untouched."""

import contextlib
import random
import signal
import sqlite3

import pytest

from harness import PATIENCE, forms
from harness.lives import Churn, ids_by_name, live_and_die, verdict

PAGE = 4096


@pytest.mark.threaded
@forms("kills", short=4, full=100)
def test_killing_the_head_during_churn_loses_nothing(cluster, kills):
    # Lives that a kill cuts short stay suspect to the end.
    head = cluster.start_head(timeout=60 * PATIENCE)
    watcher, churn = cluster.watch(), Churn(head)
    before_watcher = cluster.json("events")
    steady = cluster.start_agent("steady").node()["id"]
    leavers = []

    for turn in range(kills):
        watcher.wait_until_ready(turn + 1)
        leavers.append(cluster.start_agent(f"leaver-{turn}"))
        with churn:
            churn.wait_for_goodbyes(random.randint(1, 20))
            leavers[-1].signal(signal.SIGTERM)
            head.kill()
        head.start()

    assert [leaver.wait() for leaver in leavers] == [0] * kills
    deaths = {node["id"]: node for node in cluster.json("deaths")}
    assert [deaths[id]["death"]["message"] for id in churn.left] == churn.left
    assert set(map(verdict, deaths.values())) == {("stopped", "declared")}
    heard = {leaver.name for leaver in leavers if "did not acknowledge" not in leaver.stderr}
    assert heard <= {node["name"] for node in deaths.values()}
    living = set(ids_by_name(cluster).values())
    assert {steady, *churn.joined} <= living ^ set(deaths)
    assert steady in living

    live_and_die(head, ["last"])
    watcher.wait_for_event("died", "last")
    seen = before_watcher + watcher.events()
    assert cluster.json("events")[:len(seen)] == seen
    assert [event["seq"] for event in seen] == list(range(1, len(seen) + 1))
    print(f"{kills} kills, {len(churn.left) + len(heard)} goodbyes, {len(seen)} events")


def edit(store, statement):
    with contextlib.closing(sqlite3.connect(store)) as database, database:
        database.execute(statement)


def overwrite(store, offset, data):
    with open(store, "r+b") as file:
        file.seek(offset)
        file.write(data)


def replace_by_another_database(store):
    store.unlink()
    edit(store, "CREATE TABLE mine (x)")


DAMAGE = {
    "no database": (lambda store: store.write_text("notes\n" * 1000), "is damaged"),
    "a broken header": (lambda store: overwrite(store, 0, b"x" * 16), "is damaged"),
    "a broken page": (lambda store: overwrite(store, 3 * PAGE, b"\xff" * PAGE), "is damaged"),
    "cut short": (lambda store: store.write_bytes(store.read_bytes()[:-PAGE]), "is damaged"),
    "a lost table": (lambda store: edit(store, "DROP TABLE deaths"), "is damaged"),
    "another program's": (replace_by_another_database, "not a Muster store"),
    "a newer format": (lambda store: edit(store, "PRAGMA user_version = 2"), "newer Muster"),
    "a newer record": (
        lambda store: edit(store, "INSERT INTO records VALUES ('later', 'key', x'80')"), "newer"),
    "a broken life": (
        lambda store: edit(store, "UPDATE records SET value = x'c1' WHERE kind = 'life'"),
        "damaged"),
    "a broken identity": (
        lambda store: edit(store, "UPDATE records SET value = x'80' WHERE kind = 'identity'"),
        "damaged"),
    "no identity": (
        lambda store: edit(store, "DELETE FROM records WHERE kind = 'identity'"), "damaged"),
}


def assert_refused_untouched(head, words):
    def files():
        paths = [path for path in head.state_dir.iterdir() if path.name != "lock"]
        return {path.name: path.read_bytes() for path in paths}

    before = files()
    # On another port, so that the join files would change if the head got as far as writing them.
    assert head.launch("--listen", "127.0.0.1:0").wait() == 1
    assert words in head.stderr and str(head.state_dir) in head.stderr
    assert files() == before


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_store_that_cannot_be_trusted_is_refused_and_untouched(head, damage):
    live_and_die(head, ["dead"])
    head.connect("agent").claim("alive")
    head.stop()
    harm, words = DAMAGE[damage]
    harm(head.state_dir / "store.db")
    assert_refused_untouched(head, words)


def test_a_log_whose_store_is_gone_is_refused_and_untouched(head):
    live_and_die(head, ["dead"])
    head.kill()
    (head.state_dir / "store.db").unlink()
    assert_refused_untouched(head, "is damaged")


def test_a_lost_join_file_is_written_again(head):
    before = head.join_file("agent").read_text()
    head.stop()
    head.join_file("agent").unlink()
    assert head.start().join_file("agent").read_text() == before
