"""The Python package's blocking calls."""

import logging
import math
import pickle
import stat
from datetime import datetime, timedelta, timezone

import pytest
import yaml

from harness import PATIENCE, wait_until
from harness.python import admin, client, muster, packages, pool  # noqa: F401

pytestmark = pytest.mark.plain

WORDS = "spot notice: café, 終了, 🛑"


def names(nodes):
    return [node.name for node in nodes]


def test_members_are_listed_by_text_and_by_dictionary(cluster, muster, admin, client):
    labels = {"gpu": "h100", "spot": ""}
    with muster.join("a", labels=labels, resources={"gpu": 1.5}, address="192.0.2.7", **admin) as a:
        with muster.join("b", labels={}, **admin):
            assert names(client.nodes()) == names(client.nodes({})) == ["a", "b"]
            assert names(client.nodes({"gpu": "!in(a100,h100)"})) == ["b"]
            assert names(client.wait(count=2)) == ["a", "b"]
        node, = client.nodes("gpu in (a100,h100)")
        assert (node.id, node.state, node.address) == (a.node.id, "alive", "192.0.2.7")
        assert labels.items() <= node.labels.items() and node.resources == {"gpu": 1.5}
        assert node.joined == datetime.fromisoformat(
            cluster.json("node", "a")["joined"].replace("Z", "+00:00"))
        assert node.death is node.drain is None and node in {node}
        assert node.version == muster.__version__

        a.update(labels={"gpu": "a100"})
        node, = client.wait({"gpu": "a100"}, timeout=PATIENCE)
        assert "spot" not in node.labels and node.resources == {"gpu": 1.5}
        status = client.status()
        assert (status.nodes.alive, status.deaths["stopped"], status.hold) == (1, 1, None)
        assert status.head.healthy and status.resources["gpu"].available == 1.5
        assert status.labels["gpu"].values == {"a100": 1} and client.stale_seconds is None


def test_a_lease_ends_with_its_nodes_last_words(muster, admin, client):
    with muster.join("trainer-3", labels={"gpu": "h100"}, **admin) as me:
        with client.place("gpu", prefer=["zone=eu-1"]) as lease:
            lease.check()
            me.leave(reason="preempted", message=WORDS)
            with pytest.raises(muster.NodeDied) as caught:
                lease.wait(PATIENCE)
            with pytest.raises(muster.NodeDied):
                lease.check()
    error = pickle.loads(pickle.dumps(caught.value))
    assert all(part in str(error) for part in ("trainer-3", "preempted", WORDS))
    assert error.node.death.expected and error.node.death.message == WORDS

    assert client.deaths(reason="preempted", since=timedelta(hours=1)) == [error.node]
    assert client.deaths(unexpected=True) == []
    assert client.deaths(since=datetime.now(timezone.utc) + timedelta(hours=1)) == []
    with muster.join("trainer-3", **admin):
        assert client.node("trainer-3").lives == (error.node,)


def test_placing(muster, admin, client):
    with muster.join("a", labels={"zone": "x"}, resources={"gpu": 1}, **admin), \
            muster.join("b", labels={"zone": "y"}, resources={"gpu": 1}, **admin):
        for prefer, name in [("zone=y", "b"), ({"zone": "x"}, "a"), (["tpu", {"zone": "y"}], "b")]:
            plan = client.place_detached(prefer=prefer, dry_run=True)
            assert (plan.lease, names(plan.nodes)) == (None, [name])
        with pytest.raises(muster.Impossible, match="tpu") as caught:
            client.place("tpu")
        assert pickle.loads(pickle.dumps(caught.value)).explanation["text"] == str(caught.value)

        lease = client.place("tpu", fallback="zone", count=2, spread="zone", resources="gpu=1")
        with pytest.raises(muster.Busy):
            client.place(resources={"gpu": 0.5}, wait=0.05)
        listed, = client.leases()
        assert (listed.id, sorted(listed.node_names)) == (lease.id, ["a", "b"])
        assert listed.request.resources == {"gpu": 1} and not listed.detached
        assert client.node("a").leases[0].id == lease.id and client.nodes()[0].lease_count == 1
        with pytest.raises(muster.TimedOut):
            lease.wait(0.01)
        client.release(lease.id)
        with pytest.raises(muster.LeaseEnded):
            lease.wait(PATIENCE)

        with muster.connect(**admin) as other:
            other.place(same="zone", pack=True, holder_timeout=math.inf)
            detached = other.place_detached(ttl=timedelta(hours=1))
        left, = client.leases()
        assert left.id == detached.lease and left.expires - left.since == timedelta(hours=1)


