"""Samples summaries from any sequence-to-sequence model, and scores them again with gradients."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers.utils import ModelOutput

from ..modeling.copying import IGNORED_LABEL
from ..modeling.modeling_acabs import CACHE_NAME
from ..modeling.summarizer import SummarizerModel


@dataclass
class Encoded:
    """Documents, as the actor's encoder gives them."""

    outputs: ModelOutput
    mask: Tensor  # (rows, source)

    def select(self, rows: Tensor) -> "Encoded":
        fields = {name: x.index_select(0, rows) for name, x in self.outputs.items() if torch.is_tensor(x)}
        return Encoded(type(self.outputs)(**fields), self.mask[rows])

    def repeat(self, times: int) -> "Encoded":
        rows = torch.arange(len(self.mask), device=self.mask.device)
        return self if times == 1 else self.select(rows.repeat_interleave(times))

    def as_inputs(self) -> dict[str, Any]:
        return {"encoder_outputs": self.outputs, "attention_mask": self.mask}

    def pooled(self) -> Tensor:
        """(rows, width): AC-ABS's final states (eq. 12), or else the mean over real tokens."""
        if "final_states" in self.outputs:
            return self.outputs.final_states
        return (self.outputs.last_hidden_state * self.mask[..., None]).sum(1) / self.mask.sum(1, keepdim=True)


@contextmanager
def without_dropout(actor: nn.Module) -> Iterator[None]:
    """A policy gradient is right only for the very policy that was sampled."""
    was_training = actor.training
    actor.eval()
    for module in actor.modules():
        if isinstance(module, nn.RNNBase) and not module.dropout:
            module.train()  # cuDNN has no backward pass in evaluation mode
    try:
        yield
    finally:
        actor.train(was_training)


def encode(actor: PreTrainedModel, batch: Mapping[str, Tensor]) -> Encoded:
    inputs = {name: batch[name] for name in ("input_ids", "attention_mask", "edges") if name in batch}
    mask = batch.get("attention_mask", torch.ones_like(batch["input_ids"]))
    return Encoded(actor.get_encoder()(**inputs, return_dict=True), mask)


def random_draws(batch: Mapping[str, Tensor], seed: Sequence[int], samples: int, steps: int) -> Tensor:
    """
    (documents * samples, steps) numbers in (0, 1], which decide the samples.

    Each pair seeds its own, so its samples do not depend on how the batch is split or padded.
    """
    ids, labels = batch["input_ids"], batch["labels"]
    if "attention_mask" in batch:
        ids = ids.masked_fill(batch["attention_mask"] == 0, IGNORED_LABEL)
    rows = [
        np.random.default_rng([*seed, *row[row >= 0]]).random((samples, steps), dtype=np.float32)
        for row in torch.cat([ids, labels], 1).cpu().numpy()
    ]
    return 1 - torch.from_numpy(np.concatenate(rows)).to(ids.device)


@torch.no_grad()
def write_summaries(
    actor: PreTrainedModel, source: Encoded, steps: int, draws: Tensor | None, temperature: float = 1.0
) -> Tensor:
    """
    (rows, length) tokens, padded as labels are. Without `draws`, the greedy ones.

    This is not generate(), which would apply a checkpoint's beams, bans and top-k to the policy.
    """
    device, count = source.mask.device, len(source.mask)
    ends = torch.tensor(_token_setting(actor, "eos_token_id"), device=device)
    summaries = torch.full((count, steps), IGNORED_LABEL, device=device)
    tokens = torch.full((count, 1), _token_setting(actor, "decoder_start_token_id"), device=device)
    rows, cache = torch.arange(count, device=device), None
    for step in range(steps):
        output = actor(**source.as_inputs(), decoder_input_ids=tokens, use_cache=True, **{CACHE_NAME: cache})
        logits, cache = output.logits[:, -1] / temperature, output[CACHE_NAME]
        tokens = logits.argmax(-1, keepdim=True) if draws is None else _sample(logits, draws[rows, step])
        summaries[rows, step] = tokens[:, 0]
        [unfinished] = torch.isin(tokens[:, 0], ends, invert=True).nonzero(as_tuple=True)
        if not len(unfinished):
            break
        if len(unfinished) < len(rows):
            rows, tokens, source = rows[unfinished], tokens[unfinished], source.select(unfinished)
            cache.reorder_cache(unfinished)
    return summaries[:, : step + 1]


def log_probs(
    wrapped: nn.Module, actor: PreTrainedModel, source: Encoded, summaries: Tensor, temperature: float = 1.0
) -> Tensor:
    """(rows, length), 0 at padding. It calls the `wrapped` actor, or processes would not share gradients."""
    ids = summaries.clamp_min(0)
    fed = functional.pad(ids[:, :-1], (1, 0), value=_token_setting(actor, "decoder_start_token_id"))
    inputs = {**source.as_inputs(), "decoder_input_ids": fed, "use_cache": False}
    if isinstance(actor, SummarizerModel) and temperature == 1:
        return wrapped(**inputs, labels=summaries, loss_only=True).label_log_probs
    logits = wrapped(**inputs).logits.flatten(0, 1).float() / temperature
    return -functional.cross_entropy(logits, summaries.flatten(), reduction="none").view_as(summaries)


def _sample(logits: Tensor, draws: Tensor) -> Tensor:
    """One number a row, where torch.multinomial would draw one for every word of the vocabulary."""
    cumulative = logits.softmax(-1, dtype=torch.float32).cumsum(-1)
    return torch.searchsorted(cumulative, draws[:, None] * cumulative[:, -1:])


def _token_setting(actor: PreTrainedModel, name: str) -> Any:
    for config in (actor.generation_config, actor.config):
        if getattr(config, name, None) is not None:
            return getattr(config, name)
    raise ValueError(
        f"the actor has no {name}, so it cannot write summaries. Set it in its generation_config."
    )
