"""Only a join file lets anyone in, and only as far as its role goes."""

import re
import shutil
import socket
import stat
from pathlib import Path

import pytest

from harness import PATIENCE, Machine
from harness.lives import ids_by_name, new_life

ROLES = ["agent", "viewer", "user", "admin"]
READERS = {"viewer", "user", "admin"}
ALLOWED = {
    "status": READERS, "nodes": READERS, "node": READERS, "deaths": READERS, "wait": READERS,
    "events": set(ROLES), "watch": set(ROLES), "backup": {"admin"}, "rotate": {"admin"},
}
EITHER_WAY = pytest.mark.parametrize("tls", ["off", "on"], ids=["plain", "tls"])


def start_on(cluster, machine, *flags):
    """A head in the machine's own network. Returns it and options for `muster` there."""
    head = cluster.spawn("muster-head", "--state-dir", "head", *flags, **machine.root)
    head.wait_for_log("listening on ")
    return head, {**machine.root, "env": {"MUSTER_JOIN": cluster.folder / "head/admin.join"}}


def assert_refused(cluster, join, words, *flags, status=1):
    """A command fails with those words; an agent says them, and goes on trying."""
    command = cluster.run("muster", "nodes", "--join", join, *flags, status=None)
    assert re.search(words, command.stderr)
    assert command.status == status
    agent = cluster.new_agent("a", "--join", join, "--on-death", "echo heard >&2", *flags).launch()
    agent.wait_for_log(f"{words}.*still trying")
    assert cluster.json("nodes") == []
    return agent


@pytest.mark.threaded
@pytest.mark.parametrize("flags, tls", [([], False), (["--tls", "on"], True)], ids=["auto", "on"])
def test_on_loopback_tls_is_off_unless_asked_for(cluster, flags, tls):
    head = cluster.start_head(*flags)
    cluster.start_agent("a")
    assert cluster.json("status")["head"]["tls"] == tls
    assert ("certificate" in head.join("agent")) == tls


@pytest.mark.parametrize("listen, host", [
    ("192.0.2.1:7461", "192.0.2.1"), ("[2001:db8::1]:7461", "2001:db8::1"),
    ("[::]:7461", "192.0.2.1"), (":7461", "2001:db8::1"),
], ids=["ipv4", "ipv6", "wildcard-ipv4", "wildcard-ipv6"])
def test_off_loopback_tls_is_on_and_one_copied_file_is_the_whole_set_up(cluster, listen, host):
    machine = Machine(cluster)
    if cluster.run("ip", "address", "add", "2001:db8::1", "dev", "lo", "nodad",
                   status=None, **machine.root).status:
        pytest.skip("this kernel has no IPv6")
    cluster.run("ip", "address", "add", "192.0.2.1", "dev", "lo", **machine.root)
    advertise = ["--advertise", f"[{host}]" if ":" in host else host] * (host not in listen)
    _, admin = start_on(cluster, machine, "--listen", listen, *advertise)

    copy = shutil.copy(cluster.folder / "head/agent.join", cluster.folder / "copy.join")
    cluster.spawn("muster-agent", "--name", "a", "--join", copy, **machine.root)
    cluster.cli("wait", **admin)
    assert cluster.json("node", "a", **admin)["address"] == host
    assert cluster.json("status", **admin)["head"]["tls"]


def test_turning_tls_off_beyond_loopback_is_warned_of(cluster):
    head, _ = start_on(cluster, Machine(cluster), "--listen", "0.0.0.0:7461", "--tls", "off")
    assert "secrets cross the network in the clear" in head.stderr


def test_ipv6_loopback_needs_no_tls(cluster):
    machine = Machine(cluster)
    if "::1" not in cluster.run("ip", "address", **machine.root).stdout:
        pytest.skip("this kernel has no IPv6")
    _, admin = start_on(cluster, machine, "--listen", "[::1]:0")
    cluster.spawn("muster-agent", "--name", "a", **admin)
    cluster.cli("wait", **admin)
    assert cluster.json("node", "a", **admin)["address"] == "::1"
    assert not cluster.json("status", **admin)["head"]["tls"]


def test_over_tls_the_secret_is_not_sent_in_the_clear(cluster):
    """The listener stands where the head would, and hears all that is said before it answers."""
    head = cluster.start_head("--tls", "on")
    listener = cluster.closing(socket.create_server(("127.0.0.1", 0)))
    cluster.new_agent("a", "--head", "%s:%d" % listener.getsockname()).launch()
    listener.settimeout(PATIENCE)
    first = cluster.closing(listener.accept()[0]).recv(65536)
    assert first.startswith(b"\x16\x03")
    assert head.join("agent")["secret"].encode() not in first


@pytest.mark.parametrize("role", ROLES)
def test_each_role_may_ask_for_exactly_its_own_operations(head, role):
    head.connect("agent").claim("a")
    for op, allowed in ALLOWED.items():
        peer = head.connect(role)
        peer.request(op, node="a", role="viewer", grace=60000, key="0" * 32)
        type, answer = peer.receive()
        assert type == ("page" if role in allowed else "error"), op
        if type == "error":
            assert answer["code"] == "refused"
            assert re.fullmatch(
                f"the {role} role may not ask for {op}: use the head's (viewer|admin).join",
                answer["message"])


@pytest.mark.parametrize("role", ["viewer", "user"])
def test_a_reader_cannot_speak_for_a_life_even_with_its_secret(cluster, head, role):
    life = head.connect("agent").claim("a")
    peer = head.connect(role)
    for type, fields in [("claim", new_life()), ("goodbye", life), ("report", life)]:
        peer.send(type, **fields, profile={"name": "b"})
        assert f"the {role} role may not join" in peer.expect("refused")["message"]
    assert ids_by_name(cluster) == {"a": life["id"]}


