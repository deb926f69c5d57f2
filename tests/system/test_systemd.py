"""The installed services under a real systemd, as docs/operations.md describes them.

A boot is dear, so one test goes through every step on one computer.
"""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from harness import SOURCE_ROOT, forms, stays_true, wait_until
from harness.etcd import Etcd
from harness.systemd import POWERED_OFF, REBOOTED, SLOW, Computer

AGENT, HEAD, AUTOSCALER = "muster-agent", "muster-head", "muster-autoscaler"
DASHBOARD, HEALTH = "muster-dashboard", "muster-health"
SCRAPE = [sys.executable, "-c", """
import urllib.request
print(urllib.request.urlopen("http://127.0.0.1:7462/metrics").read().decode())
"""]


class Staged:
    """What `meson install` put in place."""

    def __init__(self, cluster):
        self.stage = cluster.programs.parents[2]
        if not (self.stage / "etc/muster").is_dir() or cluster.programs.parent.name != "local":
            pytest.skip("the programs are not those of a staged installation in /usr/local")

    def install(self, computer, unit):
        if unit == AGENT:
            computer.copy_in(self.stage, "/")
            unit += f" {HEALTH}"
        computer.run(f"systemd-sysusers; systemctl enable --now {unit}")

    def upgrade(self, computer):
        computer.copy_in(self.stage / "usr", "/usr")
        computer.run(f"systemctl daemon-reload; systemctl restart {HEAD} {AGENT}")


class Packaged:
    """What `./dev package` makes, which fails on an error from lintian."""

    def __init__(self, cluster):
        if not (SOURCE_ROOT / ".git").exists() or not shutil.which("lintian"):
            pytest.skip("packages need a git checkout and lintian")
        cluster.run(SOURCE_ROOT / "scripts/package", env={"HOME": Path.home()}, timeout=3 * SLOW)

    def install(self, computer, unit):
        computer.copy_in(SOURCE_ROOT / "dist", "/root")
        computer.run(f"cd /root; apt install -y ./muster_*.deb ./{unit}_*.deb")

    def upgrade(self, computer):
        computer.run("cd /root; apt install -y --reinstall ./muster*.deb")


class Fleet:
    """The computer's node, as seen from the head that `ask` asks."""

    def __init__(self, computer):
        self.computer = computer
        self.ask = self.ask_inside

    def ask_inside(self, *words):
        return json.loads(self.computer.sh(shlex.join(["muster", *words, "--json"])))

    def alive(self):
        return wait_until(lambda: self.ask("nodes", "--state", "alive"), "a live node")[0]

    def death(self, node):
        return wait_until(lambda: self.ask("node", node["id"])["death"], "its death")

    def recoveries(self):
        return [event["message"] for event in self.ask("events") if event["type"] == "recovered"]

    def wait_for(self, unit, name, text):
        wait_until(lambda: text in self.computer.show(unit, name), f"{text} in {unit}'s {name}")

    def dashboard_shows(self, *lines):
        def metrics():
            return self.computer.cluster.run(*SCRAPE, **self.computer.beside).stdout

        wait_until(lambda: set(lines) <= set(metrics().splitlines()), f"{lines} in /metrics")

    def start(self):
        self.computer.run(f"systemctl start {AGENT}")
        return self.alive()


def first_five_minutes(computer, fleet, source):
    source.install(computer, AGENT)
    assert computer.show(AGENT, "ActiveState") == "active"
    fleet.wait_for(AGENT, "StatusText", "waiting for the head: found no agent.join")
    source.install(computer, DASHBOARD)
    fleet.dashboard_shows("muster_head_up 0")
    source.install(computer, HEAD)
    computer.run(f"echo 'reconnect-timeout: 60s' >>/etc/muster/head.yaml; systemctl reload {HEAD}")
    wait_until(lambda: fleet.ask("status")["head"]["reconnect_timeout_seconds"] == 60, "a reload")
    computer.run(f"echo 'gpu: h100' >/etc/muster/labels.d/gpu.yaml; systemctl reload {AGENT}")
    assert "box" in computer.sh("muster wait -l gpu=h100 --timeout 50s && muster nodes")
    fleet.wait_for(AGENT, "StatusText", "joined 127.0.0.1:7461 as box")
    fleet.wait_for(HEAD, "StatusText", "1 node at 127.0.0.1:7461")
    assert computer.sh("stat -c '%U %a' /var/lib/muster/head") == "muster 700"

    anyone = "setpriv --reuid=65534 --regid=65534 --clear-groups"
    sandboxed = json.loads(computer.sh(f"{anyone} muster self --json"))
    assert sandboxed["resources"] == json.loads(computer.sh("muster-agent --check"))["resources"]


