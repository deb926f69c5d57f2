"""Labels as people write them, through `muster-agent --check`."""

import pytest

AB = {"a": "1", "b": "2"}

TEXTS = [
    ("a=1,b=2", AB),
    (" a = 1 , b = 2 ", AB),
    ("a=1,b=2,", AB),
    ('{"a":"1","b":"2"}', AB),
    ('{"a":1,"b":2}', AB),
    ("", {}),
    ("{}", {}),
    ("a=", {"a": ""}),
    ("a=1,a=1", {"a": "1"}),
]

# Each with words that its error must have.
BAD_TEXTS = [
    ("a=1,a=2", ["a is given twice"]),
    ("a", ['"a"', "key=value"]),
    ("=1", ['"=1"', "key=value"]),
    ("a=b=c", ['"a=b=c"', "key=value"]),
    ("a=x,y", ['"y"', "key=value"]),
    ("a:1", ['"a:1"', "key=value"]),
    ("gpu=NVIDIA A100", ['"NVIDIA A100"', "space", "letters"]),
    ("site=zürich", ['"ü"', "letters"]),
    ('{"a":{"b":"c"}}', ["JSON"]),
    ('{"a":"1"', ["JSON"]),
    ("muster/id=x", ["muster/id", "set by Muster"]),
    ("muster/name=x", ["muster/name", "set by Muster"]),
]

AS_TYPED = [
    ("country", "NO"), ("gpu", "true"), ("gpu", "True"), ("cuda", "12.10"), ("rack", "007"),
    ("day", "2026-01-05"), ("n", "1e3"), ("on", "yes"), ("100", "x"),
]
MOST = {f"k{i}": "v" for i in range(256)}
MIB = 1024 * 1024


def as_yaml(labels):
    return "".join(f"{key}: {value}\n" for key, value in labels.items())


FILES = {
    **{f"{key}: {value}": (f"{key}: {value}\n", {key: value}) for key, value in AS_TYPED},
    "no value": ("spot:\n", {"spot": ""}),
    "empty value": ('spot: ""\n', {"spot": ""}),
    "empty": ("", {}),
    "only comments": ("# nothing\n# yet\n", {}),
    "empty map": ("{}\n", {}),
    "empty document": ("---\n", {}),
    "under labels": ("labels:\n  a: 1\n  b: 2\n", AB),
    "JSON": ('{"a": "1", "b": 2}', AB),
    "downward API": ('a="1"\nb="2"\n', AB),
    "key=value": ("a=1\nb=2\n", AB),
    "byte-order mark": ("\ufeffa: 1\nb: 2\n", AB),
    "CRLF": ("a: 1\r\nb: 2\r\n", AB),
    "UTF-16 LE": ("\ufeffa: 1\r\nb: 2\r\n".encode("utf-16-le"), AB),
    "UTF-16 BE": ("\ufeffa: 1\nb: 2\n".encode("utf-16-be"), AB),
    "no final newline": ("a: 1\nb: 2", AB),
    "blank lines": ("\na: 1\n\n\nb: 2\n\n", AB),
    "trailing comments": ("a: 1 # one\nb: 2  # two\n", AB),
    "alias": ("a: &same 1\nb: *same\n", {"a": "1", "b": "1"}),
    "merge": ("<<: {a: 1, b: 9}\nb: 2\n", AB),
    "256 labels": (as_yaml(MOST), MOST),
    "63 characters": (f"a: {'x' * 63}\n", {"a": "x" * 63}),
    "1 MiB": ("a: 1\n#".ljust(MIB, "x"), {"a": "1"}),
}

# Each with the line that its error must name, and words that it must have.
BAD_FILES = {
    "no space": ("a: 1\nzone:eu-1\n", 2, ["zone:eu-1", "space is missing after the colon"]),
    "no space, alone": ("zone:eu-1\n", 1, ["zone:eu-1", "space is missing after the colon"]),
    "tab": ("labels:\n\ta: 1\n", 2, ["tab"]),
    "twice": ("a: 1\nb: 2\na: 3\n", 3, ['"a"', "lines 1 and 3"]),
    "list": ("a: 1\nb: [1, 2]\n", 2, ['"b"', "list"]),
    "map": ("a: 1\nb: {c: d}\n", 2, ['"b"', "map"]),
    "second document": ("a: 1\n--- {b: 2}\n", 2, ["document"]),
    "Latin-1": ("a: 1\n# zürich\n".encode("latin-1"), 2, ["not UTF-8"]),
    "257 labels": (as_yaml({**MOST, "more": "v"}), 257, ["limit is 256"]),
    "64 characters": (f"a: {'x' * 64}\n", 1, ["limit is 63"]),
    "over 1 MiB": ("a: 1\n#".ljust(MIB + 1, "x"), None, ["1 MiB"]),
    "33 deep": ("a: " + "[" * 32 + "]" * 32, 1, ["32"]),
}

SOURCES = pytest.mark.parametrize("source", ["--labels", "MUSTER_LABELS"])


def check(cluster, *flags, **options):
    return cluster.run("muster-agent", "--check", *flags, **options)


def check_text(cluster, source, text, **options):
    if source == "--labels":
        return check(cluster, source, text, **options)
    return check(cluster, env={source: text}, **options)


def given(process):
    labels = process.json["labels"]
    return {key: labels[key] for key in labels if not key.startswith("muster/")}


def assert_says(process, words):
    assert [word for word in words if word not in process.stderr] == [], process.stderr
    assert process.stdout == ""


@SOURCES
@pytest.mark.parametrize("text, labels", TEXTS)
def test_text(cluster, source, text, labels):
    assert given(check_text(cluster, source, text)) == labels


@SOURCES
@pytest.mark.parametrize("text, words", BAD_TEXTS)
def test_bad_text(cluster, source, text, words):
    process = check_text(cluster, source, text, status=2)
    assert_says(process, [source, *words])
    assert "JSON" not in words or "key=value" not in process.stderr


@pytest.mark.parametrize("case", FILES)
def test_file(cluster, case):
    content, labels = FILES[case]
    assert given(check(cluster, "--labels-file", cluster.write("l.yaml", content))) == labels


@pytest.mark.parametrize("case", BAD_FILES)
def test_bad_file(cluster, case):
    content, line, words = BAD_FILES[case]
    path = cluster.write("l.yaml", content)
    process = check(cluster, "--labels-file", path, status=2)
    assert_says(process, [f"{path}:{line}:" if line else str(path), *words])


def test_a_later_source_wins(cluster):
    config = cluster.write("agent.yaml", "labels: {a: 1, b: 1, c: 1, d: 1, e: 1}\n")
    file = cluster.write("l.yaml", "{b: 2, c: 2, d: 2, e: 2}\n")
    flags = ["--labels", "d=4,e=4", "--labels", "e=5", "--labels-file", file, "--config", config]
    process = check(cluster, *flags, env={"MUSTER_LABELS": "c=3,d=3,e=3"})
    assert given(process) == {"a": "1", "b": "2", "c": "3", "d": "4", "e": "5"}
