"""ROUGE-1, 2, L and W (Lin 2004), equal row by row to the Perl script ROUGE-1.5.5."""

import re
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from .metric import Metric, RowScores, as_list, by_column
from .stemmer import stem
from .subsequence import matched_positions
from .words import SPLITTERS, ascii_words, unicode_words

# ROUGE-L and ROUGE-W take time and memory in proportion to the product of the two lengths.
MAX_WORD_PAIRS = 10_000_000


class RougeScore(NamedTuple):
    """Each from 0 to 1."""

    recall: float
    precision: float
    f1: float


@dataclass(slots=True)
class _Text:
    words: list[str]  # what ROUGE-N counts
    sentences: list[list[str]]  # what ROUGE-L and ROUGE-W align


@dataclass(frozen=True)
class Rouge(Metric):
    """Each line of a text is a sentence. Limits cut predictions and references alike."""

    tokens: str = "unicode"  # "ascii" is the Perl script's; the two agree on ASCII text
    stem: bool = True  # -m
    max_bytes: int | None = None  # -b
    max_words: int | None = None  # -l
    weight: float = 1.2  # -w
    measure: str = "f1"  # what the plain names `rouge1`... stand for

    name = "rouge"
    columns = ("rouge1", "rouge2", "rougeL", "rougeW")
    needs = ("references",)

    def __post_init__(self) -> None:
        for setting, choices in {"tokens": SPLITTERS, "measure": RougeScore._fields}.items():
            if getattr(self, setting) not in choices:
                raise ValueError(f'{setting} is "{getattr(self, setting)}" (choose: {", ".join(choices)}).')
        for setting in ("max_bytes", "max_words", "weight"):
            if getattr(self, setting) is not None and getattr(self, setting) < 1:
                raise ValueError(f"{setting} must be at least 1, not {getattr(self, setting)}.")
        if self.max_bytes and self.max_words:
            raise ValueError("ROUGE takes a limit in bytes or in words, not both.")

    def settings(self) -> dict[str, object]:
        return dict(vars(self))

    def pair(self, prediction: str, references: str | Sequence[str]) -> dict[str, RougeScore]:
        """The four scores of one prediction."""
        return dict(zip(self.columns, self._score(prediction, as_list(references)), strict=True))

    def score_rows(
        self, predictions: list[str], references: list[list[str]], documents: list[str]
    ) -> RowScores:
        if self.tokens == "ascii" and any(
            not text.isascii() and unicode_words(text) and not ascii_words(text)
            for text in chain.from_iterable(references)
        ):
            warnings.warn(
                "some references have no ASCII words, so they score 0 as in the Perl script. "
                'The protocols "default" and "lcsts" read every script.',
                stacklevel=3,
            )
        rows = []
        for number, pair in enumerate(zip(predictions, references, strict=True), 1):
            try:
                rows.append(sum(self._score(*pair), ()))
            except ValueError as error:
                raise ValueError(f"row {number}: {error}") from None
        names = [f"{column}_{measure}" for column in self.columns for measure in RougeScore._fields]
        scores = {name: 100 * values for name, values in by_column(names, rows).items()}
        return {column: scores[f"{column}_{self.measure}"] for column in self.columns} | scores

    def _score(self, prediction: str, references: list[str]) -> tuple[RougeScore, ...]:
        """Hits and totals are pooled over the references, which is the script's default (-f A)."""
        weight = self.weight
        predicted = self._read(prediction)
        word_hits = bigram_hits = lcs_hits = word_total = bigram_total = lcs_total = 0
        weighted_hits = weighted_total = 0.0
        for reference in map(self._read, references):
            if shared := _overlap(predicted.words, reference.words):
                word_hits += shared
                plain, weighted = _subsequence_hits(predicted, reference, weight)
                lcs_hits += plain
                weighted_hits += weighted
            if shared > 1:
                bigram_hits += _overlap(pairwise(predicted.words), list(pairwise(reference.words)))
            word_total += len(reference.words)
            bigram_total += max(len(reference.words) - 1, 0)
            weighted_length = 0.0
            for sentence in reference.sentences:
                lcs_total += len(sentence)
                weighted_length += len(sentence) ** weight
            # The script weights the reference's length twice, so a perfect recall is below 1.
            weighted_total += weighted_length**weight
        length, count = len(predicted.words), len(references)
        return (
            _ratios(word_hits, word_total, count * length, 1),
            _ratios(bigram_hits, bigram_total, count * (length - 1), 1),
            _ratios(lcs_hits, lcs_total, count * length, 1),
            _ratios(weighted_hits, weighted_total, count * length**weight, weight),
        )

    def _read(self, text: str) -> _Text:
        if "\n" not in text and not self.max_bytes and not self.max_words:
            words = self._words(text)
            return _Text(words, [words])
        lines = [line for line in text.encode(errors="replace").split(b"\n") if line]
        counted = aligned = lines
        if self.max_words:
            counted = aligned = _first_words(lines, self.max_words)
        elif self.max_bytes:
            counted = _first_bytes(lines, self.max_bytes)
            aligned = _first_bytes(lines, self.max_bytes, each_line=True)
        return _Text(
            self._words(b" ".join(counted).decode(errors="ignore")),
            [self._words(line.decode(errors="ignore")) for line in aligned],
        )

    def _words(self, text: str) -> list[str]:
        words = SPLITTERS[self.tokens](text)
        return list(map(stem, words)) if self.stem else words


