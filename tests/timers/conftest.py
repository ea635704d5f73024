import pytest

from harness import BUILD, LIBRARY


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
