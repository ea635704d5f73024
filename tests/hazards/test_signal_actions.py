"""The program can't tell from its signal calls that the library has handlers."""

import random
from signal import SIGABRT, SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGUSR1, SIGWINCH, Signals

import pytest

from harness import SANITIZER, unsanitized, without_tsan
from hazards.programs import hazard

# As signal_script.c numbers them.
DEFAULT, IGNORE, NOTE, DIE, CHAIN, INVALID, HOLD = range(7)
SA_SIGINFO, SA_ONSTACK, SA_RESTART, SA_NODEFER, SA_RESETHAND = 4, 1 << 27, 1 << 28, 1 << 30, 1 << 31
LIKE_SIGNAL = ["signal", "bsd_signal", "ssignal", "sysv_signal", "__sysv_signal"]
CALLS = {
    **dict.fromkeys([*LIKE_SIGNAL, "sigset", "siginterrupt", "block", "unblock", "restore"], 2),
    **dict.fromkeys(["sigignore", "fork", "vfork", "raise", "kill", "outside"], 1),
    **{"sigaction": 8, "system": 0.3, "abort": 0.1},
}


def step(call, number=SIGTERM, handler=DEFAULT, flags=0, mask=0):
    return f"{call} {int(number)} {handler} {flags} {mask}"


def random_steps(chance):
    numbers = chance.sample([SIGTERM, SIGINT, SIGHUP, SIGABRT, SIGUSR1, SIGPIPE, SIGWINCH], 2)
    steps = []
    for call in chance.choices(list(CALLS), list(CALLS.values()), k=chance.randrange(5, 40)):
        odd = [HOLD] if call == "sigset" else [INVALID] if call in LIKE_SIGNAL else []
        handler = chance.choice([DEFAULT, DEFAULT, IGNORE, NOTE, NOTE, DIE, CHAIN, *odd])
        every_flag = [SA_SIGINFO, SA_ONSTACK, SA_RESTART, SA_NODEFER, SA_RESETHAND]
        flags = sum(flag for flag in every_flag if chance.random() < 0.3)
        mask = chance.choice([0, chance.getrandbits(31)])
        steps.append(step(call, chance.choice(numbers), handler, flags, mask))
    steps.insert(chance.randrange(4), step("use"))
    return [*steps, step("outside", numbers[0])]


def same_as_alone(live, *steps):
    command = hazard("signal_script/run", *steps)
    ours, alone = live(command, status=None), live(command, status=None, preload=False)
    assert (ours.stdout, ours.status) == (alone.stdout, alone.status), steps
    if "use, errno" in ours.stdout:
        assert ours.profile["ended"] == (Signals(-ours.status).name if ours.status else "exit")
    return ours


@without_tsan("it keeps actions of its own, and delivers signals late")
@pytest.mark.parametrize("seed", range(10))
def test_random_signal_calls_give_the_same_answers_and_the_same_ending(live, seed):
    chance = random.Random(seed)
    runs = [same_as_alone(live, *random_steps(chance)) for _ in range(5 if SANITIZER else 30)]
    assert any(run.status < 0 and run.profiles for run in runs)


@without_tsan("it delivers signals late")
@pytest.mark.parametrize(
    "steps",
    [
        [step("sigaction", handler=CHAIN)],
        [step("signal", handler=IGNORE), step("signal")],
        [step("sigaction", handler=NOTE), step("restore")],
        [step("sigaction", handler=NOTE, flags=SA_RESETHAND), step("outside")],
        [step("sysv_signal", handler=NOTE), step("outside")],
    ],
    ids=["chain", "put back", "save and restore", "one shot", "System V"],
)
def test_signal_that_meets_the_default_action_again_is_fatal_and_reported(live, steps):
    result = same_as_alone(live, step("use"), *steps, step("outside"))
    assert result.status == -SIGTERM
    assert "ended by SIGTERM" in result.prose


@without_tsan("it delivers signals late")
def test_no_moment_is_unwatched_while_threads_set_the_default_action(start):
    for _ in range(10):
        result = start(hazard("endings/setting_the_default")).ready().end(SIGTERM)
        assert (result.status, result.profile["ended"]) == (-SIGTERM, "SIGTERM")


@unsanitized("its frames are larger")
@pytest.mark.parametrize("how", ["abort", "raise"])
def test_crash_handler_on_a_small_stack_ends_as_it_meant_to(live, how):
    """The smallest stack that does without the library, and a little for the library's calls."""

    def crash(size, **settings):
        return live(hazard("endings/small_stack", how, size), status=None, **settings)

    least = next(n for n in range(2048, 65536, 512) if crash(n, preload=False).status == -SIGABRT)
    result = crash(least + 1024)
    assert (result.status, result.profile["ended"]) == (-SIGABRT, "SIGABRT")
