from functools import partial

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402


@pytest.fixture
def run(tmp_path):
    """run(command, **settings) gives a harness.Run; see harness.run_in and harness.environment."""
    return partial(harness.run_in, tmp_path)
