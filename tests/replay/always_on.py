"""A looped recording without the library, with each launch timed, and with no setting."""

from dataclasses import dataclass

import harness
from replay import player

LEAST_LAUNCHES = 200
VERDICTS = (
    "GPU-bound", "Starved by CPU work", "Launch-bound", "Stalled by synchronisations",
    "Copy-bound", "Communication-bound", "Waiting for work",
)  # fmt: skip


def recordings():
    names = player.NAMES + player.WORKLOADS
    return [name for name in names if player.expected(name)["launches"] > LEAST_LAUNCHES]


def verdict_of(run):
    return next((word for word in VERDICTS if f"{word}:" in run.prose), "none")


def busy_share(run):
    (device,) = run.profile["devices"]
    return device["busy_ns"] / (device["busy_ns"] + device["idle_ns"])


@dataclass
class Comparison:
    alone: harness.Run
    each_timed: harness.Run
    default: harness.Run

    def slowdown(self, run):
        return player.duration_ns(run) / player.duration_ns(self.alone) - 1

    def stated_cost(self, run):
        return run.totals["slowdown_ppm"] / 1e6

    @property
    def timed_share(self):
        return self.default.totals["timed"] / self.default.totals["launches"]

    @property
    def kernel_time_error(self):
        return self.default.totals["gpu_ns"] / self.each_timed.totals["gpu_ns"] - 1

    @property
    def worst_error_of_ten_largest(self):
        errors = [
            self.default.kernel(row["symbol"])["gpu_ns"] / row["gpu_ns"] - 1
            for row in self.each_timed.profile["kernels"][:10]
        ]
        return max(errors, key=abs)

    @property
    def true_busy_share(self):
        return self.alone.ledger["devices"][0]["busy_ns"] / player.duration_ns(self.alone)

    @property
    def busy_share_error(self):
        return busy_share(self.default) - self.true_busy_share


def compare(folder, name, loop_ns):
    """The profiled runs stand back while the collector works, as a real GPU's pace would let it."""

    def play(speed, **settings):
        command = player.command(name, loop_ns=loop_ns, speed=speed, ranges=False)
        return harness.run_in(folder, command, timeout=600, GPUSIM_MODEL="h100", **settings)

    return Comparison(play(0, preload=False), play(1000, GPUTIME_BUDGET="off"), play(1000))
