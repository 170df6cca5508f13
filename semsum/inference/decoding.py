"""Runs the beam search on sources: exactly in torch, or in int8 in ONNX Runtime."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel

from ..modeling.beams import BeamSettings, BeamStep, Hypothesis, beam_search
from ..modeling.keywords import Keywords, best_first
from ..modeling.searching import search_in_torch
from ..modeling.stepping import Stepper
from .calibration import Calibration
from .exporting import Exported
from .int8 import int8_twin, keep_rows_apart
from .source import Source, padded_batch
from .steering import Steering

Sequences = list[list[list[int]]]  # for each source, its headlines' tokens
_VECTOR = 8


class ExactDecoder:
    """Writes what `generate()` does."""

    def __init__(self, model: PreTrainedModel, stepper_class: type[Stepper]) -> None:
        self.model, self.stepper_class = model, stepper_class

    def search(
        self, sources: Sequence[Source], settings: BeamSettings, steering: Steering | None
    ) -> Sequences:
        inputs, steer = padded_batch(sources, self.model.device), steering and steering.in_torch
        return search_in_torch(self.model, self.stepper_class, inputs, settings, steer)


class Int8Graphs:
    """A stepper's three methods, exported."""

    def __init__(
        self, model: PreTrainedModel, stepper_class: type[Stepper], start_id: int, end_id: int
    ) -> None:
        calibration = Calibration.stored(model)
        stepper = stepper_class(model, start_id, end_id, calibration.shortlist)
        self.start_column, self.end_column = stepper.start_column, stepper.end_column
        self.has_shortlist, self.state_count = stepper.has_shortlist, stepper.state_count
        # An exported graph refuses nothing, and only SemSUM's encoder has limits.
        self.check = getattr(model.get_encoder(), "check", lambda *inputs: None)
        self.config, self.vocab_size = model.config, model.config.vocab_size
        ranges, output = (
            {} if stepper.has_outliers else calibration.by_layer(model),
            model.get_output_embeddings(),
        )
        if ranges:
            ranges[stepper.output] = ranges[output]
        twin = int8_twin(stepper, [output], ranges)
        identity = [model.config.to_json_string(), self.start_column, self.end_column, calibration]
        self.encode = Exported(twin, _encode, identity, [1])
        self.begin = Exported(twin, _begin, identity, [0, 1])
        self.step = Exported(twin, _step, identity, [0, 1, 2, 3])
        self._beam_steps: dict[Any, Exported] = {}

    def beam_step(self, *arguments: Any) -> Exported:
        if arguments not in self._beam_steps:
            self._beam_steps[arguments] = Exported(
                BeamStep(*arguments), BeamStep.forward, arguments, [0, 1, 2]
            )
        return self._beam_steps[arguments]


def _encode(stepper: Stepper, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
    keep_rows_apart(stepper, stepper.has_outliers)
    states, head = stepper.encode(*inputs), getattr(stepper.model, "keyword_head", None)
    return (states,) if head is None else (states, head(states).sigmoid())


def _begin(stepper: Stepper, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
    keep_rows_apart(stepper, True)
    state, memory = stepper.begin(*inputs)
    return *state, *memory


def _step(stepper: Stepper, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
    keep_rows_apart(stepper, True)
    sequences, parents, *rest = inputs
    return tuple(stepper.step(sequences, parents, rest[: stepper.state_count], rest[stepper.state_count :]))


class Int8Decoder:
    """Serves one batch, whose encoded sources it keeps for a second search."""

    def __init__(self, graphs: Int8Graphs) -> None:
        self.graphs = graphs
        self.start_column, self.end_column = graphs.start_column, graphs.end_column
        self._states: dict[Source, np.ndarray] = {}
        self._keywords: dict[Source, Keywords] = {}

    def search(
        self, sources: Sequence[Source], settings: BeamSettings, steering: Steering | None
    ) -> Sequences:
        encoded = [self._encoded(source) for source in sources]
        lengths = np.array([len(states) for states in encoded])
        # In whole vectors, padding changes no sum by a single bit, which int8 rounding would magnify.
        mask = np.arange(ceil(lengths.max() / _VECTOR) * _VECTOR) < lengths[:, None]
        states = np.zeros((*mask.shape, encoded[0].shape[1]), np.float32)
        ids = np.zeros(mask.shape, np.int64)
        for row, (source, length) in enumerate(zip(sources, lengths, strict=True)):
            states[row, :length], ids[row, :length] = encoded[row], source.inputs["input_ids"]
        begun = self.graphs.begin(states, ids, mask)
        state, memory = begun[: self.graphs.state_count], begun[self.graphs.state_count :]
        if not self.graphs.has_shortlist:
            tokens = np.broadcast_to(
                np.arange(self.graphs.vocab_size), (len(sources), self.graphs.vocab_size)
            )
        else:
            tokens = memory[0]
        is_in_source = None
        if settings.encoder_repetition_penalty != 1:
            rows = zip(tokens, sources, strict=True)
            is_in_source = np.stack([np.isin(own, source.inputs["input_ids"]) for own, source in rows])
        steer = steering and partial(steering.in_numpy, tokens)
        found = beam_search(self, state, memory, settings, steer, is_in_source)
        return [
            best_first(
                [Hypothesis(own[each].tolist(), score) for each, score in row], self._keywords.get(source)
            )
            for source, own, row in zip(sources, tokens, found, strict=True)
        ]

    def step(self, sequences: Any, parents: Any, state: Sequence[Any], memory: Sequence[Any]) -> Any:
        return self.graphs.step(sequences, parents, *state, *memory)

    def beam_step(self, *arguments: Any) -> Callable[..., Any]:
        return self.graphs.beam_step(*arguments)

    def array(self, values: Any, like: Any, dtype: str) -> np.ndarray:
        return np.array(values, dtype)

    def _encoded(self, source: Source) -> np.ndarray:
        """Alone, so that its int8 scales are its own. That is also no slower, since nothing is padding."""
        if source not in self._states:
            inputs = [np.array([source.inputs["input_ids"]], np.int64)]
            if "edges" in source.inputs:
                inputs.append(np.array(source.inputs["edges"], np.int64).reshape(1, -1, 3))
            self.graphs.check(*inputs)
            if inputs[0].max() >= self.graphs.vocab_size:
                raise ValueError(
                    "the tokenizer has tokens that the model lacks. Call resize_token_embeddings."
                )
            [self._states[source]], *chances = self.graphs.encode(*inputs)
            if chances and (weight := self.graphs.config.keyword_weight):  # it may have changed since export
                self._keywords[source] = Keywords(source.inputs["input_ids"], chances[0][0].tolist(), weight)
        return self._states[source]
