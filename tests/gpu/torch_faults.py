"""A training script that knows nothing of gputime, with one fault that the argument chooses.

Usage: torch_faults.py none|loader|dataset|item|checkpoint|garbage [WIDTH]
Each fault's line ends in a comment with its name.
"""

from __future__ import annotations

import gc
import importlib
import sys
import tempfile
import time
from typing import Any

# By name, so that type checking doesn't need PyTorch.
torch: Any = importlib.import_module("torch")

STEPS = 200
LAYERS = 16
FAULT = sys.argv[1]
WIDTH = int(sys.argv[2]) if len(sys.argv) > 2 else 1024
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Batches:
    def __init__(self, delay_s: float) -> None:
        self.delay_s = delay_s

    def __len__(self) -> int:
        return STEPS

    def __getitem__(self, index: int) -> Any:
        time.sleep(self.delay_s)  # dataset
        return torch.full((WIDTH,), index / STEPS)


def train_step(layers: Any, optimiser: Any, values: Any, log: list[list[float]]) -> None:
    optimiser.zero_grad()
    for layer in layers:
        values = torch.relu(layer(values))
        if FAULT == "item":
            seen = values.detach()
            log.append([seen.mean().item(), seen.std().item(), seen.max().item()])  # item
    values.square().mean().backward()
    optimiser.step()


def main() -> None:
    layers = torch.nn.ModuleList(torch.nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS)).to(DEVICE)
    optimiser = torch.optim.SGD(layers.parameters(), lr=0.001)
    noise = torch.randn(4 * WIDTH, WIDTH, device=DEVICE)
    log = [[float(i)] for i in range(2_000_000 if FAULT == "garbage" else 0)]
    # The second round gives the step's time on this GPU, which the slow loader must exceed.
    for _ in range(2):
        began_s = time.monotonic()
        for _ in range(5):
            train_step(layers, optimiser, noise, log)
        layers[0].bias.sum().item()
    step_s = (time.monotonic() - began_s) / 5

    batches = Batches(2 * step_s if FAULT in ("loader", "dataset") else 0)
    loader = torch.utils.data.DataLoader(
        batches, batch_size=None, num_workers=int(FAULT != "dataset"), pin_memory=DEVICE == "cuda"
    )
    with tempfile.TemporaryDirectory() as folder:
        for step, batch in enumerate(loader, start=1):  # loader
            train_step(layers, optimiser, noise + batch.to(DEVICE, non_blocking=True), log)
            if FAULT == "checkpoint" and step % 10 == 0:
                torch.save(layers.state_dict(), f"{folder}/model.pt")  # checkpoint
            if FAULT == "garbage" and step % 10 == 0:
                gc.collect()  # garbage


if __name__ == "__main__":
    main()
