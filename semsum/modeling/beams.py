"""Beam search by the library's rules, with one read from the device a step and no finished sentences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

Array = Any  # a tensor, or a NumPy array when the modules run as exported graphs
# Takes the sentences' places in the batch, their beams' (sentences, beams, length) columns, and the scores.
Steer = Callable[[list[int], Array, Array], Array]

_NEVER = -1e9  # as in the library


@dataclass(frozen=True)
class BeamSettings:
    """Lengths count generated tokens. The other names are those of `generate()`."""

    start_id: int
    end_id: int
    pad_id: int
    num_beams: int
    max_new_tokens: int
    num_return_sequences: int = 1
    min_new_tokens: int = 0
    no_repeat_ngram_size: int = 0
    repetition_penalty: float = 1.0
    encoder_repetition_penalty: float = 1.0
    length_penalty: float = 1.0
    early_stopping: bool | str = False

    def numbers(self, length: int) -> list[float]:
        """What `BeamStep` needs to know of the step that writes token number `length`."""
        hopes_for_more = self.early_stopping == "never" and self.length_penalty > 0
        best_length = self.max_new_tokens if hopes_for_more else length
        return [
            self.repetition_penalty,
            -torch.inf if length <= self.min_new_tokens else 0,
            length == self.max_new_tokens,
            length**self.length_penalty,
            best_length**self.length_penalty,
        ]


class Beams(NamedTuple):
    """Sequences hold columns of the scores, which are token ids unless there is a shortlist."""

    sequences: Array  # (sentences, beams, length)
    scores: Array  # (sentences, beams)
    finished: Array  # (sentences, num_beams, length), best first, padded with the end
    finished_scores: Array  # (sentences, num_beams)


class Hypothesis(NamedTuple):
    ids: list[int]  # without the start, and up to the end
    score: float


class BeamStep(nn.Module):
    """Extends every beam by a token. Tensor operations only, so it runs on any device and can be exported."""

    def __init__(self, beams: int, ngram_size: int, stops_early: bool, end: int) -> None:
        super().__init__()
        self.beams, self.ngram_size, self.stops_early, self.end = beams, ngram_size, stops_early, end

    @staticmethod
    def arguments(settings: BeamSettings, end: int) -> tuple[int, int, bool, int]:
        # One beam that stops at its first ending is greedy search.
        stops_early = settings.early_stopping is True or settings.num_beams == 1
        return settings.num_beams, settings.no_repeat_ngram_size, stops_early, end

    def forward(self, numbers: Tensor, log_probs: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        """Gives which sentences are done, each new beam's parent, and the next `Beams`."""
        repetition_penalty, end_cost, is_last, length_scale, best_length_scale = numbers.split(1)
        sequences, scores, finished, finished_scores = state
        totals = self._penalised(log_probs, sequences, repetition_penalty, end_cost) + scores[:, :, None]
        # Twice the beams, so that enough go on even if each beam ends.
        totals, chosen = totals.flatten(1).topk(2 * self.beams)
        width = log_probs.shape[2]
        parents, columns = chosen.div(width, rounding_mode="trunc"), chosen % width
        candidates = torch.cat([_pick(sequences, parents), columns[:, :, None]], 2)
        ends = (columns == self.end).float().maximum(is_last)

        ended_scores = (totals / length_scale + (1 - ends) * _NEVER)[:, : self.beams]
        finished = torch.cat([functional.pad(finished, (0, 1), value=self.end), candidates], 1)
        finished_scores, best = torch.cat([finished_scores, ended_scores], 1).topk(self.beams)
        scores, going_on = (totals + ends * _NEVER).topk(self.beams)

        hope = _NEVER / 2 if self.stops_early else scores[:, 0] / best_length_scale
        is_done = finished_scores[:, -1] >= hope
        beams = Beams(_pick(candidates, going_on), scores, _pick(finished, best), finished_scores)
        return is_done, parents.gather(1, going_on), *beams

    def _penalised(self, log_probs: Tensor, sequences: Tensor, penalty: Tensor, end_cost: Tensor) -> Tensor:
        log_probs = log_probs.scatter(2, sequences, log_probs.gather(2, sequences) * penalty)
        # A token of the sequence may not come again if what came before it is how the sequence ends.
        shifted = functional.pad(sequences, (max(self.ngram_size - 1, 0), 0), value=-1)
        repeats = sequences >= 0 if self.ngram_size else sequences < 0
        for back in range(1, self.ngram_size):
            before = shifted[:, :, self.ngram_size - 1 - back : -back]  # the token `back` places before each
            repeats = repeats & (before == shifted[:, :, -back : -back + 1 or None])
        costs = torch.where(repeats, -torch.inf, 0.0)
        # With the end in front, one sum bans both it and the repeats.
        columns = functional.pad(sequences, (1, 0), value=self.end)
        return log_probs.scatter_add(
            2, columns, torch.cat([torch.zeros_like(costs[:, :, :1]) + end_cost, costs], 2)
        )


