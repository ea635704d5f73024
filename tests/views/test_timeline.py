import json
import signal
from collections import Counter, defaultdict
from decimal import Decimal

import pytest

from cupti import libraries
from harness import BUILD, MS, US, scenario, unsanitized
from hazards.programs import eventually
from replay import player
from views.support import AWKWARD_NAMES, as_json_has_it


class Timeline:
    """Reads a *.trace, with times in ns, and checks what a viewer relies on."""

    def __init__(self, folder):
        (path,) = (folder / "profiles").glob("*.trace")
        content = json.loads(path.read_text(), parse_float=Decimal)
        self.about = content["otherData"]
        self.events = content["traceEvents"]
        for event in self.events:
            event["track"] = (event["pid"], event["tid"])
            event["start"] = int(event["ts"] * 1000)
            event["length"] = int(event.get("dur", 0) * 1000)
            event["end"] = event["start"] + event["length"]
        self.track_names = {e["track"]: e["args"]["name"] for e in self.named("thread_name")}
        self.check_that_slices_nest()

    def named(self, name):
        return [event for event in self.events if event["name"] == name]

    def slices(self, *categories):
        found = (e for e in self.events if e["ph"] == "X" and e["cat"] in categories)
        return sorted(found, key=lambda event: (event["start"], -event["end"]))

    def total(self, *categories):
        return sum(event["length"] for event in self.slices(*categories))

    def unfinished(self):
        return [(e["cat"], e["name"]) for e in self.events if e.get("args", {}).get("unfinished")]

    def check_that_slices_nest(self):
        ends = defaultdict(list)
        for event in self.slices("region", "launch", "copy_call", "wait", "kernel", "copy"):
            stack = ends[event["track"]]
            while stack and stack[-1] <= event["start"]:
                stack.pop()
            assert not stack or event["end"] <= stack[-1], event
            assert event["track"] in self.track_names
            stack.append(event["end"])

    def arrows(self):
        """Pairs of a call and its GPU work."""
        calls = {(e["track"], e["start"]): e for e in self.slices("launch", "copy_call")}
        work = {(e["track"], e["start"]): e for e in self.slices("kernel", "copy")}
        tails, heads = ({e["id"]: e for e in self.events if e["ph"] == phase} for phase in "sf")
        assert tails.keys() == heads.keys()
        assert all(tails[key]["start"] <= heads[key]["start"] for key in tails)
        return [
            (calls[tail["track"], tail["start"]], work[heads[key]["track"], heads[key]["start"]])
            for key, tail in tails.items()
        ]


