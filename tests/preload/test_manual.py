"""The manual against the tables that it describes."""

import re

from harness import ROOT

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
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
