"""What is heavy gets a row, however many names came before it."""

import re
from functools import partial

import pytest

from harness import MS, SECOND, scenario

about = partial(pytest.approx, rel=0.001)


@pytest.fixture
def timed(run):
    return partial(run, GPUTIME_BUDGET="off")


def test_names_with_numbers_leave_room_and_a_region_has_its_total(timed):
    result = timed(scenario("crowds/numbered_regions"))
    assert result.region("shutdown")["gpu_ns"] == about(SECOND)
    folded = result.region("batch id=*-* tokens=*", "forward")["calls"]
    assert f"for each number: {folded:,}" in result.prose
    (total,) = result.profile["region_totals"]
    assert (total["name"], total["calls"]) == ("forward", 10000)
    assert total["wall_ns"] == total["gpu_ns"] == about(10 * SECOND)
    assert re.search(r"^forward +[\d,]+ +10,000 +10\.00 s +10\.00 s$", result.stderr, re.M)


@pytest.mark.parametrize("uses", [1, 5])
def test_a_heavy_kernel_and_region_get_rows_after_the_limits(timed, uses):
    result = timed(scenario("crowds/late", uses))
    assert result.profile["notes"]["folded_kernel_launches"] > 0
    assert result.profile["notes"]["folded_region_calls"] > 0
    assert result.kernel("spin_heavy")["gpu_ns"] > 1800 * MS
    assert result.region("serve")["wall_ns"] > 1800 * MS
    assert result.totals["launches"] == result.ledger["launches"]


def test_work_that_runs_once_gets_rows_after_a_crowd_of_numbered_names(timed):
    result = timed(scenario("crowds/once"))
    assert result.profile["notes"]["folded_kernel_launches"] > 0
    assert result.kernel("spin_flush_64")["gpu_ns"] == about(SECOND)
    assert result.region("stage 2")["gpu_ns"] == about(SECOND)


def test_two_functions_with_one_name_are_two_rows(timed):
    result = timed(scenario("crowds/twins", "triton_spin"))
    assert [(row["name"], row["calls"], row["gpu_ns"]) for row in result.profile["kernels"]] == [
        ("triton_spin #2", 1, about(10 * MS)),
        ("triton_spin", 2, about(2 * MS)),
    ]


@pytest.mark.parametrize(
    ("symbol", "calls"), [("_Z4spinIfEvm", [4]), ("_ZL4spinm", [2, 2]), ("spin", [2, 2])]
)
def test_a_template_in_two_files_is_one_function_but_a_static_one_is_two(run, symbol, calls):
    result = run(scenario("crowds/fat_twins", symbol))
    assert [row["calls"] for row in result.profile["kernels"]] == calls
