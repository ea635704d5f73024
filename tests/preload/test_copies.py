import pytest

from harness import MS, US, scenario


def rows(result):
    return {row["kind"]: row for row in result.profile["copies"]}


def truth(result):
    return {kind: row for kind, row in result.ledger["copy_kinds"].items() if row["calls"]}


@pytest.mark.parametrize(("name", "kinds"), [("every_form", 5), ("peers", 1)])
def test_copies_agree_with_the_ledger(run, name, kinds):
    result = run(scenario(f"copies/{name}"), GPUSIM_DEVICES=2)
    assert rows(result).keys() == truth(result).keys()
    assert len(truth(result)) == kinds
    for kind, true in truth(result).items():
        row = rows(result)[kind]
        assert (row["calls"], row["timed"], row["bytes"]) == (
            true["calls"],
            true["calls"],
            true["bytes"],
        )
        assert row["pageable"]["bytes"] == true["pageable_bytes"]
        assert row["gpu_ns"] == pytest.approx(true["gpu_ns"], rel=0.01)
    assert result.totals["sync_ns"] == result.ledger["sync_ns"]
    assert result.totals["launches"] == result.totals["gpu_ns"] == 0


@pytest.mark.any_driver
def test_every_form_is_seen_on_any_driver(run):
    found = rows(run(scenario("copies/every_form")))
    calls = {kind: (row["calls"], row["pageable"]["calls"]) for kind, row in found.items()}
    assert calls == {
        "htod": (16, 8),
        "dtoh": (14, 7),
        "dtod": (8, 0),
        "htoh": (1, 1),
        "memset": (12, 0),
    }


def test_program_with_only_copies_is_told_the_profilers_cost(run):
    assert "Profiler's own cost" in run(scenario("copies/every_form"), GPUSIM_RECORD_NS=1000).prose


def test_summary_gives_bandwidth_and_kind_of_memory(run):
    lines = run(scenario("copies/every_form")).stderr.splitlines()
    (pinned,) = (line for line in lines if line.startswith("copy to the device, pinned"))
    assert pinned.endswith(" 10.0 GB/s")


@pytest.mark.any_driver
def test_batch_bytes_go_to_their_directions(run):
    found = rows(run(scenario("copies/batch")))
    assert {kind: row["bytes"] for kind, row in found.items()} == {
        "htod": 2 * 512 * 512,
        "dtoh": 100,
    }
    assert found["htod"]["gpu_ns"] > 0
    assert found["dtoh"]["gpu_ns"] is None


def test_blocking_copy_is_a_wait_and_has_only_its_own_gpu_time(run):
    result = run(scenario("copies/scalar_behind_kernel", 1))
    assert rows(result)["dtoh"]["gpu_ns"] == pytest.approx(US, abs=10)
    assert result.region("item")["sync_ns"] == result.totals["sync_ns"] == 50 * MS + US
    assert result.totals["syncs"] == 0
    assert "a 4-byte copy to the host in item" in result.stderr


def test_wait_says_what_it_was_for(run):
    result = run(scenario("copies/scalar_behind_kernel", 0))
    (wait,) = result.profile["waits"]
    assert (wait["kind"], wait["after"], wait["bytes"]) == ("stream", {"copy": "dtoh"}, 4)
    assert "stream sync in item, after a 4-byte copy to the host" in result.stderr


@pytest.mark.any_driver
def test_captured_copies_are_left_alone(run):
    result = run(scenario("copies/captured"))
    assert result.stdout == "2 nodes\n"
    assert rows(result) == {}
