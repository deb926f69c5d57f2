"""-o, --columns and --sort, and what the lists show of drains, labels and leases."""

import csv
import io
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import SOURCE_ROOT, forms, need, wait_until
from harness.herd import UNHURRIED
from harness.lives import live_and_die, say_goodbye
from harness.relay import DOWN, UP
from test_cli_output import on_terminal

GUIDE = (SOURCE_ROOT / "docs/listings.md").read_text()
LISTS = [["nodes"], ["nodes", "--drained"], ["nodes", "--missing"], ["deaths"], ["events"],
         ["deaths", "--by", "rack"], ["leases"], ["nodes", "--health", "warning"]]


def join(head, name, **labels):
    head.connect("agent").claim(name, labels)


def names(cluster, *words):
    return cluster.cli(*words, "-o", "name").stdout.split()


def records(cluster, *words):
    text = cluster.cli(*words, "-o", "csv").stdout
    return list(csv.DictReader(io.StringIO(text), quoting=csv.QUOTE_NONNUMERIC, strict=True))


@pytest.fixture
def fleet(cluster, head):
    """That of the guide."""
    for name, rack, bios, gpus in [("gpu1", "r01", "2.9", 4), ("gpu2", "r02", "2.10", 8),
                                   ("gpu10", "r01", "2.10", 8), ("gpu9", "r02", "2.9", 8)]:
        agent = cluster.start_agent(name, f"--labels=rack={rack},bios={bios}",
                                    f"--resources=gpu={gpus}")
    cluster.cli("drain", "gpu2", "--tag=rma", "--message=bad DIMM, do not use")
    cluster.cli("drain", "gpu2", "--tag=kernel", "--message=new kernel")
    user = head.connect("user")
    user.request("place", key="a" * 32, name="train-7", by="alice@login1",
                 demand={"selector": "muster/name=gpu9"})
    user.expect("page")
    agent.cli("leave", "--reason=crashed")


def test_the_guide_works_as_written(cluster, head, fleet):
    examples = re.findall(r"(?ms)^```console\n\$ (.*?)\n(.*?)^```", GUIDE)
    assert len(examples) == 7
    env = {"MUSTER_JOIN": head.join_file("admin")}
    for command, shown in examples:
        done = cluster.run("sh", "-c", command, env=env)
        assert (done.stdout.removeprefix("\ufeff"), done.stderr) == (shown, "")
    cluster.run("sh", "-c", re.search(r"`(muster [^`]*xargs[^`]*)`", GUIDE)[1], env=env)
    assert names(cluster, "nodes", "--drained") == ["gpu2", "gpu9"]


def test_every_list_has_every_form_and_the_guide_has_every_column(cluster, fleet):
    cluster.cli("condition", "ecc", "warning", "gpu1")
    cluster.cli("place", "--ttl=1h", "--name=eval")
    for words in LISTS:
        listed = cluster.cli(*words, "--columns=help").stdout
        columns = re.findall(r"(?:^| )([a-z-]+)(?=,|\n)", listed.partition(" and the key")[0])
        assert len(columns) > 5 and [name for name in columns if f"`{name}`" not in GUIDE] == []
        every = ["--columns", ",".join(columns), "--sort", ",".join(columns)]
        table = cluster.cli(*words, *every).stdout.splitlines()
        assert len(table[0].split()) == len(columns)
        assert len(records(cluster, *words, *every)) == len(records(cluster, *words)) > 0
        assert len(cluster.cli(*words, "-o", "wide").stdout.splitlines()) == len(table)
        assert names(cluster, *words) and cluster.json(*words)


def test_drains_and_lost_work_are_shown(cluster, fleet):
    assert re.search(r"gpu2 .* maintenance \[rma,kernel\] .* rma: bad DIMM, do not use; kernel: n",
                     cluster.cli("nodes").stdout)
    assert "\n  rma: bad DIMM" in on_terminal(cluster, "nodes", NO_COLOR="1")
    assert len(cluster.json("nodes", "--drained")) == 1
    for words in (["deaths"], ["events"], ["node", "gpu9"]):
        assert "train-7 (alice@login1)" in cluster.cli(*words).stdout
    assert "train-7 (alice@login1)" in on_terminal(cluster, "deaths", NO_COLOR="1")

    cluster.cli("label", "gpu2", "rack=r03")
    node = cluster.cli("node", "gpu2").stdout
    assert re.findall(r"Drain +(.*)", node) == [
        "maintenance [rma]: bad DIMM, do not use", "maintenance [kernel]: new kernel"]
    assert re.findall(r"(\S+) \(set at the head\)", node) == ["rack=r03"]

    cluster.cli("place", "--ttl=1h", "--name=eval")
    assert re.search(r"NAME.*\n\w{8} +eval +held", cluster.cli("leases").stdout)
    cluster.cli("release", *names(cluster, "leases"))

    cluster.cli("undrain", "gpu2", "--tag=rma")
    cluster.cli("undrain", "gpu2", "--tag=kernel")
    cluster.cli("forget", "gpu9")
    last = records(cluster, "events")[-3:]
    assert [(row["event"], row["name"], row["detail"]) for row in last] == [
        ("draining", "gpu2", "lifted maintenance [rma]; still maintenance [kernel]: new kernel"),
        ("undrained", "gpu2", "lifted maintenance [kernel]"),
        ("action", "gpu9", "forget: admin forgot the node gpu9"),
    ]


