"""muster-slurm's rounds, against stand-ins for Slurm. `./dev lab slurm` has the real one."""

import contextlib
import signal
import socket
import threading

import pytest

from harness import BRIEF_TIMEOUT, HEARTBEAT, wait_until
from harness.herd import Herd

# Prints the table with each tab as the mark that its last argument asks for.
SINFO = r"""#!/bin/sh
[ ! -e "$0.trouble" ] || . "$0.trouble"
for format; do :; done
exec sed "s/\t/${format##*:0}/g" "$0.table"
"""
# Logs its arguments, and changes nothing.
SCONTROL = """#!/bin/sh
[ ! -e "$0.trouble" ] || . "$0.trouble"
(IFS='|'; echo "$*") >>"$0.log"
"""
AWAY = "echo 'Unable to contact slurm controller' >&2; exit 1"


class Slurmd:
    """Listens. Only one that runs takes its calls."""

    def __init__(self, runs):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.calls = 0
        if runs:
            threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                with self._listener.accept()[0] as call:
                    call.recv(1)
                    self.calls += 1

    def close(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


class Slurm:
    def __init__(self, cluster):
        self.cluster = cluster
        self.rows = {}
        self._closed_port = cluster.reserve_port()
        for name, script in [("sinfo", SINFO), ("scontrol", SCONTROL)]:
            cluster.write(f"slurm/{name}", script).chmod(0o755)
        self._log = cluster.write("slurm/scontrol.log", "")
        self._table = cluster.write("slurm/sinfo.table", "")
        self.env = {"PATH": f"{self._log.parent}:{cluster.env['PATH']}",
                    "MUSTER_JOIN": cluster.head.join_file("admin")}

    def set(self, name, state="idle", reason="none", slurmd=None):
        port = slurmd.port if slurmd else self._closed_port
        cells = [name, "127.0.0.1", port, state, "(null)", "(null)", "root", reason]
        self.rows[name] = "".join(f"{cell}\t" for cell in cells) + "\n"
        # Twice, as for a node in two partitions.
        self.cluster.write("slurm/draft", "".join(self.rows.values()) * 2).rename(self._table)

    def slurmd(self, runs=True):
        return self.cluster.closing(Slurmd(runs))

    def trouble(self, program, script):
        self.cluster.write("slurm/draft", script).rename(self._log.with_name(f"{program}.trouble"))

    def updates(self):
        return self._log.read_text().splitlines()

    def start_bridge(self, *flags):
        return self.cluster.spawn("muster-slurm", *flags, env=self.env)

    def dry_run(self, *flags, **options):
        return self.cluster.run("muster-slurm", "--dry-run", *flags, env=self.env, **options)


def site(cluster, names, **head_options):
    herd = Herd(cluster.start_head(**head_options), HEARTBEAT)
    slurm = Slurm(cluster)
    for name in names:
        herd.add(name, {"gpu": "h100"})
        slurm.set(name)
    return herd, slurm


def test_a_dry_run_tells_each_kind_of_change_and_makes_none(cluster):
    herd, slurm = site(cluster, ["all", "asleep", "back", "gone", "hung", "mine", "only-agent"])
    slurm.set("asleep", "IDLE+POWERED_DOWN")
    slurm.set("back", "down+drain", "muster: old", slurm.slurmd())
    slurm.set("hung", "allocated", slurmd=slurm.slurmd(runs=False))
    slurm.set("mine", "mixed+drain", "two\nlines")
    slurm.set("only-agent", "allocated", slurmd=slurm.slurmd())
    for name in ("all", "asleep", "gone", "hung", "only-agent"):
        herd.end(name, "crashed", "oops")
    last_event = cluster.json("events")[-1]
    done = slurm.dry_run("--limit=100%", "--features=gpu", "--slurmd-timeout=5s")
    assert done.stdout.splitlines() == [
        "mark down gone,hung: muster: dead: crashed: oops",
        "resume back",
        r"drain in Muster mine: drained in Slurm by root: two\nlines",
        "set the features of back,mine: gpu=h100",
    ]
    assert (slurm.updates(), cluster.json("events")[-1]) == ([], last_event)


def test_events_start_rounds_and_slurms_drains_show(cluster):
    herd, slurm = site(cluster, "abcde")
    slurm.set("e", "idle+drain", "cable")
    watcher, bridge = cluster.watch(), slurm.start_bridge("--interval=1h", "--limit=40%")
    bridge.wait_for_log("in step")
    cluster.cli("drain", "a,b,c", "--message=$(reboot) State=DOWN")
    assert wait_until(slurm.updates)[0] == (
        "update|NodeName=a,b|State=DRAIN|Reason=muster: maintenance: $(reboot) State=DOWN")
    bridge.wait_for_log("leaving 1 more node in service")
    assert watcher.wait_for_event("draining", "e")["node"]["drain"]["tag"] == "slurm"
    slurm.set("e")
    herd.end("d", "preempted")
    watcher.wait_for_event("undrained", "e")
    wait_until(lambda: "update|NodeName=d|State=DOWN|Reason=muster: dead: preempted"
               in "".join(slurm.updates()))


def test_a_slurmd_that_outlived_its_agent_may_restart_but_a_shutdown_is_followed(cluster):
    herd, slurm = site(cluster, ["crashed", "shutdown"])
    slurmds = {reason: slurm.slurmd() for reason in slurm.rows}
    for reason, slurmd in slurmds.items():
        slurm.set(reason, "allocated", slurmd=slurmd)
        herd.end(reason, reason)
    slurm.start_bridge("--interval=1h", "--limit=100%", "--slurmd-timeout=1m")
    wait_until(lambda: slurmds["shutdown"].calls > 1)
    assert (slurm.updates(), slurmds["crashed"].calls) == ([], 1)
    for slurmd in slurmds.values():
        slurmd.close()
    assert wait_until(slurm.updates)[0].startswith("update|NodeName=shutdown|State=DOWN|")


@pytest.mark.parametrize("program", ["sinfo", "scontrol"])
def test_a_change_that_slurmctld_missed_is_made_later(cluster, program):
    _, slurm = site(cluster, "a")
    slurm.trouble(program, AWAY)
    cluster.cli("drain", "a")
    bridge = slurm.start_bridge("--interval=300ms")
    bridge.wait_for_log(f"out of step: {program} failed: Unable to contact slurm controller\n")
    slurm.trouble(program, "")
    assert wait_until(slurm.updates)[0].startswith("update|NodeName=a|State=DRAIN|")


def test_it_does_nothing_while_deaths_are_held_or_the_head_is_away(cluster):
    herd, slurm = site(cluster, "abcdefg", timeout=BRIEF_TIMEOUT)
    watcher = cluster.watch()
    cluster.cli("drain", "a")
    for name in "bcdefg":
        herd.disconnect(name)
    watcher.wait_for_event("hold")
    bridge = slurm.start_bridge("--interval=1h")
    bridge.wait_for_log("out of step: the head is holding deaths")
    herd.close()
    cluster.head.stop()
    assert "the head is away" in slurm.dry_run(status=4).stderr
    assert slurm.updates() == []


def test_without_showing_drains_it_needs_no_admin_and_leaves_those_shown(cluster):
    _, slurm = site(cluster, ["shown", "unshown"])
    cluster.cli("drain", "shown", "--tag=slurm")
    slurm.set("unshown", "idle+drain", "cable")
    flags = ["--show-drains=false", "--join", cluster.head.join_file("viewer")]
    assert slurm.dry_run(*flags).stdout == "nothing to change\n"
    cluster.cli("undrain", "--tag", "slurm", "-l", "muster/name")
    assert cluster.json("nodes", "--drained") == []


def test_what_keeps_it_from_working_is_named(cluster):
    _, slurm = site(cluster, ["gpu1"])
    assert slurm.dry_run().stdout == "nothing to change\n"
    slurm.set("gpu1", "idle+drain", "cable")
    bridge = slurm.start_bridge("--join", cluster.head.join_file("viewer"))
    bridge.wait_for_log("cannot show Slurm's drains in Muster: .*admin")
    slurm.rows.clear()
    slurm.set("node1")
    assert "(such as node1) and in Muster (such as gpu1)" in slurm.dry_run(status=1).stderr
    for script, error in [("echo junk", 'cannot read what sinfo printed: "junk'),
                          ("exec yes", "sinfo failed: it printed over 64 MiB")]:
        slurm.trouble("sinfo", script)
        assert error in slurm.dry_run(status=1).stderr
    assert "at least 1s" in slurm.dry_run("--slurmd-timeout=0", status=2).stderr
    slurm.env["PATH"] = cluster.programs
    assert "put Slurm's programs in $PATH" in slurm.dry_run(status=1).stderr


def test_a_signal_stops_it_while_sinfo_hangs(cluster):
    _, slurm = site(cluster, "a")
    slurm.trouble("sinfo", "touch began; exec sleep 600")
    bridge = slurm.start_bridge()
    wait_until((cluster.folder / "began").exists)
    bridge.signal(signal.SIGTERM)
    assert bridge.wait(30) == 0
