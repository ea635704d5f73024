"""A callback for Hugging Face's Trainer: `trainer.add_callback(GputimeCallback(trainer))`."""

from typing import TYPE_CHECKING, Any

from gputime._metrics import Meter
from gputime._phases import Phases
from gputime._tracker import Tracker

if TYPE_CHECKING:
    TrainerCallback = object
else:
    from transformers import TrainerCallback


class GputimeCallback(TrainerCallback):
    """Marks each optimiser step and its phases, and logs metrics whenever the loss is logged.

    It needs the trainer because the loggers are called before any callback that the program adds,
    so they would miss whatever such a callback put into the trainer's own log entry.
    """

    def __init__(self, trainer: Any) -> None:
        self._trainer = trainer
        self._phases = Phases()
        self._meter = Meter()
        self._tracker = Tracker()
        self._in_epoch = False
        self._in_steps = False
        self._step_is_done = False

    def _go_on(self, control: Any) -> None:
        """The trainer logs, evaluates and saves in that order, and clears each flag when done."""
        if control.should_log and self._step_is_done:
            self._phases.switch("logging")
            return
        aside = (
            "validation" if control.should_evaluate else "checkpoint" if control.should_save else ""
        )
        self._phases.switch(None)
        if self._step_is_done:
            self._step_is_done = False
            self._tracker.mark_iter()
        self._set_in_steps(self._in_epoch and not aside)
        self._phases.switch("data" if self._in_steps else aside or None)

    def _set_in_steps(self, in_steps: bool) -> None:
        if in_steps and not self._in_steps:
            self._tracker.begin_epoch()
        elif self._in_steps and not in_steps:
            self._tracker.end_epoch()
        self._in_steps = in_steps

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        # No hook tells of an exception, so an earlier train() may have left its step open.
        self._in_steps = self._step_is_done = False
        self._meter.read()

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._in_epoch = True
        self._go_on(control)

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if not self._in_steps:
            self._go_on(control)
        self._tracker.mark_data()
        self._phases.switch("forward and backward")

    def on_pre_optimizer_step(self, *_: Any, **__: Any) -> None:
        self._phases.switch("optimizer")

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._step_is_done = True
        self._go_on(control)

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        if self._phases.name == "logging":
            self._go_on(control)
        if "loss" in (logs or ()):
            figures = self._meter.read()
            self._trainer.log({f"gputime/{name}": value for name, value in figures.items()})

    def on_prediction_step(self, *_: Any, **__: Any) -> None:
        # The program's own evaluate() or predict() has no hook at its start, so the region misses
        # its first batch.
        if self._phases.name != "validation":
            self._phases.switch(None)
            self._set_in_steps(False)
            self._phases.switch("validation")

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: Any, **_: Any) -> None:
        # With several validation sets, this is called after each.
        sets = self._trainer.eval_dataset
        all_but_last = list(sets)[:-1] if isinstance(sets, dict) else []
        if not any(f"eval_{name}_runtime" in metrics for name in all_but_last):
            self._go_on(control)

    def on_save(self, args: Any, state: Any, control: Any, *_: Any, **__: Any) -> None:
        self._go_on(control)

    on_predict = on_save

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._in_epoch = False
        self._go_on(control)

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self._phases.switch(None)
