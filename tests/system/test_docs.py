"""The manual points only at what exists."""

import re

from harness import SOURCE_ROOT

PAGES = [SOURCE_ROOT / "README.md", *sorted(SOURCE_ROOT.glob("docs/*.md"))]


def test_each_guarantee_names_a_test():
    tests = "".join(path.read_text() for path in SOURCE_ROOT.glob("tests/system/test_*.py"))
    cells = re.findall(r"\| (`[^|]*`) \|$", (SOURCE_ROOT / "docs/guarantees.md").read_text(), re.M)
    named = re.findall(r"`(\w+)`", " ".join(cells))
    assert len(named) > 30
    assert [name for name in named if f"def test_{name}(" not in tests] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
    assert [page for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
