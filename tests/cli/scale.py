#!/usr/bin/env python3
"""Measure the merge of many ranks against Jansson's own parsing. Exits 1 if a target is missed.

Usage: tests/cli/scale.py [--ranks N] [--repeats N] [--no-tenfold]
It needs a build with the tests, in BUILD_DIR, and about 5 GiB in TMPDIR.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("BUILD_DIR", "build")
MOST_TIMES_PARSING = 1.5
MOST_MIB = 200
# Ten times as long, and a fifth more for the noise of a shared machine.
MOST_TIMES_TENFOLD = 12


@dataclass(order=True)
class Cost:
    seconds: float
    mib: float


def measure(command: list[Path | str], text: str = "") -> Cost:
    """CPU time, which other work on the machine disturbs less than wall time."""
    with tempfile.TemporaryFile("w+") as source:
        source.write(text)
        source.seek(0)
        child = subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{command[0]} failed with status {child.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def record(folder: Path, seed: int) -> str:
    """A real profile of 500 kernels, from the simulator."""
    simulator = BUILD / "tests/sim"
    environment = {
        "LD_LIBRARY_PATH": str(simulator),
        "LD_PRELOAD": f"{simulator}/libgpusim_clock.so:{BUILD}/libgputime.so",
        "GPUTIME_CLOCK": "monotonic",
        "GPUTIME_SUMMARY": "none",
        "GPUTIME_DIR": str(folder),
        "JOB_JITTER": str(10 + seed),
    }
    subprocess.run([BUILD / "tests/cli/job", "wide"], env=environment, check=True)
    return next(folder.iterdir()).read_text()


def compare(originals: list[str], ranks: int, repeats: int) -> tuple[Cost, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{rank}.json") for rank in range(ranks)]
        for rank, path in enumerate(paths):
            original = originals[rank % len(originals)]
            path.write_text(original.replace('"rank": null', f'"rank": {rank}'))
        names = "".join(f"{path}\n" for path in paths)
        pairs = [
            (
                measure([BUILD / "tests/cli/parse_only"], names),
                measure([BUILD / "gputime", "report", folder]),
            )
            for _ in range(repeats)
        ]
    parsing, merging = (sorted(costs)[repeats // 2] for costs in zip(*pairs, strict=True))
    print(
        f"{ranks:6,} profiles of {len(originals[0]) // 1024} KiB: Jansson {parsing.seconds:.2f} s, "
        f"gputime report {merging.seconds:.2f} s ({merging.seconds / parsing.seconds:.2f} x), "
        f"{merging.mib:.0f} MiB",
        flush=True,
    )
    return parsing, merging


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=1024)
    parser.add_argument("--repeats", type=int, default=3, help="the median counts")
    parser.add_argument("--no-tenfold", action="store_true", help="skip the larger job")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        originals = [record(Path(folder, str(seed)), seed) for seed in range(4)]
    parsing, merging = compare(originals, options.ranks, options.repeats)
    targets = {
        f"at most {MOST_TIMES_PARSING} x Jansson's time": merging.seconds
        <= MOST_TIMES_PARSING * parsing.seconds,
        f"under {MOST_MIB} MiB": merging.mib < MOST_MIB,
    }
    if not options.no_tenfold:
        growth = compare(originals, 10 * options.ranks, 1)[1].seconds / merging.seconds
        targets[f"ten times the profiles in {growth:.1f} x the time"] = growth <= MOST_TIMES_TENFOLD
    for target, met in targets.items():
        print("met:" if met else "MISSED:", target)
    sys.exit(0 if all(targets.values()) else 1)


if __name__ == "__main__":
    main()
