"""A full disk kills nobody, and everything goes on once there is room."""

import shutil
import signal

import pytest

from harness import BRIEF_TIMEOUT, seconds_between, stays_true
from harness.disk import Disk
from harness.lives import ids_by_name, largest_labels, verdict

pytestmark = pytest.mark.threaded

FULL = "No space left on device"


def start_on_a_disk(cluster, **options):
    head = cluster.new_head(**options)
    disk = Disk(cluster, head.state_dir)
    head.start(**disk.inside)
    for join in disk.path.glob("*.join"):
        shutil.copy(join, head.state_dir)
    return head, disk


def health(cluster):
    return cluster.json("status", status=None)["head"]


def wait_until_unhealthy(head):
    head.wait_for(lambda: not health(head.cluster)["healthy"], "a failed write")
    assert FULL in health(head.cluster)["problem"]


def overflow(head, disk):
    """Fills the disk while the WAL holds more than the store has room for, and makes a change."""
    peer = head.connect("agent")
    life = peer.claim("bulky", largest_labels())
    disk.fill()
    peer.send("claim", **life, profile={"name": "bulky"})
    wait_until_unhealthy(head)


def test_under_a_head_it_stops_deaths_and_joins_but_not_heartbeats(cluster):
    head, disk = start_on_a_disk(cluster, timeout=BRIEF_TIMEOUT)
    watcher = cluster.watch()
    names = ["steady", "restarted", "victim", "leaver"]
    steady, restarted, victim, leaver = (cluster.start_agent(name) for name in names)
    lives = ids_by_name(cluster)
    overflow(head, disk)

    victim.kill()
    restarted.kill()
    restarted.launch("--labels", "changed=yes").wait_for_log("resumed as restarted")
    newcomer = cluster.new_agent("newcomer").launch()
    newcomer.wait_for_log(f"can take no new node.*{FULL}")
    assert FULL in cluster.cli("rotate", "user", status=1).stderr
    assert FULL in cluster.cli("status", status=None).stdout
    cluster.cli("backup", "rescue")
    leaver.signal(signal.SIGTERM)
    stays_true(lambda: not watcher.events("died"), BRIEF_TIMEOUT + 1, "judging nobody")
    leaver.wait_for_log("did not acknowledge the goodbye")
    assert seconds_between(victim.node()["last_seen"], steady.node()["last_seen"]) > BRIEF_TIMEOUT

    disk.make_room()
    newcomer.wait_until_alive()
    assert health(cluster)["healthy"]
    assert verdict(watcher.wait_for_event("died", "victim")["node"]) == ("crashed", "inferred")
    assert verdict(watcher.wait_for_event("died", "leaver")["node"]) == ("stopped", "declared")
    assert watcher.wait_for_event("updated", "restarted")["node"]["labels"]["changed"] == "yes"
    assert [steady.node()["id"], restarted.node()["id"]] == [lives["steady"], lives["restarted"]]
    assert head.stderr.count(FULL) == head.stderr.count("can be written again") == 1


@pytest.mark.parametrize("how", ["stop", "kill"])
@pytest.mark.parametrize("when", ["before", "while it is down"])
def test_a_head_starts_again_on_a_full_disk(cluster, how, when):
    head, disk = start_on_a_disk(cluster)
    agent = cluster.start_agent("a")
    life = agent.node()["id"]
    if when == "before":
        overflow(head, disk)
    getattr(head, how)()
    disk.fill()
    head.start(**disk.inside)

    agent.kill()
    agent.launch().wait_for_log(f"resumed as a, id {life}")
    assert "joined" in [event["type"] for event in cluster.json("events")]
    cluster.cli("backup", "rescue")
    disk.make_room()
    cluster.start_agent("b")
    assert health(cluster)["healthy"]
    lives = ids_by_name(cluster)
    assert lives["a"] == life
    head.kill()
    head.start(**disk.inside)
    assert ids_by_name(cluster) == lives


def test_under_an_agent_it_stops_neither_joining_nor_the_goodbye(cluster, head):
    watcher = cluster.watch()
    agent = cluster.new_agent("a", "--on-death", "echo heard of $MUSTER_NODE >&2")
    disk = Disk(cluster, agent.state_dir)
    disk.fill()
    agent.start(**disk.inside).wait_for_log(FULL)
    for name in ["b", "c"]:
        cluster.start_agent(name).stop()
        agent.wait_for_log(f"heard of {name}")

    agent.cli("leave", "--reason", "idle", **disk.inside)
    assert agent.wait() == 0
    assert verdict(watcher.wait_for_event("died", "a")["node"]) == ("idle", "declared")
    assert not list(disk.path.glob("*.tmp-*"))


def test_an_agent_saves_its_life_once_there_is_room(cluster, head):
    agent = cluster.new_agent("a")
    disk = Disk(cluster, agent.state_dir)
    disk.fill()
    life = agent.start(**disk.inside).node()["id"]
    disk.make_room()
    agent.wait_for((disk.path / "life").exists, "a saved life")
    agent.kill()
    agent.launch(**disk.inside).wait_for_log(f"resumed as a, id {life}")


def test_a_backup_to_a_full_disk_keeps_the_one_before(cluster, head):
    folder = cluster.new_path("backups")
    disk = Disk(cluster, folder)
    cluster.cli("backup", folder / "backup", **disk.inside)
    before = (disk.path / "backup").read_bytes()
    disk.fill()
    assert FULL in cluster.cli("backup", folder / "backup", status=1, **disk.inside).stderr
    assert sorted(path.name for path in disk.path.iterdir()) == ["backup", "filler"]
    assert (disk.path / "backup").read_bytes() == before


def test_a_withdrawal_waits_for_room_and_then_frees_its_lease(cluster):
    head, disk = start_on_a_disk(cluster)
    cluster.start_agent("a")
    lease = cluster.json("place")["lease"]
    overflow(head, disk)
    peer = head.connect("user")
    peer.request("release", key="0" * 32, lease=lease, missing=True)
    peer.beat()
    disk.make_room()
    assert peer.expect("page")["leases"][0]["state"] == "released"
    assert cluster.json("leases") == []
