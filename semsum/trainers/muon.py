"""Muon for a model's hidden matrices and AdamW for its other weights, as one optimizer."""

from collections.abc import Collection
from typing import Any

import torch
from torch import nn
from transformers import TrainingArguments


class MuonWithAdamW(torch.optim.Optimizer):
    """Muon's steps are scaled to the size of AdamW's, so one rate serves both. Only `matrices` decay."""

    def __init__(self, model: nn.Module, matrices: Collection[nn.Parameter], args: TrainingArguments) -> None:
        chosen = set(matrices)
        self.parts = [
            torch.optim.Muon(
                [weight for weight in model.parameters() if weight in chosen],
                lr=args.learning_rate,
                weight_decay=args.weight_decay,
                momentum=args.adam_beta1,
                adjust_lr_fn="match_rms_adamw",
            ),
            torch.optim.AdamW(
                [weight for weight in model.parameters() if weight not in chosen],
                lr=args.learning_rate,
                betas=(args.adam_beta1, args.adam_beta2),
                eps=args.adam_epsilon,
                weight_decay=0.0,
                fused=True,
            ),
        ]
        super().__init__([part.param_groups[0] for part in self.parts], {})

    def step(self, closure: None = None) -> Any:  # type: ignore[override]
        for part, group in zip(self.parts, self.param_groups, strict=True):
            part.param_groups, part.state = [group], self.state  # loading a checkpoint replaces both
            part.step()
