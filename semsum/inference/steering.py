"""Keeps a search away from faults and within the limits, so that headlines end rather than get cut."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import torch
from transformers import LogitsProcessor, PreTrainedTokenizerBase

from .guards import LASTING_FAULTS
from .source import Source

# Finite, so that sampling from a row with nothing allowed is still defined.
_PENALTY = 1e4


class Steering(LogitsProcessor):
    """The sources in `copying` must also keep to their own words."""

    def __init__(self, sources: Sequence[Source], copying: Collection[Source], end_ids: list[int]) -> None:
        self.sources, self.copying, self.end_ids = sources, copying, end_ids

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        starts_word, characters = _vocabulary(self.sources[0].codec.tokenizer, scores.shape[1])
        rows_per_source = len(input_ids) // len(self.sources)
        banned = torch.zeros(scores.shape, dtype=torch.bool)  # (rows, vocabulary)
        for row, ids in enumerate(input_ids[:, 1:].tolist()):
            source = self.sources[row // rows_per_source]
            limits, text = source.guards.limits, source.spell(ids)
            faults = source.guards.faults(text, own_words=source not in self.copying)
            # "$5" may yet become "$5 million", so a number gets one more word to come right.
            is_stuck = not LASTING_FAULTS.isdisjoint(faults) or (
                "number" in faults and "number" in source.guards.faults(text.rpartition(" ")[0])
            )
            must_end = is_stuck or "negation dropped" in faults or len(text.split()) == limits.max_words
            if must_end and not source.codec.joins_next_word(ids):
                banned[row] = starts_word
            if limits.max_chars:
                banned[row] |= characters > limits.max_chars - len(text) + (not text)
            banned[row, self.end_ids] = bool(faults)
        return scores - _PENALTY * banned.to(scores.device)


@lru_cache(maxsize=4)
def _vocabulary(tokenizer: PreTrainedTokenizerBase, size: int) -> tuple[torch.Tensor, torch.Tensor]:
    """For each token, whether it starts a word, and how many characters it adds."""
    word = tokenizer.convert_tokens_to_ids(tokenizer.tokenize("a"))
    decoded = tokenizer.batch_decode([[*word, token] for token in range(min(size, len(tokenizer)))])
    added = [text.removeprefix(tokenizer.decode(word)) for text in decoded] + [" "] * (size - len(decoded))
    return (
        torch.tensor([text[:1] in ("", " ") for text in added]),
        torch.tensor(
            [1 if token == tokenizer.unk_token_id else len(text) for token, text in enumerate(added)]
        ),
    )
