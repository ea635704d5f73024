"""Seeded properties of the reader, the writer and the merge, on random profiles."""

import math
import random
import re
from collections import Counter, defaultdict

import pytest

import harness
from cli.command import SAMPLE, as_json, gputime, minimal, save
from cli.synthetic import Maker

SEEDS = range(25)


@pytest.fixture(scope="module")
def labels():
    return as_json(SAMPLE)


def job(folder, seed, labels, size=5):
    maker = Maker(random.Random(seed))
    profiles = [maker.profile(rank, labels) for rank in range(size)]
    return profiles, [save(folder / f"{rank}.json", p) for rank, p in enumerate(profiles)]


def leaves(value, place=()):
    if isinstance(value, dict | list) and value:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*place, key))
    else:
        yield place, value


def shuffled(value, chance, key=None):
    """Keys and rows in another order. A path, a histogram and a region's kernels keep theirs."""
    if isinstance(value, dict):
        items = chance.sample(list(value.items()), len(value))
        return {name: shuffled(inner, chance, name) for name, inner in items}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        rows = [shuffled(inner, chance) for inner in value]
        return chance.sample(rows, len(rows)) if "id" in rows[0] or key == "copies" else rows
    return value


@pytest.mark.parametrize("seed", SEEDS)
def test_every_field_survives_reading_and_writing(tmp_path, seed, labels):
    (profile,), (path,) = job(tmp_path, seed, labels, size=1)
    written = gputime("report", "--format", "json", path).stdout
    found = dict(leaves(as_json(path)))
    assert {place: found.get(place, "lost") for place, _ in leaves(profile)} == dict(
        leaves(profile)
    )
    assert gputime("report", "--format", "json", "-", input=written).stdout == written
    save(path, shuffled(profile, random.Random(seed)))
    assert gputime("report", "--format", "json", path).stdout == written


def test_the_random_profiles_have_every_field_that_is_not_derived(tmp_path, labels):
    (profile,), (path,) = job(tmp_path, 0, labels, size=1)
    unset = dict(leaves(as_json(path))).keys() - dict(leaves(profile)).keys()
    derived = re.compile(
        r"^copies/\d+/\w+$|_(mean|p50|p99)_ns$|^summary/region$|^region_totals|^verdicts|^balance$"
    )
    assert [p for p in unset if not derived.search("/".join(map(str, p)))] == []


def test_the_manual_names_every_key(tmp_path, labels):
    job(tmp_path, 0, labels)
    manual = (harness.ROOT / "docs/profile-format.md").read_text()
    keys = {key for place, _ in leaves(as_json(tmp_path)) for key in place if isinstance(key, str)}
    keys = {key for key in keys if not key.isdigit()}  # indexes into steps.parts
    spread = re.compile(r"^(wall|gpu|cpu|data|step|iter|epoch)(?=_)")
    assert {
        k for k in keys if f"`{k}`" not in manual and f"`{spread.sub('X', k)}`" not in manual
    } == set()


def check_sums(merged_row, rows, keys):
    assert {key: merged_row[key] for key in keys} == {
        key: sum(r[key] for r in rows) for key in keys
    }


def check_launches(merged_row, rows, count_key):
    check_sums(merged_row, rows, [count_key, "timed", "launch_ns", "gpu_ns", "estimated"])
    margin = math.hypot(*(row["gpu_margin_ns"] for row in rows))
    assert merged_row["gpu_margin_ns"] == pytest.approx(margin, abs=len(rows), rel=1e-12)


def check_spread(merged_row, rows, prefix):
    buckets = sum((Counter(dict(row[f"{prefix}_histogram"])) for row in rows), Counter())
    assert dict(merged_row[f"{prefix}_histogram"]) == buckets
    assert merged_row[f"{prefix}_min_ns"] == min(row[f"{prefix}_min_ns"] for row in rows)
    assert merged_row[f"{prefix}_max_ns"] == max(row[f"{prefix}_max_ns"] for row in rows)
    floors = sorted(buckets.elements())
    for percent in (50, 99):
        truth = floors[math.ceil(len(floors) * percent / 100) - 1]
        assert merged_row[f"{prefix}_p{percent}_ns"] == pytest.approx(truth, rel=1 / 32)


def paired(merged, profiles, name, key):
    """Each merged row with the rows that should have gone into it."""
    groups = defaultdict(list)
    for profile in profiles:
        for row in profile[name]:
            groups[repr(key(row, profile))].append(row)
    assert sorted(repr(key(row, merged)) for row in merged[name]) == sorted(groups)
    return [(row, groups[repr(key(row, merged))]) for row in merged[name]]


def work(value, profile):
    return profile["kernels"][value["kernel"]]["symbol"] if "kernel" in (value or {}) else value


