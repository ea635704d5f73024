"""The error of a replay's profile against the simulator's ledger."""

from dataclasses import dataclass

from harness import US

# What the accuracy must hold across. The recordings bring their own pre-empted launch calls.
MACHINES = {
    "free events": {},
    "H100": {"GPUSIM_MODEL": "h100"},
    "dear events, early handover": {
        "GPUSIM_RECORD_NS": 2500,
        "GPUSIM_EVENT_GPU_NS": 2500,
        "GPUSIM_HANDOVER_NS": 2000,
        "GPUSIM_DRIFT_PPM": 50,
        "GPUSIM_TICK_NS": 500,
    },
    "cheap on the GPU, early handover": {
        "GPUSIM_RECORD_NS": 2500,
        "GPUSIM_HANDOVER_NS": 2000,
        "GPUSIM_DRIFT_PPM": -50,
    },
    "dear on the GPU alone": {
        "GPUSIM_RECORD_NS": 500,
        "GPUSIM_EVENT_GPU_NS": 2500,
        "GPUSIM_DRIFT_PPM": -50,
    },
}


def event_ns(machine):
    return 1280 if machine.get("GPUSIM_MODEL") else machine.get("GPUSIM_EVENT_GPU_NS", 0)


@dataclass
class Figure:
    name: str
    true_ns: int
    reported_ns: int
    calls: int

    @property
    def error_ns(self):
        return self.reported_ns - self.true_ns

    def __str__(self):
        return f"{self.error_ns / self.true_ns:+.1%} ({self.error_ns / self.calls / US:+.1f} us)"

    def allowed_ns(self, machine):
        return max(0.03 * self.true_ns, (2.5 * US + event_ns(machine)) * self.calls)


def figures(run):
    """Total kernel time, busy time, then the ten largest kernels."""
    ledger, profile = run.ledger, run.profile
    launches = ledger["launches"]
    reported = {row["symbol"]: row["gpu_ns"] for row in profile["kernels"]}
    largest = sorted(ledger["kernels"], key=lambda row: -row["gpu_ns"])[:10]
    return [
        Figure("kernel time", ledger["gpu_ns"], profile["totals"]["gpu_ns"], launches),
        Figure("busy", ledger["devices"][0]["busy_ns"], profile["devices"][0]["busy_ns"], launches),
        *(Figure(k["symbol"], k["gpu_ns"], reported[k["symbol"]], k["calls"]) for k in largest),
    ]
