"""A tinygrad training loop that knows nothing of gputime, and whose loading leaves the GPU idle."""

import array
import random

from tinygrad import nn
from tinygrad.engine.jit import TinyJit
from tinygrad.tensor import Tensor

STEPS, BATCH, WIDTH = 100, 256, 1024

layers = [nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)]
optimizer = nn.optim.SGD(nn.state.get_parameters(layers), lr=0.01)


def load_batch() -> bytes:
    samples = array.array("f")
    for _ in range(BATCH * WIDTH):
        samples.append(random.random())
    return samples.tobytes()


@TinyJit
def train(batch: Tensor) -> Tensor:
    optimizer.zero_grad()
    loss = (layers[1](layers[0](batch).relu()) - batch).square().mean().backward()
    return loss.realize(*optimizer.schedule_step())


with Tensor.train():
    for step in range(STEPS):
        samples = load_batch()
        loss = train(Tensor(samples).bitcast("float32").reshape(BATCH, WIDTH).realize())
        print(step, loss.item())