def the_dashboard_has_the_viewers_secret_and_no_other(computer, fleet):
    fleet.dashboard_shows("muster_head_up 1", 'muster_nodes{state="alive"} 1')
    pid = computer.show(DASHBOARD, "MainPID")
    assert computer.sh(f"stat -c %U /proc/{pid}") == DASHBOARD
    copy = "/run/muster-viewer/viewer.join"
    assert computer.sh(f"stat -c '%U %G %a' {copy}") == f"root {DASHBOARD} 640"

    fleet.ask("rotate", "viewer", "--grace", "0")
    same = f"cmp {copy} /var/lib/muster/head/viewer.join"
    wait_until(lambda: computer.run(same, status=None).status == 0, "the new secret")
    fleet.ask("drain", "box")
    fleet.dashboard_shows("muster_head_up 1", "muster_nodes_draining 1")
    fleet.ask("undrain", "box")
    assert computer.show(DASHBOARD, "MainPID") == pid


def checks_see_the_real_machine_and_need_no_agent(computer, fleet):
    def conditions():
        return {each["name"]: each["message"] for each in fleet.alive()["conditions"]}

    assert computer.show(HEALTH, "ActiveState") == "active" and conditions() == {}
    usual = "touch /tmp/seen /home/seen /etc/seen; setpriv --reuid=65534 id -u; false"
    computer.write("/etc/muster/health.yaml", json.dumps({"checks": {"own": {"command": usual}}}))
    computer.run(f"systemctl stop {AGENT}; systemctl restart {HEALTH}")
    fleet.wait_for(HEALTH, "StatusText", "waiting for the agent")
    fleet.start()
    assert wait_until(conditions) == {"own": "65534"}
    computer.run("rm /tmp/seen /home/seen /etc/seen")

    computer.run(f"echo 'no good: at all' >/etc/muster/health.yaml; ! systemctl reload {HEALTH}")
    computer.run(f"rm /etc/muster/health.yaml; systemctl reload {HEALTH}")
    wait_until(lambda: conditions() == {}, "the end of the removed check's condition")


def restarts_keep_the_life(computer, fleet, source):
    life = fleet.alive()["id"]

    def resumes(action, why=""):
        before, pid = len(fleet.recoveries()), computer.show(AGENT, "MainPID")
        action()
        wait_until(lambda: computer.show(AGENT, "MainPID") not in (pid, "0"), "a new agent")
        fleet.wait_for(AGENT, "StatusText", "joined")
        assert fleet.alive()["id"] == life
        # A resume waits for no disk, so its event may still be on its way there.
        wait_until(lambda: why in " ".join(fleet.recoveries()[before:]), why)
        return " ".join(fleet.recoveries()[before:])

    def send(name):
        return lambda: computer.run(f"systemctl kill --kill-who=main --signal={name} {AGENT}")

    assert "killed" not in resumes(lambda: computer.run(f"systemctl restart {AGENT}"))
    resumes(lambda: source.upgrade(computer))
    assert fleet.ask("status")["head"]["reconnect_timeout_seconds"] == 60
    resumes(send("KILL"), "killed by SIGKILL")

    drop_in = f"/run/systemd/system/{AGENT}.service.d"
    resumes(lambda: computer.run(f"""
        mkdir {drop_in}; printf '[Service]\\nWatchdogSec=5\\n' >{drop_in}/brief.conf
        systemctl daemon-reload; systemctl restart {AGENT}"""))
    pid = computer.show(AGENT, "MainPID")
    stays_true(lambda: computer.show(AGENT, "MainPID") == pid, 6, "a healthy agent's running")
    resumes(send("STOP"), "stopped answering its watchdog")
    resumes(lambda: computer.run(
        f"rm -r {drop_in}; systemctl daemon-reload; systemctl restart {AGENT}"))
    assert fleet.ask("deaths") == []


def a_read_only_root_is_named(computer, fleet):
    def read_only(script):
        computer.run(f"systemctl stop {AGENT}; {script}; mount -o remount,bind,ro /")
        life = fleet.start()["id"]
        computer.run(f"systemctl restart {AGENT}")
        fleet.wait_for(AGENT, "StatusText", "joined")
        assert fleet.alive()["id"] == life
        joined = [event for event in fleet.ask("events") if event["type"] == "joined"][-1]
        assert "Read-only file system" in joined["message"]
        anyone = "setpriv --reuid=65534 --regid=65534 --clear-groups"
        assert "Read-only file system" in computer.sh(f"{anyone} muster self")
        computer.run(f"mount -o remount,bind,rw /; systemctl restart {AGENT}")
        fleet.wait_for(AGENT, "StatusText", "joined")
        assert fleet.alive()["id"] == life
        assert fleet.ask("self")["state_dir_problem"] is None

    read_only("journalctl --relinquish-var")  # its open files would keep the root writable
    read_only("rm -r /var/lib/muster/agents")
    status = computer.sh(f"cat /proc/{computer.show(AGENT, 'MainPID')}/status")
    assert int(status.split("VmLck:")[1].split()[0]) > 0


