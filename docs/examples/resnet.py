"""A PyTorch training loop with regions and a tracker, whose loading leaves the GPU idle.

GPUTIME_WARMUP=5 gputime run python docs/examples/resnet.py
"""

import importlib
from collections.abc import Iterator
from typing import Any

import gputime

STEPS = 55
BATCH = 64

# By name, so that type checking doesn't need PyTorch.
torch = importlib.import_module("torch")
models = importlib.import_module("torchvision.models")


def batches() -> Iterator[tuple[Any, Any]]:
    """Normalises on the CPU, in the training thread."""
    photos = torch.randint(256, (BATCH, 3, 224, 224), dtype=torch.uint8)
    for _ in range(STEPS):
        with gputime.region("load"):
            batch = (photos.float() / 255).cuda(), torch.randint(1000, (BATCH,)).cuda()
        yield batch


def main() -> None:
    model = models.resnet50().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for images, labels in gputime.Tracker(total=STEPS).track(batches()):
        with gputime.region("forward"):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        with gputime.region("backward"):
            optimizer.zero_grad()
            loss.backward()
        with gputime.region("optimizer"):
            optimizer.step()
        with gputime.region("log"):
            loss.item()


if __name__ == "__main__":
    main()
