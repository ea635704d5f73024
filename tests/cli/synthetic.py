"""Random profiles in which every field has a value, written from docs/profile-format.md."""

from collections import Counter

NAMES = ["a", "b", "step", "x/y", "=1+1", "semi;colon", 'q"uote', "tab\t", "日本語", "\\", "", " "]
COPIES = ["htod", "dtoh", "dtod", "peer", "htoh", "memset"]
WAITS = ["stream", "device", "event", "copy", "free", "allocate", "poll", "load", "graph"]
THROTTLES = ["thermal", "power_brake", "hardware", "power", "setting", "sync_boost", "idle"]
STEP_TIMES = ["wall", "busy", "idle", "kernel", "collective", "copy", "wait", "launch"]
PHASES = ["data", "step", "iter", "epoch"]


def bucket_floor(ns):
    """Six significant bits."""
    shift = max(ns.bit_length() - 6, 0)
    return ns >> shift << shift


class Maker:
    def __init__(self, chance):
        self.chance = chance

    def number(self):
        return self.chance.randrange(1, 10 ** self.chance.randrange(1, 15))

    def numbers(self, *keys):
        return {key: self.number() for key in keys}

    def some(self, items, least=0):
        return self.chance.sample(items, self.chance.randint(least, min(len(items), 4)))

    def flag(self):
        return self.chance.random() < 0.5

    def durations(self):
        return [self.number() for _ in range(self.chance.randint(1, 12))]

    def spread(self, prefix, values):
        buckets = sorted(Counter(map(bucket_floor, values)).items())
        return {
            f"{prefix}_min_ns": min(values),
            f"{prefix}_max_ns": max(values),
            f"{prefix}_histogram": [list(pair) for pair in buckets],
        }

    def series(self, prefix):
        values = self.durations()
        figures = {f"{prefix}_count": len(values), f"{prefix}_ns": sum(values)}
        return figures | self.spread(prefix, values)

    def launches(self, count_key):
        keys = (count_key, "timed", "launch_ns", "gpu_ns", "estimated", "gpu_margin_ns")
        return self.numbers(*keys, "outside_launches", "outside_known", "outside_gpu_ns")

    def kernel(self, name):
        values = self.durations()
        return {
            "symbol": f"_Z{name}",
            "name": f"k{name}(int)",
            **self.launches("calls"),
            **self.numbers("too_short", "split_ns", "split_collective_ns", "step_deviation_ns"),
            "twin": 2,
            "collective": self.flag(),
            "holds_collective": self.flag(),
            **self.spread("gpu", values),
            "gpu_histogram_count": len(values),
            "gpu_histogram_ns": sum(values),
        }

    def kernels(self):
        rows = [self.kernel(name) for name in self.some(NAMES, 1)]
        return numbered(sorted(rows, key=lambda row: (-row["gpu_ns"], -row["launch_ns"])))

    def paths(self, parent):
        for name in self.some(NAMES, 0 if parent else 1) if len(parent) < 2 else []:
            yield [*parent, name]
            yield from self.paths([*parent, name])

    def region(self, path, kernels):
        values = self.durations()
        shares = self.some([None, *range(len(kernels))])
        return {
            "path": path,
            "calls": len(values),
            "wall_ns": sum(values),
            "self_ns": self.chance.randint(0, sum(values)),
            **self.launches("launches"),
            **self.numbers("open", "syncs", "sync_ns", "idle_ns", "in_graph_calls", "in_graph_ns"),
            "step_deviation_ns": self.number(),
            "outside_steps": self.numbers("calls", "wall_ns", "sync_ns"),
            **self.spread("wall", values),
            "kernels": [{"kernel": kernel, **self.launches("calls")} for kernel in shares],
        }

    def copy(self, kind):
        parts = {
            key: self.launches("calls") | self.numbers("bytes") for key in ("pinned", "pageable")
        }
        return {"kind": kind, **parts}

    def tracker(self, name):
        row = {"name": name, **self.numbers("samples", "done", "total", "eta_ns")}
        row |= self.numbers("steady_samples", "steady_ns")
        for phase in PHASES:
            row |= self.series(phase) | self.numbers(f"{phase}_last_ns")
        return row

    def device_times(self, causes):
        times = self.numbers("busy_ns", "idle_ns", "copy_only_ns", "collective_only_ns")
        return times | {"idle_causes": self.numbers(*causes)}

    def reading(self):
        keys = ("clock_mhz", "power_mw", "temperature_c", "memory_bytes", "other_processes")
        return self.numbers("first_ns", "last_ns", "readings", *keys) | {
            "throttled": self.numbers(*THROTTLES)
        }

    def sensors(self):
        limits = self.numbers("max_clock_mhz", "power_limit_mw", "memory_limit_bytes")
        return limits | {"latest": self.reading(), "history": numbered([self.reading()])}

    def step_figures(self, causes):
        times = (f"{part}_ns" for part in STEP_TIMES)
        return self.numbers("launches", *times) | {"idle_causes": self.numbers(*causes)}

    def steps(self, causes):
        def figures(*keys):
            return {key: self.step_figures(causes) for key in keys}

        event = self.numbers("first_step", "every", "count", "start_ns") | figures("mean", "usual")
        bucket = self.numbers(
            "first_step", "steps", "start_ns", "max_ns", "slow_steps", "usual_ns", "sample_step",
            "sample_collective_ns",
        )  # fmt: skip
        return {
            "source": "found", "warming_up": self.flag(), "gpu_known": True,
            **self.series("wall"), **figures("steady", "deviation"),
            **self.numbers("count", "warmup", "data_ns", "samples", "steady_count", "startup_ns",
                           "other_ns", "other_every", "lost_count", "inner_repeats"),
            "parts": numbered(
                {"name": name, "is_region": self.flag()} for name in self.some(NAMES, 1)),
            "events": numbered([event | {"kernel": "a kernel", "region": "a region"}]),
            "history": numbered(
                [bucket | figures("mean") | {"parts_ns": self.numbers(*"01234567")}]),
        }  # fmt: skip

    def frame(self):
        names = {key: self.chance.choice(NAMES) for key in ("file", "function")}
        return (
            names
            | {"object": "/no/such/file", "build_id": "00ff"}
            | self.numbers("line", "address")
        )

    def finding(self):
        return self.frame() | {
            "via": self.frame(), "after": self.frame(), "kind": "wait", "activity": "data_loader",
            "wait": self.chance.choice(WAITS), "more_waits": self.flag(),
            **self.numbers("bytes", "count", "idle_ns", "asleep_ns", "gain_ppm", "processes"),
            "max_idle_ns": self.number(),
        }  # fmt: skip

    def profile(self, rank, labels):
        """`labels` is any profile, for the keys of its counters."""
        pick = self.chance.choice
        kernels = self.kernels()
        paths = list(self.paths([]))
        works = [None, {"copy": pick(COPIES)}, *({"kernel": row["id"]} for row in kernels)]
        kernels[-1] |= {"graph_region": pick(paths), "graph_nodes": self.number()}
        waits = [
            {"kind": kind, "region": pick([[], *paths]), "after": pick(works),
             "other_thread": self.flag(), "unfinished": self.flag(), "at": self.frame(),
             **self.numbers("bytes", "calls", "wait_ns", "max_ns")}
            for kind in self.some(WAITS, 1)
        ]  # fmt: skip
        gaps = [
            {"before": work, "after": pick(works), **self.numbers("count", "idle_ns", "max_ns")}
            for work in self.some(works, 1)
        ]
        # Ties would have an order of their own.
        for rows, key in ((waits, "wait_ns"), (gaps, "idle_ns")):
            for index, row in enumerate(rows):
                row[key] = row[key] * 10 + index
        causes = labels["devices"][0]["idle_causes"]
        device = {
            "index": self.chance.randrange(8),
            "name": "A GPU",
            "estimated": True,
            "uuid": "GPU-0123",
            "bus_id": "00000000:3B:00.0",
            **self.device_times(causes),
            "in_steps": self.device_times(causes),
            "sensors": self.sensors(),
        }
        stuck = {"work": pick(works), "region": pick(paths), "device": 1, "certain": self.flag()}
        thread = {"region": pick(paths), "in": "stream sync", **self.numbers("tid", "in_ns")}
        thread["frames"] = numbered([self.frame()])
        return {
            "format": "gputime", "version": 1, "complete": self.flag(), "ended": "SIGTERM",
            "backend": pick(["events", "cupti"]), "budget_ppm": 10_000,
            "summary": {"unit": pick(["auto", "s", "ms", "us"]), "top": pick([1, 3, 50])},
            "process": {"pid": 100 + rank, "host": pick(NAMES), "command": pick(NAMES),
                        "started_unix_ms": 1_700_000_000_000, "written_unix_ms": 1_700_000_009_000,
                        "rank": rank, "world_size": 64, "job": "0123456789abcdef",
                        "master": "fedcba9876543210", "parent_pid": 99, "worker": False,
                        "rank_inherited": False, "place": "00ff00ff00ff00ff", "start_ticks": 1234},
            "totals": self.launches("launches") | self.numbers(
                "wall_ns", "paused_ns", "resets", "syncs", "sync_ns", "idle_outside_regions_ns",
                "idle_unattributed_ns", "overhead_cpu_ns", "overhead_gpu_ns",
                "slowdown_ppm", "unassigned_gpu_ns", "timed_by_cupti") | {"dispatch_removed": True},
            "steps": self.steps(causes),
            "findings": numbered([self.finding()]),
            "idle_stacks": numbered(
                [{"idle_ns": self.number(), "frames": numbered([self.frame(), self.frame()])}]),
            "judged": self.numbers("span_ns", "idle_ns", "cpu_ns", "short_gaps_ns", "no_work_ns")
            | {"activities": self.numbers(*labels["judged"]["activities"])},
            "regions": numbered(self.region(path, kernels) for path in paths),
            "kernels": kernels,
            "graph_kernels": self.kernels(),
            "copies": [self.copy(kind) for kind in sorted(self.some(COPIES, 1), key=COPIES.index)],
            "waits": numbered(sorted(waits, key=lambda row: -row["wait_ns"])),
            "gaps": numbered(sorted(gaps, key=lambda row: -row["idle_ns"])),
            "devices": numbered([device]),
            "timers": numbered(
                {"name": name, **self.numbers("running", "gpu_unmeasured"), **self.series("cpu"),
                 **self.series("gpu")} for name in self.some(NAMES, 1)),
            "trackers": numbered(self.tracker(name) for name in self.some(NAMES, 1)),
            "hang": {"work": numbered([stuck | self.numbers("stream", "pending_ns")]),
                     "threads": numbered([thread])},
            "untimed": self.numbers(*labels["untimed"]),
            "notes": self.numbers(*labels["notes"]),
        }  # fmt: skip


def numbered(rows):
    return [{"id": index, **row} for index, row in enumerate(rows)]
