"""Groups of processes: who is in each generation, and why it ends."""

import asyncio
import signal

import pytest

from harness import BRIEF_TIMEOUT, HEARTBEAT, PATIENCE, stays_true, wait_until
from harness.etcd import Etcd
from harness.python import admin, client, muster, packages, script  # noqa: F401
from harness.tokens import ask, create, read

# flake8: noqa: F811

pytestmark = pytest.mark.plain

MEMBER = """
    import json
    with muster.connect(join={join!r}, head={head!r}, reconnect_timeout=600) as cluster:
        with cluster.join_group("job", node={node!r}, payload="at {node}", **{rules!r}) as group:
            while True:
                info = group.next()
                print(json.dumps([info.generation, info.rank, [m.node for m in info.members]]))
"""


class Job:
    """Agents, and a process on each that is in the group "job"."""

    def __init__(self, cluster, script, **rules):
        self.cluster, self._script, self._rules = cluster, script, rules
        self.agents, self.members = {}, {}

    def add(self, names, head=None):
        for name in names:
            self.agents[name] = self.cluster.start_agent(name)
            join = str(self.cluster.head.join_file("user"))
            member = self.members[name] = self._script(
                MEMBER.format(join=join, head=head, node=name, rules=self._rules))
            member.wait_for(lambda: member.json_lines, "its first news")
        return self

    def listed(self):
        return self.cluster.json("groups", "job")[0]

    def expect(self, generation, names):
        """Every member has heard of the same list. Returns how the generation before ended."""
        for rank, name in enumerate(names):
            member = self.members[name]
            member.wait_for(lambda: member.json_lines[-1] == [generation, rank, list(names)],
                            f"generation {generation}")
        return next(iter(self.listed()["ended"]), None)

    def stays(self, generation, seconds):
        stays_true(lambda: (self.listed()["state"], self.listed()["generation"])
                   == ("running", generation), seconds)


def told(end):
    return end["reason"], end["node"], end["message"]


def test_a_spare_takes_the_place_of_a_member_that_is_killed(cluster, head, script):
    assert cluster.json("groups") == [] and "no groups" in cluster.cli("groups").stderr
    job = Job(cluster, script, min=2, max=2).add("abc")
    assert job.expect(1, "ab") is None
    [spare] = job.listed()["spares"]
    assert (spare["node"], spare["waiting"]) == ("c", "the group is full")

    job.members["a"].kill()
    assert told(job.expect(2, "bc")) == (
        "disconnected", "a", "the member on a closed its connection without leaving")
    member = job.listed()["members"][0]
    node = job.agents["b"].node()
    assert (member["payload"], member["node_id"], member["address"]) == (
        "at b", node["id"], node["address"])
    assert cluster.json("deaths") == []
    shown = cluster.cli("groups", "job", role="viewer").stdout
    assert "running" in shown and "at c" in shown and "disconnected" in shown
    csv = cluster.cli("groups", "-o", "csv", "--columns", "name,members,reason").stdout
    assert csv.replace('"', "").split() == ["name,members,reason", "job,2,disconnected"]


def test_a_drain_a_failing_condition_and_a_death_reach_the_member(cluster, head, script):
    job = Job(cluster, script, min=1, max=2, last_call=600).add("ab")
    job.expect(1, "ab")
    cluster.cli("drain", "a", "--message", "new firmware", "--deadline", "1h")
    end = job.expect(2, "b")
    assert told(end) == ("drained", "a", "node a is draining (maintenance): new firmware")
    assert end["deadline"] == job.agents["a"].node()["drain"]["deadline"]
    assert job.listed()["spares"][0]["waiting"] == end["message"]
    cluster.cli("undrain", "a")
    assert job.expect(3, "ba")["reason"] == "grown"

    job.agents["b"].cli("condition", "gpu", "failing", "--self", "--message", "it fell off the bus")
    assert told(job.expect(4, "a")) == (
        "failing", "b", "on node b, gpu is failing: it fell off the bus")
    job.agents["b"].cli("condition", "gpu", "ok", "--self")
    job.expect(5, "ab")

    job.agents["a"].cli("leave", "--reason", "preempted", "--message", "spot notice")
    assert told(job.expect(6, "b")) == ("died", "a", "node a was preempted (expected): spot notice")
    job.agents["a"].start()
    job.expect(7, "ba")


