"""An optimizer step of its own, beside the Trainer's."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, nn

Batch = dict[str, Any]


class Update:
    """
    Accumulates, shares, clips and applies one objective's gradient.

    Its optimizer is not given to Accelerate, whose one loss scaler would unscale the actor's gradients once
    for each optimizer.
    """

    def __init__(
        self, wrapped: nn.Module, optimizer: torch.optim.Optimizer, accelerator: Accelerator, max_norm: float
    ) -> None:
        self.wrapped, self.optimizer, self.accelerator, self.max_norm = (
            wrapped,
            optimizer,
            accelerator,
            max_norm,
        )
        self.scaler = torch.amp.GradScaler(accelerator.device.type, enabled=accelerator.scaler is not None)

    def apply(self, batches: Sequence[Batch], summed_loss: Callable[[Batch], Tensor]) -> float:
        """Descends a document's mean loss, over all batches and processes. Returns the gradient's norm."""
        documents = torch.tensor(float(sum(len(batch["labels"]) for batch in batches)))
        documents = self.accelerator.reduce(documents.to(self.accelerator.device), "mean")
        self.optimizer.zero_grad()
        for count, batch in enumerate(batches, 1):
            with nullcontext() if count == len(batches) else self.accelerator.no_sync(self.wrapped):
                self.scaler.scale(summed_loss(batch) / documents).backward()
        self.scaler.unscale_(self.optimizer)
        norm = nn.utils.clip_grad_norm_(self.wrapped.parameters(), self.max_norm or torch.inf)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        return norm.item()

    def state_dict(self) -> dict[str, Any]:
        return {"optimizer": self.optimizer.state_dict(), "scaler": self.scaler.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(state["optimizer"])
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
