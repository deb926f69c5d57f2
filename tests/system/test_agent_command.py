"""`muster-agent -- COMMAND`: a node that shares a command's fate."""

import os
import pty
import secrets
import signal
import sys
from pathlib import Path

import pytest

from harness import BRIEF_TIMEOUT, seconds_between, wait_until
from harness.lives import verdict

WAIT = "until [ -e go ]; do sleep 0.1; done"
SLEEP = "echo $$; exec sleep 600"


def wrap(cluster, script, *flags, **options):
    """The script has printed a line by the time this returns."""
    agent = cluster.start_agent("a", *flags, "--", "sh", "-c", script, **options)
    agent.wait_for(lambda: agent.stdout.endswith("\n"), "the command's first line")
    return agent


def outcome(agent):
    status = agent.wait()
    return status, *verdict(agent.node()), agent.node()["death"]["message"]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("ending, status, reason, evidence, words", [
    ("exit 0", 0, "stopped", "declared", "exited with status 0"),
    ("exit 3", 3, "crashed", "witnessed", "exited with status 3"),
    ("kill -KILL $$", 137, "crashed", "witnessed", "was killed by SIGKILL"),
    ("kill -TERM $$", 143, "crashed", "witnessed", "was killed by SIGTERM"),
    ("kill -PIPE $$", 141, "crashed", "witnessed", "was killed by SIGPIPE"),
])
def test_its_end_is_the_nodes(cluster, head, ending, status, reason, evidence, words):
    agent = wrap(cluster, f"echo; {WAIT}; {ending}")
    cluster.write("go", "")
    assert outcome(agent) == (status, reason, evidence, f'the command "sh" {words}')


@pytest.mark.parametrize("program, status, words", [
    ("false", 1, "exited with status 1"),
    ("no-such-program", 127, "cannot be run: No such file or directory"),
    ("/etc/passwd", 126, "cannot be run: Permission denied"),
])
def test_one_that_fails_at_once_is_still_recorded(cluster, head, program, status, words):
    agent = cluster.new_agent("a", "--", program).launch()
    assert outcome(agent) == (status, "crashed", "witnessed", f'the command "{program}" {words}')


def test_it_runs_with_no_head_and_has_only_the_standard_descriptors(cluster):
    cluster.start_head().stop()
    agent = cluster.new_agent("a", "--", "sh", "-c", "cat; ls /proc/$$/fd; exit 7", input="in\n")
    assert agent.launch().wait() == 7
    assert agent.stdout.split() == ["in", "0", "1", "2"]


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGUSR1", "SIGUSR2"])
def test_a_signal_that_was_passed_on_is_no_crash(cluster, head, name):
    agent = wrap(cluster, SLEEP)
    number = signal.Signals[name]
    agent.signal(number)
    assert outcome(agent) == (
        128 + number, "stopped", "declared", f'the command "sh" was killed by {name}')


def test_a_signal_that_it_handles_excuses_no_later_failure(cluster, head):
    agent = wrap(cluster, f"trap 'touch go' USR1; echo; {WAIT}; exit 3")
    agent.signal(signal.SIGHUP)
    agent.wait_for_log("reloaded")
    agent.signal(signal.SIGUSR1)
    assert outcome(agent)[:2] == (3, "crashed")


def test_a_drain_outranks_its_failure(cluster, head):
    agent = wrap(cluster, f"echo; {WAIT}; exit 3")
    cluster.cli("drain", "a", "--reason", "preempted", "--message", "notice")
    cluster.write("go", "")
    assert outcome(agent) == (3, "preempted", "declared", "notice")


def test_a_drains_end_stops_it_before_the_goodbye(cluster, head):
    agent = wrap(cluster, f"trap 'echo saving; {WAIT}; exit 9' TERM; echo; sleep 600 & wait")
    cluster.cli("drain", "a", "--leave", "--message", "why")
    agent.wait_for(lambda: "saving" in agent.stdout, "the command's SIGTERM")
    assert agent.node()["state"] == "alive"
    cluster.write("go", "")
    assert outcome(agent) == (0, "maintenance", "declared", "why")


def test_leave_kills_one_that_ignores_sigterm(cluster, head):
    agent = wrap(cluster, f"trap '' TERM; {SLEEP}")
    agent.cli("leave", "--message", "enough")
    assert outcome(agent) == (0, "stopped", "declared", "enough")
    assert not is_running(int(agent.stdout))
    assert seconds_between(agent.node()["joined"], agent.node()["death"]["time"]) >= 10