def test_a_spare_that_is_left_alone_waits_for_no_last_call(cluster, head, script):
    job = Job(cluster, script, min=1, max=2, last_call=600).add("abc")
    job.expect(1, "ab")
    cluster.cli("drain", "a", "b")
    assert job.expect(2, "c")["message"].endswith("(maintenance); and 1 more dropped out")


def test_a_frozen_member_is_dropped_and_comes_back_as_a_spare(cluster, head, script):
    job = Job(cluster, script, min=1, max=2, last_call=600).add("ab")
    job.expect(1, "ab")
    job.members["a"].pause()
    assert told(job.expect(2, "b")) == ("silent", "a", "the member on a has gone silent")
    job.members["a"].resume()
    job.expect(3, "ba")


def test_a_tolerance_outlasts_a_pause_and_a_broken_connection(cluster, head, script):
    relay = cluster.relay()
    job = Job(cluster, script, min=1, max=2, last_call=600, tolerance=PATIENCE)
    job.add("a").add("b", relay.address).expect(1, "ab")
    job.members["a"].pause()
    relay.hang_up()
    relay.resume()
    job.stays(1, 4 * HEARTBEAT)
    job.members["a"].resume()
    # It does not put off one that says that it leaves.
    job.members["a"].signal(signal.SIGINT)
    assert told(job.expect(2, "b")) == ("left", "a", "the member on a has left")


def test_a_head_that_hears_none_of_them_drops_nobody(cluster, head, script):
    relay = cluster.relay()
    job = Job(cluster, script, min=1, max=2, last_call=600).add("ab", relay.address)
    job.expect(1, "ab")
    relay.pause()
    job.stays(1, 5 * HEARTBEAT)
    relay.resume()
    job.stays(1, 4 * HEARTBEAT)


def test_a_restart_of_the_head_or_of_an_agent_ends_no_generation(cluster, head, script):
    job = Job(cluster, script, min=1, max=2, last_call=600).add("abc")
    job.expect(1, "ab")
    job.agents["a"].signal(signal.SIGUSR2)
    job.agents["a"].wait()
    head.kill()
    head.start()
    job.stays(1, 4 * HEARTBEAT)
    job.agents["a"].start()
    wait_until(lambda: job.listed()["spares"])
    job.members["a"].kill()
    assert job.expect(2, "bc")["generation"] == 1


def test_a_member_that_dies_while_the_head_is_away_is_dropped(cluster, script):
    head = cluster.start_head(timeout=BRIEF_TIMEOUT)
    job = Job(cluster, script, min=1, max=2, last_call=600).add("ab")
    job.expect(1, "ab")
    head.kill()
    job.members["a"].kill()
    head.start()
    assert job.expect(2, "b")["reason"] == "silent"


def test_generations_go_on_rising_after_a_failover(cluster, script):
    etcd = Etcd(cluster).start()
    leader, standby = etcd.start_head(), etcd.start_head()
    job = Job(cluster, script, min=1, max=2, last_call=600)
    job.add("ab", f"{leader.address},{standby.address}").expect(1, "ab")
    told_before = [len(member.json_lines) for member in job.members.values()]
    leader.stop()
    cluster.head = standby
    for member, count in zip(job.members.values(), told_before):
        member.wait_for(lambda: len(member.json_lines) > count, "news from the new head")
    assert job.expect(1, "ab") is None
    job.members["a"].kill()
    job.expect(2, "b")


def test_generations_rise_even_when_the_store_is_restored(cluster, head, script, client):
    job = Job(cluster, script, min=2).add("ab")
    job.expect(1, "ab")
    backup = cluster.new_path("backup")
    cluster.cli("backup", backup)
    for generation in (2, 3):
        client.regroup("job")
        job.expect(generation, "ab")
    head.kill()
    head.state_dir.rename(cluster.new_path("old"))
    head.start("--restore", backup)
    assert job.expect(4, "ab")["message"] == "the head's store is older than the group"


