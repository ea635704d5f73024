import pytest

from harness import MS


@pytest.mark.parametrize("preload", [False, True])
def test_nvidias_package_makes_regions(python, preload):
    result = python(
        """
        import nvtx
        @nvtx.annotate("forward", color="red")
        def forward():
            spend(2)
        for i in range(5000):
            with nvtx.annotate(f"step {i}", domain="trainer", payload=i):
                forward()
                nvtx.push_range("backward")
                with nvtx.annotate("hidden", domain="cuBLAS"):
                    spend(1)
                nvtx.pop_range()
        """,
        preload=preload,
    )
    rows = {tuple(row["path"]): row["wall_ns"] / MS for row in result.profile["regions"]}
    assert rows == {("step",): 15000, ("step", "forward"): 10000, ("step", "backward"): 5000}
