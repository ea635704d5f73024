"""A tinygrad training loop with regions, a timer and a tracker. Needs DEV=CUDA:PTX PARALLEL=0."""

import gputime
from tinygrad import Tensor, nn

STEPS, BATCH = 4, 16

layer = nn.Linear(32, 4)
optimizer = nn.optim.SGD(nn.state.get_parameters(layer), lr=0.01)
loader = (Tensor.ones(BATCH, 32).contiguous().realize() for _ in range(STEPS))
with Tensor.train():
    for inputs in gputime.Tracker(total=STEPS).track(loader, samples=BATCH):
        with gputime.region("forward"), gputime.Timer("forward"):
            outputs = layer(inputs)
            outputs.detach().contiguous().realize()
        with gputime.region("update"):
            optimizer.zero_grad()
            outputs.square().mean().backward()
            optimizer.step()
print(gputime.__file__)
