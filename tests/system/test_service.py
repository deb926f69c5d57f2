"""What the daemons say to a service manager, and ask of it, with the test in its place."""

import contextlib
import ctypes
import os
import signal
import socket
from pathlib import Path

import pytest

from harness import stays_true, wait_until

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
ANY_THREAD = 0x40000000  # __WALL


class Manager:
    def __init__(self, cluster, abstract=False):
        path = str(cluster.new_path("notify"))
        self.socket = cluster.closing(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.socket.bind("\0" * abstract + path)
        self.socket.setblocking(False)
        self.env = {"NOTIFY_SOCKET": "@" * abstract + path, "WATCHDOG_USEC": 400_000}
        self.lines = []

    def heard(self, start):
        with contextlib.suppress(BlockingIOError):
            while True:
                self.lines += self.socket.recv(8192).decode().splitlines()
        return [line for line in self.lines if line.startswith(start)]

    def wait_for(self, start, count=1):
        wait_until(lambda: len(self.heard(start)) >= count, f"{count} of {start}")


@contextlib.contextmanager
def only_the_main_thread_running(pid):
    libc = ctypes.CDLL(None, use_errno=True)
    with contextlib.ExitStack() as stack:
        for thread in {int(name) for name in os.listdir(f"/proc/{pid}/task")} - {pid}:
            if libc.ptrace(PTRACE_SEIZE, thread, None, None):
                pytest.skip(f"cannot trace the agent: {os.strerror(ctypes.get_errno())}")
            stack.callback(libc.ptrace, PTRACE_DETACH, thread, None, None)
            libc.ptrace(PTRACE_INTERRUPT, thread, None, None)
            os.waitpid(thread, ANY_THREAD)
        yield


@pytest.mark.parametrize("abstract", [False, True])
def test_an_agent_is_ready_and_well_without_a_head(cluster, head, abstract):
    head.stop()
    manager = Manager(cluster, abstract)
    agent = cluster.new_agent("a", env=manager.env).launch()
    manager.wait_for("READY=1")
    manager.wait_for("STATUS=waiting for the head")
    manager.wait_for("WATCHDOG=1", 40)
    head.start()
    manager.wait_for(f"STATUS=joined {head.address} as a")
    agent.signal(signal.SIGHUP)
    manager.wait_for("READY=1", 2)
    assert manager.heard(("READY", "RELOADING")) == ["READY=1", "RELOADING=1", "READY=1"]


def test_the_watchdog_is_not_fed_while_the_heartbeat_thread_is_stuck(cluster, head):
    manager = Manager(cluster)
    agent = cluster.start_agent("a", env=manager.env)

    def pings():
        return len(manager.heard("WATCHDOG=1"))

    def quiet():
        before = pings()
        with contextlib.suppress(AssertionError):
            stays_true(lambda: pings() == before, 2)
        return pings() == before

    with only_the_main_thread_running(agent.pid):
        wait_until(quiet, "the pings to stop")
    manager.wait_for("WATCHDOG=1", pings() + 1)


def test_another_process_s_watchdog_is_not_fed(cluster, head):
    manager = Manager(cluster)
    cluster.start_agent("a", env={**manager.env, "WATCHDOG_PID": 1})
    manager.wait_for("STATUS=joined")
    assert not manager.heard("WATCHDOG")


def test_a_manager_that_was_too_busy_still_hears_of_readiness(cluster, head):
    manager = Manager(cluster)
    with contextlib.suppress(BlockingIOError):
        while True:
            manager.socket.sendto(b"X=1", manager.socket.getsockname())
    cluster.start_agent("a", env=manager.env).cli("self")
    manager.wait_for("READY=1")


def test_children_do_not_inherit_the_manager(cluster, head):
    env = {**Manager(cluster).env, "WATCHDOG_PID": 1, "KEPT": "yes"}
    agent = cluster.start_agent("a", "--on-death", "env; echo end", "--", "sh", "-c",
                                "env; echo end; exec sleep 600", env=env)
    cluster.start_agent("b").stop()
    agent.wait_for(lambda: agent.stdout.split().count("end") == 2, "both environments")
    assert agent.stdout.count("KEPT=yes") == 2
    assert "NOTIFY_SOCKET" not in agent.stdout and "WATCHDOG_" not in agent.stdout


@pytest.mark.parametrize("under_systemd", [False, True])
def test_a_silent_bus_does_not_stop_a_goodbye(cluster, head, under_systemd):
    bus = cluster.closing(socket.socket(socket.AF_UNIX))
    bus.bind(str(cluster.new_path("bus")))
    bus.listen()
    bus.setblocking(False)
    agent = cluster.start_agent("a", env={
        "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={bus.getsockname()}",
        "INVOCATION_ID": "1" * 32 if under_systemd else None,
    })
    assert "libsystemd" not in Path(f"/proc/{agent.pid}/maps").read_text()
    assert agent.stop() == 0
    assert agent.node()["death"]["reason"] == "stopped"
    assert ("did not say in time" in agent.stderr) == under_systemd
    if not under_systemd:
        with pytest.raises(BlockingIOError):
            bus.accept()


@pytest.mark.threaded
def test_a_head_takes_up_new_settings_and_keeps_its_nodes(cluster):
    manager = Manager(cluster)
    config = cluster.write("head.yaml", "hold-limit: 1m\n")
    head = cluster.start_head("--config", config, env=manager.env)
    life = cluster.start_agent("a").node()["id"]
    manager.wait_for(f"STATUS=1 node at {head.address}")
    for text, log, seconds in [
        ("hold-limit: 60s\n", "did not change", 60),
        ("hold-limit: 2m\n", "starting over", 120),
        ("hold-limit: soon\n", "old settings stay: .*head.yaml:1", 120),
        ("hold-limit: 3m\n", "(?s)starting over.*starting over", 180),
    ]:
        ready = len(manager.heard("READY=1"))
        config.write_text(text)
        head.signal(signal.SIGHUP)
        head.wait_for_log(log)
        manager.wait_for("READY=1", ready + 1)
        assert cluster.json("status")["head"]["hold_limit_seconds"] == seconds
    assert wait_until(lambda: cluster.json("nodes", "--state", "alive"))[0]["id"] == life
    manager.wait_for("WATCHDOG=1", len(manager.heard("WATCHDOG=1")) + 1)


def test_a_head_goes_on_when_new_settings_cannot_be_used(cluster):
    taken = cluster.closing(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
    port, state = cluster.reserve_port(), cluster.new_path("state")
    config = cluster.write("head.yaml", f"listen: 127.0.0.1:{port}\nstate-dir: {state}\n")
    head = cluster.spawn("muster-head", "--config", config)
    head.wait_for_log("listening on")
    for text, log in [
        (f"listen: 127.0.0.1:{taken}\nstate-dir: {state}\n", f"old settings stay: .*{taken}"),
        (f"listen: 127.0.0.1:{port}\nstate-dir: {state}2\n", "old settings stay: .*state-dir"),
    ]:
        config.write_text(text)
        head.signal(signal.SIGHUP)
        head.wait_for_log(log)
        status = cluster.json("status", "--join", state / "viewer.join", "--reconnect-timeout=50")
        assert status["head"]["address"] == f"127.0.0.1:{port}"


def test_a_reload_does_not_restore_again(cluster, head):
    backup = cluster.new_path("backup")
    cluster.cli("backup", backup)
    config = cluster.write("head.yaml", "hold-limit: 1m\n")
    restored = cluster.start_head("--config", config, "--restore", backup)
    config.write_text("hold-limit: 2m\n")
    restored.signal(signal.SIGHUP)
    restored.wait_for_log("(?s)listening on.*listening on")
    assert "cannot reload" not in restored.stderr
