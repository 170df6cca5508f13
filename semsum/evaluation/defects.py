"""The faults that AC-ABS sets out to cut (its figure 1), with length and novelty."""

import re
from itertools import pairwise

from .metric import Metric, RowScores, by_column
from .words import unicode_words

_UNKNOWN = re.compile(r"\bunk\b|⁇", re.IGNORECASE)
# Shorter words are mostly "the", "to" and "in", which good headlines repeat.
_SHORTEST_CONTENT_WORD = 4


def has_repetition(summary: str) -> bool:
    """A word twice in a row, a pair of words twice, or a long word twice. Numbers do not count."""
    words = [word if word.isalpha() and word != "unk" else None for word in unicode_words(_unmasked(summary))]
    pairs = [pair for pair in pairwise(words) if all(pair)]
    long_words = [word for word in words if word and len(word) >= _SHORTEST_CONTENT_WORD]
    return (
        any(first == second for first, second in pairs)
        or len(set(pairs)) < len(pairs)
        or len(set(long_words)) < len(long_words)
    )


def has_unknown_token(summary: str) -> bool:
    """`UNK`, `<unk>`, `[UNK]` or SentencePiece's `⁇`."""
    return bool(_UNKNOWN.search(summary))


def has_mask_run(summary: str) -> bool:
    """Two masked numbers in a row, or three anywhere. `C#` and `#MeToo` are not masks."""
    masks = ["#" in token and not any(map(str.isalnum, token)) for token in summary.split()]
    return sum(masks) >= 3 or any(map(all, pairwise(masks)))


def _unmasked(summary: str) -> str:
    """A masked number parts its neighbours as a real one does."""
    return summary.replace("#", " 0 ")


class Defects(Metric):
    """The share of headlines with each fault, and their length in words."""

    name = "defects"
    columns = ("repetition", "unknown_tokens", "mask_runs", "empty", "length")
    needs = ()

    def score_rows(
        self, predictions: list[str], references: list[list[str]], documents: list[str]
    ) -> RowScores:
        faults = (has_repetition, has_unknown_token, has_mask_run, lambda summary: not summary.strip())
        rows = [[*(100 * has(text) for has in faults), len(unicode_words(text))] for text in predictions]
        return by_column(self.columns, rows)


class Novelty(Metric):
    """The share of a headline's words that are not in its document."""

    name = "novelty"
    columns = ("novel_words",)
    needs = ("documents",)

    def score_rows(
        self, predictions: list[str], references: list[list[str]], documents: list[str]
    ) -> RowScores:
        rows = []
        for prediction, document in zip(predictions, documents, strict=True):
            words, known = unicode_words(prediction), set(unicode_words(document))
            rows.append([100 * sum(word not in known for word in words) / max(len(words), 1)])
        return by_column(self.columns, rows)
