"""Random programs, whose profiles must agree with the ledger and with their own text."""

import os
import random
from collections import Counter

import pytest

from harness import MS, SANITIZER, US
from hazards.programs import hazard, untimed

SEEDS = range(int(os.environ.get("RANDOM_PROGRAMS", 10 if SANITIZER else 40)))
THREADS, CONTEXTS, KERNELS, CAPTURE_STREAM = 4, 3, 6, 4
# An elapsed time is a float, which holds 100 ms to within 4 ns.
ROUNDING_NS = 20
# The collector makes a pass at least once per GPUTIME_INTERVAL.
PASS_MS = 10


class Program:
    """The input of script.c, and what each region should show. In lockstep one step runs at a time,
    which makes the times exact; otherwise threads race between the steps that need to be alone."""

    def __init__(self, seed, lockstep):
        self.random = random.Random(seed)
        self.lockstep = lockstep
        self.lines = []
        self.settled = 0
        self.stacks = [[] for _ in range(self.random.randint(1, THREADS))]
        self.graph_ns = {}
        self.calls, self.launches, self.gpu_ns, self.bytes = (Counter() for _ in range(4))
        self.failed = 0
        actions = {
            self.launch: 40,
            self.mark: 20,
            self.spend: 10,
            self.synchronise: 8,
            self.copy: 6,
            self.launch_graph: 6,
            self.capture: 2,
            self.renew: 3,
            self.launch_badly: 1,
            self.let_collector_run: 1,
        }
        for context in range(CONTEXTS):
            self.warm_up(context)
        for action in self.random.choices(list(actions), list(actions.values()), k=400):
            action()
        for thread, stack in enumerate(self.stacks):
            for _ in stack:
                self.add(thread, "end")
        for context in range(CONTEXTS):
            self.add(0, "context_sync", context, alone=True)

    def add(self, thread, action, context=0, stream=0, kernel=0, amount=0, alone=False):
        after = len(self.lines) if alone or self.lockstep else self.settled
        self.lines.append(f"{thread} {after} {action} {context} {stream} {kernel} {amount}\n")
        self.settled = len(self.lines) if alone else self.settled

    def somewhere(self):
        """A thread, a context and a stream."""
        return [self.random.randrange(n) for n in (len(self.stacks), CONTEXTS, CAPTURE_STREAM)]

    def length_ns(self):
        return int(2 * US * (2.5 * MS / US) ** self.random.random())

    def charge(self, thread, ns):
        stack = self.stacks[thread]
        for depth in range(1, len(stack) + 1):
            self.launches[tuple(stack[:depth])] += 1
            self.gpu_ns[tuple(stack[:depth])] += ns

    def launch(self):
        thread, context, stream = self.somewhere()
        ns = self.length_ns()
        self.add(thread, "launch", context, stream, self.random.randrange(KERNELS), ns)
        self.charge(thread, ns)

    def warm_up(self, context):
        """The gap between queued launches shows the library what an event costs. Were the first gap
        a short wait for another stream, it would take that for the cost."""
        for _ in range(3):
            self.add(0, "launch", context, amount=MS)
            self.charge(0, MS)

    def launch_badly(self):
        thread, context, stream = self.somewhere()
        self.add(thread, "bad_launch", context, stream)
        self.failed += 1

    def launch_graph(self):
        thread, context, stream = self.somewhere()
        if context in self.graph_ns:
            self.add(thread, "graph", context, stream)
            self.charge(thread, self.graph_ns[context])

    def mark(self):
        thread = self.somewhere()[0]
        stack = self.stacks[thread]
        if len(stack) > self.random.randrange(4):
            stack.pop()
            self.add(thread, "end")
        else:
            letter = self.random.randrange(3)
            stack.append("abc"[letter])
            self.calls[tuple(stack)] += 1
            self.add(thread, "begin", kernel=letter)

    def spend(self):
        self.add(self.somewhere()[0], "spend", amount=self.length_ns())

    def let_collector_run(self):
        self.add(0, "sleep", amount=PASS_MS + 2)

    def synchronise(self):
        thread, context, stream = self.somewhere()
        self.add(thread, self.random.choice(["stream_sync", "context_sync"]), context, stream)

    def copy(self):
        thread, context, stream = self.somewhere()
        kind, size = self.random.choice(["htod", "dtoh"]), self.random.randint(1, 1 << 16)
        self.add(thread, kind, context, stream, amount=size)
        self.bytes[kind] += size

    def capture(self):
        """Other work goes on meanwhile, and sometimes lasts until the collector's next pass."""
        thread, context, _ = self.somewhere()
        lengths = [self.length_ns() for _ in range(self.random.randint(1, 4))]
        mode = self.random.randrange(3)
        self.add(thread, "capture", context, CAPTURE_STREAM, amount=mode, alone=True)
        for ns in lengths:
            self.add(thread, "launch", context, CAPTURE_STREAM, amount=ns)
            self.random.choice([self.launch, self.mark, self.spend])()
        if self.random.random() < 0.1:
            self.let_collector_run()
        self.add(thread, "end_capture", context, CAPTURE_STREAM, amount=len(lengths), alone=True)
        self.graph_ns[context] = sum(lengths)

    def renew(self):
        thread, context, stream = self.somewhere()
        action = self.random.choice(["new_stream", "new_module", "reset", "release"])
        shift = self.random.randrange(KERNELS)
        self.add(thread, action, context, 2 + stream % 2, amount=shift, alone=True)
        if action != "new_stream":
            self.graph_ns.pop(context, None)
            self.warm_up(context)


