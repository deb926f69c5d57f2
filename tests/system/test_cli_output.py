"""What reaches a terminal, a pipe and a full disk."""

import contextlib
import fcntl
import os
import re
import struct
import termios
import unicodedata

import pytest

LABELS = "gpu=h100," + ",".join(f"key-{number}=value-{number}" for number in range(20))
MESSAGE = "节点被抢占 " * 30 + "the end"
TABLES = [["status"], ["nodes"], ["nodes", "--all"], ["node", "gone"], ["deaths"], ["events"]]


def on_terminal(cluster, *words, width=80, **env):
    reader, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    command = cluster.spawn_cli(*words, stdout=terminal, env=env)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # a terminal's end is an error
        while block := os.read(reader, 4096):
            shown += block
    os.close(reader)
    assert command.wait() == 0
    return shown.decode().replace("\r\n", "\n")


def display_width(line):
    return sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line)


@pytest.fixture
def agent(cluster, head):
    gone = cluster.start_agent("gone", "--labels", LABELS)
    gone.cli("leave", "--reason=crashed", "--message", MESSAGE)
    return cluster.start_agent("ip-192-0-2-117.eu-west-1", "--labels", LABELS)


@pytest.mark.parametrize("width", [40, 80, 160])
def test_tables_fit_the_terminal_in_any_locale(cluster, agent, width):
    for words in [*TABLES, ["self", "--state-dir", agent.state_dir]]:
        shown = on_terminal(cluster, *words, width=width, NO_COLOR="1", LC_ALL="C")
        assert max(map(display_width, shown.splitlines())) <= width, shown


def test_a_narrow_terminal_keeps_labels_reasons_and_messages(cluster, agent):
    assert "gpu=h100" in on_terminal(cluster, "nodes")
    deaths = on_terminal(cluster, "deaths")
    assert all(part in deaths for part in ["crashed", "unexpected", "gpu=h100", "节点", "..."])
    assert "the end" in re.sub(r"\s+", " ", on_terminal(cluster, "node", "gone"))


def test_a_pipe_gets_whole_rows(cluster, agent):
    _, row = cluster.cli("deaths", env={"COLUMNS": "40"}).stdout.splitlines()
    assert row.endswith(MESSAGE) and all(pair in row for pair in LABELS.split(","))


def test_colour_is_only_for_a_terminal_that_wants_it(cluster, agent):
    assert "\x1b[1;31mcrashed\x1b[0m" in on_terminal(cluster, "deaths")
    assert "\x1b" in on_terminal(cluster, "deaths", NO_COLOR="")
    assert "\x1b" not in on_terminal(cluster, "deaths", NO_COLOR="1")
    assert "\x1b" not in on_terminal(cluster, "deaths", TERM="dumb")
    assert "\x1b" not in on_terminal(cluster, "deaths", "--json")
    assert "\x1b" not in cluster.cli("deaths").stdout


def test_control_characters_are_escaped_everywhere(cluster, head):
    message = "a\x1b[2J\n\x7f\x9b\u202e%s"
    watcher = cluster.watch()
    outputs = [cluster.start_agent("a").cli("leave", "--message", message).stdout]
    outputs += [cluster.cli(*words).stdout for words in (["deaths"], ["node", "a"], ["events"])]
    for output in outputs:
        assert r"a\x1b[2J\n\x7f\u009b\u202e%s" in output

    assert watcher.wait_for_event("died")["node"]["death"]["message"] == message
    outputs = [cluster.cli(command, "--json").stdout for command in ("deaths", "events")]
    for output in [*outputs, watcher.stdout]:
        assert r"a\u001B[2J\n\u007f\u009b\u202e%s" in output


WRITERS = pytest.mark.parametrize("command", ["help", "status", "events", "watch --json"])


@WRITERS
def test_a_closed_pipe_ends_quietly(cluster, head, command):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        assert cluster.cli(*command.split(), stdout=pipe).stderr == ""


@WRITERS
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_a_failed_write_is_an_error(cluster, head, command, redirection):
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh"]
    failed = cluster.cli(*command.split(), prefix=shell, status=1)
    assert "cannot write to standard output" in failed.stderr
