from functools import partial

import pytest

from hazards.programs import Background


@pytest.fixture
def start(tmp_path):
    """start(command, **settings) gives a Background on the real clock."""
    started = []

    def start(command, **settings):
        started.append(Background(tmp_path, command, **settings))
        return started[-1]

    yield start
    for program in started:
        program.close()


@pytest.fixture
def live(run):
    """Like run, on the real clock: kernels finish while the library waits for them."""
    return partial(run, virtual_clock=False)
