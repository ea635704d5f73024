from harness import MS, scenario


def test_regions_get_the_gpu_time_of_their_launches(run):
    result = run(scenario("loops/training", 10))
    assert result.totals["launches"] == result.totals["timed"] == result.ledger["launches"] == 20
    assert result.region("step", "forward")["gpu_ns"] == 10 * MS
    assert result.region("step", "backward")["gpu_ns"] == 20 * MS
    assert result.region("step")["wall_ns"] == 50 * MS
    assert result.region("step")["sync_ns"] == result.ledger["sync_ns"] == 30 * MS
