"""Counts the test cases in meson's JSON logs, where a whole test program counts as one."""

import json
import re
import sys
from collections import Counter

CHECK = re.compile(r"Checks: (\d+), Failures: (\d+), Errors: (\d+)")
PYTEST = re.compile(r"^=+ (.*) in [\d.]+s.* =+$", re.MULTILINE)
OUTCOMES = {"passed": "passed", "failed": "failed", "error": "failed", "skipped": "skipped"}


def count_cases(output: str, result: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    if closing_lines := PYTEST.findall(output):
        for number, word in re.findall(rf"(\d+) ({'|'.join(OUTCOMES)})", closing_lines[-1]):
            counts[OUTCOMES[word]] += int(number)
    else:
        for checks, failures, errors in CHECK.findall(output):
            failed = int(failures) + int(errors)
            counts.update(passed=int(checks) - failed, failed=failed)
    # A program that reports no cases is one, and so is a failure that no case accounts for.
    outcome = {"OK": "passed", "SKIP": "skipped"}.get(result, "failed")
    if not counts or (outcome == "failed" and not counts["failed"]):
        counts[outcome] += 1
    return counts


def main(paths: list[str]) -> int:
    total: Counter[str] = Counter()
    for path in paths:
        with open(path, encoding="utf-8") as log:
            for test in map(json.loads, log):
                output = test.get("stdout") or ""
                total += count_cases(output, test["result"])
                for line in re.findall(r"^SKIPPED .*", output, re.MULTILINE):
                    print(line)
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 0 if total["passed"] and not total["failed"] else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
