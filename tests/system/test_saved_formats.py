"""What an earlier version wrote still opens. saved/README.md describes the files."""

import base64
import json
import shutil
from pathlib import Path

import msgpack
import pytest

from harness.etcd import Etcd
from harness.lives import verdict
from harness.tokens import listed

SAVED = Path(__file__).parent / "saved/1"


def holds(new, old):
    """Whether JSON says all that it used to. It may say more."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(k in new and holds(new[k], old[k]) for k in old)
    return new == old


@pytest.mark.parametrize("source", ["store.db", "backup"])
def test_a_cluster_goes_on_from_the_first_formats(cluster, source):
    head = cluster.new_head("--tls", "on")
    events = json.loads((SAVED / "events.json").read_text())
    if source == "backup":
        head.start("--restore", SAVED / source)
        events = [{key: event[key] for key in event.keys() - {"cursor"}} for event in events]
    else:
        cluster.write(head.state_dir / source, (SAVED / source).read_bytes())
        head.start()

    now = cluster.json("events", "--join", SAVED / "admin.join", "--head", head.address)
    assert len(now) >= len(events) and all(map(holds, now, events))
    lives = {event["node"]["name"]: event["node"] for event in events if event["node"]}
    assert holds(cluster.json("node", "gone"), lives["gone"])
    assert cluster.json("node", "killed")["state"] == "suspect"
    assert cluster.json("status")["deaths"]["preempted"] == 1

    cluster.write("boot/proc/sys/kernel/random/boot_id", (SAVED / "boot_id").read_bytes())
    flags = ["--join", SAVED / "agent.join", "--head", head.address, "--sysroot", "boot"]
    resumer = cluster.new_agent("resumer", *flags, "--on-death", "echo $MUSTER_NODE died >&2")
    leaver = cluster.new_agent("leaver", *flags)
    for agent in [leaver, resumer]:
        shutil.copytree(SAVED / agent.name, agent.state_dir)

    leaver.launch().wait_for_log("joined as leaver")
    left = cluster.json("node", lives["leaver"]["id"])
    assert (*verdict(left), left["death"]["message"]) == ("idle", "declared", "no work")
    resumer.launch().wait_for_log(f"resumed as resumer, id {lives['resumer']['id']}")
    if source == "store.db":
        resumer.wait_for_log("leaver died")
        assert "gone died" not in resumer.stderr


def test_conditions_and_faults_go_on_from_their_first_format(cluster):
    saved = SAVED / "health"
    cluster.new_head("--quarantine", "1/100y").start("--restore", saved / "backup")
    cluster.write("boot/proc/sys/kernel/random/boot_id", (SAVED / "boot_id").read_bytes())
    agent = cluster.new_agent("sick", "--sysroot", "boot")
    cluster.write(agent.state_dir / "conditions", (saved / "conditions").read_bytes())
    conditions = agent.start().node()["conditions"]
    assert [(each["name"], each["source"]) for each in conditions] == [
        ("repeat-offender", "head"), ("gpu", "self"), ("rma", "operator")]
    assert "gpu was failing: off the bus" in conditions[0]["message"]


def test_tokens_labels_and_groups_go_on_from_their_first_format(cluster):
    saved = SAVED / "access"
    head = cluster.new_head("--tls=on").start("--restore", saved / "backup")
    now = listed(cluster)
    for token in json.loads((saved / "tokens.json").read_text()):
        forgotten = token["revoked"] and token["name"] not in now  # as it is after 30 days
        assert forgotten or holds(now[token["name"]], token)
    [group] = cluster.json("groups")
    assert holds(group["ended"][-1], json.loads((saved / "groups.json").read_text())[0]["ended"][0])

    # The join file is from before the rotation, and its enrolment token is used up.
    cluster.write("boot/proc/sys/kernel/random/boot_id", (SAVED / "boot_id").read_bytes())
    flags = ["--head", head.address, "--sysroot", "boot"]
    enrolled = cluster.new_agent("enrolled", "--join", saved / "rollout.join", *flags)
    shutil.copytree(saved / "enrolled", enrolled.state_dir)
    enrolled.launch().wait_for_log("resumed as enrolled")
    assert enrolled.node()["labels"]["rack"] == "repair"

    renamed = cluster.new_agent("new", "--join", saved / "agent.join", *flags)
    shutil.copytree(saved / "old", renamed.state_dir)
    assert renamed.start().node()["drain"]["message"] == "RMA"


def test_a_lease_and_drains_go_on_from_the_first_etcd_store(cluster):
    saved = SAVED / "etcd"
    etcd = Etcd(cluster).start()
    for key, value in json.loads((saved / "keys.json").read_text()).items():
        assert etcd.members[0].call("kv/put", key=base64.b64encode(key.encode()).decode(),
                                    value=value).get("header")
    head = etcd.start_head()

    events, now = json.loads((saved / "events.json").read_text()), cluster.json("events")
    assert len(now) >= len(events) and all(map(holds, now, events))
    [lease] = cluster.json("leases")
    assert holds(lease, *json.loads((saved / "leases.json").read_text()))
    assert [verdict(node) for node in cluster.json("deaths")] == [("maintenance", "declared")]
    drain = cluster.start_agent("away").node()["drain"]
    assert drain["inherited"] and drain["message"] == "new disk"

    # With the head away, the agent has only its own files to go by.
    head.stop()
    cluster.write("boot/proc/sys/kernel/random/boot_id", (SAVED / "boot_id").read_bytes())
    drainer = cluster.new_agent("drainer", "--sysroot", "boot", "--on-drain", "false")
    shutil.copytree(saved / "drainer", drainer.state_dir)
    drainer.launch().wait_for_log("draining as")
    drain = drainer.cli("self", "--json").json["drain"]
    assert (drain["message"], drain["hook"]) == ("new kernel", "succeeded")
    head.start()
    drainer.wait_for_log(f"resumed as drainer, id {lease['nodes'][0]['id']}")


def test_the_autoscaler_goes_on_from_the_first_ledger(cluster):
    head = cluster.new_head()
    cluster.write(head.state_dir / "store.db", (SAVED / "store.db").read_bytes())
    head.start()
    folder = shutil.copytree(SAVED / "autoscaler", cluster.folder / "autoscaler")
    old = msgpack.unpackb((folder / "ledger").read_bytes())

    autoscaler = cluster.spawn_cli("autoscaler", "--config", folder / "cluster.yaml")
    autoscaler.wait_for_log("with 2 machines recorded")
    assert autoscaler.stop() == 0
    new = msgpack.unpackb((folder / "ledger").read_bytes())
    assert str(folder) in new["settings"], "it was not written again"
    assert new["cluster"] == old["cluster"] == cluster.json("status")["cluster"]
    for part in ["machines", "lessons"]:
        assert len(new[part]) == len(old[part]) and all(map(holds, new[part], old[part]))

    cluster.run("muster", "down", folder / "cluster.yaml", "--force")
    names = {machine["group"]: machine["name"] for machine in old["machines"]}
    assert sorted((folder / "terminated").read_text().splitlines()) == [
        f"{names['hangs']} muster/group=hangs",
        f"{names['joins']} gpu=h100,muster/group=joins gpu=2.5",
    ]
