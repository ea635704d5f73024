"""Plays jobs whose truth is known, and reads the conclusion on their ranks from every view."""

import csv
from dataclasses import dataclass

import harness
from cli.command import as_json, gputime, save
from harness import BUILD
from timers.scripts import cpu, kernel

REDUCE = "ncclDevKernel_AllReduce"
SEND = "ncclDevKernel_SendRecv"
HEADINGS = {
    "straggler": "Straggler: ",
    "stall": "Stall: ",
    "turns": "Ranks take turns",
    "uneven": "Uneven stage: ",
    "balanced": "Balanced: ",
    "cannot_tell": "Can't tell ",
}


@dataclass
class Conclusion:
    verdict: str
    roles: dict
    prose: str
    profile: dict


def conclusion(folder):
    """Fails unless every view, and the saved merge, has the same."""
    report = gputime("report", folder)
    profile = as_json(folder)
    verdict = profile["balance"]["verdict"]
    roles = {
        rank["process"]["rank"]: rank["standing"]["role"]
        for rank in profile["ranks"]
        if rank["standing"]["role"] not in ("peer", "none")
    }
    said = [key for key, words in HEADINGS.items() if words in report.prose]
    assert said[0] == verdict, report.stdout
    rows = list(csv.DictReader(gputime("report", "--format=csv", folder).stdout.splitlines()))
    assert [cells["name"] for cells in rows if cells["type"] == "balance"] == [verdict]
    named = {c["name"]: c["type"] for c in rows if c["type"] in ("straggler", "stalled", "heavier")}
    assert named == {f"rank {rank}": role for rank, role in roles.items()}
    saved = save(folder.with_suffix(".json"), profile)
    assert gputime("report", saved).stdout == report.stdout
    return Conclusion(verdict, roles, report.prose, profile)


def play(tmp_path, scripts, **settings):
    folder = tmp_path / "job"
    for rank, text in enumerate(scripts):
        path = tmp_path / f"{rank}.txt"
        path.write_text(text)
        command = [BUILD / "tests/timers/script", "play", path]
        place = {"RANK": rank, "WORLD_SIZE": len(scripts), "GPUTIME_DIR": folder}
        harness.run_in(tmp_path, command, **place, **settings)
    return folder


def lockstep(work, *, ranks=4, steps=50, collective=REDUCE, marks=True, wait="{}"):
    """`work(rank, step)` gives the loader's milliseconds and a list of (kernel, milliseconds). The
    collective lasts until the last rank has arrived, and 1 ms more. Without one, that wait is on
    the CPU, in the words of `wait`."""
    mark = " mark " * marks
    scripts = [mark] * ranks
    for step in range(1, steps + 1):
        works = [work(rank, step) for rank in range(ranks)]
        arrivals = [load + sum(ms for _, ms in kernels) for load, kernels in works]
        for rank, (load, kernels) in enumerate(works):
            ms = max(arrivals) - arrivals[rank] + 1
            scripts[rank] += (f"[fetch {cpu(load)} ]" if marks else cpu(load)) + "".join(
                kernel(*each) for each in kernels
            )
            ending = (
                kernel(collective, ms) + " item " if collective else " item " + wait.format(cpu(ms))
            )
            scripts[rank] += ending + mark
    return scripts
