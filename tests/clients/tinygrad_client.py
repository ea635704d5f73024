"""Trains a small network with tinygrad, which makes its own context and calls the driver by ctypes.

Needs DEV=CUDA:PTX, which avoids NVRTC, and PARALLEL=0. The loss is not printed, since the
simulator's kernels compute nothing.
"""

import argparse

from tinygrad import Device, Tensor, TinyJit, nn

STEPS = 8
BATCH, INPUTS, HIDDEN, OUTPUTS = 16, 32, 64, 4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jit", action="store_true", help="replay the step as a CUDA graph")
    parser.add_argument("--steps", type=int, default=STEPS)
    options = parser.parse_args()

    Tensor.manual_seed(0)
    layers = [nn.Linear(INPUTS, HIDDEN), Tensor.relu, nn.Linear(HIDDEN, OUTPUTS)]
    optimizer = nn.optim.SGD(nn.state.get_parameters(layers), lr=0.01)

    def step(inputs, targets):
        optimizer.zero_grad()
        loss = (inputs.sequential(layers) - targets).square().mean().backward()
        return loss.realize(*optimizer.schedule_step())

    run = TinyJit(step) if options.jit else step
    with Tensor.train():
        for index in range(options.steps):
            if index < STEPS:
                batch = Tensor.rand(BATCH, INPUTS).realize(), Tensor.rand(BATCH, OUTPUTS).realize()
            run(*batch).item()
    Device.default.synchronize()
    print(f"steps: {options.steps}")


if __name__ == "__main__":
    main()