def test_a_life_that_the_head_has_ended_stops_it(cluster):
    cluster.start_head(timeout=BRIEF_TIMEOUT)
    watcher = cluster.watch()
    agent = wrap(cluster, SLEEP)
    agent.pause()
    watcher.wait_for_event("died", "a")
    agent.resume()
    assert outcome(agent)[:2] == (1, "frozen")
    assert not is_running(int(agent.stdout)) and cluster.json("nodes") == []


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_neither_it_nor_its_children_outlive_the_agent(cluster, head, end):
    agent = wrap(cluster, "sleep 600 & echo $$ $!; wait")
    getattr(agent, end)()
    wait_until(lambda: not any(map(is_running, agent.stdout.split())))


def test_it_works_from_a_terminal(cluster, head):
    keyboard, terminal = (cluster.closing(open(fd, "r+b", 0)) for fd in pty.openpty())
    script = 'echo; read line; echo "got $line"; exec sleep 600'
    agent = wrap(cluster, script, stdin=terminal, prefix=["sh", "-c", 'exec "$@" <>"$(tty)"', "-"])
    keyboard.write(b"typed\n")
    agent.wait_for(lambda: "got typed" in agent.stdout, "the line")
    keyboard.write(b"\x03")
    assert outcome(agent)[:2] == (130, "stopped")


def test_it_works_as_a_containers_first_process(cluster, head):
    own_user = [] if os.geteuid() == 0 else ["--map-root-user"]
    unshare = ["unshare", *own_user, "--pid", "--mount-proc", "--kill-child"]
    if cluster.run(*unshare, "true", status=None).status != 0:
        pytest.skip("cannot make a pid namespace")
    orphan = "pid=$(sleep 0.2 & echo $!); while [ -e /proc/$pid ]; do sleep 0.1; done"
    agent = wrap(cluster, f"{orphan}; echo $PPID; exec sleep 600", prefix=unshare)
    assert agent.stdout == "1\n"
    first = Path(f"/proc/{agent.pid}/task/{agent.pid}/children").read_text()
    os.kill(int(first), signal.SIGTERM)
    assert outcome(agent)[:2] == (143, "stopped")


OOM = (137, "out-of-memory", "witnessed", 'the command "sh" was killed by the kernel\'s OOM killer')


@pytest.mark.parametrize("line, counter", [
    ("0::/job", "job/memory.events"),
    ("0::/seen/by/the/host", "memory.events"),
    ("5:cpu:/\n4:memory:/job\n0::/", "memory/job/memory.oom_control"),
])
@pytest.mark.parametrize("kills", [2, 3])
def test_an_oom_kill_is_told_by_the_cgroups_count(cluster, head, line, counter, kills):
    def count(number):
        cluster.write(f"root/sys/fs/cgroup/{counter}", f"oom_kill_disable 0\noom_kill {number}\n")

    cluster.write("root/proc/self/cgroup", f"{line}\n")
    count(2)
    agent = wrap(cluster, SLEEP, "--sysroot", cluster.folder / "root")
    cluster.cli("drain", "a", "--message", "why")
    count(kills)
    os.kill(int(agent.stdout), signal.SIGKILL)
    assert outcome(agent) == (OOM if kills > 2 else (137, "maintenance", "declared", "why"))


class SmallCgroup:
    """A new one, inside the test's own."""

    BYTES = 256 << 20

    def __init__(self):
        own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
        mount = "memory" if "memory" in own else ""
        limit = "memory.limit_in_bytes" if mount else "memory.max"
        self.path = Path(f"/sys/fs/cgroup/{mount}{own[mount]}/muster-{secrets.token_hex(4)}")
        try:
            self.path.mkdir()
            (self.path / limit).write_text(str(self.BYTES))
            for name in ("memory.swap.max", "memory.swappiness"):
                if (self.path / name).exists():
                    (self.path / name).write_text("0")
        except OSError as error:
            self.close()
            pytest.skip(f"cannot make a memory cgroup: {error}")

    def close(self):
        if self.path.exists():
            wait_until(lambda: not (self.path / "cgroup.procs").read_text(), "an empty cgroup")
            self.path.rmdir()


def test_a_real_oom_kill(cluster, head):
    cgroup = cluster.closing(SmallCgroup())
    enter = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', cgroup.path / "cgroup.procs"]
    eat = f"""exec {sys.executable} -c 'b"x" * int({2 * cgroup.BYTES})'"""
    agent = wrap(cluster, f"echo 1000 >/proc/$$/oom_score_adj; echo; {WAIT}; {eat}", prefix=enter)
    cluster.write("go", "")
    assert outcome(agent) == OOM
