"""The Java binding. The checks are in java/, and run in few JVMs because each is slow to start."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import lacking

pytestmark = pytest.mark.plain

SOURCES = Path(__file__).parent / "java"
LIGHT = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
# A heap that cannot grow, so that a leak either exhausts it or shows outside it.
CHECKED = ["-Xcheck:jni", "-Xms16m", "-Xmx16m", "-XX:+AlwaysPreTouch"]
LONG = 120


@pytest.fixture
def jar(programs):
    jar = programs.parent / "share/java/muster.jar"
    if not jar.exists():
        lacking("a JDK")
    return jar


def compile_program(cluster, jar, name):
    cluster.run(
        shutil.which("javac"), *(f"-J{flag}" for flag in LIGHT), "-Xlint:all", "-Werror",
        "-cp", jar, "-d", "classes", SOURCES / "Check.java", SOURCES / f"{name}.java", timeout=LONG,
    )


def start(cluster, jar, *arguments):
    return cluster.spawn(
        shutil.which("java"), *LIGHT, *CHECKED, "-cp", f"{jar}:classes", *arguments,
        env={"MUSTER_JOIN": cluster.head.join_file("admin")}, stdin=subprocess.PIPE, bufsize=0,
    )


def wait_until_asked(java, what):
    java.wait_for(lambda: f"{what}\n" in java.stdout, what, LONG)


def answer(java):
    java.popen.stdin.write(b"done\n")


def finish(java, *lines, status=0):
    """-Xcheck:jni complains on standard output, so that must hold nothing else."""
    assert java.wait(LONG) == status, java.stderr
    assert java.stdout.splitlines() == list(lines)
    assert "Exception in thread" not in java.stderr


def test_calls_and_their_edge_cases(cluster, head, jar):
    compile_program(cluster, jar, "Basics")
    finish(start(cluster, jar, "Basics"))


def test_losing_the_head(cluster, head, jar):
    compile_program(cluster, jar, "Failover")
    java = start(cluster, jar, "Failover")
    for what, action in [("kill", head.kill), ("start", head.start)]:
        wait_until_asked(java, what)
        action()
        answer(java)
    finish(java, "kill", "start")
    assert any(
        line.startswith("WARNING: ") and head.address in line for line in java.stderr.splitlines()
    ), "the library's log did not reach System.Logger"


def test_exit_without_close(cluster, head, jar):
    compile_program(cluster, jar, "Unclosed")
    cluster.start_agent("other")
    for name, reason in [("returns", "stopped"), ("term", "stopped"), ("own-hook", "preempted")]:
        java = start(cluster, jar, "Unclosed", name)
        wait_until_asked(java, "wait")
        assert len(cluster.json("leases")) == 1
        if name == "returns":
            answer(java)
        else:
            java.signal(signal.SIGTERM)
        finish(java, "wait", status=0 if name == "returns" else 128 + signal.SIGTERM)
        assert cluster.json("node", name)["death"]["reason"] == reason
        assert cluster.json("leases") == []


def test_a_copy_of_the_jar_is_told_where_the_libraries_are(cluster, head, jar):
    compile_program(cluster, jar, "Unclosed")
    copy = shutil.copy(jar, cluster.folder)
    java = start(cluster, copy, "-Djava.library.path=none", "Unclosed", "a")
    assert java.wait(LONG) == 1
    assert "libmuster-jni.so" in java.stderr and "-Dmuster.libdir=FOLDER" in java.stderr

    cluster.start_agent("other")
    libdir = next(jar.parents[2].rglob("libmuster.so.0")).parent
    java = start(cluster, copy, f"-Dmuster.libdir={libdir}", "Unclosed", "a")
    answer(java)
    finish(java, "wait")
