"""Names are data, whatever bytes they hold."""

import os
import shutil
import unicodedata

import pytest

from hazards.programs import PROGRAMS, hazard

NAMES = [
    b'quote" and \\ and \\u0041',
    b"two\nlines\r\tand a tab",
    b"\x1b[2J\x1b]0;title\x07\x08\x7f",
    "\u009b31m \u202ereversed \u2028".encode(),
    b"cut \xe4\xb8 stray \x9b\xff long \xc0\xaf surrogate \xed\xa0\x80",
    "\u524d\u5411\u4f20\u64ad \U0001f680".encode(),
    "e\u0301e\u0301 combining".encode(),
    "\u5bbd".encode() * 200,
    b"%s%n%999999d",
    b"",
]


def run_names(run, names):
    return run(hazard("surroundings/names", *map(os.fsdecode, names)), GPUTIME_TOP=100)


def without_repairs(text):
    """Decoders differ in how many U+FFFD stand for a bad sequence."""
    return text.replace("\ufffd", "")


def columns(line):
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in line)
    return len(line) + wide - sum(unicodedata.combining(character) > 0 for character in line)


def assert_is_inert(summary):
    """Invalid UTF-8 would show here as surrogates."""
    active = {c for c in summary if unicodedata.category(c) in ("Cc", "Cf", "Cs", "Zl", "Zp")}
    assert active == {"\n"}


def test_names_come_back_from_the_profile(run):
    profile = run_names(run, NAMES).profile
    expected = sorted(name.decode(errors="ignore") for name in NAMES)
    assert sorted(without_repairs(row["path"][0]) for row in profile["regions"]) == expected
    assert sorted(without_repairs(row["symbol"]) for row in profile["kernels"]) == expected


def test_names_cannot_drive_the_terminal(run):
    result = run_names(run, NAMES)
    assert_is_inert(result.stderr)
    assert max(map(columns, result.stderr.splitlines())) <= 100


@pytest.mark.parametrize("heading", ["Region ", "Kernel ", "Wait "])
def test_tables_stay_aligned(run, heading):
    (table,) = (t for t in run_names(run, NAMES).stderr.split("\n\n") if t.startswith(heading))
    lines = table.splitlines()
    assert len(lines) > len(NAMES)
    assert len(set(map(columns, lines))) == 1, table


def test_programs_own_name_is_data_too(run, tmp_path):
    name = '-..\x1b[2J"\n.json'
    shutil.copy(PROGRAMS / "surroundings", tmp_path / name)
    result = run([tmp_path / name, "names", "spin"])
    assert result.profile["process"]["command"] == name
    assert result.profile_paths[0].name.isprintable()
    assert_is_inert(result.stderr)


def test_kernel_name_of_5000_characters_is_whole(run):
    names = [b"spin" + b"x" * 4995 + last for last in (b"a", b"b")]
    assert {row["symbol"].encode() for row in run_names(run, names).profile["kernels"]} == {*names}


def test_longer_names_are_cut_between_characters_and_counted(run):
    profile = run_names(run, ["\u5bbd".encode() * 20_000]).profile
    assert profile["regions"][0]["path"] == ["\u5bbd" * (1024 // 3)]
    assert profile["kernels"][0]["symbol"] == "\u5bbd" * (32768 // 3)
    assert profile["notes"]["cut_names"] == 2
