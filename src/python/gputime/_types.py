"""The keys of a profile, for type checkers. docs/profile-format.md has all of them.

Times are nanoseconds, and None where they were not measured.
"""

from typing import Any, TypedDict


class Process(TypedDict, total=False):
    pid: int
    host: str
    command: str
    started_unix_ms: int
    written_unix_ms: int
    rank: int | None
    world_size: int | None


class _Launches(TypedDict, total=False):
    timed: int
    launch_ns: int | None


class Totals(_Launches, total=False):
    wall_ns: int
    launches: int
    gpu_ns: int | None
    syncs: int
    sync_ns: int | None
    slowdown_ppm: int | None


class Steps(TypedDict, total=False):
    count: int
    source: str | None
    samples: int
    startup_ns: int | None
    history: list[dict[str, Any]]
    events: list[dict[str, Any]]
    data_ns: int | None
    wall_ns: int | None
    wall_mean_ns: int | None
    wall_p50_ns: int | None
    wall_p99_ns: int | None


class _RegionRequired(TypedDict):
    path: list[str]
    calls: int
    wall_ns: int


class Region(_RegionRequired, _Launches, total=False):
    self_ns: int | None
    launches: int
    gpu_ns: int | None
    sync_ns: int | None
    idle_ns: int | None


class _KernelRequired(TypedDict):
    symbol: str
    calls: int
    gpu_ns: int | None


class Kernel(_KernelRequired, _Launches, total=False):
    name: str
    gpu_mean_ns: int | None
    gpu_p50_ns: int | None
    gpu_p99_ns: int | None


class Copies(_Launches, total=False):
    kind: str
    calls: int
    bytes: int
    gpu_ns: int | None


class Wait(TypedDict, total=False):
    kind: str
    region: list[str]
    calls: int
    wait_ns: int
    max_ns: int


class Device(TypedDict, total=False):
    index: int
    name: str
    busy_ns: int | None
    idle_ns: int | None
    idle_causes: dict[str, Any] | None
    sensors: dict[str, Any] | None


class Finding(TypedDict, total=False):
    file: str | None
    line: int | None
    function: str | None
    kind: str
    activity: str
    idle_ns: int
    gain_ppm: int


class _ProfileRequired(TypedDict):
    format: str
    version: int
    complete: bool
    process: Process
    totals: Totals
    regions: list[Region]
    kernels: list[Kernel]


class Profile(_ProfileRequired, total=False):
    ended: str | None
    backend: str
    budget_ppm: int | None
    summary: dict[str, Any]
    steps: Steps | None
    findings: list[Finding]
    idle_stacks: list[dict[str, Any]]
    judged: dict[str, Any] | None
    verdicts: list[dict[str, Any]]
    region_totals: list[dict[str, Any]]
    graph_kernels: list[Kernel]
    devices: list[Device]
    copies: list[Copies]
    waits: list[Wait]
    gaps: list[dict[str, Any]]
    timers: list[dict[str, Any]]
    trackers: list[dict[str, Any]]
    ranks: list[dict[str, Any]] | None
    balance: dict[str, Any] | None
    hang: dict[str, Any] | None
    untimed: dict[str, int]
    notes: dict[str, int]
