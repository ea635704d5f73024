"""Real trainers on the CPU, whose model launches simulated kernels: trainers.py TRAINER FAULT."""

import sys
import time

import simgpu as gpu
import torch

TRAINER, FAULT = sys.argv[1:]
STEPS = 30
torch.set_num_threads(1)


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 2 * STEPS

    def __getitem__(self, index):
        if FAULT in ("dataset", "workers"):
            time.sleep(0.06)  # dataset
        return {"inputs": torch.ones(4)}


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)
        self.layer.register_forward_hook(lambda *_: gpu.launch("forward", 10))
        self.layer.weight.register_hook(lambda _: gpu.launch("backward", 20))
        if FAULT == "workers":
            self.layer.bias.register_hook(lambda _: gpu.item())
        if FAULT == "checkpoint":
            self.register_buffer("table", torch.ones(40_000_000))

    def forward(self, inputs):
        return {"loss": self.layer(inputs).square().mean()}


WORKERS = int(FAULT == "workers")
if TRAINER == "transformers":
    import transformers

    arguments = transformers.TrainingArguments(
        "out",
        max_steps=STEPS,
        per_device_train_batch_size=2,
        dataloader_num_workers=WORKERS,
        save_steps=5 if FAULT == "checkpoint" else 1000,
        save_total_limit=1,
        report_to=[],
        use_cpu=True,
    )
    trainer = transformers.Trainer(Model(), arguments, train_dataset=Samples())
    trainer.train()  # transformers
else:
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = Model()

        def training_step(self, batch):
            return self.model(**batch)["loss"]

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.01)

    every = 5 if FAULT == "checkpoint" else 1000
    saver = lightning.pytorch.callbacks.ModelCheckpoint(every_n_train_steps=every)
    loader = torch.utils.data.DataLoader(Samples(), batch_size=2, num_workers=WORKERS)
    trainer = lightning.Trainer(max_steps=STEPS, logger=False, callbacks=[saver])
    trainer.fit(Module(), loader)  # lightning
