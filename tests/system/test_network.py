"""A network that fails for less than the timeout kills nobody, and a longer failure is explained.

The full forms run at the head's defaults. The short ones leave a busy machine more room.
"""

import sys
import time

import pytest

from harness import (BRIEF_TIMEOUT, DOWN, HEARTBEAT, UP, forms, seconds_between, stays_true,
                     wait_until)
from harness.lives import verdict
from harness.network import HEAD_NAME, Namespaces, Relays, start_network

DEFAULTS = {"timeout": None, "heartbeat": None}
BRIEF = {"timeout": BRIEF_TIMEOUT}
# An agent has one heartbeat to replace a silent connection before it is suspect.
SLOW_BEATS = {"heartbeat": 3}

CUTS = {"both": (UP, DOWN), "up": (UP,), "down": (DOWN,)}

NAME_SERVER_THAT_HANGS = """
import socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
print("ready", flush=True)
while server.recv(512):
    print("asked", flush=True)
"""


def start_name_server_that_hangs(cluster, host):
    server = cluster.spawn(sys.executable, "-c", NAME_SERVER_THAT_HANGS, **host.options)
    server.wait_for(lambda: "ready" in server.stdout, "its socket")
    return server


def wait_until_heard(network, names):
    """Waits until the head hears from each once more, and returns those nodes."""
    def nodes():
        return {node["name"]: node for node in network.json("nodes")}

    before = nodes()

    def heard():
        now = nodes()
        assert set(names) <= set(now), network.watcher.events("died")
        # The two clocks that make up last_seen each round to the millisecond.
        return all(now[name]["state"] == "alive" and
                   seconds_between(before[name]["last_seen"], now[name]["last_seen"]) > 0.1
                   for name in names) and now

    return wait_until(heard, f"a heartbeat of {names}")


def replace_connection(host):
    """Black-holes the agent's connection, and waits until it uses a new one."""
    old = host.connections()
    for connection in old:
        host.black_hole(connection)
    wait_until(lambda: host.connections() - old, "a new connection")
    wait_until_heard(host.network, [host.name])


def longest_silence(watcher, name):
    """In seconds, among those that made the node suspect."""
    pairs = zip(watcher.events("suspect", name), watcher.events("recovered", name))
    return max((seconds_between(lost["node"]["last_seen"], found["time"]) for lost, found in pairs),
               default=0)


@pytest.mark.parametrize("kind", [Namespaces, Relays])
@forms("rounds, times", short=(1, {"timeout": 20}), full=(20, DEFAULTS))
def test_a_cut_of_7_seconds_kills_nobody(cluster, kind, rounds, times):
    network = start_network(cluster, kind=kind, **times)
    assert network.json("status")["head"]["tls"]
    hosts = [network.add_host(name) for name in CUTS]
    lives = {host.name: host.start_agent()["id"] for host in hosts}

    for turn in range(rounds):
        # The cuts begin all through a heartbeat: the worst is just before one is due.
        time.sleep(turn / rounds * HEARTBEAT)
        for host in hosts:
            host.cut(CUTS[host.name], seconds=7)
        time.sleep(7)
        nodes = wait_until_heard(network, list(CUTS))
        assert {name: node["id"] for name, node in nodes.items()} == lives

    assert network.json("deaths") == []
    for name in ["both", "up"]:
        network.watcher.wait_for_event("recovered", name, rounds)
        assert longest_silence(network.watcher, name) > 6.9
    for host in hosts:
        assert host.agent.stderr.count("does not answer") >= rounds
        print(f"{host.name}: silent for at most {longest_silence(network.watcher, host.name)}s")


@pytest.mark.parametrize("kind", [Namespaces, Relays])
@forms("rounds, times", short=(1, SLOW_BEATS), full=(20, DEFAULTS))
def test_a_black_holed_connection_is_replaced_before_anyone_notices(cluster, kind, rounds, times):
    network = start_network(cluster, kind=kind, **times)
    host = network.add_host("a")
    host.start_agent()
    for _ in range(rounds):
        replace_connection(host)

    host.agent.stop()
    network.watcher.wait_for_event("died", "a")
    assert network.watcher.story("a") == ["joined", "died"]


@pytest.mark.threaded
@forms("moves, times", short=(1, {}), full=(10, DEFAULTS))
def test_an_agent_follows_the_name_of_the_head_to_a_new_address(cluster, moves, times):
    network = start_network(cluster, kind=Namespaces, **times)
    host = network.add_host("a")
    life = host.start_agent()["id"]

    for _ in range(moves):
        network.head_host.take_new_ip()
        host.find_head_at(network.head_host.ip)
        assert wait_until_heard(network, ["a"])["a"]["id"] == life
        wait_until(lambda: network.head_host.ip + ":" in host.agent.cli("self").stdout,
                   "the agent's naming of the new address")
    assert network.json("deaths") == []