def test_draining(head, muster, client):
    with muster.join("a", join=head.join_file("agent")) as me:
        with pytest.raises(muster.TimedOut):
            me.wait_for_drain(0.01)
        with client.place() as lease:
            assert names(client.drain(me.node, message=WORDS, deadline=3600)) == ["a"]
            assert me.wait_for_drain(PATIENCE).message == WORDS
            assert lease.wait_for_change(PATIENCE)[0].drain.reason == "maintenance"
            with pytest.raises(muster.TimedOut):
                client.wait_vacant(timeout=0.05)
        client.wait_vacant(timeout=PATIENCE)
        assert names(client.undrain(selector={"muster/name": "a"}).nodes) == ["a"]
        me.drain(reason="preempted")
        assert client.node("a").drain.reason == "preempted"
        me.undrain()
        with pytest.raises(muster.Refused):
            me.client.drain("a")
        client.drain("a")
    assert client.node("a").death.reason == "maintenance"
    assert client.undrain("a").away == ["a"]
    assert names(client.nodes(missing=True)) == ["a"]
    client.forget("a")
    assert client.nodes(missing=True) == [] and names(client.nodes(all=True)) == ["a"]


def test_watching(muster, admin, client):
    with muster.join("a", **admin) as me, client.watch(snapshot=True) as watch:
        assert names(next(watch).nodes) == ["a"] and next(watch).type == "ready"
        start = watch.cursor
        with pytest.raises(muster.TimedOut):
            watch.next(0)
        me.leave(message=WORDS)
        for died in watch:
            watch.close()
    assert (died.type, died.node.death.message) == ("died", WORDS)
    assert list(client.events(after=start)) == [died]
    assert [event.type for event in client.events("muster/name=a")][-2:] == ["joined", "died"]
    assert client.watch(after=start, deaths_only=True).next(PATIENCE) == died


def test_backup_and_rotation(cluster, head, muster, client):
    path = cluster.folder / "backup"
    client.backup(path)
    assert path.stat().st_size > 0 and stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(muster.Failed, match="nowhere"):
        client.backup(cluster.folder / "nowhere" / "backup")
    old = head.join("viewer")
    new = yaml.load(client.rotate("viewer", grace=0), yaml.BaseLoader)
    assert new == head.join("viewer") != old


def test_bad_arguments_say_what_is_wrong(muster, admin, client):
    for kind, words, call in [
        (muster.Invalid, "bad key", lambda: muster.join("a", labels={"bad key": "v"}, **admin)),
        (muster.Invalid, "key", lambda: muster.join("a", labels={"": "v"}, **admin)),
        (muster.Invalid, "NUL", lambda: muster.join("a", labels={"k": "v\0w"}, **admin)),
        (muster.Invalid, "name", lambda: muster.join("", **admin)),
        (muster.Invalid, "absent", lambda: muster.connect(join="/absent")),
        (muster.Invalid, "gpu", lambda: client.nodes("gpu in (")),
        (muster.Invalid, "NUL", lambda: client.nodes("gpu\0,zone")),
        (muster.Invalid, "UTF-8", lambda: client.node("\udc80")),
        (muster.Invalid, "asleep", lambda: client.nodes(state="asleep")),
        (muster.Invalid, "count", lambda: client.wait(count=2**63)),
        (muster.Invalid, "timeout", lambda: client.nodes(timeout=-1)),
        (muster.Invalid, "ttl", lambda: client.place(ttl=math.nan)),
        (muster.Invalid, "gpu", lambda: client.place(resources={"gpu": -1})),
        (muster.Invalid, "selector", lambda: client.drain(selector={})),
        (muster.NotFound, "nobody", lambda: client.node("nobody")),
        (TypeError, "'cores' in labels", lambda: muster.join("a", labels={"cores": 8}, **admin)),
        (TypeError, "selector", lambda: client.nodes(False)),
        (TypeError, "wait", lambda: client.place(wait="5s")),
        (TypeError, "another process", lambda: pickle.dumps(client)),
    ]:
        with pytest.raises(kind, match=words) as caught:
            call()
        copy = pickle.loads(pickle.dumps(caught.value))
        assert (type(copy), str(copy)) == (kind, str(caught.value))


