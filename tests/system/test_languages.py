"""Each language's example, built outside the checkout on what is installed, meets the others."""

import shutil
import subprocess
import sys

import pytest

from harness import SOURCE_ROOT, lacking, need, wait_until
from harness.python import packages  # noqa: F401

pytestmark = pytest.mark.plain

MESSAGE = 'spot notice: "Zürich" 回收 🌩 \\n %s'
LONG = 180


def build_with_pkg_config(cluster, compiler, source, *flags):
    [description] = cluster.programs.parent.glob("lib*/**/pkgconfig/muster.pc")
    env = {"PKG_CONFIG_PATH": description.parent}
    found = cluster.run("pkg-config", f"--define-variable=prefix={cluster.programs.parent}",
                        "--cflags", "--libs", "muster", env=env).stdout.split()
    program = cluster.new_path("example")
    cluster.run(need(compiler), *flags, "-Wall", "-Wextra", "-Werror", source, *found,
                f"-Wl,-rpath,{description.parents[1]}", "-o", program, timeout=LONG)
    return [program]


def build_java(cluster):
    jar = cluster.programs.parent / "share/java/muster.jar"
    if not jar.exists():
        lacking("a JDK")
    cluster.run(need("javac"), "-cp", jar, "-d", "classes", "examples/Example.java", timeout=LONG)
    return [need("java"), "-XX:TieredStopAtLevel=1", "-cp", f"{jar}:classes", "Example"]


def test_each_places_on_each_and_reads_why_it_left(cluster, head, packages):  # noqa: F811
    shutil.copytree(SOURCE_ROOT / "examples", cluster.folder / "examples")
    examples = {
        "c": build_with_pkg_config(cluster, "cc", "examples/example.c", "-std=c99", "-pedantic"),
        "cpp": build_with_pkg_config(cluster, "c++", "examples/example.cpp", "-std=c++17"),
        "python": [sys.executable, "examples/example.py"],
        "java": build_java(cluster),
    }

    def start(language, role, *arguments, **options):
        env = {"MUSTER_JOIN": head.join_file(role), "PYTHONPATH": packages}
        return cluster.spawn(*examples[language], *arguments, env=env, **options)

    def wait_for_line(program, line):
        program.wait_for(lambda: program.stdout == f"{line}\n", line, LONG)

    nodes = {name: start(name, "agent", "join", name, "language", name, stdin=subprocess.PIPE,
                         bufsize=0) for name in examples}
    for name, node in nodes.items():
        wait_for_line(node, f"joined {name}")
    holders = [(name, start(language, "user", "place", f"language={name}"))
               for name in nodes for language in examples]
    for name, holder in holders:
        wait_for_line(holder, f"placed on {name}")

    for name, node in nodes.items():
        node.popen.stdin.write(f"{MESSAGE} {name}\n".encode())
        assert (node.wait(LONG), node.stderr) == (0, "")
        assert cluster.json("node", name)["death"]["message"] == f"{MESSAGE} {name}"
    for name, holder in holders:
        assert (holder.wait(LONG), holder.stderr) == (0, "")
        assert holder.stdout == f"placed on {name}\n{name} died: preempted: {MESSAGE} {name}\n"
    wait_until(lambda: cluster.json("leases") == [])

    refusals = [start(language, "user", "place", "language=go") for language in examples]
    assert [refusal.wait(LONG) for refusal in refusals] == [1] * len(examples)
    [explanation] = {refusal.stderr for refusal in refusals}
    assert "no node" in explanation
