"""Random profiles in which every field has a value, written from docs/profile-format.md."""

from collections import Counter

NAMES = ["a", "b", "step", "x/y", "=1+1", "semi;colon", 'q"uote', "tab\t", "日本語", "\\", "", " "]
COPIES = ["htod", "dtoh", "dtod", "peer", "htoh", "memset"]
WAITS = ["stream", "device", "event", "copy", "free", "allocate", "poll"]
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
            **self.numbers("too_short"),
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
            **self.numbers("open", "syncs", "sync_ns", "idle_ns"),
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
        for phase in PHASES:
            row |= self.series(phase) | self.numbers(f"{phase}_last_ns")
        return row

    def profile(self, rank, labels):
        """`labels` is any profile, for the keys of its counters."""
        pick = self.chance.choice
        kernels = self.kernels()
        paths = list(self.paths([]))
        works = [None, {"copy": pick(COPIES)}, *({"kernel": row["id"]} for row in kernels)]
        kernels[-1] |= {"graph_region": pick(paths), "graph_nodes": self.number()}
        waits = [
            {"kind": kind, "region": pick([[], *paths]), "after": pick(works),
             "other_thread": self.flag(), "unfinished": self.flag(),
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
        device = {
            "index": self.chance.randrange(8),
            "name": "A GPU",
            "estimated": True,
            **self.numbers("busy_ns", "idle_ns", "copy_only_ns", "collective_only_ns"),
            "idle_causes": self.numbers(*labels["devices"][0]["idle_causes"]),
        }
        stuck = {"work": pick(works), "region": pick(paths), "device": 1, "certain": self.flag()}
        thread = {"region": pick(paths), "in": "stream sync", **self.numbers("tid", "in_ns")}
        return {
            "format": "gputime", "version": 1, "complete": self.flag(), "ended": "SIGTERM",
            "backend": pick(["events", "cupti"]), "budget_ppm": 10_000,
            "summary": {"unit": pick(["auto", "s", "ms", "us"]), "top": pick([1, 3, 50])},
            "process": {"pid": 100 + rank, "host": pick(NAMES), "command": pick(NAMES),
                        "started_unix_ms": 1_700_000_000_000, "written_unix_ms": 1_700_000_009_000,
                        "rank": rank, "world_size": 64, "job": "0123456789abcdef",
                        "master": "fedcba9876543210"},
            "totals": self.launches("launches") | self.numbers(
                "wall_ns", "paused_ns", "resets", "syncs", "sync_ns", "idle_outside_regions_ns",
                "idle_unattributed_ns", "overhead_cpu_ns", "overhead_gpu_ns",
                "slowdown_ppm", "unassigned_gpu_ns") | {"dispatch_removed": True},
            "steps": {"warming_up": self.flag(), **self.series("wall"),
                      **self.numbers("count", "warmup", "data_ns", "samples")},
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