def shares(profile):
    rows = [
        share | {"key": (region["path"], share["kernel"] is not None and work(share, profile))}
        for region in profile["regions"]
        for share in region["kernels"]
    ]
    return {"shares": rows}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_merge_is_the_sum_of_its_profiles(tmp_path, seed, labels):
    profiles, _ = job(tmp_path, seed, labels)
    merged = as_json(tmp_path)
    assert merged["complete"] == all(profile["complete"] for profile in profiles)
    totals, steps = ([profile[key] for profile in profiles] for key in ("totals", "steps"))
    check_launches(merged["totals"], totals, "launches")
    not_summed = {"gpu_margin_ns", "resets", "slowdown_ppm", "dispatch_removed"}
    check_sums(merged["totals"], totals, totals[0].keys() - not_summed)
    assert merged["totals"]["slowdown_ppm"] == max(row["slowdown_ppm"] for row in totals)
    check_sums(merged["steps"], steps, ["count", "data_ns", "samples", "wall_count", "wall_ns"])
    check_spread(merged["steps"], steps, "wall")
    for key in ("untimed", "notes"):
        check_sums(merged[key], [profile[key] for profile in profiles], labels[key])
    for row, rows in paired(merged, profiles, "regions", lambda row, _: row["path"]):
        check_launches(row, rows, "launches")
        check_sums(
            row, rows, ["calls", "wall_ns", "self_ns", "open", "syncs", "sync_ns", "idle_ns"]
        )
        check_spread(row, rows, "wall")
    for row, rows in paired(shares(merged), map(shares, profiles), "shares", lambda r, _: r["key"]):
        check_launches(row, rows, "calls")
    for name in ("kernels", "graph_kernels"):
        for row, rows in paired(merged, profiles, name, lambda row, _: row["symbol"]):
            check_launches(row, rows, "calls")
            check_sums(row, rows, ["too_short"])
            check_spread(row, rows, "gpu")
    for row, rows in paired(merged, profiles, "copies", lambda row, _: row["kind"]):
        for memory in ("pinned", "pageable"):
            check_sums(row[memory], [r[memory] for r in rows], ["calls", "bytes", "gpu_ns"])

    def wait_key(row, profile):
        flags = row["other_thread"], row["unfinished"]
        return row["kind"], row["region"], work(row["after"], profile), flags

    def gap_key(row, profile):
        return work(row["before"], profile), work(row["after"], profile)

    for row, rows in paired(merged, profiles, "waits", wait_key):
        check_sums(row, rows, ["calls", "wait_ns", "bytes"])
        assert row["max_ns"] == max(r["max_ns"] for r in rows)
    for row, rows in paired(merged, profiles, "gaps", gap_key):
        check_sums(row, rows, ["count", "idle_ns"])
    for row, rows in paired(merged, profiles, "devices", lambda *_: 0):
        check_sums(row, rows, ["busy_ns", "idle_ns", "copy_only_ns", "collective_only_ns"])
        check_sums(row["idle_causes"], [r["idle_causes"] for r in rows], row["idle_causes"])
    for row, rows in paired(merged, profiles, "timers", lambda row, _: row["name"]):
        check_sums(row, rows, ["running", "gpu_unmeasured", "cpu_ns", "gpu_count"])
        check_spread(row, rows, "gpu")
    for row, rows in paired(merged, profiles, "trackers", lambda row, _: row["name"]):
        check_sums(row, rows, ["samples", "data_ns", "epoch_count"])
        assert row["done"] == min(r["done"] for r in rows)
        assert row["eta_ns"] == max(r["eta_ns"] for r in rows)
    for member, profile in zip(merged["ranks"], profiles, strict=True):
        assert member["process"] == profile["process"]
        symbols = [merged["kernels"][index]["symbol"] for index in member["kernels"]["id"]]
        own = {row["symbol"]: row["gpu_ns"] for row in profile["kernels"]}
        assert dict(zip(symbols, member["kernels"]["gpu_ns"], strict=True)) == own
        (stuck,), (truth,) = member["hang"]["work"], profile["hang"]["work"]
        assert work(stuck["work"], merged) == work(truth["work"], profile)
        assert stuck["region"] == truth["region"]


@pytest.mark.parametrize("seed", SEEDS[:8])
def test_a_merged_profile_is_a_profile(tmp_path, seed, labels):
    _, paths = job(tmp_path / "job", seed, labels)
    merged, half = tmp_path / "merged.json", tmp_path / "half.json"
    gputime("report", "--format", "json", "-o", merged, *paths)
    for form in ("text", "json", "csv", "folded"):
        direct = gputime("report", "--format", form, *paths).stdout
        assert gputime("report", "--format", form, merged).stdout == direct
    gputime("report", "--format", "json", "-o", half, *paths[:3])
    assert as_json(half, *paths[3:]) == as_json(merged)


def test_sums_too_large_for_the_format_are_refused(tmp_path):
    for rank in range(5):
        save(tmp_path / f"{rank}.json", minimal(rank, load_ns=2**62, calls=1))
    result = gputime("report", tmp_path, status=2)
    assert "too large to add up" in result.stderr
    assert result.stdout == ""
