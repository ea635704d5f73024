"""Starts the hazard scenarios, also in the background so that a test can signal them."""

import contextlib
import json
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import harness

PROGRAMS = harness.BUILD / "tests/hazards"
PATIENCE_S = 60


def hazard(name, *arguments):
    """The command for "FILE/SCENARIO" of tests/hazards/FILE.c."""
    program, _, which = name.partition("/")
    return [PROGRAMS / program, which, *arguments]


def eventually(look):
    """The first true result."""
    deadline = time.monotonic() + PATIENCE_S
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
    return found


def untimed(profile):
    """The reasons that occur. With the timed launches they must add up to all of them."""
    totals = profile["totals"]
    assert totals["launches"] == totals["timed"] + sum(profile["untimed"].values())
    return {reason: count for reason, count in profile["untimed"].items() if count}


def calls_by_symbol(profile):
    return {row["symbol"]: row["calls"] for row in profile["kernels"]}


def _default_signals():
    """The tests may have been started in the background, with SIGINT ignored."""
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)


class Background:
    def __init__(self, parent, command, *, stderr=subprocess.PIPE, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="run-", dir=parent))
        self.process = subprocess.Popen(
            [str(word) for word in command],
            env=harness.environment(self.folder, **{"virtual_clock": False, **settings}),
            cwd=self.folder,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            preexec_fn=_default_signals,
        )

    def ready(self):
        line = self.process.stdout.readline()
        assert line == b"ready\n", (line, self.end(signal.SIGKILL).stderr)
        return self

    def proceed(self):
        self.process.stdin.write(b".")

    def profile(self, wanted=lambda profile: True):
        """Waits for a periodic profile of that kind."""

        def look():
            paths = (self.folder / "profiles").glob("*.json")
            return next(filter(wanted, (json.loads(path.read_text()) for path in paths)), None)

        return eventually(look)

    def end(self, *signals):
        """Sends the signals, or else closes stdin. `seconds` is then how long the end took."""
        began = time.monotonic()
        for number in signals:
            self.process.send_signal(number)
        if signals:
            self.process.wait(PATIENCE_S)
        output = self.process.communicate(timeout=PATIENCE_S)
        self.seconds = time.monotonic() - began
        stdout, stderr = ((text or b"").decode(errors="surrogateescape") for text in output)
        assert "Sanitizer" not in stderr, stderr
        return harness.Run(self.process.returncode, stdout, stderr, self.folder)

    def close(self):
        with contextlib.suppress(BrokenPipeError), self.process:
            self.process.kill()


def library_calls(result):
    """What faults.c wrote to FAULT_LOG=calls, as (function, bytes, thread)."""
    lines = (line.split() for line in (result.folder / "calls").read_text().splitlines())
    return [(name, int(size), thread) for name, size, thread in lines]