def test_sorting_is_natural(cluster, head):
    ordered = ["gpu", "gpu1", "gpu02", "gpu2", "gpu003", "gpu10", "gpu10a", "gpu" + "9" * 30, "h1"]
    for name in reversed(ordered):
        join(head, name, **({"slot": str(len(name))} if "1" in name else {}))
    assert names(cluster, "nodes") == ordered
    assert names(cluster, "nodes", "--sort", "-name") == ordered[::-1]
    assert names(cluster, "events", "--sort", "NAME") == ordered
    assert names(cluster, "nodes", "--sort=-slot")[:5] == ["gpu10a", "gpu10", "gpu1", "h1", "gpu"]
    assert names(cluster, "nodes", "--sort=slot")[:5] == ["h1", "gpu1", "gpu10", "gpu10a", "gpu"]
    assert [node["name"] for node in cluster.json("nodes")] == sorted(ordered)
    assert [node["name"] for node in cluster.json("nodes", "--sort=name")] == ordered


def test_amounts_times_and_health_sort_as_such(cluster, head):
    for name, memory in [("c", "2Gi"), ("a", "1Ti"), ("b", "512Mi")]:
        cluster.start_agent(name, f"--resources=memory={memory}")
    cluster.cli("condition", "x", "failing", "a")
    cluster.cli("condition", "x", "warning", "c")
    for column, order in [("resources.memory", "bca"), ("joined", "cab"), ("age", "bac"),
                          ("-health", "acb")]:
        assert names(cluster, "nodes", "--sort", column) == list(order)
    assert records(cluster, "nodes", "--columns=resources.memory")[0] == {"resources.memory": 2**40}


def test_a_name_is_printed_once_in_the_place_of_its_first_row(cluster, head):
    for name in "abca":
        cluster.start_agent(name).cli("leave")
    assert names(cluster, "deaths") == names(cluster, "deaths", "--sort=-died") == list("acb")
    assert names(cluster, "deaths", "--sort=died") == list("abc")
    until = cluster.json("node", "b")["death"]["time"]
    assert names(cluster, "deaths", "--until", until) == list("ba")


@pytest.mark.parametrize("words, advice", [
    ("leases --columns nmae", '--columns: "nmae" is no column; there are lease, id, name'),
    ("nodes --sort name,", '--sort: "" is no column'),
    ("nodes -o cvs", "csv"),
    ("nodes -o csv --json", "drop it to use -o"),
    ("nodes -o name --columns id", "drop it to use --columns"),
    ("deaths --since 1h --until 2h", "earlier than --since"),
    ("events --type ready", "not a type of event"),
    ("watch --type dide", "did you mean died"),
    ("watch gpu[1-", "brackets"),
    ("events gpu[1-99999999]", "up to 10000"),
])
def test_bad_usage_needs_no_head(cluster, words, advice):
    assert advice in cluster.cli(*words.split(), status=2).stderr


def test_a_column_that_may_be_a_label_gets_a_notice(cluster):
    head = cluster.start_head(**UNHURRIED)
    assert cluster.cli("nodes", "-o", "csv", "--columns=name,rack").stdout == '"name","rack"\n'
    join(head, "a", state="ohio")
    assert "did you mean name?" in cluster.cli("nodes", "--sort=nmae").stderr
    quiet = cluster.cli("nodes", "--columns=state,labels.state,labels.rack")
    assert quiet.stdout.split()[3:] == ["alive", "ohio", "-"] and quiet.stderr == ""
    assert records(cluster, "nodes", "--columns=rack") == [{"rack": ""}]


def test_eighty_columns_show_the_labels_that_tell_nodes_apart(cluster):
    head = cluster.start_head(**UNHURRIED)
    for n in range(8):
        join(head, f"gpu{n:03}.cluster.example", bios=f"2.1{n % 3}", asset=f"A-10000{n}",
             cluster="research-1", driver="550.54.15", rack=f"r0{n // 4}")
    rows = on_terminal(cluster, "nodes", NO_COLOR="1").splitlines()[1:]
    assert [row.split()[-1].split(",")[:2] for row in rows] == [
        [f"rack=r0{n // 4}", f"bios=2.1{n % 3}"] for n in range(8)]
    assert cluster.cli("nodes").stdout.split()[-1].startswith("asset=A-100007,bios=")
    assert "..." not in on_terminal(cluster, "nodes", "-o", "wide")