def test_an_agent_speaks_only_for_its_own_life(cluster, head):
    life = head.connect("agent").claim("a")
    peer = head.connect("agent")
    own = peer.claim("b")
    for type in ["claim", "goodbye", "report"]:
        peer.send(type, **{**life, "secret": own["secret"]}, profile={"name": "a"})
        assert "belongs to another node" in peer.expect("refused")["message"]
    assert ids_by_name(cluster) == {"a": life["id"], "b": own["id"]}


def test_the_role_comes_from_the_secret_and_not_from_the_file(cluster, head):
    text = head.join_file("viewer").read_text().replace("role: viewer", "role: admin")
    failed = cluster.cli("backup", "copy", "--join", cluster.write("forged.join", text), status=1)
    assert "the viewer role may not ask for backup" in failed.stderr
    assert not list(cluster.folder.glob("copy*"))


@pytest.mark.threaded
@EITHER_WAY
def test_a_wrong_secret_is_refused_until_the_file_is_mended(cluster, tls):
    head = cluster.start_head("--tls", tls)
    right = head.join_file("admin").read_text()
    join = cluster.write("wrong.join", right.replace(head.join("admin")["secret"], "0" * 32))
    agent = assert_refused(cluster, join, "secret is wrong or has been rotated: copy the file")
    head.wait_for_log("turned away 127.0.0.1: the join file's secret is wrong")
    join.write_text(right)
    agent.wait_until_alive()
    cluster.start_agent("b").stop()
    agent.wait_for_log("heard")


@pytest.mark.threaded
@EITHER_WAY
def test_the_head_of_another_cluster_is_named_as_such(cluster, tls):
    head, other = cluster.start_head("--tls", tls), cluster.start_head("--tls", tls)
    assert_refused(cluster, other.join_file("admin"), "another cluster", "--head", head.address)


@pytest.mark.parametrize("before, now, words", [
    ("off", "on", "speaks TLS and this side does not; use a join file"),
    ("on", "off", "TLS off.*copy"),
], ids=["turned on", "turned off"])
def test_a_join_file_from_before_tls_was_switched_is_explained(cluster, before, now, words):
    head = cluster.new_head().start("--tls", before)
    join = shutil.copy(head.join_file("admin"), cluster.folder / "old.join")
    head.stop()
    head.start("--tls", now)
    agent = assert_refused(cluster, join, words, status=4)
    shutil.copy(head.join_file("admin"), join)
    agent.wait_until_alive()


def test_each_cause_within_one_outage_is_logged_once(cluster):
    head = cluster.new_head().start("--tls", "on")
    join = shutil.copy(head.join_file("agent"), cluster.folder / "old.join")
    head.stop()
    agent = cluster.new_agent("a", "--join", join).launch()
    agent.wait_for_log("refused.*still trying")
    head.start("--tls", "off")
    agent.wait_for_log("TLS off.*still trying")
    lines = [line.split(" ", 1)[1] for line in agent.stderr.splitlines()]
    assert len(lines) == len(set(lines))


def test_files_with_secrets_are_for_their_owner_alone(cluster):
    head = cluster.start_head(umask=0)
    agent = cluster.start_agent("a", umask=0)
    cluster.cli("rotate", "user", "--output", "user.join", umask=0)
    cluster.cli("backup", "backup", umask=0)

    files = [*head.state_dir.iterdir(), agent.state_dir / "life"]
    files += [cluster.folder / "user.join", cluster.folder / "backup"]
    assert {head.join_file(role) for role in ROLES} < set(files)
    assert [path for path in files if stat.S_IMODE(path.stat().st_mode) != 0o600] == []
    assert stat.S_IMODE(head.state_dir.stat().st_mode) == 0o700


def test_no_secret_is_in_any_output_argument_or_environment(cluster):
    head = cluster.start_head("--tls", "on")
    agent = cluster.start_agent("a", "--on-death", "cat; env; echo the hook ran >&2")
    watcher = cluster.watch()
    life_secret = re.search(rb"secret..(\w{32})", (agent.state_dir / "life").read_bytes(), re.S)
    secrets = {life_secret[1].decode(), "PRIVATE KEY", *(head.join(r)["secret"] for r in ROLES)}
    cluster.start_agent("b").stop()
    agent.wait_for_log("the hook ran")

    old = head.join_file("viewer").read_text()
    commands = ["status", "nodes --all", "node a", "deaths", "events", "backup b", "rotate viewer"]
    runs = [cluster.cli(*words.split(), *json) for words in commands for json in ([], ["--json"])]
    runs += [agent.cli("self"), agent.cli("self", "--json")]
    runs += [cluster.run(name, "--check", env={"MUSTER_JOIN": head.join_file("admin")})
             for name in ["muster-head", "muster-agent"]]
    for text in [old, old.replace("secret:", "secret"), old.replace('secret: "', "secret: *")]:
        runs.append(cluster.cli("nodes", "--join", cluster.write("bad.join", text), status=None))
        assert runs[-1].status != 0
    secrets.add(head.join("viewer")["secret"])

    lasting = [head, agent, watcher]
    texts = [process.stdout + process.stderr for process in runs + lasting]
    texts += [Path(f"/proc/{process.pid}/{part}").read_text()
              for process in lasting for part in ["cmdline", "environ"]]
    assert not [text for text in texts if any(secret in text for secret in secrets)]
