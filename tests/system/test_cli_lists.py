"""status, nodes, node, deaths and events."""

import json
import re
import subprocess

import pytest

from harness import BRIEF_TIMEOUT, wait_until


def names(nodes):
    return [node["name"] for node in nodes]


def rows(command):
    """A piped table, as one dictionary a row."""
    heading, *lines = (re.split("  +", line) for line in command.stdout.splitlines())
    return [dict(zip(heading, line)) for line in lines]


def fields(command):
    return dict(re.findall(r"^(\w+(?: \w+)?)  +(.*)$", command.stdout, re.M))


@pytest.fixture
def fleet(cluster, head):
    """Two that live, then one death of each kind, the unexpected one last."""
    cluster.start_agent("b", "--labels=zone=eu-2", "--resources=cpu=2,memory=1Gi,gpu=0")
    cluster.start_agent("a", "--labels=gpu=h100,zone=eu-1", "--resources=cpu=8,memory=2Gi,gpu=0.5")
    spot = cluster.start_agent("spot", "--labels=gpu=a100")
    spot.cli("leave", "--reason=preempted", "--message=spot notice")
    cluster.start_agent("hog").cli("leave", "--reason=out-of-memory", "--message=too greedy")


@pytest.mark.parametrize("words, hint", [
    (["nodes"], "muster agent"),
    (["nodes", "--all"], "has joined"),
    (["nodes", "-l", "gpu"], 'matches "gpu"'),
    (["nodes", "--state", "suspect"], "no node is suspect"),
    (["nodes", "--missing"], "no machine is missing"),
    (["deaths"], "no death is on record"),
    (["deaths", "--unexpected", "--since", "1h"], "no unexpected death matches"),
    (["events", "--until", "2020-01-01"], "no event matches"),
])
def test_an_empty_list_is_no_failure_and_gets_a_hint(cluster, head, words, hint):
    command = cluster.cli(*words)
    assert command.stdout == "" and hint in command.stderr
    assert cluster.cli(*words, "--json").stdout == "[]\n"


def test_nodes_are_filtered(cluster, fleet):
    for flags, expected in [
        ([], ["a", "b"]),
        (["-l", "gpu"], ["a"]),
        (["-l", '{"zone": "!eu-1"}'], ["b"]),
        (["--all"], ["a", "b", "hog", "spot"]),
        (["--all", "-l", "gpu in (a100,h100)"], ["a", "spot"]),
        (["--state", "alive"], ["a", "b"]),
        (["--state", "dead"], ["hog", "spot"]),
        (["--missing"], ["hog"]),
    ]:
        assert names(cluster.json("nodes", *flags, role="viewer")) == expected
        assert [row["NAME"] for row in rows(cluster.cli("nodes", *flags))] == expected


def test_the_table_of_nodes(cluster, fleet):
    a, b = rows(cluster.cli("nodes"))
    assert list(a) == ["NAME", "ID", "STATE", "AGE", "ADDRESS", "RESOURCES", "LABELS"]
    assert (a["STATE"], a["ADDRESS"]) == ("alive", "127.0.0.1")
    assert a["RESOURCES"] == "cpu=8,gpu=0.5,memory=2Gi"
    assert a["LABELS"].startswith("gpu=h100,zone=eu-1,muster/") and "muster/id" not in a["LABELS"]
    assert len(b["ID"]) == 8 and cluster.json("node", b["ID"])["name"] == "b"

    deaths = [row["DEATH"] for row in rows(cluster.cli("nodes", "--all"))]
    assert deaths == ["-", "-", "out-of-memory (unexpected)", "preempted (expected)"]


def test_a_suspect_node_shows_when_it_was_last_seen(cluster, head):
    cluster.start_agent("a").kill()
    wait_until(lambda: cluster.json("nodes", "--state", "suspect"))
    [row] = rows(cluster.cli("nodes"))
    assert row["STATE"] == "suspect" and re.fullmatch(r"\w+ ago", row["SEEN"])


def test_deaths_are_filtered(cluster, fleet):
    last = cluster.json("node", "hog")["death"]["time"]
    for flags, expected in [
        ([], ["hog", "spot"]),
        (["-l", "gpu"], ["spot"]),
        (["--reason", "preempted"], ["spot"]),
        (["--unexpected"], ["hog"]),
        (["--limit", "1"], ["hog"]),
        (["--limit", "1", "-l", "gpu"], ["spot"]),
        (["--since", "1h"], ["hog", "spot"]),
        (["--since", "1900-01-01"], ["hog", "spot"]),
        (["--since", last], ["hog"]),
        (["--since", "9999-01-01"], []),
    ]:
        assert names(cluster.json("deaths", *flags, role="viewer")) == expected


