"""Checks a headline against its source's semantic graph, whose labels are DM's."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from .words import FUNCTION_WORDS, fold, stem

_WORD = re.compile(r"\w+(?:[-.&]\w+)*")
_PRONOUNS = {"i", "you", "he", "she", "it", "we", "they", "this", "that", "those", "one", "some", "there"}
_SAME_PHRASE = re.compile(r"compound|appos|poss|mwe|conj|_\w+_c")
_JOINS_PHRASE = {"of", "in", "from", "at", "for"}


class Relation(NamedTuple):
    """An edge between the words that start at these characters."""

    head: int
    label: str
    tail: int


class Relations:
    def __init__(self, text: str, relations: Sequence[Relation]) -> None:
        words = {match.start(): match[0] for match in _WORD.finditer(text)}
        stems = {start: stem(fold(word)) for start, word in words.items()}
        counts = Counter(stems.values())
        # A word that occurs twice could have been copied from either place.
        unique = {start for start in words if counts[stems[start]] == 1 and words[start].islower()}
        unique -= {start for start in unique if words[start] in FUNCTION_WORDS}
        relations = [each for each in relations if each.head in words and each.tail in words]

        self._nouns: dict[str, str] = {}  # a modifier, and the noun that follows it
        arguments: defaultdict[int, set[int]] = defaultdict(set)
        phrases: defaultdict[int, set[int]] = defaultdict(set)
        for head, label, tail in relations:
            is_modifier = label in ("compound", "ARG1") and tail == head + len(words[head]) + 1
            if is_modifier and head in unique and words[tail].islower() and not words[head].endswith("ly"):
                self._nouns[words[head]] = stems[tail]
            if label in ("ARG1", "ARG2"):
                arguments[head].add(tail)
            if _SAME_PHRASE.fullmatch(label) or (label == "ARG1" and head < tail):
                phrases[head].add(tail)
                phrases[tail].add(head)
        for preposition in (start for start in arguments if words[start] in _JOINS_PHRASE):
            for argument in arguments[preposition]:
                phrases[argument] |= arguments[preposition]

        self._stems = {part for word in words.values() for part in _stems(word)}
        self._subjects: dict[str, set[str]] = {}  # a verb, and the words that may stand before it
        for verb in unique & arguments.keys():
            before = {start for start in arguments[verb] if start < verb}
            if before and not any(fold(words[start]) in _PRONOUNS for start in before):
                reached = _reachable(arguments[verb], phrases)
                self._subjects[stems[verb]] = {part for start in reached for part in _stems(words[start])}

    def cuts_a_phrase(self, headline: str) -> bool:
        """Whether it ends on a word that only describes the next, as "low-cost" does "countries"."""
        words = _WORD.findall(headline)
        return bool(words) and words[-1] in self._nouns and self._nouns[words[-1]] not in _stems(headline)

    def has_wrong_subject(self, headline: str) -> bool:
        """Whether a verb of the source follows only words that are none of its arguments."""
        before: set[str] = set()
        for word in _stems(headline):
            if before and word in self._subjects:
                return before.isdisjoint(self._subjects[word])
            before |= {word} & self._stems
        return False


@lru_cache(maxsize=4096)
def _stems(text: str) -> tuple[str, ...]:
    words = re.findall(r"\w+", fold(text).replace(".", ""))
    return tuple(
        stem(word) for word in words if len(word) > 1 and (word == "us" or word not in FUNCTION_WORDS)
    )


def _reachable(starts: set[int], neighbours: dict[int, set[int]]) -> set[int]:
    reached: set[int] = set()
    while starts:
        reached |= starts
        starts = {other for start in starts for other in neighbours.get(start, ())} - reached
    return reached
