"""Times are not judged here; counts of driver calls are exact, and are."""

import pytest
from script_runner import run_script

from harness import unsanitized

pytestmark = unsanitized("the benchmark doesn't preload a sanitizer")


@pytest.fixture(scope="module")
def table():
    result = run_script("bench", "--quick")
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("SIMULATED")
    rows = [line.split("|")[1:-1] for line in result.stdout.splitlines() if line.startswith("| ")]
    return {what.strip(): (figure.strip(), met.strip()) for what, figure, _, _, met in rows}


def test_every_kind_of_row_has_a_figure(table):
    for words in ("nested region", "own code", "two threads", "dlsym", "peak memory", "a loop of"):
        assert [figure for what, (figure, _) in table.items() if words in what and figure]


def test_driver_calls_per_launch_meet_their_targets(table):
    calls = {what: row for what, row in table.items() if what.startswith("driver calls")}
    assert len(calls) == 5
    assert {met for _, met in calls.values()} == {"yes"}, calls