def test_the_table_of_deaths(cluster, fleet):
    table = rows(cluster.cli("deaths"))
    assert [[row[key] for key in ("REASON", "KIND", "EVIDENCE", "MESSAGE")] for row in table] == [
        ["out-of-memory", "unexpected", "declared", "too greedy"],
        ["preempted", "expected", "declared", "spot notice"],
    ]
    assert table[1]["LABELS"].startswith("gpu=a100,")


def test_a_node_comes_with_its_other_lives(cluster, head):
    agent = cluster.start_agent("a", "--labels=zone=eu-1")
    first = agent.node()["id"]
    assert agent.node()["lives"] == [] and "Other lives" not in cluster.cli("node", "a").stdout
    agent.cli("leave", "--reason=maintenance", "--message=new kernel")
    second = agent.start().node()
    assert [life["id"] for life in second["lives"]] == [first]

    newest = cluster.cli("node", "a")
    assert (fields(newest)["Id"], fields(newest)["State"]) == (second["id"], "alive")
    assert "zone=eu-1" in newest.stdout
    assert re.search(f"{first[:8]} .* maintenance +expected .* new kernel", newest.stdout)

    older = cluster.cli("node", first)
    assert fields(older)["Reason"] == "maintenance (expected)"
    assert fields(older)["Message"] == "new kernel"
    assert re.search(f"{second['id'][:8]} +alive", older.stdout)


def test_an_unknown_node_is_status_1(cluster, head):
    plain = cluster.cli("node", "nobody", status=1)
    assert plain.stdout == "" and "nobody" in plain.stderr
    assert cluster.json("node", "nobody", status=1)["error"]["code"] == "not-found"


def test_status(cluster, head, fleet):
    status = cluster.json("status", role="viewer")
    assert [status["nodes"][key] for key in ("alive", "suspect", "dead", "missing")] == [2, 0, 2, 1]
    assert status["head"]["healthy"] and status["hold"] is None

    command = cluster.cli("status")
    shown = fields(command)
    assert shown["Cluster"] == head.join("viewer")["cluster"] and head.address in shown["Head"]
    assert shown["Health"] == "healthy"
    assert shown["Nodes"] == "2 alive, 0 suspect, 2 dead, 1 missing"
    assert shown["Deaths"] == "1 expected: 1 preempted"
    assert " 1 unexpected: 1 out-of-memory\n" in command.stdout
    assert re.fullmatch(r"2 +eu-\d \(1\), eu-\d \(1\)", shown["zone"])
    assert shown["memory"].split() == ["3Gi", "3Gi"]


def test_status_counts_the_values_that_it_leaves_out(cluster, head):
    for number in range(21):
        head.connect("agent").claim(f"n{number}", {"rack": f"r{number}"})
    assert fields(cluster.cli("status"))["rack"].endswith("(1), and 1 more")


@pytest.mark.alone
def test_status_and_an_alarm_watcher_show_a_hold(cluster):
    head = cluster.start_head(timeout=BRIEF_TIMEOUT)
    watcher = cluster.watch("--unexpected")
    for number in range(5):
        head.connect("agent").claim(f"n{number}")
    watcher.wait_for_event("hold")
    assert fields(cluster.cli("status"))["Hold"].startswith("5 of 5 nodes are silent")


def test_events_are_filtered(cluster, fleet):
    events = cluster.json("events", role="viewer")
    assert [event["type"] for event in events] == [
        "head-started", "joined", "joined", "joined", "died", "joined", "died",
    ]
    assert cluster.json("events", "-l", "gpu=a100") == [events[0], *events[3:5]]
    assert cluster.json("events", "--since", events[4]["time"]) == events[4:]
    assert cluster.json("events", "--until", events[2]["time"]) == events[:3]

    table = rows(cluster.cli("events"))
    assert [row["TIME"] for row in table] == [event["time"] for event in events]
    assert table[3]["NAME"] == "spot" and "gpu=a100" in table[3]["DETAIL"]
    assert table[4]["DETAIL"] == "preempted (expected): spot notice"


def test_a_long_history_is_streamed_whole_or_visibly_cut(cluster, head):
    labels = {f"key-{number}": "v" * 63 for number in range(200)}
    for number in range(600):
        peer = head.connect("agent")
        life = peer.claim(f"n{number}", labels)
        peer.send("goodbye", **life, account={"goodbye": {"reason": "stopped"}})
        peer.receive()
        peer.close()

    whole = cluster.cli("events", "--json")
    numbers = [event["seq"] for event in whole.json]
    assert len(numbers) == 1201 and numbers == sorted(set(numbers))
    assert len(rows(cluster.cli("events"))) == 1201

    # A reader that has stopped keeps the command from fetching the rest.
    cut = cluster.spawn_cli("events", "--json", stdout=subprocess.PIPE)
    start = cut.popen.stdout.readline()
    head.stop()
    *_, last_event, error = (start + cut.popen.stdout.read()).splitlines()
    assert cut.wait() == 4
    assert last_event.endswith(b"}") and json.loads(error)["error"]["code"] == "unreachable"
