#!/usr/bin/env python3
"""Fuzz the profile reader and the settings parser with libFuzzer, AddressSanitizer and UBSan.

Usage: tests/cli/fuzz.py profile|settings [-max_total_time=600 ...] [CORPUS_TO_KEEP]
It needs clang, libjansson-dev, and a build in BUILD_DIR. Findings go to BUILD_DIR/fuzz.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from synthetic import Maker

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1] / "src"
BUILD = HERE.parents[1] / os.environ.get("BUILD_DIR", "build")
WORK = BUILD / "fuzz"
FLAGS = ["-g", "-O1", "-D_GNU_SOURCE", "-DPOOL_SEPARATE_BLOCKS", f"-I{SOURCE}",
         "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]  # fmt: skip


def sources(target):
    if target == "settings":
        return [SOURCE / "base/settings.c", SOURCE / "base/text.c"]
    layers = ("base", "profile", "analysis", "report")
    cli = ("json_file", "read_fields", "read_profile", "formats", "options", "debug_lines")
    return [
        *(path for layer in layers for path in (SOURCE / layer).rglob("*.c")),
        *(SOURCE / f"cli/{name}.c" for name in cli),
        *(BUILD / "src/report/web").glob("*.c"),
    ]


def build(target):
    def compile_one(source):
        output = WORK / f"{source.parent.name}_{source.stem}.o"
        subprocess.run(["clang", *FLAGS, "-c", source, "-o", output], check=True)
        return output

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_one, [HERE / f"fuzz_{target}.c", *sources(target)]))
    subprocess.run(["clang", *FLAGS, *objects, "-ljansson", "-lm", "-o", WORK / target], check=True)


def report(*paths):
    return subprocess.check_output(
        [BUILD / "gputime", "report", "--format=json", *paths], text=True
    )


def seeds(target):
    if target == "settings":
        names = re.findall(r"^ +X\((\w+),", (SOURCE / "base/settings.h").read_text(), re.MULTILINE)
        values = ["1", "'1,5 s'", "0.5%", "24h", "cupti", "a/b", "x" * 4100]
        return [f"{name}={value}\n" for name in names for value in values]
    labels = json.loads(report(HERE / "version1.json"))
    ranks = [json.dumps(Maker(random.Random(seed)).profile(seed, labels)) for seed in range(12)]
    ranks = sorted(ranks, key=len)[:3]
    for rank, text in enumerate(ranks):
        (WORK / f"rank{rank}.json").write_text(text)
    return [(HERE / "version1.json").read_text(), *ranks, report(*WORK.glob("rank*.json"))]


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in ("profile", "settings"):
        sys.exit(__doc__)
    target = sys.argv[1]
    corpus = WORK / f"{target}-corpus"
    shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True)
    build(target)
    for index, text in enumerate(seeds(target)):
        (corpus / f"seed{index}").write_text(text)
    program = WORK / target
    os.execv(program, [program, f"-artifact_prefix={WORK}/", "-timeout=60", *sys.argv[2:], corpus])


if __name__ == "__main__":
    main()