def next_where(group, condition):
    while not condition(info := group.next(PATIENCE)):
        pass
    return info


def test_fewer_than_the_most_begin_after_the_last_call(cluster, head, client):
    cluster.start_agent("a", "--labels", "gpu=h100")
    cluster.start_agent("b")
    rules = {"min": 1, "max": 3, "last_call": 1, "selector": "gpu"}
    with client.join_group("job", node="a", **rules) as a, \
            client.join_group("job", node="b", **rules) as b, \
            client.join_group("job", node="nowhere", **rules) as lost:
        first = a.next(PATIENCE)
        assert (first.rank, first.spares[0].waiting) == (None, "it joins after the last call")
        info = next_where(a, lambda info: info.rank == 0)
        assert (info.generation, len(info.members), info.spare_count) == (1, 1, 2)
        assert b.next(PATIENCE).spares[0].waiting == 'node b does not match "gpu"'
        assert lost.next(PATIENCE).spares[0].waiting == "no living node is called nowhere"

        cluster.cli("label", "b", "gpu=a100")
        assert next_where(b, lambda info: info.rank == 1).generation == 2
        cluster.cli("label", "b", "gpu-")
        assert next_where(a, lambda info: info.generation == 3).ended[0].reason == "unmatched"


def test_a_generation_is_ended_once_and_closing_sends_all_away(cluster, head, muster, client):
    cluster.start_agent("a")
    with client.join_group("job", node="a") as member, client.join_group("job", node="a") as spare:
        next_where(member, lambda info: info.rank == 0)
        for _ in range(2):
            client.regroup("job", generation=1, message="a worker failed")
        client.regroup("job", generation=1, close=True)
        [info] = client.groups()
        assert (info.generation, [end.message for end in info.ended]) == (2, ["a worker failed"])

        client.regroup("job", close=True, message="done")
        for group in (member, spare):
            with pytest.raises(muster.NotFound, match="the group job was closed: done"):
                next_where(group, lambda info: False)
    assert client.groups("job")[0].state == "idle"
    with client.join_group("job", node="a", min=2) as forming:
        forming.next(PATIENCE)
        client.regroup("job", close=True, message="cancelled")
        with pytest.raises(muster.NotFound, match="was closed: cancelled$"):
            forming.next(PATIENCE)
    with client.join_group("job", node="a") as again:
        assert next_where(again, lambda info: info.rank == 0).generation == 3


def test_a_spare_that_was_away_hears_that_the_group_was_closed(cluster, head, muster, client):
    relay = cluster.relay()
    with muster.connect(join=head.join_file("user"), head=relay.address) as away:
        spare = away.join_group("job", node="a")
        spare.next(PATIENCE)
        relay.black_hole()
        client.regroup("job", close=True)
        relay.hang_up()
        relay.resume()
        with pytest.raises(muster.NotFound, match="was closed"):
            next_where(spare, lambda info: False)


def test_a_member_that_never_reads_keeps_its_place_and_can_leave_while_the_head_is_away(
        cluster, head, muster, client):
    cluster.start_agent("a")
    group = client.join_group("job", node="a")
    for generation in range(1, 13):
        wait_until(lambda: client.groups("job")[0].generation == generation)
        client.regroup("job")
    wait_until(lambda: client.groups("job")[0].generation == 13)
    head.stop()
    head.start()
    with client.join_group("job", node="a") as spare:
        info = spare.next(PATIENCE)
        assert (info.generation, info.rank) == (13, None)
        head.kill()
        with pytest.raises(muster.TimedOut):
            group.leave(0.1)
        head.start()
        assert next_where(spare, lambda info: info.rank == 0).ended[0].reason == "left"


def test_a_member_cannot_use_up_the_generations(head):
    peer = head.connect("user")
    peer.send("request", id=1, op="group", key="a" * 32, name="job", node="a", seen=1 << 48)
    assert "has not had that many generations" in peer.expect("error")["message"]