def _pick(sequences: Tensor, rows: Tensor) -> Tensor:
    return sequences.gather(1, rows[:, :, None] + sequences[:, :1] * 0)  # `expand` exports as ten operators


class Runner(Protocol):
    """The steps of a search: `Stepper` runs them in torch."""

    start_column: int
    end_column: int

    def array(self, values: Any, like: Array, dtype: str) -> Array: ...
    def step(
        self, sequences: Array, parents: Array, state: Sequence[Array], memory: Sequence[Array]
    ) -> Any: ...
    def beam_step(self, *arguments: Any) -> Callable[..., Sequence[Array]]: ...


def beam_search(
    runner: Runner,
    state: Sequence[Array],
    memory: Sequence[Array],
    settings: BeamSettings,
    steer: Steer | None = None,
    is_in_source: Array | None = None,
) -> list[list[Hypothesis]]:
    """
    Each sentence's finished sequences of columns, best first.

    `state` changes at each step and `memory` does not. In both, a row is a sentence.
    `encoder_repetition_penalty` needs `is_in_source`, which is (sentences, columns).
    """

    def filled(value: float, dtype: str, *shape: int) -> Array:
        return runner.array(np.full((len(memory[0]), *shape), value), memory[0], dtype)

    advance = runner.beam_step(*BeamStep.arguments(settings, runner.end_column))
    parents = filled(0, "int64", 1)
    beams: Sequence[Array] = Beams(
        filled(runner.start_column, "int64", 1, 1),
        filled(0, "float32", 1),
        filled(runner.start_column, "int64", settings.num_beams, 1),
        filled(_NEVER, "float32", settings.num_beams),
    )
    rows = list(range(len(parents)))
    scales = None
    if is_in_source is not None:
        scales = filled(1, "float32", is_in_source.shape[1])
        scales[is_in_source] = 1 / settings.encoder_repetition_penalty
    found: list[list[Hypothesis]] = [[] for _ in rows]
    for length in range(1, settings.max_new_tokens + 1):
        log_probs, *state = runner.step(beams[0], parents, state, memory)
        if scales is not None:
            log_probs = log_probs * scales[:, None]
        if steer:
            log_probs = steer(rows, beams[0], log_probs)
        numbers = runner.array(settings.numbers(length), log_probs, "float32")
        is_done, parents, *beams = advance(numbers, log_probs, *beams)
        done = is_done.tolist() if length < settings.max_new_tokens else [True] * len(rows)
        if not any(done):
            continue
        ended, going_on = (
            [place for place, flag in enumerate(done) if flag == kind] for kind in (True, False)
        )
        finished, scores = (array[ended].tolist() for array in beams[2:])
        for place, sequences, their_scores in zip(ended, finished, scores, strict=True):
            found[rows[place]] = [
                Hypothesis(_up_to(runner.end_column, sequence[1:]), score)
                for sequence, score in zip(sequences, their_scores, strict=True)
                if score > _NEVER / 2
            ]
        if not going_on:
            break
        rows, kept = [rows[place] for place in going_on], runner.array(going_on, parents, "int64")
        parents, scales = parents[kept], None if scales is None else scales[kept]
        beams, state, memory = ([array[kept] for array in group] for group in (beams, state, memory))
    return found


def _up_to(end: int, sequence: list[int]) -> list[int]:
    return sequence[: sequence.index(end) + 1] if end in sequence else sequence
