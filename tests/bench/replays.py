"""The slowdown of recorded runs, in the simulator's own time."""

from __future__ import annotations

from collections.abc import Iterator

import harness
from replay import player

from .machine import Machine
from .rows import BUDGET, Row, slowdown


def replays(machine: Machine) -> Iterator[Row]:
    if not player.NAMES:
        yield Row("replayed recordings", "skipped: ../shared/traces is absent", "", "")
    for name in player.NAMES:
        command = player.command(
            name, loop_ns=0 if machine.quick else 60 * harness.SECOND, speed=1000
        )

        def duration_ns(command=command, **settings):
            run = harness.run_in(machine.folder, command, GPUSIM_MODEL="h100", **settings)
            return player.duration_ns(run)

        alone_ns = duration_ns(preload=False)
        yield slowdown(f"{name}, each launch timed", duration_ns(), alone_ns, None, "s")
        yield slowdown(f"{name}, `GPUTIME_BUDGET=1%`", duration_ns(**BUDGET), alone_ns, 0.01, "s")
