"""What is installed beside the programs: units, man pages, completion and configuration."""

import re
import shutil

import pytest

from harness import SOURCE_ROOT, Machine, need, wait_until

MOST_EXPOSURE = 25  # in tenths

# Stand-ins for the functions that need a terminal, which test_completion.py gives them.
ZSH = """
    _describe() { print -l -- ${(P)2} }
    _arguments() { print -l -- $@ }
    file=$1; shift; words=("$@"); CURRENT=$#; PREFIX=$words[-1]
    () { source $file }
"""
BASH = """
    source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
    COMP_LINE=$*; COMP_POINT=${#COMP_LINE}; compopt() { :; }
    _muster muster "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    printf '%s\\n' "${COMPREPLY[@]}"
"""


def commands():
    """From the table that dispatches them, where the manual and completion read the help."""
    table = (SOURCE_ROOT / "tools/cli/commands.c").read_text()
    return {name.replace("_", "-") for name in re.findall(r"\{&(\w+)_command", table)}


def options(cluster, *words):
    text = cluster.run(*words, "--help").stdout.partition("\nOptions:")[2].partition("\nExample")[0]
    return {re.search(r"--[a-z-]+", line)[0] for line in text.split("\n") if "--" in line[:8]}


@pytest.mark.parametrize("unit", [
    "muster-agent", "muster-agent-folder", "muster-autoscaler", "muster-dashboard", "muster-head",
    "muster-join", "muster-viewer", "muster-evidence", "muster-slurm",
])
def test_units_are_hardened(cluster, programs, unit):
    need("systemd-analyze")
    path = programs.parent / f"lib/systemd/system/{unit}.service"
    done = cluster.run("systemd-analyze", "security", "--offline=true",
                       f"--threshold={MOST_EXPOSURE}", path)
    assert "Overall exposure level" in done.stdout
    assert path.name not in done.stderr, "a setting was not understood"


@pytest.mark.plain
def test_the_man_pages_have_every_program_command_and_option(cluster, programs):
    if not (programs.parent / "share/man").exists():
        pytest.skip("this build has no man pages, which need scdoc")

    def page(name):
        return (programs.parent / f"share/man/man1/{name}.1").read_text().replace("\\-", "-")

    def listed(text):
        return set(re.findall(r"\\fB(--[a-z-]+)\\fR", text))

    sections = dict(re.findall(r'(?s)\.SS "?([a-z-]+)(.*?)(?=\.S[SH] )', page("muster")))
    assert set(sections) == commands()
    for command, section in sections.items():
        own_page = (programs.parent / f"share/man/man1/muster-{command}.1").exists()
        text = page(f"muster-{command}") if own_page else section
        assert listed(text) >= options(cluster, "muster", command) > {"--help"}


@pytest.mark.parametrize("shell, script, path", [
    ("bash", BASH, "bash-completion/completions/muster"),
    ("zsh", ZSH, "zsh/site-functions/_muster"),
], ids=["bash", "zsh"])
def test_completion_has_every_command_and_option(cluster, programs, shell, script, path):
    need(shell)

    def offered(*words):
        done = cluster.run(shell, "-c", script, shell, programs.parent / "share" / path, "muster",
                           *words)
        assert not done.stderr
        return done.stdout

    assert set(re.findall(r"(?m)^[a-z-]+", offered(""))) >= commands()
    for command in commands():
        flags = re.findall(r"(?m)^\*?(--[a-z-]+)", offered("--json", command, "--"))
        assert set(flags) == options(cluster, "muster", command)
    assert re.search(r"ok\s+warning\s+failing", offered("nodes", "--health", ""))
    assert re.search(r"auto\s+on\s+off", offered("head", "--tls", ""))


def test_installing_again_keeps_an_edited_configuration(cluster):
    edited = cluster.write("root/etc/muster/agent.yaml", "name: mine\n")
    examples = [SOURCE_ROOT / "config/agent.yaml", SOURCE_ROOT / "config/head.yaml"]
    cluster.run(SOURCE_ROOT / "packaging/install-config", *examples,
                env={"DESTDIR": cluster.folder / "root"})
    assert edited.read_text() == "name: mine\n"
    assert edited.with_name("head.yaml").read_text() == examples[1].read_text()


@pytest.mark.soak
def test_a_fresh_clone_installs_and_runs(cluster):
    if not (SOURCE_ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    machine = Machine(cluster)
    clone, prefix = cluster.new_path("clone"), cluster.new_path("prefix")
    cluster.run("git", "clone", "--depth=1", SOURCE_ROOT.as_uri(), clone)
    cluster.run("meson", "setup", "build", f"--prefix={prefix}", "-Dbuildtype=plain",
                "-Dtests=disabled", "-Dman=disabled", cwd=clone)
    cluster.run("meson", "install", "-C", "build", cwd=clone, timeout=1800)
    log = clone / "build/meson-logs/install-log.txt"
    installed = log.read_text()
    cluster.run("scripts/stage", "build", "demo", cwd=clone)
    assert log.read_text() == installed
    shutil.rmtree(clone)

    muster = prefix / "bin/muster"
    cluster.spawn(muster, "head", **machine.user)
    cluster.spawn(muster, "agent", "--labels", "zone=eu-1,gpu=h100", **machine.user)
    cluster.run(muster, "wait", "-l", "gpu", "--reconnect-timeout=50s", **machine.user)
    cluster.run(muster, "leave", "--reason", "preempted", **machine.user)
    [node] = wait_until(lambda: cluster.run(muster, "deaths", "--json", **machine.user).json)
    assert (node["labels"]["gpu"], node["death"]["reason"]) == ("h100", "preempted")
