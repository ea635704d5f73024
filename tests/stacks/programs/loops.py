"""Loops on the virtual clock: loops.py NAME [FIX...]. A comment names each line that tests seek."""

import sys

import simgpu as gpu

FIXES = sys.argv[2:]


def load_batch(ms):
    if "loader" not in FIXES:
        gpu.pass_time(ms)  # loader


def train(ms=10):
    gpu.launch("forward", ms * 0.4)  # forward
    gpu.launch("backward", ms * 0.6)


def loader_and_item():
    for _ in range(40):
        load_batch(20)
        train()
        if "item" not in FIXES:
            gpu.item()  # item


def hidden_loader():
    """Most of the loader runs while the GPU is busy, and yet removing it saves all idle time."""
    for _ in range(100):
        load_batch(15)
        gpu.pass_time(5)
        train()


def small_layers():
    for _ in range(50):
        for layer in range(24):
            gpu.spend(0.08)
            gpu.launch(f"layer_{layer}", 0.05)
            if "layer_sync" not in FIXES:
                gpu.sync()  # layer_sync
        gpu.sync()


def two_items():
    for _ in range(100):
        gpu.spend(4)
        train()
        if "first_item" not in FIXES:
            gpu.item()  # first_item
            gpu.item()


def item_then_checkpoint():
    """The checkpoint's own wait would keep it from overlapping, with or without the other."""
    for step in range(200):
        gpu.spend(2)
        train()
        if "loss_item" not in FIXES:
            gpu.item()  # loss_item
        if step % 20 == 10:
            gpu.sync()
            gpu.spend(100)


def timed_step():
    """The second wait comes after the loader, so it doesn't undo what removing the first gains."""
    for _ in range(60):
        gpu.spend(5)
        gpu.sync()
        train()
        if "timed_item" not in FIXES:
            gpu.item()  # timed_item


def rare_stall():
    for step in range(120):
        train()
        gpu.item()  # stall_item
        if step % 20 == 10:
            gpu.pass_time(150)  # stall


def transforms():
    for number in range(10):
        space = {"gpu": gpu}
        exec(compile(f"def t{number}(): gpu.pass_time(2)", "transforms.py", "exec"), space)
        yield space[f"t{number}"]


def spread_loader():
    pieces = list(transforms())
    for _ in range(80):
        for piece in pieces:
            piece()  # spread
        train()
        gpu.item()


def tunes():
    for number in range(20):
        gpu.launch(f"tune_{number}", 100)
        gpu.sync()
    for _ in range(100):
        train()
        gpu.item()


def healthy():
    for name in "abcdefgh":
        gpu.launch(f"tune_{name}", 1)
        gpu.sync()
        gpu.spend(1500)
    for _ in range(200):
        train()
        gpu.item()


def allocates():
    for _ in range(100):
        train()
        gpu.allocate()  # allocate
        gpu.item()


def naps():
    for _ in range(8):
        gpu.pass_time(300)  # nap
        train()
        gpu.item()


def silences():
    for ms in (300, 1100, 200, 900, 500, 1300, 150, 700):
        gpu.pass_time(ms)
        train(100)
        gpu.item()


def late_loader():
    for ms in (300, 1100, 200, 900, 500, 1300, 150, 700):
        load_batch(ms)
        train(100)
        gpu.item()


globals()[sys.argv[1]]()
gpu.sync()
