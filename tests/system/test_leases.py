"""A lease that is held: its command, and each way that it ends."""

import os
import pty
import signal
from pathlib import Path

import pytest

from harness import BRIEF_TIMEOUT, seconds_between, stays_true, wait_until

pytestmark = pytest.mark.threaded

ENDED = 75


def hold(cluster, script, *flags):
    """Returns once the script's set-up has run."""
    holder = cluster.spawn_cli("place", *flags, "--", "sh", "-c",
                               f"{script}\necho $MUSTER_LEASE\nwhile :; do sleep 0.1; done")
    holder.lease = holder.wait_for(lambda: holder.stdout.endswith("\n") and holder.stdout,
                                   "its command").strip()
    return holder


def is_gone(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.fixture
def agent(cluster, head):
    return cluster.start_agent("a", "--resources=cpu=1", "--address=192.0.2.7")


@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -TERM $$"], 143), (["absent"], 127),
])
def test_the_status_is_the_commands_and_the_lease_goes_with_it(cluster, agent, command, status):
    cluster.cli("place", "--", *command, status=status)
    assert cluster.json("leases") == []


def test_the_command_learns_its_nodes_and_has_standard_input(cluster, agent):
    cluster.start_agent("b", "--address=2001:db8::1")
    script = "cat; echo $MUSTER_NODE $MUSTER_NODES $MUSTER_ADDRESSES"
    command = cluster.cli("place", "--count=2", "--", "sh", "-c", script, input="hello ",
                          env={"MUSTER_NODE": "stale"})
    assert command.stdout == "hello a a,b 192.0.2.7,2001:db8::1\n"


def test_a_drain_comes_first_and_the_error_carries_the_death(cluster, agent):
    holder = hold(cluster, "trap 'echo checkpoint' USR1", "--drain-signal=usr1")
    cluster.cli("drain", "a", "--reason=preempted", "--message=spot notice", "--deadline=1h")
    holder.wait_for(lambda: "checkpoint" in holder.stdout, "the checkpoint")
    agent.stop()
    assert holder.wait() == ENDED
    assert "node a is draining (preempted)" in holder.stderr
    assert holder.stderr.count("node a was preempted (expected): spot notice") == 1
    assert holder.stdout.count("checkpoint") == 1


def test_one_death_ends_a_gang_and_frees_the_rest(cluster):
    cluster.start_head(timeout=BRIEF_TIMEOUT)
    doomed, other = (cluster.start_agent(name, "--resources=cpu=1") for name in "ab")
    holder = hold(cluster, "", "--count=2", "--resources=cpu=1", "--json")
    doomed.kill()
    assert holder.wait() == ENDED
    error = cluster.run("tail", "-1", input=holder.stdout).json["error"]
    assert (error["code"], error["node"]) == ("node-died", cluster.json("deaths")[0])
    assert other.node()["available"]["cpu"] == 1


def test_what_ignores_sigterm_is_killed_with_the_whole_group(cluster, agent):
    holder = hold(cluster, "(trap '' TERM; exec sleep 600) & echo $! >pid")
    cluster.cli("release", holder.lease)
    assert holder.wait() == ENDED
    assert "was released" in holder.stderr and "so it is killed" in holder.stderr
    wait_until(lambda: is_gone((cluster.folder / "pid").read_text().strip()))


def test_a_signal_is_passed_on(cluster, agent):
    holder = hold(cluster, "trap 'exit 9' TERM")
    assert holder.stop() == 9
    assert cluster.json("leases") == []


def test_a_signal_withdraws_a_request_that_waits(cluster, head):
    holder = cluster.spawn_cli("place", "--wait=never", "--", "true")
    wait_until(lambda: cluster.json("leases"))
    assert holder.stop() == 128 + signal.SIGTERM
    assert cluster.json("leases") == []


def test_a_lease_ends_at_its_ttl(cluster, agent):
    command = cluster.cli("place", "--ttl=1s", "--", "sleep", "600", status=ENDED)
    assert "ran out after its 1s" in command.stderr


