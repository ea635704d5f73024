"""A callback for Lightning: `Trainer(callbacks=[GputimeCallback()])`."""

import importlib.util
import sys
from typing import TYPE_CHECKING, Any

from gputime._metrics import Meter
from gputime._phases import Phases
from gputime._tracker import Tracker

# Lightning has two names, and a trainer of one takes no callback of the other.
if TYPE_CHECKING:
    Callback = object
elif "lightning" not in sys.modules and (
    "pytorch_lightning" in sys.modules or not importlib.util.find_spec("lightning")
):
    from pytorch_lightning import Callback
else:
    from lightning.pytorch import Callback


class GputimeCallback(Callback):
    """Marks each optimiser step and its phases, and logs metrics every `log_every_n_steps`."""

    def __init__(self) -> None:
        self._phases = Phases()
        self._meter = Meter()
        self._tracker = Tracker()
        # Its loop is taken out of the step that it interrupts, as between accumulated batches.
        self._validation = Tracker(mode="val")
        self._in_epoch = False
        self._global_step = 0

    def on_train_start(self, trainer: Any, *_: Any) -> None:
        self._global_step = trainer.global_step
        self._meter.read()

    def on_train_epoch_start(self, *_: Any) -> None:
        self._in_epoch = True
        self._tracker.begin_epoch()
        self._tracker.mark_iter()
        self._phases.switch("between batches")

    def on_train_batch_start(self, trainer: Any, module: Any, *_: Any) -> None:
        # A run that resumes in the middle of an epoch has no call for that epoch's start.
        if not self._in_epoch:
            self.on_train_epoch_start()
        # With manual optimisation no hook tells where a forward pass begins.
        self._phases.switch("forward" if module.automatic_optimization else "training_step")

    def on_before_backward(self, trainer: Any, module: Any, *_: Any) -> None:
        if module.automatic_optimization:
            self._phases.switch("backward")

    def on_before_optimizer_step(self, trainer: Any, module: Any, *_: Any) -> None:
        if module.automatic_optimization:
            self._phases.switch("optimizer")

    def on_train_batch_end(self, trainer: Any, *_: Any) -> None:
        self._phases.switch(None)
        # It stands still while gradients accumulate.
        if trainer.global_step != self._global_step:
            self._global_step = trainer.global_step
            self._tracker.mark_iter()
            self._log(trainer)
        self._phases.switch("between batches")

    def _log(self, trainer: Any) -> None:
        # Lightning's own figures go by this count, and W&B drops any that arrive out of order.
        step = trainer.fit_loop.epoch_loop._batches_that_stepped
        if trainer.log_every_n_steps and (step + 1) % trainer.log_every_n_steps == 0:
            figures = {f"gputime/{name}": value for name, value in self._meter.read().items()}
            for logger in trainer.loggers:
                logger.log_metrics(figures, step=step)

    def on_train_epoch_end(self, *_: Any) -> None:
        self._in_epoch = False
        self._phases.switch(None)
        self._tracker.end_epoch()

    def on_validation_start(self, *_: Any) -> None:
        self._phases.switch(None)
        self._validation.begin_epoch()
        self._validation.mark_iter()
        self._phases.switch("validation")

    def on_validation_batch_end(self, *_: Any) -> None:
        self._validation.mark_iter()

    def on_validation_end(self, *_: Any) -> None:
        self._phases.switch(None)
        self._validation.end_epoch()
        if self._in_epoch:
            self._phases.switch("between batches")

    def on_test_start(self, *_: Any) -> None:
        self._phases.switch("test")

    def on_predict_start(self, *_: Any) -> None:
        self._phases.switch("predict")

    on_test_end = on_predict_end = on_train_end = on_exception = on_train_epoch_end