def bad_files_are_refused(computer, fleet):
    for unit, path in [(AGENT, "labels.d/bad.yaml"), (HEAD, "head.yaml"),
                       (DASHBOARD, "dashboard.yaml")]:
        pid = computer.show(unit, "MainPID")
        computer.run(f"echo 'no good: at all' >>/etc/muster/{path}")
        computer.run(f"systemctl reload {unit}", status=1)
        assert computer.show(unit, "MainPID") == pid
        computer.run(f"systemctl restart {unit}", status=1)
        # One that is to be restarted would be "activating".
        assert computer.show(unit, "ActiveState") == "failed"
        wait_until(lambda: f"/etc/muster/{path}:" in computer.sh(f"journalctl -u {unit}"), path)
        computer.run(f"sed -i '$d' /etc/muster/{path}; systemctl start {unit}")
    fleet.wait_for(AGENT, "StatusText", "joined")


def goodbyes_are_final(computer, fleet):
    for command, reason in [
        (f"systemctl stop {AGENT}", "stopped"),
        ("muster leave --reason preempted", "preempted"),
        ("muster drain box --reason idle", "idle"),
    ]:
        node = fleet.start()
        computer.run(command)
        death = fleet.death(node)
        assert (death["reason"], death["evidence"]) == (reason, "declared")
        fleet.wait_for(AGENT, "ActiveState", "inactive")


def machines_outlive_the_autoscaler(computer, fleet):
    computer.run(f"systemctl start {AUTOSCALER}")
    assert computer.show(AUTOSCALER, "ConditionResult") == "no"
    computer.write("/etc/muster/cluster.yaml", "interval: 100ms\ngroups: {a: {min: 1}}\n")
    computer.run(f"systemctl enable --now {AUTOSCALER}")
    node = fleet.alive()
    computer.run(f"systemctl restart {AUTOSCALER}")
    wait_until(lambda: "with 1 machines" in computer.sh(f"journalctl -u {AUTOSCALER}"), "a restart")
    assert [(n["id"], n["state"]) for n in fleet.ask("nodes")] == [(node["id"], "alive")]

    computer.run(f"""
        systemctl stop {AUTOSCALER}
        runuser -u muster -- muster down /etc/muster/cluster.yaml \
            --join /var/lib/muster/head/admin.join
        rm /etc/muster/cluster.yaml""")
    assert fleet.death(node)["reason"] == "maintenance"
    assert computer.show(HEAD, "ActiveState") == "active"


def the_head_moves_to_an_etcd_that_then_starts_late(cluster, computer, fleet):
    etcd = Etcd(cluster)
    [member] = etcd.members
    member.launch(**computer.beside).wait_for_log("serving client traffic")
    life = fleet.start()["id"]
    computer.run(f"""
        echo muster:password >/root/login
        install -m 640 -g muster /root/login /etc/muster/etcd.login
        muster backup /root/sqlite.backup
        systemctl stop {HEAD}
        mv /var/lib/muster/head /var/lib/muster/head.old
        printf 'store: {etcd.url()}\\netcd-login: etcd.login\\nterm: 1m\\n' >>/etc/muster/head.yaml
        muster-head --config /etc/muster/head.yaml --restore /root/sqlite.backup 2>/root/etcd.log &
        until grep -q listening /root/etcd.log; do kill -0 $!; sleep 0.1; done
        kill $!; wait""")
    member.kill()
    computer.run(f"systemctl start {HEAD}", status=1)
    member.launch(**computer.beside)
    fleet.wait_for(HEAD, "StatusText", "1 node at 127.0.0.1:7461")
    assert fleet.alive()["id"] == life
    fleet.ask("rotate", "viewer", "--grace", "0")
    fleet.ask("drain", "box")
    fleet.dashboard_shows('muster_heads{store="etcd"} 1', "muster_nodes_draining 1")
    computer.run(f"systemctl stop {AGENT} {HEAD}")
    member.kill()


