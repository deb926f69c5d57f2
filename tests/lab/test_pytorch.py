"""The real torchrun, with Muster as its rendezvous back end."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from harness import SOURCE_ROOT, Cluster, stays_true, wait_until
from harness.etcd import Etcd
from harness.torch_job import LONG, TorchJob, install_torch, only_loopback

GUIDE = (SOURCE_ROOT / "docs/pytorch.md").read_text()
[COMMAND] = [shlex.split(line)[:-1] for line in re.findall(r"^torchrun .*", GUIDE, re.M)[:1]]
PAIR = [*COMMAND[:-1], "2"]


@pytest.fixture(scope="module")
def torch():
    return install_torch()


@pytest.fixture(scope="module")
def programs():
    if "MUSTER_TEST_BIN" in os.environ:
        return Path(os.environ["MUSTER_TEST_BIN"])
    subprocess.run([SOURCE_ROOT / "dev", "build"], check=True)
    return Path(subprocess.check_output(
        [SOURCE_ROOT / "scripts/stage", SOURCE_ROOT / "build", "lab-pytorch"], text=True).strip())


@pytest.fixture
def cluster(request, torch, programs, reaper):
    failures = request.session.testsfailed
    with only_loopback():
        cluster = Cluster(programs, reaper)
        yield cluster
        if request.session.testsfailed > failures:
            print(*(part for log in cluster.logs() for part in log), sep="\n")
        assert cluster.close() == []


@pytest.fixture
def start(cluster, torch):
    """Starts a job on those machines in turn, so that their ranks are in that order."""
    jobs = []

    def start(names, *flags, command=COMMAND, **options):
        if not cluster.head:
            cluster.start_head(timeout=None)
        options["conf"] = "last_call_timeout=120," + options.get("conf", "")
        jobs.append(TorchJob(cluster, torch, command, **options))
        for name in names:
            jobs[-1].launch(name, *flags).wait_for_log("muster: (waiting to|round)", LONG)
        return jobs[-1]

    yield start
    for job in jobs:
        job.close()


def ranks(lines):
    return [line["rank"] for line in lines]


def test_the_guide_from_pip_to_a_finished_job(cluster, torch, start):
    target = cluster.folder / "site"
    install = re.search(r"^pip install .*", GUIDE, re.M)[0]
    cluster.run("sh", "-c", f"{torch}/{install}", cwd=SOURCE_ROOT, timeout=2 * LONG,
                env={"PIP_TARGET": target, "PIP_NO_INDEX": 1})
    job = start("abc", work=["gloo"], env={"PYTHONPATH": target})
    assert ranks(job.wait_for("step", "abc")) == [0, 1, 2]
    for line in re.findall(r"^muster groups.*", GUIDE, re.M):
        assert "running" in cluster.cli(*shlex.split(line, comments=True)[1:]).stdout
    assert job.finish("abc") == [0, 0, 0]
    assert len(job.lines("start")) == 3
    assert cluster.json("groups")[0]["ended"][0]["message"].startswith("the job has finished on ")


@pytest.mark.parametrize("number, words", [
    (signal.SIGKILL, r"\(disconnected\): the member on a closed its connection"),
    (signal.SIGSTOP, r"\(silent\): the member on a has gone silent"),
], ids=["killed", "frozen"])
def test_a_spare_replaces_rank_0_and_no_retry_is_used(start, number, words):
    job = start("abc", command=PAIR, work=["gloo"])
    job.wait_for("step", "ab")
    job.mark()
    job.strike("a", number)
    steps = job.wait_for("step", "bc")
    assert (ranks(steps), steps[0]["retries"]) == ([0, 1], 0)
    job.runs["b"].wait_for_log("round 1 ended " + words)
    assert job.finish("bc") == [0, 0]


def test_a_drain_gives_time_to_checkpoint_and_the_machine_returns_after_it(cluster, start):
    job = start("abc", work=["gloo"], conf="drain_signal=USR1,drain_grace=120")
    job.wait_for("step", "abc")
    (job.folder / "patient").touch()
    job.mark()
    cluster.cli("drain", "a", "--message", "new firmware")
    saves = job.wait_for("checkpoint", "abc")
    assert [line["signals"] for line in saves] == [[signal.SIGUSR1]] * 3
    # Rank 0 takes longest to save, and is not in the next round.
    assert saves[0]["at"] < min(line["at"] for line in job.wait_for("start", "bc"))
    job.wait_for("step", "bc")
    job.runs["b"].wait_for_log(r"node a is draining \(maintenance\): new firmware")
    job.mark()
    cluster.cli("undrain", "a")
    assert ranks(job.wait_for("step", "bca")) == [0, 1, 2]
    assert job.finish("abc") == [0, 0, 0]


def test_a_torchrun_that_is_stopped_does_not_take_the_job_with_it(start):
    job = start("abc", work=["gloo"])
    job.wait_for("step", "abc")
    job.mark()
    job.runs["a"].signal(signal.SIGTERM)
    job.wait_for("step", "bc")
    job.runs["b"].wait_for_log(r"\(left\): the member on a has left")
    assert job.finish("abc") == [1, 0, 0]


def test_the_time_for_a_checkpoint_ends_at_the_deadline_or_with_a_fault(cluster, start):
    job = start("abc", command=[*COMMAND[:-1], "1:3"], conf="drain_grace=3600")
    job.wait_for("step", "abc")
    (job.folder / "stubborn").touch()
    job.mark()
    cluster.cli("drain", "c", "--deadline", "3s")
    job.wait_for("step", "ab")
    job.mark()
    cluster.cli("drain", "b")
    stays_true(lambda: len(job.lines("start")) == 5, 2)
    cluster.cli("undrain", "b")
    job.agents["a"].cli("condition", "gpu", "failing", "--self", "--message", "it fell off the bus")
    job.wait_for("step", "b")
    job.runs["b"].wait_for_log("on node a, gpu is failing: it fell off the bus")
    assert job.lines("checkpoint") == []
    # Those that wait end with the job.
    assert job.finish("abc") == [0, 0, 0]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.parametrize("moment", ["_begin_round", "next_rendezvous"])
def test_rank_0_may_die_as_a_round_forms(cluster, start, number, moment):
    """It strikes itself before it opens the round's store, or just before ranks are given out."""
    trap = cluster.write("trap.py", f"""
import os, muster.torchrun, torch.distributed.run
real = muster.torchrun.Handler.{moment}
def trapped(*arguments):
    {"real(*arguments)" if moment == "next_rendezvous" else "pass"}
    os.kill(os.getpid(), {int(number)})
muster.torchrun.Handler.{moment} = trapped
torch.distributed.run.main()
""")
    job = start("", command=PAIR)
    victim = start("a", command=["python", trap, *PAIR[1:]]).runs["a"]
    victim.expected_signals.add(number)
    job.launch("b", "--nproc-per-node=2")
    job.runs["b"].wait_for_log("round 1 ended", LONG)
    job.launch("c")
    job.wait_for("step", "bc", size=3)
    wait_until(lambda: sorted(ranks(line for line in job.lines("step") if line["size"] == 3))
               == [0, 1, 2])
    assert job.finish("bc") == [0, 0]


