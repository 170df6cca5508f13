"""Runs a model's own decoder a step at a time for `beam_search`. A sentence's beams share its source."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from .beams import BeamStep

Tensors = list[Tensor]


class Stepper(nn.Module):
    """
    Scores every token, or those of a `shortlist` and then those of the source, a column each.
    """

    state_count: int
    has_outliers = False  # a few huge activations, so that one int8 scale cannot serve a whole sentence

    def __init__(
        self, model: PreTrainedModel, start_id: int, end_id: int, shortlist: Sequence[int] | None = None
    ) -> None:
        super().__init__()
        self.model = model
        weight, bias = self._output_layer()
        bias = bias if model.copy_head is None else model.copy_head.without_copy_only(bias)
        self.start_column, self.end_column, self.has_shortlist = start_id, end_id, shortlist is not None
        if shortlist is not None:
            listed = sorted({start_id, end_id, *shortlist})
            self.start_column, self.end_column = listed.index(start_id), listed.index(end_id)
            self.listed = nn.Buffer(torch.tensor(listed, device=bias.device))
            self.column_of = nn.Buffer(torch.full_like(bias, -1, dtype=torch.long))
            self.column_of[self.listed] = torch.arange(len(listed), device=bias.device)
            self.weight, self.bias = weight, nn.Buffer(bias)
            weight, bias = weight[self.listed], bias[self.listed]
        self.output = nn.Linear(1, 1, device="meta")
        self.output.weight, self.output.bias = (nn.Parameter(part.detach(), False) for part in (weight, bias))

    def encode(self, input_ids: Tensor, *edges: Tensor) -> Tensor:
        """The (1, source, width) states of one sentence without padding."""
        raise NotImplementedError

    def begin(self, states: Tensor, source_ids: Tensor, source_mask: Tensor) -> tuple[Tensors, Tensors]:
        """The first `state` and the `memory` of a search, from (sentences, source, width) states."""
        state, memory = self._begin(states, source_mask)
        copied_to, unlisted = source_ids, []
        if self.has_shortlist:
            # A token that is not listed has the column of its first place in the source.
            first = (source_ids[:, :, None] == source_ids[:, None]).int().argmax(2)
            listed = self.column_of[source_ids]
            copied_to = torch.where(listed < 0, first + len(self.listed), listed)
            is_used = (
                (listed < 0) & (first == torch.arange(first.shape[1], device=first.device)) & source_mask
            )
            unlisted = [
                torch.cat([self.listed.expand(source_ids.shape[0], -1), source_ids], 1),
                functional.embedding(source_ids, self.weight).transpose(1, 2),
                self.bias[source_ids].masked_fill(~is_used, -torch.inf)[:, None],
            ]
        copying = [] if self.model.copy_head is None else [states, copied_to, source_mask]
        return state, [*unlisted, *copying, *memory]

    def step(
        self, sequences: Tensor, parents: Tensor, state: Sequence[Tensor], memory: Sequence[Tensor]
    ) -> Tensors:
        """(sentences, beams, columns) log-probabilities, then the next state."""
        tokens, memory = sequences[:, :, -1], list(memory)
        if self.has_shortlist:
            column_ids, source_weight, source_bias, *memory = memory
            tokens = column_ids.gather(1, tokens)
        copy_head = self.model.copy_head
        copying, memory = ([], memory) if copy_head is None else (memory[:3], memory[3:])
        states, features, state = self._decode(tokens, sequences.shape[2] - 1, parents, state, memory)
        logits = self.output(features)
        if self.has_shortlist:
            logits = torch.cat([logits, features @ source_weight + source_bias], 2)
        if copy_head is None:
            return [logits.log_softmax(2, dtype=torch.float32), *state]
        return [copy_head.mix(logits, states, *copying).log_probs(), *state]

    def beam_step(self, *arguments: Any) -> BeamStep:
        return BeamStep(*arguments)

    def array(self, values: Any, like: Tensor, dtype: str) -> Tensor:
        return torch.tensor(values, dtype=getattr(torch, dtype)).to(like.device, non_blocking=True)

    def _output_layer(self) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def _begin(self, states: Tensor, mask: Tensor) -> tuple[Tensors, Tensors]:
        raise NotImplementedError

    def _decode(
        self, tokens: Tensor, position: int, parents: Tensor, state: Sequence[Tensor], memory: Tensors
    ) -> tuple[Tensor, Tensor, Tensors]:
        """The decoder's (sentences, beams, width) states, the output layer's input, and the next state."""
        raise NotImplementedError