@pytest.mark.parametrize("arguments, message", [
    ({"name": "a b"}, '"a b" is no name for a group'),
    ({"min": 3, "max": 2}, "max of 2 is below its min of 3"),
    ({"max": 1025}, "up to 1024 members"),
    ({"payload": "x" * 257}, "up to 256 bytes, not 257"),
    ({"node": "a,b"}, "the node name"),
])
def test_bad_arguments_are_refused_by_the_library_and_by_the_head(
        head, muster, client, arguments, message):
    with pytest.raises(muster.Invalid, match=message):
        client.join_group(**{"name": "job", **arguments})
    peer = head.connect("user")
    peer.send("request", id=1, op="group", key="a" * 32,
              **{"name": "job", "node": "a", **arguments})
    assert message in peer.expect("error")["message"]


def test_a_group_has_one_owner_and_one_set_of_rules(cluster, head, muster, client):
    def connect(name, role="user"):
        join = cluster.write(name, client.create_token(name, role).join_file)
        return cluster.closing(muster.connect(join=join))

    ana, bob, viewer = connect("ana"), connect("bob"), connect("eve", "viewer")
    assert ana.join_group("job", min=2).next(PATIENCE).actor == "ana"
    for attempt, message in [
        (lambda: bob.join_group("job", min=2).next(PATIENCE), "the group job is ana's"),
        (lambda: bob.regroup("job", close=True), "the group job is ana's"),
        (lambda: ana.join_group("job", min=3).next(PATIENCE), "has min 2, max 2, last call 5s"),
        (lambda: viewer.join_group("other").next(PATIENCE), "user.join"),
    ]:
        with pytest.raises(muster.Refused, match=message):
            attempt()
    assert "there is no group" in cluster.cli("groups", "other", status=1).stderr


def test_a_dropped_groups_generations_are_not_used_again(cluster, head, muster, client, admin):
    cluster.start_agent("a")
    with client.join_group("first", node="a") as group:
        next_where(group, lambda info: info.rank == 0)
        client.regroup("first", close=True)

    async def fill(lane):
        async with muster.aio.connect(**admin) as cluster:
            for number in range(lane, 1024, 32):
                async with cluster.join_group(f"g{number}", node="a") as group:
                    await group.next(PATIENCE)

    async def fill_all():
        await asyncio.gather(*map(fill, range(32)))

    asyncio.run(fill_all())
    names = [group.name for group in client.groups()]
    assert names == sorted(f"g{number}" for number in range(1024))
    head.stop()
    head.start()
    with client.join_group("first", node="a") as group:
        assert next_where(group, lambda info: info.rank == 0).generation > 1


@pytest.mark.parametrize("end, held_up", [
    ({"member": "a" * 32}, 1), ({"member": "a" * 32}, 3), ({"close": True}, 1),
], ids=["left", "left-while-dialling", "closed"])
def test_a_request_that_was_held_up_on_an_old_connection_seats_nobody(cluster, head, end, held_up):
    cluster.start_agent("a")
    old, new = head.connect("user"), head.connect("user")
    new.request("group", key="a" * 32, name="job", node="a", copy=2)
    wait_until(lambda: [group["state"] for group in cluster.json("groups")] == ["running"])
    head.connect("user").request("regroup", key="b" * 32, name="job", **end)
    wait_until(lambda: not cluster.json("groups")[0]["members"])
    old.request("group", key="a" * 32, name="job", node="a", copy=held_up)
    assert old.expect("error")["id"] == 1
    assert cluster.json("groups")[0]["generation"] == 1


def test_a_member_that_left_before_its_request_arrived_gets_no_seat(cluster, head):
    old, new = head.connect("user"), head.connect("user")
    new.request("regroup", key="b" * 32, name="job", member="a" * 32)
    assert new.expect("error")["code"] == "not-found"
    old.request("group", key="a" * 32, name="job", node="a", copy=1)
    assert old.expect("error")["id"] == 1
    assert cluster.json("groups") == []


@pytest.mark.parametrize("named", ["job", "another"])
def test_another_token_cannot_say_that_a_member_has_left(cluster, head, named):
    ana, bob = head.connect("user"), head.connect()
    bob.hello(read(create(cluster, "bob", "user")))
    assert ask(ana, "group", name="job", node="a")[0] == "page"
    ask(bob, "regroup", name=named, member="a" * 32)
    assert ask(ana, "group", key="a" * 32, name="job", node="b")[0] == "page"
