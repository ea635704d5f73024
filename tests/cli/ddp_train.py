"""An ordinary DDP script with no markers, on the CPU with Gloo. Its passes launch kernels on the
simulator, and SLOW_RANK's data takes longer to load."""

import os
import time

import simgpu
import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, Dataset


class Samples(Dataset):
    def __init__(self, seconds):
        self.seconds = seconds

    def __len__(self):
        return 25

    def __getitem__(self, index):
        time.sleep(self.seconds)
        return torch.ones(4)


def main():
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    dist.init_process_group("gloo", init_method=os.environ["STORE"], rank=rank, world_size=size)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    slow = rank == int(os.environ["SLOW_RANK"])
    for batch in DataLoader(Samples(0.4 if slow else 0.001), num_workers=2):  # the loader
        simgpu.launch("forward", 3)
        loss = model(batch).sum()
        simgpu.launch("backward", 6)
        loss.backward()
        optimizer.step()
        simgpu.launch("optimizer", 1)
        simgpu.item()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
