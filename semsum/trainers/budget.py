"""Fits a run to a time budget: the clock, rather than the step count, moves the schedule and ends the run."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import torch
from accelerate import Accelerator
from torch.optim.lr_scheduler import LambdaLR
from transformers import Trainer, TrainerCallback, TrainerState

_SAVED_AS = "time_budget"


@dataclass
class TimeBudget(TrainerCallback):
    """Its clock starts when it is made, so preparing the data counts. A resumed run pays for that once."""

    budget_minutes: float | None = None
    share_spent: float = field(default=0.0, init=False)  # of the time that was left for training

    def __post_init__(self) -> None:
        if self.budget_minutes is not None and not 0 < self.budget_minutes < math.inf:
            raise ValueError(f"budget_minutes must be more than 0, not {self.budget_minutes}.")
        self._started = monotonic()

    def attach(self, trainer: "BudgetedTrainer") -> None:
        if self.budget_minutes is not None:
            self._seconds = 60 * self.budget_minutes
            self._accelerator: Accelerator = trainer.accelerator
            trainer.budget = self
            trainer.add_callback(self)

    def on_train_begin(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        now = self._elapsed()
        spent = state.stateful_callbacks.setdefault(_SAVED_AS, {"preparing": now, "training": 0.0})
        if spent["preparing"] >= self._seconds:
            raise ValueError(
                f"preparing the data took {spent['preparing'] / 60:.2g} minutes, and budget_minutes is "
                f"{self.budget_minutes:.2g}. Raise it, or run again now that parsed text is cached."
            )
        self._training_began = now - spent["training"]
        self._record(state)

    def on_optimizer_step(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        self._record(state)
        # The Trainer evaluates, saves and stops when the step that it is about to count is the last.
        state.max_steps = state.global_step + (1 if self.share_spent >= 1 else 2)

    def _record(self, state: TrainerState) -> None:
        spent = state.stateful_callbacks[_SAVED_AS]  # part of every checkpoint
        spent["training"] = self._elapsed() - self._training_began
        self.share_spent = min(spent["training"] / (self._seconds - spent["preparing"]), 1.0)

    def _elapsed(self) -> float:
        """The same in every process, or they would not stop at the same step."""
        seconds = monotonic() - self._started
        if self._accelerator.num_processes == 1:  # reading a tensor back would wait for a GPU
            return seconds
        return self._accelerator.reduce(torch.tensor(seconds, device=self._accelerator.device), "mean").item()


class BudgetedTrainer(Trainer):
    """With a `budget`, the recipe's own length is only a plan, which is stretched or shrunk to the time."""

    budget: TimeBudget | None = None

    def planned_step(self) -> int:
        """How far the run has come, in the steps of its plan."""
        if self.budget is None:
            return self.state.global_step
        return int(self.budget.share_spent * self._planned_steps)

    def set_initial_training_values(self, args: Any, dataloader: Any) -> tuple[int, ...]:
        epochs, *values = super().set_initial_training_values(args, dataloader)
        self._planned_steps: int = values[-1]
        return (sys.maxsize if self.budget else epochs, *values)

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        scheduler = super().create_scheduler(num_training_steps, optimizer)
        if (budget := self.budget) and isinstance(scheduler, LambdaLR):

            def by_clock(schedule: Callable[[Any], float]) -> Callable[[int], float]:
                return lambda _: schedule(budget.share_spent * num_training_steps)

            scheduler.lr_lambdas = list(map(by_clock, scheduler.lr_lambdas))
        return scheduler

    def _finalize_training(self, trial: Any, num_train_samples: float, start_time: float) -> Any:
        """The library reckons its speed from the planned number of samples."""
        stretch = self.state.max_steps / self._planned_steps if self.budget else 1
        return super()._finalize_training(trial, num_train_samples * stretch, start_time)
