from collections import Counter

from harness import scenario, unsanitized

pytestmark = unsanitized("the program replaces calls that a sanitizer needs")


def test_launch_takes_no_lock_memory_or_system_call(run):
    first, *later = map(int, run(scenario("steady/rounds")).stdout.split())
    assert first > 0
    assert later == [0, 0, 0]


def test_timed_launch_makes_two_records_and_two_reads_and_little_else(run):
    short, long = (Counter(run(scenario("steady/rounds", n)).ledger["calls"]) for n in (2, 12))
    added = long - short
    assert added.pop("cuLaunchKernel") == 10_000
    assert added.pop("cuEventRecord") == added.pop("cuEventElapsedTime") == 20_000
    assert added.pop("cuEventQuery") <= 1000
    assert sum(added.values()) <= 2000
    # One event is taken out of the pool for good, as the origin of the times.
    assert added["cuEventCreate"] <= 1
    assert not added.keys() & {"cuStreamIsCapturing", "cuStreamGetCtx"}
