"""The manual against the tables that it describes."""

import importlib.util
import re
import sys

import pytest

from harness import ROOT, unsanitized

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_settings_page_has_each_setting_with_its_default():
    rows = re.findall(r'X\((\w+),[^"]*"([^"]*)"', (ROOT / "src/base/settings.h").read_text())
    page = re.findall(
        r"^\| `GPUTIME_(\w+)` \| `?([^ `]+)", (ROOT / "docs/settings.md").read_text(), re.M
    )
    assert dict(page) == {name: default or "unset" for name, default in rows}


def test_report_page_has_each_reason_for_not_timing():
    rows = re.findall(
        r'X\(UNTIMED_\w+, "(\w+)", "([^"]+)"', (ROOT / "src/profile/labels.h").read_text()
    )
    page = (ROOT / "docs/report.md").read_text()
    assert rows
    assert [key for key, words in rows if f"| {words} | `{key}` |" not in page] == []


def anchors(path):
    titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.skipif(not importlib.util.find_spec("tinygrad"), reason="tinygrad is absent")
@unsanitized("the example spends its time in Python, which is not instrumented")
def test_the_readmes_example_gets_the_first_finding_that_it_shows(run):
    shown = re.search(r"^What to fix.*\n(\S+):(\d+) in (\w+)", PAGES[0].read_text(), re.M)
    settings = {"DEV": "CUDA:PTX", "PARALLEL": 0, "CACHELEVEL": 0}
    command = [sys.executable, ROOT / "docs/examples" / shown[1]]
    result = run(command, virtual_clock=False, timeout=300, **settings)
    first = result.profile["findings"][0]
    assert (first["line"], first["function"]) == (int(shown[2]), shown[3])