def test_a_training_loop(run):
    timeline = Timeline(run(scenario("loops/training", 3), GPUTIME_TRACE=1000).folder)
    origin = timeline.slices("region")[0]["start"]
    second_step = [
        (event["name"], (event["start"] - origin) // MS, event["length"] // MS)
        for event in timeline.slices("region", "wait", "kernel")
        if 5 * MS <= event["start"] - origin < 10 * MS and event["length"]
    ]
    assert second_step == [
        ("step", 5, 5),
        ("load", 5, 2),
        ("stream sync", 7, 3),
        ("spin_forward", 7, 1),
        ("spin_backward", 8, 2),
    ]
    assert len(timeline.arrows()) == 6
    assert timeline.about["calls_left_out"] == 0
    assert timeline.about["written_at"] == "exit"


@player.each_trace
def test_a_replays_timeline_sums_to_its_profile(run, name):
    result = run(player.command(name, speed=0), GPUSIM_MODEL="h100", GPUTIME_TRACE=100_000)
    timeline, totals = Timeline(result.folder), result.totals
    assert len(timeline.slices("launch")) == totals["launches"] == result.ledger["launches"]
    assert timeline.total("launch") == totals["launch_ns"]
    assert timeline.total("kernel") == totals["gpu_ns"]
    assert timeline.total("copy") == sum(row["gpu_ns"] for row in result.profile["copies"])
    blocked = [event for event in timeline.slices("copy_call") if "blocking" in event["args"]]
    syncs = [event for event in timeline.slices("wait") if event["name"].endswith("sync")]
    assert sum(event["length"] for event in blocked + syncs) == totals["sync_ns"]
    assert timeline.total("region") == sum(row["wall_ns"] for row in result.profile["regions"])

    expected = Counter()
    for row in result.profile["kernels"]:
        expected[row["name"]] += row["timed"]
    assert Counter(event["name"] for event in timeline.slices("kernel")) == expected
    assert len(timeline.arrows()) == len(timeline.slices("kernel", "copy"))


def test_cupti_fills_the_streams_too(run):
    settings = {"GPUTIME_BACKEND": "cupti", "GPUTIME_CUPTI": libraries.simulated()}
    result = run(scenario("loops/training", 3), GPUTIME_TRACE=100, **settings)
    timeline = Timeline(result.folder)
    assert result.profile["backend"] == "cupti"
    assert timeline.total("kernel") == result.ledger["gpu_ns"]
    assert len(timeline.arrows()) == 6


def test_regions_that_cross_are_asynchronous(run):
    timeline = Timeline(run([BUILD / "tests/timers/ranges", "crossing"], GPUTIME_TRACE=9).folder)
    assert [(event["name"], event["length"]) for event in timeline.slices("region")] == [
        ("b", 3 * MS)
    ]
    begin, end = timeline.named("marker")
    assert (begin["ph"], end["ph"], end["start"] - begin["start"]) == ("b", "e", 2 * MS)


def test_a_pause_is_a_gap(run):
    result = run([BUILD / "tests/timers/loops", "controlled"], GPUTIME_TRACE=99)
    regions = Timeline(result.folder).slices("region")
    assert [event["length"] // MS for event in regions] == [1, 2, 5, 6, 7, 8]
    assert (regions[2]["start"] - regions[1]["end"]) // MS == 7


def test_only_the_last_calls_are_kept(run):
    result = run(scenario("loops/queued", 100), GPUTIME_TRACE=11, GPUSIM_LAUNCH_NS=5000)
    timeline = Timeline(result.folder)
    (sync,) = timeline.slices("wait")
    kernels = timeline.slices("kernel")
    assert len(kernels) == len(timeline.arrows()) == 10
    assert abs(kernels[-1]["end"] - sync["end"]) < US
    assert timeline.about["calls_left_out"] == 90 + 2  # two calls loaded the kernel


def test_the_warm_up_is_left_out_as_in_the_profile(run):
    result = run(scenario("loops/training", 5), GPUTIME_TRACE=1000, GPUTIME_WARMUP=2)
    assert Timeline(result.folder).total("kernel") == result.totals["gpu_ns"] == 9 * MS


def test_polling_does_not_empty_the_ring(run):
    timeline = Timeline(run(scenario("views/polls", 500), GPUTIME_TRACE=5).folder)
    assert [event["args"]["calls"] for event in timeline.named("polling")] == [500]
    assert len(timeline.named("spin")) == 1


def test_an_untimed_launch_names_its_kernel(run):
    result = run(scenario("loops/queued", 1), GPUTIME_TRACE=5, GPUTIME_BACKEND="cpu")
    (launch,) = Timeline(result.folder).slices("launch")
    assert launch["args"] == {"untimed": "spin"}


def test_names_stay_text(run):
    timeline = Timeline(run(scenario("views/names", *AWKWARD_NAMES), GPUTIME_TRACE=1000).folder)
    for category in ("region", "kernel"):
        names = [event["name"] for event in timeline.slices(category)]
        assert names == list(map(as_json_has_it, AWKWARD_NAMES))


def check_last_moments(timeline):
    assert len(timeline.named("spin_fine")) == 2
    assert {("region", "step"), ("region", "reduce"), ("wait", "stream sync")} <= set(
        timeline.unfinished()
    )
    assert timeline.slices("launch")[-1]["args"] == {"untimed": "spin_forever"}


def test_a_signal_leaves_what_was_open(start):
    program = start(scenario("views/stuck"), GPUTIME_TRACE=100, GPUTIME_INTERVAL="20ms").ready()
    program.profile(lambda profile: any(wait["unfinished"] for wait in profile["waits"]))
    assert not list(program.folder.glob("profiles/*.trace"))
    assert program.end(signal.SIGTERM).status == -signal.SIGTERM
    timeline = Timeline(program.folder)
    check_last_moments(timeline)
    assert timeline.about["written_at"] == "SIGTERM"


def test_a_hang_leaves_the_stuck_kernel(start):
    program = start(scenario("views/stuck"), GPUTIME_TRACE=100, GPUTIME_HANG="500ms").ready()
    eventually(lambda: list(program.folder.glob("profiles/*.trace")))
    timeline = Timeline(program.folder)
    check_last_moments(timeline)
    (stuck,) = timeline.slices("stuck")
    assert stuck["name"] == "spin_forever"
    assert stuck["length"] >= 500 * MS
    assert timeline.about["written_at"] == "hang"


def regions_by_thread(timeline):
    return Counter((event["tid"], event["name"]) for event in timeline.slices("region"))


def test_each_thread_has_its_track(run):
    result = run(scenario("views/threads", 2000), virtual_clock=False, GPUTIME_TRACE=8000)
    found = regions_by_thread(Timeline(result.folder))
    assert list(found.values()) == [2000] * 4
    assert len({tid for tid, _ in found}) == 4


@unsanitized("a sanitizer delays signals to a busy thread")
def test_a_ring_that_threads_are_racing_through_has_no_mixed_entries(start):
    program = start(scenario("views/threads", 10**12), GPUTIME_TRACE=64).ready()
    program.end(signal.SIGTERM)
    found = regions_by_thread(Timeline(program.folder))
    assert len(found) == len({tid for tid, _ in found})


@unsanitized("the sanitizers can't start a thread after a fork of several")
def test_a_forked_child_starts_a_timeline_of_its_own(run):
    paths = (run(scenario("views/forks"), GPUTIME_TRACE=9).folder / "profiles").glob("*.trace")
    events = (json.loads(path.read_text())["traceEvents"] for path in paths)
    names = [[event["name"] for event in each if event["ph"] == "X"] for each in events]
    assert sorted(names) == [["child"], ["parent"]]


def test_no_timeline_unless_it_is_asked_for(run):
    assert not list(run(scenario("loops/queued")).folder.rglob("*.trace"))


@pytest.mark.parametrize("folder", [None, "/dev/null/profiles"])
def test_a_missing_or_bad_folder_gets_one_warning(run, folder):
    result = run(scenario("loops/queued"), GPUTIME_TRACE=10, GPUTIME_DIR=folder)
    assert result.stderr.count("GPUTIME_DIR") == 1
    assert not list(result.folder.rglob("*.trace"))
