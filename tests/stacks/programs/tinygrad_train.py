"""An ordinary tinygrad loop with one fault: tinygrad_train.py FAULT. Needs DEV=CUDA:PTX."""

import gc
import sys
import time

from tinygrad import Tensor, TinyJit, nn

layer = nn.Linear(32, 4)
optimizer = nn.optim.SGD(nn.state.get_parameters(layer), lr=0.01)
inputs = Tensor.ones(16, 32).contiguous().realize()
table = Tensor.empty(20_000_000).realize()
litter = [[index] for index in range(500_000 * (sys.argv[1] == "collect"))]


@TinyJit
def train(batch):
    optimizer.zero_grad()
    loss = layer(batch).square().mean().backward()
    return loss.realize(*optimizer.schedule_step())


def next_batch():
    time.sleep(0.05)  # loader
    return inputs


with Tensor.train():
    for step in range(24):
        loss = train(next_batch() if sys.argv[1] == "loader" else inputs)
        if sys.argv[1] == "item":
            print(loss.item())  # item
            time.sleep(0.004)
            time.sleep(0.004)
        if sys.argv[1] == "collect":
            gc.collect()  # collect
        if sys.argv[1] == "save" and step % 4 == 3:
            nn.state.safe_save({"table": table}, "model.safetensors")  # save