@pytest.mark.threaded
@forms("rounds, times", short=(1, SLOW_BEATS), full=(20, DEFAULTS))
def test_a_name_server_that_hangs_delays_no_heartbeat_redial_or_exit(cluster, rounds, times):
    network = start_network(cluster, kind=Namespaces, **times)
    host = network.add_host("a")
    server = start_name_server_that_hangs(cluster, host)
    host.start_agent()

    host.find_head_at(None)
    for _ in range(rounds):
        replace_connection(host)
    server.wait_for(lambda: "asked" in server.stdout, "the agent's question")

    assert host.agent.stop() == 0
    network.watcher.wait_for_event("died", "a")
    assert network.watcher.story("a") == ["joined", "died"]


def test_a_name_server_that_hangs_is_named_as_the_cause(cluster):
    host = start_network(cluster, kind=Namespaces).add_host("a")
    start_name_server_that_hangs(cluster, host)
    host.find_head_at(None)

    cause = f"cannot resolve {HEAD_NAME}: the name server does not answer"
    host.agent.launch()
    assert cause in cluster.cli("nodes", status=4, **host.options).stderr
    host.agent.wait_for_log(cause)


@forms("rounds, times", short=(1, SLOW_BEATS), full=(20, DEFAULTS))
def test_dead_addresses_ahead_of_the_right_one_hold_up_nobody(cluster, rounds, times):
    network = start_network(cluster, **times)
    host = network.add_host("a")
    addresses = ["--head", ",".join(network.addresses())]
    host.start_agent(*addresses)

    # A command waits for the head for less time than a dial takes to fail.
    for _ in range(rounds):
        assert [node["name"] for node in cluster.json("nodes", *addresses, **host.options)] == ["a"]
    stays_true(lambda: network.watcher.story("a") == ["joined"], rounds * HEARTBEAT)


@forms("seconds, times", short=(0, BRIEF), full=(60, DEFAULTS))
def test_a_node_that_is_back_from_a_long_cut_was_partitioned(cluster, seconds, times):
    network = start_network(cluster, **times)
    watcher = network.watcher
    # A relay that is cut on the way down still carries heartbeats up, where TCP would stall.
    names = list(CUTS) if isinstance(network, Namespaces) else ["both", "up"]
    hosts = [network.add_host(name) for name in names]
    lives = {host.name: host.start_agent()["id"] for host in hosts}

    for host in hosts:
        host.cut(CUTS[host.name])
    for name in names:
        assert verdict(watcher.wait_for_event("died", name)["node"]) == ("lost", "inferred")
    time.sleep(seconds)
    for host in hosts:
        host.heal()

    for name in names:
        amended = watcher.wait_for_event("amended", name)["node"]
        assert (amended["id"], *verdict(amended)) == (lives[name], "partitioned", "witnessed")
        assert watcher.wait_for_event("joined", name, 2)["node"]["id"] != lives[name]
        assert watcher.story(name) == ["joined", "suspect", "died", "amended", "joined"]


@forms("count, seconds, times", short=(5, 0, {"timeout": 7}), full=(20, 90, DEFAULTS))
def test_a_head_that_is_cut_off_kills_nobody(cluster, count, seconds, times):
    network = start_network(cluster, kind=Namespaces, **times)
    watcher = network.watcher
    hosts = [network.add_host(f"node-{i}") for i in range(count)]
    lives = {host.name: host.start_agent()["id"] for host in hosts}
    timeout = network.json("status")["head"]["reconnect_timeout_seconds"]

    network.head_host.cut()
    stays_true(lambda: not watcher.events("died"), timeout + HEARTBEAT + seconds)
    watcher.wait_for_event("hold")
    network.head_host.heal()

    watcher.wait_for_event("recovered", count=count)
    watcher.wait_for_event("hold-lifted")
    assert {node["name"]: node["id"] for node in network.json("nodes", "--all")} == lives


@forms("times", short=BRIEF, full=DEFAULTS)
def test_a_goodbye_during_a_cut_counts_only_if_it_was_made_in_time(cluster, times):
    network = start_network(cluster, **times)
    watcher = network.watcher
    early, late = hosts = [network.add_host("early"), network.add_host("late")]
    for host in hosts:
        host.start_agent()

    late.cut()
    early.cut()
    assert early.agent.stop() == 0
    watcher.wait_for_event("died", count=2)
    assert late.agent.stop() == 0
    assert [verdict(node) for node in network.json("deaths")] == [("lost", "inferred")] * 2

    for host in hosts:
        host.heal()
        host.start_agent()
    assert {node["name"]: verdict(node) for node in network.json("deaths")} == {
        "early": ("stopped", "declared"), "late": ("partitioned", "witnessed"),
    }
