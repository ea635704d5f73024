"""The callbacks, in the real trainers with a tiny model on the CPU. Its passes launch kernels on
the simulator. They need a Python in .deps/trainers with torch, lightning, transformers and
accelerate."""

import pytest

from harness import ROOT, unsanitized

pytestmark = unsanitized("PyTorch is not instrumented")

MODEL = """
        import contextlib, logging, torch, warnings
        warnings.simplefilter("ignore")
        gpu = Gpu()
        class Net(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.layer = torch.nn.Linear(2, 1)
            def forward(self, x, labels):
                gpu.spin(1)
                loss = (self.layer(x)[:, 0] - labels).square().mean()
                if loss.requires_grad:
                    loss.register_hook(lambda _: gpu.spin(2) or gpu.sync())
                else:
                    gpu.sync()
                return {"loss": loss}
        class Optimizer(torch.optim.SGD):
            def step(self, closure=None):
                loss = super().step(closure)
                gpu.spin(3), gpu.sync(), gputime.snapshot()
                return loss
        def data(count):
            return [{"x": torch.ones(2), "labels": torch.tensor(1.0)}] * count
"""

LIGHTNING = """
        import lightning
        from gputime.lightning import GputimeCallback
        class Module(lightning.LightningModule):
            def __init__(self):
                super().__init__()
                self.net = Net()
            def training_step(self, batch):
                self.log("loss", 1.0)
                return self.net(**batch)
            def validation_step(self, batch):
                self.net(**batch)
            def configure_optimizers(self):
                return Optimizer(self.parameters())
        logged = []
        class Logger(lightning.pytorch.loggers.Logger):
            name = version = "list"
            def log_hyperparams(self, *_): pass
            def log_metrics(self, metrics, step):
                logged.append({**metrics, "step": step})
        lightning.Trainer(
            accelerator="cpu", max_epochs=2, accumulate_grad_batches=3, val_check_interval=5,
            log_every_n_steps=2, num_sanity_val_steps=1, logger=Logger(), enable_progress_bar=False,
            enable_model_summary=False, callbacks=[GputimeCallback()],
        ).fit(Module(), *(torch.utils.data.DataLoader(data(count)) for count in (12, 5)))
        say(logged)
"""

TRANSFORMERS = """
        import transformers
        from gputime.transformers import GputimeCallback
        logged = []
        class Logger(transformers.TrainerCallback):
            def on_log(self, args, state, control, logs, **_):
                logged.append({**logs, "step": state.global_step})
        net = Net()
        arguments = transformers.TrainingArguments(
            "out", use_cpu=True, num_train_epochs=2, gradient_accumulation_steps=3,
            per_device_train_batch_size=1, per_device_eval_batch_size=1, eval_strategy="steps",
            eval_steps=2, logging_steps=2, save_steps=3, report_to=[], disable_tqdm=True)
        trainer = transformers.Trainer(
            net, arguments, train_dataset=data(12), eval_dataset={"a": data(2), "b": data(3)},
            callbacks=[Logger()], optimizers=(Optimizer(net.parameters()), None))
        trainer.add_callback(GputimeCallback(trainer))
        with contextlib.redirect_stdout(sys.stderr):
            trainer.train()
        say(logged)
"""


@pytest.fixture
def train(python):
    def train(code):
        interpreter = ROOT / ".deps/trainers/bin/python"
        result = python(MODEL + code, preload=True, interpreter=interpreter, HF_HUB_OFFLINE=1)
        regions = result.profile["regions"]
        assert not any(row["open"] for row in regions)
        result.launches = {"/".join(row["path"]): row["launches"] for row in regions}

        # Each has three forward and backward passes and the optimiser, and no validation.
        steps = result.profile["steps"]
        assert (steps["count"], steps["source"]) == (8, "marked")
        assert [steps["wall_min_ns"], steps["wall_max_ns"]] == pytest.approx([12e6] * 2, rel=0.05)
        (logged,) = result.said
        ours = [entry for entry in logged if "gputime/steps" in entry]
        assert [entry["step"] for entry in ours] == [e["step"] for e in logged if "loss" in e]
        assert [entry["gputime/steps"] for entry in ours] == [2] * 4
        assert all(0.5 < entry["gputime/gpu_busy"] <= 1 for entry in ours)
        return result

    return train


def test_lightning_with_validation_between_accumulated_batches(train):
    result = train(LIGHTNING)
    expected = {"forward": 24, "backward": 24, "optimizer": 8, "validation": 21}
    assert result.launches == expected | {"between batches": 0}
    assert result.totals["outside_launches"] == 21


def test_transformers_with_accumulation_validation_and_checkpoints(train):
    result = train(TRANSFORMERS)
    expected = {"forward and backward": 48, "optimizer": 8, "validation": 20}
    assert result.launches == expected | {"data": 0, "logging": 0, "checkpoint": 0}
    assert result.totals["outside_launches"] == 20
