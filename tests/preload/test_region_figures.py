import pytest

from harness import MS, US, scenario


@pytest.mark.parametrize("unit_ns", [US, 100 * MS], ids=["short", "beyond 32 bits"])
def test_figures_are_exact_at_every_count_of_calls(run, unit_ns):
    rows = run(scenario("loops/regions_of_each_count", unit_ns)).profile["regions"]
    assert len(rows) == 100
    for row in rows:
        count = int(row["path"][0])
        assert (row["calls"], row["wall_ns"]) == (count, unit_ns * count * (count + 1) // 2)
        assert (row["wall_min_ns"], row["wall_max_ns"]) == (unit_ns, count * unit_ns)
        assert row["wall_p50_ns"] == pytest.approx((count + 1) // 2 * unit_ns, rel=0.02)
