import re

from harness import ROOT

SETTING = """
gpu = Gpu()
stream, timing_is_on, noise, batch, loader = gpu.stream(), True, 0, 0, [[0] * 8] * 5
def encode(*_):
    gpu.spin(2), gpu.spin(2, stream), spend(2)
load = sample = forward = encode
print = lambda *values: None
"""


def test_the_examples_that_replace_five_timers_run(python):
    examples = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/replacing-timers.md").read_text(), re.S
    )
    assert len(examples) == 5
    result = python(SETTING + "".join(examples) + "say(so_far, gpu_seconds, typical, train.eta)")
    assert result.said == [[0.002, 0.002, 0.002, 0.11]]
    names = {timer["name"] for timer in result.profile["timers"]}
    assert names == {"encode", "load", "sample", "tokenize", "fwd"}
