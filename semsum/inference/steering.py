"""Keeps a search away from faults and within the limits, so that headlines end rather than get cut."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np
import torch
from transformers import LogitsProcessor, PreTrainedTokenizerBase

from .guards import HEADLINE_WORDS, LASTING_FAULTS
from .source import Source
from .words import fold, stem

# Finite, so that sampling from a row with nothing allowed is still defined.
_PENALTY = 1e4
_ENDINGS = {"s", "es", "d", "ed", "ing"}


class Vocabulary:
    """What each token adds to a text. The last entry stands for ids past the tokenizer's."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        word = tokenizer.convert_tokens_to_ids(tokenizer.tokenize("a"))
        before = tokenizer.decode(word)
        decoded = tokenizer.batch_decode([[*word, token] for token in range(len(tokenizer))])
        added = [*(text.removeprefix(before) for text in decoded), " "]
        self.starts_word = np.array([text[:1] in ("", " ") for text in added])
        self.characters = np.array(list(map(len, added)))
        if tokenizer.unk_token_id is not None:
            self.characters[tokenizer.unk_token_id] = 1
        words = [fold(text.strip()) for text in added]
        self.is_neutral = np.array(
            [
                not word.isalpha() or (word in HEADLINE_WORDS if starts_word else word in _ENDINGS)
                for word, starts_word in zip(words, self.starts_word, strict=True)
            ]
        )
        self.tokens_by_stem: dict[str, list[int]] = {}
        for token in np.flatnonzero(self.starts_word).tolist():
            self.tokens_by_stem.setdefault(stem(words[token]), []).append(token)

    def own_tokens(self, source: Source) -> np.ndarray:
        """Which tokens the source's words, in any form, and the words that join them can be written with."""
        allowed = self.is_neutral.copy()
        forms = [token for root in source.guards.stems for token in self.tokens_by_stem.get(root, ())]
        allowed[[*forms, *source.inputs["input_ids"]]] = True
        return allowed


_vocabulary = lru_cache(maxsize=4)(Vocabulary)


class Steering(LogitsProcessor):
    """
    The sources in `copying` must keep to their own words.

    With `watches`, the guards also judge every beam at every step, which takes far longer.
    """

    def __init__(
        self, sources: Sequence[Source], copying: Collection[Source], end_ids: list[int], watches: bool
    ) -> None:
        self.sources, self.copying, self.end_ids, self.watches = sources, copying, end_ids, watches
        self._vocabulary = _vocabulary(sources[0].codec.tokenizer)
        self._costs: np.ndarray | None = None

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        """For `generate()`, whose rows are beams."""
        count = len(self.sources)
        by_source = (tensor.unflatten(0, (count, -1)) for tensor in (input_ids, scores))
        return self.in_torch(list(range(count)), *by_source).flatten(0, 1)

    def in_torch(self, rows: list[int], sequences: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        tokens = np.broadcast_to(np.arange(scores.shape[2]), (len(self.sources), scores.shape[2]))
        costs = self.in_numpy(tokens, rows, sequences.cpu().numpy(), np.zeros(scores.shape, np.float32))
        return scores + torch.from_numpy(costs).to(scores.device)

    def in_numpy(
        self, tokens: np.ndarray, rows: list[int], sequences: np.ndarray, scores: np.ndarray
    ) -> np.ndarray:
        """Changes the (rows, beams, columns) scores. `tokens` are each source's columns' ids."""
        if self._costs is None:
            self._costs = np.zeros(tokens.shape, np.float32)
            for source, own, costs in zip(self.sources, tokens, self._costs, strict=True):
                if source in self.copying:
                    costs[~self._vocabulary.own_tokens(source).take(own, mode="clip")] = _PENALTY
            self._costs[np.isin(tokens, self.end_ids)] = 0
        scores -= self._costs[rows, None]
        for row, beams, beam_scores in zip(rows, sequences, scores, strict=True) if self.watches else ():
            self._watch(self.sources[row], tokens[row], beams, beam_scores)
        return scores

    def _watch(self, source: Source, tokens: np.ndarray, beams: np.ndarray, scores: np.ndarray) -> None:
        starts_word = self._vocabulary.starts_word.take(tokens, mode="clip")
        limits, is_end = source.guards.limits, np.isin(tokens, self.end_ids)
        for ids, next_scores in zip(tokens[beams[:, 1:]].tolist(), scores, strict=True):
            text = source.spell(ids)
            faults = source.guards.faults(text, own_words=source not in self.copying)
            # "$5" may yet become "$5 million", so a number gets one more word to come right.
            is_stuck = not LASTING_FAULTS.isdisjoint(faults) or (
                "number" in faults and "number" in source.guards.faults(text.rpartition(" ")[0])
            )
            must_end = is_stuck or "negation dropped" in faults or len(text.split()) == limits.max_words
            banned = starts_word & (must_end and not source.codec.joins_next_word(ids))
            if limits.max_chars:
                room = limits.max_chars - len(text) + (not text)
                banned |= self._vocabulary.characters.take(tokens, mode="clip") > room
            banned[is_end] = bool(faults)
            next_scores[banned] -= _PENALTY