def join_another_head(cluster, computer, fleet):
    computer.run(f"systemctl disable --now {HEAD}; rm -r /var/lib/muster/head")
    computer.run(f"systemctl start {AGENT}")
    fleet.wait_for(AGENT, "StatusText", "found no agent.join")
    pid = computer.show(AGENT, "MainPID")
    head = cluster.start_head("--tls=on", **computer.beside)
    fleet.ask = lambda *words: cluster.json(*words, **computer.beside)

    def copy_join_file(role="agent"):
        computer.run(f"cat >/root/{role}.join; install -m 600 /root/{role}.join /etc/muster",
                     input=head.join_file(role).read_text())

    copy_join_file()
    node = fleet.alive()
    fleet.ask("rotate", "agent", "--grace", "0")
    fleet.wait_for(AGENT, "StatusText", "rotated")
    copy_join_file()
    fleet.wait_for(AGENT, "StatusText", "joined")
    assert (fleet.alive()["id"], computer.show(AGENT, "MainPID")) == (node["id"], pid)
    assert computer.sh("stat -c '%U %a' /etc/muster/agent.join") == "muster 600"
    cluster.cli("token", "create", "rollout", "--role", "enrol", "--output",
                head.join_file("agent"), **computer.beside)
    copy_join_file()
    computer.run(f"systemctl restart {AGENT}")
    wait_until(lambda: [token for token in fleet.ask("token", "list")
                        if token["name"] == "box" and token["connections"]], "its enrolment")
    assert fleet.alive()["id"] == node["id"]
    assert computer.sh("stat -c '%U %a' /var/lib/muster/agents/*/box.token") == "muster 600"
    copy_join_file("viewer")
    fleet.dashboard_shows("muster_head_up 1", 'muster_nodes{state="alive"} 1')
    return head


def shutdowns_say_which(computer, fleet, head):
    def ends(command, status):
        node = fleet.alive()
        assert computer.shut_down(command) == status
        death = fleet.death(node)
        return death["reason"], death["message"]

    assert ends("reboot", REBOOTED) == ("shutdown", "the machine is rebooting")
    head.pause()
    computer.boot()
    assert computer.show(AGENT, "ActiveState") == "active"
    head.resume()
    fleet.dashboard_shows("muster_head_up 1")
    assert ends("poweroff", POWERED_OFF) == ("shutdown", "the machine is powering off")


def reboot_under_a_drain(computer, fleet):
    node = fleet.alive()
    fleet.ask("drain", "box", "--message", "new kernel", "--wait", "1h")
    computer.shut_down("reboot")
    death = fleet.death(node)
    assert (death["reason"], death["message"]) == ("maintenance", "new kernel")
    assert [node["name"] for node in fleet.ask("nodes", "--missing")] == ["box"]
    computer.boot()
    assert fleet.ask("wait", "-l", "muster/name=box", "--timeout", "15m")[0]["drain"]
    fleet.ask("undrain", "box")
    assert not fleet.alive()["drain"]


def move_the_head_here(cluster, computer, fleet, head):
    life, backup = fleet.alive()["id"], cluster.new_path("backup")
    fleet.ask("backup", backup)
    head.stop()
    computer.write("/etc/muster/head.yaml", f"listen: {head.address}\ntls: on\n")
    computer.run("cat >/root/muster.backup", input=backup.read_bytes())
    computer.run("""
        muster-head --config /etc/muster/head.yaml --restore /root/muster.backup 2>/root/log &
        until grep -q listening /root/log; do kill -0 $!; sleep 0.1; done
        kill $!; wait; systemctl start muster-head""")
    fleet.ask = fleet.ask_inside
    assert fleet.alive()["id"] == life


def retire(computer, fleet):
    node = fleet.alive()
    fleet.ask("drain", "box", "--leave", "--message", "retired")
    assert fleet.death(node)["reason"] == "maintenance"
    fleet.wait_for(AGENT, "ActiveState", "inactive")
    computer.run(f"apt purge -y {AGENT}; [ ! -e /etc/muster/agent.join ]")
    fleet.ask("forget", "box")
    assert fleet.ask("nodes", "--missing") == []


@forms("kind", short=Staged, full=Packaged)
def test_a_machines_life_under_systemd(cluster, kind):
    computer = Computer(cluster, ["apt"] if kind is Packaged else [])
    source = kind(cluster)
    fleet = Fleet(computer)
    computer.boot()
    try:
        first_five_minutes(computer, fleet, source)
        the_dashboard_has_the_viewers_secret_and_no_other(computer, fleet)
        restarts_keep_the_life(computer, fleet, source)
        checks_see_the_real_machine_and_need_no_agent(computer, fleet)
        a_read_only_root_is_named(computer, fleet)
        bad_files_are_refused(computer, fleet)
        goodbyes_are_final(computer, fleet)
        machines_outlive_the_autoscaler(computer, fleet)
        the_head_moves_to_an_etcd_that_then_starts_late(cluster, computer, fleet)
        head = join_another_head(cluster, computer, fleet)
        shutdowns_say_which(computer, fleet, head)
        if kind is Packaged:
            computer.boot()
            reboot_under_a_drain(computer, fleet)
            move_the_head_here(cluster, computer, fleet, head)
            retire(computer, fleet)
    finally:
        if computer.init.running:
            print(computer.sh("journalctl --lines=60 --unit='muster-*'", status=None))
        computer.close()
