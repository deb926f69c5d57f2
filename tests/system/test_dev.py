"""The scripts behind ./dev."""

import json
import sys

import pytest

from harness import SOURCE_ROOT


def check_said(checks, failures, errors):
    return f"Running suite(s): a\n50%: Checks: {checks}, Failures: {failures}, Errors: {errors}\n"


def pytest_said(counts):
    return f"=== test session starts ===\n...\n=== {counts} in 61.02s (0:01:01) ===\n"


@pytest.mark.parametrize("programs, line, status", [
    ([("OK", check_said(7, 0, 0)), ("OK", pytest_said("5 passed, 2 skipped, 9 deselected"))],
     "12 passed, 0 failed, 2 skipped", 0),
    ([("FAIL", check_said(7, 1, 2))], "4 passed, 3 failed, 0 skipped", 1),
    ([("FAIL", pytest_said("1 failed, 5 passed, 2 errors"))], "5 passed, 3 failed, 0 skipped", 1),
    ([("FAIL", check_said(7, 0, 0))], "7 passed, 1 failed, 0 skipped", 1),
    ([("OK", ""), ("TIMEOUT", ""), ("SKIP", "")], "1 passed, 1 failed, 1 skipped", 1),
    ([], "0 passed, 0 failed, 0 skipped", 1),
])
def test_the_closing_line_counts_test_cases(cluster, programs, line, status):
    entries = [json.dumps({"result": result, "stdout": said}) + "\n" for result, said in programs]
    log = cluster.write("testlog.json", "".join(entries))
    tally = cluster.run(sys.executable, SOURCE_ROOT / "scripts/tally.py", log, status=status)
    assert tally.stdout == line + "\n"


@pytest.mark.parametrize("words", [["tset"], ["demo", "--kep"], ["sanitize", "msan"]])
def test_an_unknown_command_is_refused(cluster, words):
    assert " ".join(words) in cluster.run(SOURCE_ROOT / "dev", *words, status=2).stderr