def by_symbol(rows, key):
    """The ledger has one row for all graphs."""
    sums = Counter()
    for row in rows:
        sums[row["symbol"].split()[0]] += row[key]
    return sums


def run_and_check_counts(run, tmp_path, program):
    (tmp_path / "script").write_text("".join(program.lines))
    result = run(
        hazard("script/run", tmp_path / "script"),
        GPUSIM_DEVICES=2,
        GPUTIME_BORROW=0,
        GPUTIME_INTERVAL=f"{PASS_MS}ms",
    )
    profile, ledger = result.profile, result.ledger
    assert (result.totals["launches"], untimed(profile)) == (ledger["launches"], {})
    assert result.totals["syncs"] == ledger["syncs"]
    assert profile["notes"]["captured_launches"] == ledger["captured"]
    assert profile["notes"]["failed_launches"] == program.failed
    assert {row["kind"]: row["bytes"] for row in profile["copies"]} == program.bytes
    assert sum(row["calls"] for row in profile["copies"]) == ledger["copies"]
    assert by_symbol(profile["kernels"], "calls") == by_symbol(ledger["kernels"], "calls")
    regions = {tuple(row["path"]): (row["calls"], row["launches"]) for row in profile["regions"]}
    assert regions == {path: (n, program.launches[path]) for path, n in program.calls.items()}
    return result


@pytest.mark.parametrize("seed", SEEDS)
def test_racing_threads_get_exact_counts(run, tmp_path, seed):
    run_and_check_counts(run, tmp_path, Program(seed, lockstep=False))


@pytest.mark.parametrize("seed", SEEDS)
def test_threads_in_lockstep_get_exact_times(run, tmp_path, seed):
    program = Program(seed, lockstep=True)
    result = run_and_check_counts(run, tmp_path, program)
    profile, ledger = result.profile, result.ledger
    slack_ns = ROUNDING_NS * ledger["launches"]
    assert by_symbol(profile["kernels"], "gpu_ns") == pytest.approx(
        by_symbol(ledger["kernels"], "gpu_ns"), abs=slack_ns
    )
    copy_ns = sum(row["gpu_ns"] for row in profile["copies"])
    assert copy_ns == pytest.approx(ledger["copy_gpu_ns"], abs=slack_ns)
    assert result.totals["sync_ns"] == ledger["sync_ns"]
    # Work is placed on the CPU's clock, which may have drifted by 1 part in 10,000.
    assert [row["busy_ns"] for row in profile["devices"]] == pytest.approx(
        [row["busy_ns"] for row in ledger["devices"]], rel=1e-3
    )
    for row in profile["regions"]:
        assert row["gpu_ns"] == pytest.approx(program.gpu_ns[tuple(row["path"])], abs=slack_ns)
        assert row["sync_ns"] <= row["wall_ns"]
