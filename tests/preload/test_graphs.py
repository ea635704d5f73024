"""Graphs are known by their content."""

import csv
from functools import partial

import pytest

from cli.command import gputime
from cupti import libraries
from harness import MS, US, scenario

about = partial(pytest.approx, rel=0.001)


@pytest.fixture(params=["events", "cupti"])
def either(request, run):
    if request.param == "events":
        return partial(run, GPUTIME_BUDGET="off")
    return partial(run, GPUTIME_BACKEND="cupti", GPUTIME_CUPTI=libraries.simulated())


def graphs(result):
    return [row for row in result.profile["kernels"] if row["symbol"].startswith("graph ")]


def test_a_graph_that_is_built_again_is_one_row_in_any_run(either):
    first, second = (either(scenario("graphs/rebuilt", 600, swapped)) for swapped in (0, 1))
    assert [(row["calls"], row["gpu_ns"]) for row in graphs(first)] == [(600, about(60 * MS))] * 2
    odd = [row["symbol"] for run in (first, second) for row in graphs(run) if "odd" in row["name"]]
    assert len(odd) == 2
    assert odd[0] == odd[1]


def test_five_thousand_graphs_fit(either):
    result = either(scenario("graphs/many", 5000, "spin_piece_9999"))
    assert len(graphs(result)) == 5001
    assert "spin_piece_9999" in graphs(result)[0]["name"]
    assert graphs(result)[0]["gpu_ns"] == about(1000 * MS)
    assert "(others)" not in result.stderr


@pytest.mark.parametrize(("kernel", "least"), [("spin_attention", 100), ("spin_piece_9999", 90)])
def test_a_heavy_graph_gets_a_row_after_the_limit(run, kernel, least):
    result = run(scenario("graphs/many", 8000, kernel), GPUTIME_BUDGET="off")
    top = graphs(result)[0]
    assert kernel in top["name"]
    assert top["calls"] >= least
    folded = result.kernel("graph (others)")["calls"]
    assert f"graph (others): {folded:,}" in result.prose
    assert result.totals["gpu_ns"] == about(result.ledger["gpu_ns"])


def test_a_warm_up_tells_the_main_kernel_and_the_summary_points_to_cupti(run):
    result = run(scenario("graphs/main_kernel", 1), GPUTIME_BUDGET="off")
    assert graphs(result)[0]["name"] == "graph: spin_heavy + spin_a + spin_b + spin_c + spin_d"
    assert "graph: spin_heavy" in result.stderr
    assert "GPUTIME_BACKEND=cupti shows" in result.prose


def test_without_a_warm_up_the_name_still_has_the_main_kernel(either):
    assert "spin_heavy" in graphs(either(scenario("graphs/main_kernel", 0)))[0]["name"]


@pytest.mark.parametrize(
    ("kernel", "nested", "setting", "holds"),
    [
        ("ncclDevKernel_AllReduce_spin", 0, None, True),
        ("cross_device_reduce_1stage_spin", 1, None, True),
        ("spin_halo_swap", 0, "ring, Halo_Swap", True),
        ("spin_halo_swap", 0, None, False),
    ],
)
def test_a_graph_says_whether_it_holds_a_collective(either, kernel, nested, setting, holds):
    result = either(scenario("graphs/collective", kernel, nested), GPUTIME_COLLECTIVES=setting)
    (row,) = graphs(result)
    assert (row["collective"], row["holds_collective"]) == (False, holds)
    assert kernel in row["name"]
    assert (result.profile["devices"][0]["collective_only_ns"] >= 10 * MS) == holds


def test_the_regions_of_a_capture_tell_graphs_apart(either):
    rows = graphs(either(scenario("graphs/regions")))
    assert [(row["graph_region"], row["calls"]) for row in rows] == [
        (["model"], 10),
        (["draft"], 1),
    ]


def test_with_cupti_the_csv_has_the_time_of_regions_captured_in_graphs(run):
    settings = {"GPUTIME_BACKEND": "cupti", "GPUTIME_CUPTI": libraries.simulated()}
    folder = run(scenario("graphs/regions"), **settings).folder / "profiles"
    rows = csv.DictReader(gputime("report", "--format=csv", folder).stdout.splitlines())
    times = {row["path"]: int(row["gpu_ns"]) for row in rows if row["type"] == "graph_region"}
    assert (times["model/attention"], times["model/mlp"]) == (10 * MS, 31 * MS)


def test_an_update_may_change_the_content_and_is_seldom_read(either):
    result = either(scenario("graphs/updated"))
    after, before = graphs(result)
    assert ("spin_after" in after["name"], after["calls"]) == (True, 100)
    assert ("spin_before" in before["name"], before["gpu_ns"]) == (True, about(200 * US))
    assert result.ledger["calls"]["cuGraphKernelNodeGetParams"] <= 20


def test_an_old_driver_names_graphs_too(run):
    result = run(scenario("graphs/rebuilt", 1, 0), GPUSIM_DRIVER_VERSION=11080)
    assert sorted(row["name"] for row in graphs(result)) == [
        "graph: spin_norm + spin_even",
        "graph: spin_norm + spin_odd",
    ]
