"""Predicts which of the source's words the headline will hold, and ranks finished beams by that."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .beams import Hypothesis
from .configuration_semsum import check_keyword_settings
from .copying import IGNORED_LABEL

# Both were chosen on Gigaword's validation split, where the result hardly depends on them.
_NEW_TOKEN_CHANCE = 0.2  # that the reference has a written token which the source lacks
_REFERENCE_LENGTH = 9
_LEAST_OVERLAP = 1e-3  # keeps the logarithm finite


class KeywordHead(nn.Module):
    def __init__(self, width: int, inner_width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.inner, self.output = nn.Linear(width, inner_width), nn.Linear(inner_width, 1)

    def forward(self, states: Tensor) -> Tensor:
        """(batch, source) logits, from the encoder's states."""
        return self.output(functional.gelu(self.inner(self.norm(states))))[..., 0].float()

    def summed_loss(self, states: Tensor, labels: Tensor) -> Tensor:
        """`labels` are (batch, source): 1 for a keyword, else 0. The encoder gets no gradient."""
        return functional.binary_cross_entropy_with_logits(
            self(states.detach()), labels.float(), (labels != IGNORED_LABEL).float(), reduction="sum"
        )


def written_tokens(source: Any, labels: Tensor) -> Tensor:
    """The head's labels for the encoder's output, if all that is known of the summaries is their tokens."""
    is_written = (source.source_ids[:, :, None] == labels[:, None]).any(2)
    return is_written.long().masked_fill(~source.source_mask, IGNORED_LABEL)


class Keywords:
    """One source's tokens, each with its chance of being in the reference."""

    def __init__(self, ids: Sequence[int], chances: Sequence[float], weight: float) -> None:
        check_keyword_settings(None, weight)  # `from_pretrained` sets it after the config's own check
        self.chances = dict(sorted(zip(ids, chances, strict=True)))  # a repeated token keeps its highest
        self.weight = weight

    def merit(self, ids: Sequence[int]) -> float:
        """What is added to a beam's score: the weighted logarithm of its expected F1. `ids` have the end."""
        written = ids[:-1]
        overlap = sum(self.chances.get(token, _NEW_TOKEN_CHANCE) for token in set(written))
        return self.weight * math.log(2 * max(overlap, _LEAST_OVERLAP) / (len(written) + _REFERENCE_LENGTH))


def keyword_head(model: Any) -> KeywordHead | None:
    """The model's, if it has a say in the ranking."""
    return model.keyword_head if getattr(model.config, "keyword_weight", 0) else None


@torch.no_grad()
def find_keywords(model: Any, source: Any, rows: slice = slice(None)) -> list[Keywords] | list[None]:
    """For each of the `rows` of the encoder's output."""
    states = source.last_hidden_state[rows]
    if (head := keyword_head(model)) is None:
        return [None] * len(states)
    chances = head(states).sigmoid()
    return [
        Keywords(ids[mask].tolist(), own[mask].tolist(), model.config.keyword_weight)
        for ids, own, mask in zip(
            source.source_ids[rows].cpu(), chances.cpu(), source.source_mask[rows].cpu(), strict=True
        )
    ]


def best_first(hypotheses: Sequence[Hypothesis], keywords: Keywords | None) -> list[list[int]]:
    if keywords:
        hypotheses = sorted(hypotheses, key=lambda each: -each.score - keywords.merit(each.ids))
    return [each.ids for each in hypotheses]


def rank_beam_output(output: Any, keywords: Sequence[Any], count: int) -> None:
    """Keeps each sentence's `count` best in the library's output, which has all beams and their scores."""
    beams = len(output.sequences) // len(keywords)
    unwritten = (output.beam_indices < 0).sum(1)
    merits = [
        keywords[row // beams].merit(ids[1 : len(ids) - padding])
        for row, (ids, padding) in enumerate(zip(output.sequences.tolist(), unwritten.tolist(), strict=True))
    ]
    scores = output.sequences_scores + output.sequences_scores.new_tensor(merits)
    rows = torch.arange(len(scores), device=scores.device).view(-1, beams)
    kept = rows.gather(1, scores[rows].argsort(dim=1, descending=True, stable=True)[:, :count]).flatten()
    end = -int(unwritten[kept].min()) or None
    output.sequences, output.beam_indices = output.sequences[kept, :end], output.beam_indices[kept, :end]
    output.sequences_scores = scores[kept]