def _first_bytes(lines: list[bytes], limit: int, each_line: bool = False) -> list[bytes]:
    """For ROUGE-L and ROUGE-W the script starts its count again at each line."""
    for index, line in enumerate(lines):
        if len(line) >= limit:
            return [*lines[:index], line[:limit]]
        if not each_line:
            limit -= len(line)
    return lines


def _first_words(lines: list[bytes], limit: int) -> list[bytes]:
    for index, line in enumerate(lines):
        # As in Perl's `split`, leading white space counts as a word.
        words = re.split(rb"\s+", line.rstrip()) if line.strip() else []
        if len(words) >= limit:
            return [*lines[:index], b" ".join(words[:limit])]
        limit -= len(words)
    return lines


def _overlap(first: Iterable[Hashable], second: Sequence[Hashable]) -> int:
    distinct = set(second)
    if len(distinct) == len(second):
        return len(distinct.intersection(first))
    return (Counter(second) & Counter(first)).total()


def _subsequence_hits(predicted: _Text, reference: _Text, weight: float) -> tuple[int, float]:
    """The hits of ROUGE-L and of ROUGE-W."""
    size = sum(map(len, predicted.sentences)) * sum(map(len, reference.sentences))
    if size > MAX_WORD_PAIRS:
        raise ValueError(
            f"the lengths of the prediction and the reference multiply to {size:,}, "
            f"and ROUGE's limit is {MAX_WORD_PAIRS:,}. Set a limit in words or bytes."
        )
    if len(predicted.sentences) == len(reference.sentences) == 1:
        plain, weighted = matched_positions(reference.words, predicted.words, (1, weight))
        return len(plain), _weigh_runs(weighted, set(weighted), weight)
    return round(_union_hits(predicted, reference, 1)), _union_hits(predicted, reference, weight)


def _union_hits(predicted: _Text, reference: _Text, weight: float) -> float:
    """Summary-level hits: each reference sentence against all the predicted ones, using no word twice."""
    unused = Counter(predicted.words) & Counter(reference.words)
    hits = 0.0
    for sentence in filter(None, reference.sentences):
        matched: set[int] = set()
        for other in filter(None, predicted.sentences):
            matched.update(*matched_positions(sentence, other, [weight]))
        counted = []
        for position in sorted(matched):
            if unused[sentence[position]]:
                unused[sentence[position]] -= 1
                counted.append(position)
        hits += len(counted) if weight == 1 else _weigh_runs(counted, matched, weight)
    return hits


def _weigh_runs(counted: list[int], matched: set[int], weight: float) -> float:
    """The script finds runs in the reference alone, whatever lies between the words in the prediction."""
    total, run = 0.0, 0
    for position in counted:
        run += 1
        if position + 1 not in matched:
            total += run**weight
            run = 0
    return total


@lru_cache(maxsize=2**16)
def _ratios(hits: float, reference_total: float, predicted_total: float, weight: float) -> RougeScore:
    """The script rounds recall and precision to five places before it takes F1."""
    if not hits:
        return RougeScore(0.0, 0.0, 0.0)
    recall = round((hits / reference_total) ** (1 / weight), 5)
    precision = round((hits / predicted_total) ** (1 / weight), 5)
    mean = 0.5 * precision + 0.5 * recall
    return RougeScore(recall, precision, round(precision * recall / mean, 5) if mean else 0.0)