def test_a_death_is_one_row_of_events_on_eighty_columns(cluster, head):
    live_and_die(head, ["gpu-07"])
    assert re.fullmatch(r"TIME             EVENT         NAME        DETAIL\n"
                        r"\d\d-\d\d \S{8}Z  died          gpu-07      stopped \(expected\): done\n",
                        on_terminal(cluster, "events", "--type=died", NO_COLOR="1"))


def test_watch_and_events_take_names_and_types(cluster, head):
    words = ["gpu[08-10]", "login", "--type=died", "--type=action,draining"]
    watcher = cluster.watch(*words)
    live_and_die(head, ["gpu07", "gpu08.example", "gpu100", "gpu10", "login"])
    cluster.start_agent("gpu09").cli("leave", "--reason=crashed")
    cluster.cli("forget", "gpu09")
    watcher.wait_for_event("action")
    events = cluster.json("events", *words)
    assert events == watcher.json_lines[1:]
    assert [event.get("subject") or event["node"]["name"] for event in events] == [
        "gpu08.example", "gpu10", "login", "gpu09", "gpu09"]


TEXTS = ["=1+1", "+1", "-1", "@SUM(1)", " =1+1", "\t=1", "'quoted'", 'say "hi", twice',
         "two\nlines", '=2&"x"', "节点 café", "=" + "1+" * 200 + "1"]
LIKE_NUMBERS = ["007", "1e3", "1-2", "2.10", "true", "50%"]


@pytest.fixture
def messages(head):
    peer = head.connect("agent")
    for text in reversed(TEXTS + LIKE_NUMBERS):
        say_goodbye(peer, peer.claim("a"), text)


def test_a_script_gets_the_text_back_from_csv(cluster, head, messages):
    cells = [row["message"] for row in records(cluster, "deaths")]
    assert [cell.removeprefix("'") for cell in cells] == TEXTS + LIKE_NUMBERS
    assert not any(cell.lstrip()[0] in "=+-@" for cell in cells)
    cluster.start_agent("b").cli("leave", "--message=a\x1b[2J\r")
    assert records(cluster, "deaths")[0]["message"] == r"a\x1b[2J\r"


def test_a_spreadsheet_keeps_text_as_text(cluster, messages):
    need("ssconvert")

    def opened(form):
        """What its cells show, once any formula has been worked out."""
        path = cluster.write(f"{form}.csv", cluster.cli("deaths", "-o", form).stdout)
        cluster.run("ssconvert", "--recalc", path, "shown.csv", env={"LC_ALL": "C.UTF-8"})
        with open(cluster.folder / "shown.csv", encoding="utf-8", newline="") as shown:
            return [row["message"] for row in csv.DictReader(shown)]

    assert opened("spreadsheet") == TEXTS + LIKE_NUMBERS
    assert opened("csv")[:len(TEXTS)] == TEXTS


LABELS = {"rack": "r1", **{f"key-{number}": "v" * 63 for number in range(250)}}


@pytest.mark.plain
@forms("deaths, labels", short=(640, 251), full=(100_000, 6))
def test_memory_does_not_grow_with_rows_that_are_not_printed(cluster, head, deaths, labels):
    """Each machine dies 20 times. A few deaths stand for many if they have many labels."""
    labels = dict(list(LABELS.items())[:labels])
    lanes = [[f"n{lane}-{n}" for n in range(deaths // 160)] * 20 for lane in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda lane: live_and_die(head, lane, labels), lanes))

    def peak(words):
        done = cluster.cli(*words.split(), prefix=[need("time"), "--format=%M"], timeout=600)
        kib = int(done.stderr.split()[-1])
        print(f"{kib / 1024:6.1f} MiB  muster {words}")
        return kib

    floor = peak("status")
    all_of_them = peak("deaths --json") - floor
    assert all_of_them > 15_000
    for words in ["deaths --by rack", "deaths --by cause --json", "deaths --limit 5 --sort name",
                  "deaths -o name --sort died", "deaths -l gpu", "nodes --all -o name",
                  "events n0-0 --sort name", "events -o name"]:
        assert peak(words) - floor < all_of_them / 5, words


@pytest.mark.parametrize("words", ["deaths --by rack", "deaths"])
def test_a_list_starts_again_if_its_connection_is_lost(cluster, head, words):
    live_and_die(head, [f"n{number}" for number in range(100)], LABELS)
    relay = cluster.relay()
    relay.pause(UP)
    command = cluster.spawn_cli(*words.split(), "--json", "--head", relay.address)
    link = wait_until(lambda: relay.links)[0]

    class Fuse(threading.Event):
        def wait(self):
            if link.streams[DOWN].bytes > 1_000_000:
                link.hang_up()

    link.streams[DOWN].open = Fuse()
    relay.resume()
    assert command.wait() == 0 and len(relay.links) > 1
    assert command.json == cluster.json(*words.split())
