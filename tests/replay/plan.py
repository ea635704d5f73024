"""Turns a recording of host calls and GPU work into what each call must be told to do."""

import csv
import gzip
import re
from bisect import bisect_right, insort
from dataclasses import dataclass
from pathlib import Path

# Work that started later than this after both its call and its stream's last work was waiting for
# something that the recording leaves out.
LONGEST_DISPATCH_NS = 20_000
# A call that waits hides its own cost. This is what such calls take when they don't.
WAITING_CALL_NS = 3_000

SYNCHRONISATIONS = ("stream_sync", "device_sync", "event_sync")
WORK = ("launch", "memcpy_htod", "memcpy_dtoh", "memcpy_dtod", "memset")
RANGES = ("range_push", "range_pop")
# In the order of `enum call` in steps.h.
CALLS = (*WORK, *SYNCHRONISATIONS, *RANGES)


@dataclass(frozen=True)
class Row:
    start_ns: int
    host_ns: int
    thread: int
    call: str
    stream: int
    gpu_start_ns: int
    gpu_ns: int
    bytes: int
    name: str

    @property
    def return_ns(self) -> int:
        return self.start_ns + self.host_ns

    @property
    def gpu_end_ns(self) -> int:
        return self.gpu_start_ns + self.gpu_ns


@dataclass
class Step:
    """The fields are those of `struct step` in steps.h."""

    row: Row
    stream: int | None = None
    cpu_ns: int = 0
    handover_ns: int = 0
    dispatch_ns: int = 0
    waits: bool = False
    return_ns: int = 0
    hold_ns: int = 0
    hold_behind: int = -1


def read_rows(path: Path) -> list[Row]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    rows = []
    for line, record in enumerate(records, 2):
        try:
            call, name = record.pop("call"), record.pop("name") or ""
            rows.append(Row(call=call, name=name, **{k: int(v) for k, v in record.items()}))
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path}:{line}: not a row of a recording: {error}") from error
        if call not in CALLS:
            raise ValueError(f"{path}:{line}: unknown call {call!r}")
    return rows


class _Planner:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.tails: dict[int, int] = {}
        self.last_stream_of_thread: dict[int, int] = {}
        self.ends: list[tuple[int, int]] = []

    def add(self, row: Row) -> None:
        step = Step(row, cpu_ns=row.host_ns)
        if row.call in SYNCHRONISATIONS:
            self.plan_synchronisation(step)
        elif row.call in WORK:
            step.stream = row.stream
            if row.gpu_ns > 0:
                self.plan_work(step)
        self.steps.append(step)

    def plan_synchronisation(self, step: Step) -> None:
        row = step.row
        if row.call == "device_sync":
            done_ns = max(self.tails.values(), default=0)
        else:
            stream = row.stream or self.last_stream_of_thread.get(row.thread, 0)
            done_ns = self.tails.get(stream, 0)
            # A stream that was still busy afterwards can't be what the call waited for.
            step.stream = stream if done_ns <= row.return_ns else None
        if row.start_ns < done_ns <= row.return_ns:
            step.cpu_ns = min(row.host_ns, WAITING_CALL_NS)
            step.return_ns = row.return_ns - done_ns

    def plan_work(self, step: Step) -> None:
        row = step.row
        tail_ns = self.tails.get(row.stream, 0)
        staged = row.call == "memcpy_htod" and row.gpu_start_ns < row.return_ns
        step.waits = staged or (row.call == "memcpy_dtoh" and row.gpu_end_ns <= row.return_ns)
        lead_ns = max(row.gpu_start_ns - row.start_ns, 0)
        if step.waits:
            unhindered = tail_ns <= row.start_ns and (staged or lead_ns <= LONGEST_DISPATCH_NS)
            step.cpu_ns = lead_ns if unhindered else min(lead_ns, WAITING_CALL_NS)
            step.return_ns = row.return_ns - row.gpu_end_ns
        else:
            step.handover_ns = max(row.host_ns - lead_ns, 0)
        ready_ns = max(row.start_ns + step.cpu_ns - step.handover_ns, tail_ns)
        if row.gpu_start_ns - ready_ns > LONGEST_DISPATCH_NS:
            self.plan_hold(step)
        else:
            step.dispatch_ns = max(row.gpu_start_ns - ready_ns, 0)
        self.tails[row.stream] = row.gpu_end_ns
        self.last_stream_of_thread[row.thread] = row.stream
        insort(self.ends, (row.gpu_end_ns, len(self.steps)))

    def plan_hold(self, step: Step) -> None:
        """Work on another stream that had only just ended is taken to be what it waited for."""
        step.hold_ns = start_ns = step.row.gpu_start_ns
        position = bisect_right(self.ends, (start_ns, len(self.steps)))
        if position > 0 and start_ns - self.ends[position - 1][0] <= LONGEST_DISPATCH_NS:
            end_ns, step.hold_behind = self.ends[position - 1]
            step.hold_ns = start_ns - end_ns


def plan(rows: list[Row]) -> list[Step]:
    planner = _Planner()
    for row in rows:
        planner.add(row)
    return planner.steps


def without_number(name: str) -> str:
    """As for an NVTX range: "ProfilerStep#6" is one more "ProfilerStep"."""
    return re.sub(r"(?<=[^ #])[ #]+[0-9]+$", "", name)


def write_plan(steps: list[Step], path: Path) -> None:
    """A line a step. Threads and streams are numbered from 0; stream 0 never has work."""
    threads = {0: 0}
    streams: dict[int | None, int] = {None: 0}
    with path.open("w", encoding="utf-8") as file:
        for step in steps:
            row = step.row
            fields = (
                CALLS.index(row.call),
                threads.setdefault(row.thread, len(threads)),
                streams.setdefault(step.stream, len(streams)),
                row.start_ns,
                row.host_ns,
                row.bytes if row.gpu_ns else 0,
                step.cpu_ns,
                step.handover_ns,
                step.dispatch_ns,
                row.gpu_ns,
                int(step.waits),
                step.return_ns,
                step.hold_ns,
                step.hold_behind,
                without_number(row.name) if row.call in RANGES else row.name,
            )
            print(*fields, sep="\t", file=file)