def test_a_failover_a_restart_and_an_upgrade_of_an_agent_restart_nothing(cluster, start):
    etcd = Etcd(cluster).start()
    leader, standby = (etcd.start_head(term=None, timeout=None) for _ in range(2))
    job = start("ab", "--rdzv-endpoint", f"{leader.address},{standby.address}", command=PAIR)
    job.wait_for("step", "ab")

    def nothing_restarts(seconds):
        stays_true(lambda: len(job.lines("start")) == 2, seconds)

    job.agents["a"].signal(signal.SIGUSR2)
    job.agents["a"].wait()
    nothing_restarts(4)
    job.agents["a"].start()
    leader.kill()
    nothing_restarts(15)
    standby.stop()
    nothing_restarts(4)
    standby.start()
    nothing_restarts(15)
    assert job.finish("ab") == [0, 0]


def test_a_tolerance_lets_a_short_pause_pass(start):
    job = start("abc", conf="tolerance=5")
    job.wait_for("step", "abc")
    job.strike("b", signal.SIGSTOP)
    stays_true(lambda: len(job.lines("start")) == 3, 4)
    job.strike("b", signal.SIGCONT)
    stays_true(lambda: len(job.lines("start")) == 3, 6)
    assert job.finish("abc") == [0, 0, 0]


def test_a_failed_worker_restarts_all_and_then_ends_the_job_for_all(start):
    job = start("abc", "--max-restarts=1", command=PAIR)
    job.wait_for("step", "ab")
    job.mark()
    (job.folder / "fail-b").touch()
    assert [line["retries"] for line in job.wait_for("step", "ab")] == [0, 1]
    job.runs["a"].wait_for_log(r"\(restarted\): a worker failed on b")
    (job.folder / "fail-b").touch()
    assert [job.runs[name].wait(LONG) for name in "abc"] == [1, 1, 1]
    assert all("the job has failed on b" in job.runs[name].stderr for name in "ac")


def test_a_wrong_node_is_explained_and_given_up_on(cluster, torch):
    cluster.start_head()
    job = TorchJob(cluster, torch, COMMAND, conf="timeout=2")
    job.agents["ghost"] = cluster.start_agent("another")
    run = job.launch("ghost")
    assert run.wait(LONG) == 1
    assert "no round of job began in 2 s: no living node is called ghost" in run.stderr
