"""Profiles as other tools save them, and files that are not profiles."""

import gzip
import json
import os

import pytest

from cli.command import SAMPLE, gputime, minimal, save

TEXT = SAMPLE.read_text()


def edited(change):
    profile = json.loads(TEXT)
    change(profile)
    return json.dumps(profile).encode()


def add_later_fields(profile):
    profile["later"] = {"large": 2**64, "text": "a\0b", "list": [[1.5, None]]}
    for row in [profile["totals"], profile["process"], *profile["kernels"], *profile["regions"]]:
        row["later_ns"] = "anything"
    profile["untimed"]["later_reason"] = 0
    profile["waits"].append({"kind": "later_kind", "calls": 1, "wait_ns": 5})
    profile["copies"].append({"kind": "later_kind", "calls": 1})


def reverse_rows(profile):
    for key in ("regions", "kernels", "waits", "gaps"):
        profile[key].reverse()


HARMLESS = {
    "indented": json.dumps(json.loads(TEXT), indent="\t").encode(),
    "sorted keys": json.dumps(json.loads(TEXT), sort_keys=True).encode(),
    "reversed rows": edited(reverse_rows),
    "BOM": TEXT.encode("utf-8-sig"),
    "CRLF": TEXT.replace("\n", "\r\n").encode(),
    "UTF-16": TEXT.encode("utf-16"),
    "floats": json.dumps(json.loads(TEXT, parse_int=float)).encode(),
    "later fields": edited(add_later_fields),
}

BAD = {
    "empty": (b"", "is empty"),
    "blank": (b"\xef\xbb\xbf \r\n", "is empty"),
    "cut": (TEXT[:1000].encode(), "cut short"),
    "foreign JSON": (b'{"name": "left-pad"}', "not a gputime profile"),
    "list": (b"[1, 2]", "not a gputime profile"),
    "timeline": (b'{"traceEvents": []}', "timeline"),
    "text": (b"gputime: train on n1\n", "not a gputime profile"),
    "binary": (bytes(range(256)), "not a gputime profile"),
    "gzip": (gzip.compress(TEXT.encode()), "compressed"),
    "two objects": (TEXT.encode() * 2, "more text follows"),
    "syntax": (TEXT.replace('"version": 1', '"version" 1').encode(), "line 3"),
    "trailing comma": (json.dumps(minimal())[:-1].encode() + b",}", "invalid JSON at line 1"),
    "repeated key": (TEXT.replace("{", '{"version": 1,', 1).encode(), "duplicate"),
    "newer": (edited(lambda p: p.update(version=2)), "version 2"),
    "deep JSON": (b'{"a":' * 100_000, "nested too deeply"),
    "deep path": (edited(lambda p: p["regions"][0].update(path=["a"] * 9999)), "nested too deeply"),
    "no totals": (edited(lambda p: p.pop("totals")), '"totals" is missing'),
    "negative": (
        edited(lambda p: p["kernels"][1].update(gpu_ns=-1)),
        '"gpu_ns" in row 2 of "kernels"',
    ),
    "fraction": (edited(lambda p: p["totals"].update(wall_ns=1.5)), '"wall_ns" in "totals"'),
    "quoted number": (edited(lambda p: p["totals"].update(syncs="3")), "whole number"),
    "rows not a list": (edited(lambda p: p.update(regions={})), "is not a list"),
    "kernel removed": (edited(lambda p: p["kernels"].pop(0)), "lacks an id"),
    "region twice": (edited(lambda p: p["regions"].append(p["regions"][0])), "another row"),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_change_gives_the_same_report(tmp_path, name):
    (tmp_path / "p.json").write_bytes(HARMLESS[name])
    for form in ("text", "json"):
        expected = gputime("report", "--format", form, SAMPLE).stdout
        result = gputime("report", "--format", form, tmp_path / "p.json")
        assert (result.stdout, result.stderr) == (expected, "")


def check_refused(path, cause):
    for arguments in (["report", path], ["diff", "--fail-over", "10%", SAMPLE, path]):
        result = gputime(*arguments, status=2)
        (line,) = result.stderr.splitlines()
        assert line.startswith(f"gputime: {path}: ")
        assert cause in line
        assert result.stdout == ""


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(tmp_path, name):
    content, cause = BAD[name]
    (tmp_path / "p.json").write_bytes(content)
    check_refused(tmp_path / "p.json", cause)


def test_a_file_cut_anywhere_is_called_cut(tmp_path):
    content = TEXT.replace("load", "読み込み").encode()
    start = content.index("読".encode())
    for length in [*range(1, 130), *range(start, start + 12), len(content) - 2]:
        (tmp_path / f"{length}.json").write_bytes(content[:length])
    lines = gputime("report", tmp_path, status=2).stderr.splitlines()
    assert len(lines) == 142
    assert [line for line in lines if "cut short" not in line] == []


def test_missing_oversized_and_endless_files_are_refused(tmp_path):
    check_refused(tmp_path / "absent.json", "No such file")
    check_refused(tmp_path, "no *.json profile")
    with (tmp_path / "huge.json").open("w") as file:
        file.truncate(2**40)
    check_refused(tmp_path / "huge.json", "too large")
    check_refused("/dev/zero", "too large")


def test_in_a_folder_a_bad_file_is_named_and_the_rest_are_reported(tmp_path):
    for rank in (0, 2, 3):
        save(tmp_path / f"{rank}.json", minimal(rank))
    (tmp_path / "1\x1b[2J\n.json").write_text(TEXT[:500])
    (tmp_path / "notes.txt").write_text("not a profile")
    (tmp_path / "._0.json").write_text("not a profile")
    os.mkfifo(tmp_path / "pipe.json")
    result = gputime("report", tmp_path)
    (line,) = result.stderr.splitlines()
    assert "1\\x1b[2J\\x0a.json: the file is cut short" in line
    assert "3 of 4 ranks" in result.prose
    assert "no profile from rank 1." in result.prose


def test_a_named_bad_file_fails_though_the_rest_are_reported(tmp_path):
    result = gputime("report", SAMPLE, tmp_path / "absent.json", status=2)
    assert result.stdout == gputime("report", SAMPLE).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["repotr"], "not a command"),
        (["report"], "needs a profile"),
        (["report", "--colour", SAMPLE], "--colour is not an option"),
        (["report", SAMPLE, "--top"], "--top needs a value"),
        (["report", "--top", "0", SAMPLE], "from 1 to"),
        (["report", "--format", "xml", SAMPLE], "accepted: text, json, csv, folded, html"),
        (["report", "--sort", "size", SAMPLE], "accepted: gpu"),
        (["report", "--watch=soon", SAMPLE], "such as 500ms"),
        (["diff", SAMPLE], "needs two"),
        (["diff", "--fail-over", "-5%", SAMPLE, SAMPLE], "a percentage"),
        (["diff", "--fail-over", "0.1", SAMPLE, SAMPLE], "write 0.1% or 10%"),
        (["run"], "needs a command"),
        (["run", "--hang", "soon", "--", "true"], '--hang "soon" is not valid'),
    ],
)
def test_a_mistake_on_the_command_line_gets_one_line(arguments, message):
    (line,) = gputime(*arguments, status=2).stderr.splitlines()
    assert message in line