def test_closing_ends_what_other_threads_wait_for(muster, admin, client, pool):
    me = muster.join("a", **admin)
    own = me.client
    lease, watch = own.place(), own.watch()
    waits = [
        pool.submit(own.wait, "absent"), pool.submit(list, watch), pool.submit(lease.wait),
        pool.submit(me.wait_for_drain), pool.submit(own.place, "absent", wait=math.inf),
    ]
    wait_until(lambda: client.leases(waiting=True))
    for closing in [pool.submit(me.close) for _ in range(3)]:
        closing.result(PATIENCE)
    assert [type(wait.exception(PATIENCE)) for wait in waits] == [muster.Cancelled] * 5
    assert client.leases() == [] and client.node("a").death.reason == "stopped"
    for use in (own.nodes, own.place, own.watch, watch.next, lease.wait, me.leave, me.update):
        with pytest.raises(muster.Cancelled, match="closed"):
            use()
    lease.close()
    assert me.closed and me.node.name == "a"


def test_threads_share_a_client(muster, admin, client, pool):
    def work(_):
        with client.place(resources={"slot": 1}, wait=PATIENCE) as lease:
            return lease.id

    with muster.join("a", resources={"slot": 2}, **admin):
        assert len(set(pool.map(work, range(40), timeout=PATIENCE))) == 40
        assert client.leases() == []


def test_a_call_a_watch_and_a_lease_outlive_the_head(head, muster, admin, client, pool, caplog):
    caplog.set_level(logging.INFO, "muster")
    with muster.join("a", **admin) as me, client.place() as lease, client.watch() as watch:
        assert watch.next(PATIENCE).type == "ready"
        waiting = pool.submit(client.wait, "late")
        head.kill()
        wait_until(lambda: client.stale_seconds)
        wait_until(lambda: any(record.levelname == "WARNING" for record in caplog.records))
        asked = pool.submit(client.leases)
        head.start()
        assert [listed.id for listed in asked.result(PATIENCE)] == [lease.id]
        me.update(labels={"late": "yes"})
        assert names(waiting.result(PATIENCE)) == ["a"]
        me.leave("preempted")
        with pytest.raises(muster.NodeDied):
            lease.wait(PATIENCE)
        story = []
        while "died" not in story:
            if (event := watch.next(PATIENCE)).node:
                story.append(event.type)
        assert story.count("updated") == 1 and "joined" not in story


def test_blocking_calls_wait_behind_a_full_queue(head, muster, admin, pool):
    head.kill()
    with muster.connect(queue_limit=1, **admin) as client:
        calls = [pool.submit(client.nodes) for _ in range(8)]
        wait_until(lambda: all(call.running() for call in calls))
        head.start()
        assert [call.result(PATIENCE) for call in calls] == [[]] * 8


def test_the_reconnect_timeout_runs_out(head, muster, admin):
    head.kill()
    with muster.connect(reconnect_timeout=0.2, **admin) as client:
        for call in (client.nodes, client.place, client.watch().next):
            with pytest.raises(muster.Unreachable, match=head.address):
                call()
        with pytest.raises(ConnectionError):
            muster.join("a", reconnect_timeout=0.2, **admin)
        with pytest.raises(TimeoutError, match="not joined yet"):
            muster.join("a", timeout=0.05, **admin)
        head.start()
        wait_until(lambda: client.stale_seconds is None)
        assert client.nodes(all=True) == []