def test_a_killed_holder_takes_its_command_along_and_its_lease_lapses(cluster, agent):
    holder = hold(cluster, "sleep 600 & echo $! >pid", "--holder-timeout=3s", "--resources=cpu=1")
    [before] = cluster.json("leases")
    holder.kill()
    wait_until(lambda: is_gone((cluster.folder / "pid").read_text().strip()))
    cluster.cli("place", "--resources=cpu=1", "--wait=never")
    [after] = cluster.json("leases")
    assert after["id"] != before["id"] and seconds_between(before["since"], after["since"]) > 2.9


def test_a_holder_that_was_frozen_hears_that_it_lost_the_lease(cluster, agent):
    holder = hold(cluster, "", "--holder-timeout=3s")
    holder.pause()
    wait_until(lambda: not cluster.json("leases"))
    holder.resume()
    assert holder.wait() == ENDED and "heard nothing from its holder for 3s" in holder.stderr


@pytest.mark.parametrize("fault", ["killed", "paused"])
def test_a_lease_outlasts_a_head_that_is_away_for_longer_than_its_timeout(
        cluster, head, agent, fault):
    holder = hold(cluster, "", "--holder-timeout=4s", "--resources=cpu=1")
    head.kill() if fault == "killed" else head.pause()
    stays_true(lambda: holder.running, 5)
    head.start() if fault == "killed" else head.resume()
    stays_true(lambda: [lease["id"] for lease in cluster.json("leases")] == [holder.lease], 5)
    assert agent.node()["available"]["cpu"] == 0

    agent.cli("leave", "--reason=maintenance")
    assert holder.wait() == ENDED and "left for maintenance" in holder.stderr


def test_a_holder_that_was_away_hears_of_the_death_across_a_restart(cluster, head, agent):
    holder = hold(cluster, "")
    holder.pause()
    head.kill()
    head.start()
    agent.cli("leave", "--reason=preempted", "--message=gone")
    head.kill()
    head.start()
    holder.resume()
    assert holder.wait() == ENDED and "was preempted (expected): gone" in holder.stderr


def test_a_leased_node_is_not_idle_and_leaves_only_when_it_is_free(cluster, agent):
    lease = cluster.json("place")["lease"]
    assert "holds a lease" in cluster.cli("drain", "a", "--reason=idle", status=1).stderr
    assert "lease" in cluster.cli("drain", "a", "--wait=300ms", status=3).stderr
    drain = cluster.spawn_cli("drain", "a", "--leave", "--wait=never")
    wait_until(lambda: agent.node()["drain"].get("leave"))
    stays_true(lambda: agent.running and drain.running, 1)

    cluster.cli("release", lease)
    assert (drain.wait(), agent.wait()) == (0, 0)
    assert agent.node()["death"]["reason"] == "maintenance"


def test_a_node_can_wait_for_its_own_leases_with_no_join_file(cluster, agent):
    lease = cluster.json("place")["lease"]
    assert "still held" in agent.cli("drain", "--self", "--wait=300ms", status=3).stderr
    cluster.cli("release", lease)
    agent.cli("drain", "--self", "--wait=never")


def test_a_node_that_returns_with_less_keeps_its_lease_and_gets_no_more(cluster, agent):
    lease = cluster.json("place", "--resources=cpu=1")["lease"]
    agent.signal(signal.SIGUSR2)
    agent.wait()
    agent.start("--resources=cpu=0.5")
    assert agent.node()["available"]["cpu"] == 0
    cluster.cli("place", "--resources=cpu=0.1", status=3)
    cluster.cli("release", lease)
    assert agent.node()["available"]["cpu"] == 0.5


def test_the_command_can_read_from_the_terminal(cluster, agent):
    ours, theirs = pty.openpty()
    login = ["sh", "-c", 'exec 0<>"$0" && exec "$@"', os.ttyname(theirs)]
    holder = cluster.spawn_cli("place", "--", "sh", "-c", "read word </dev/tty; echo got $word",
                               prefix=login)
    os.write(ours, b"this\n")
    assert holder.wait() == 0 and holder.stdout == "got this\n"
    os.close(ours)
    os.close(theirs)
