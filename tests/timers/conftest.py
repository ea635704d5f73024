from functools import partial

import pytest

from harness import BUILD, LIBRARY
from timers.scripts import play_script


@pytest.fixture
def play(run):
    """play("FILE/SCENARIO", ...) gives a Run whose `said` holds the values that it printed."""

    def play(name, *arguments, late=False, **settings):
        program, which = name.split("/")
        if late:
            settings.update(preload=False, OPEN_LATE=LIBRARY)
        result = run([BUILD / "tests/timers" / program, which, *arguments], **settings)
        result.said = {k: float(v) for k, v in map(str.split, result.stdout.splitlines())}
        return result

    return play


@pytest.fixture
def script(run, tmp_path):
    """script(text, **settings) plays a program of scripts.py."""
    return partial(play_script, run, tmp_path)
