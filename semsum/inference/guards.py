"""The faults for which a headline is turned down."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from .faithfulness import unsupported_names, unsupported_numbers
from .negation import Negations
from .relations import Relations
from .words import CJK, FUNCTION_WORDS, fold, is_english, is_ordinary, stem, word_parts

# Faults that going on to another word cannot mend.
LASTING_FAULTS = frozenset(
    {
        "mask",
        "name",
        "half a name",
        "invented word",
        "repetition",
        "made-up compound",
        "wrong subject",
        "length",
    }
)

_MASK = re.compile(r"#+|<unk>|\[unk\]|\bunk\b")
_WORD = re.compile(rf"[{CJK}]|[^\W{CJK}]+")
_COMPOUND = re.compile(r"\w+(?:[-'’&]\w+)+")
_HYPHENATED = re.compile(r"(\w+)-(?=(\w+))")
_PREFIXES = {"ex", "anti", "non", "pro", "re", "co", "pre", "post", "mid"}
_WITH_SYMBOL = re.compile(r"\S*[<>\[\]{}#@*|~^\\=_]\S*|(?<!\S)/\S*")
_DANGLING = FUNCTION_WORDS - {"it", "them", "him", "us", "you", "me", "up", "down", "out", "off", "more"}
_PARTICIPLES = """set hit cut shut hurt put held sold won lost beaten shot found dead sworn built paid sent
left made seen taken given chosen stolen broken caught struck rose fell higher lower flat steady"""
_PREDICATES = FUNCTION_WORDS.union(_PARTICIPLES.split())
HEADLINE_WORDS = FUNCTION_WORDS | {"s", "say", "says", "rise", "rises", "fall", "falls", "pct", "mln", "bln"}
# A source this short leaves nothing to paraphrase, so any new word is an invention.
_MAX_WORDS_TO_COPY = 7


@dataclass(frozen=True)
class Limits:
    """The most words (runs between spaces) and characters that a headline may have."""

    max_words: int | None = None
    max_chars: int | None = None

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and (not isinstance(limit, int) or limit < 1):
                raise ValueError(f"{name} must be a whole number of 1 or more, not {limit!r}.")

    def __bool__(self) -> bool:
        return bool(self.max_words or self.max_chars)

    def allow(self, text: str) -> bool:
        return len(text.split()) <= (self.max_words or len(text)) and len(text) <= (
            self.max_chars or len(text)
        )


class Guards:
    """Judges the headlines of one source. Without `faithful`, only the limits are held."""

    def __init__(
        self, source: str, limits: Limits, faithful: bool = True, relations: Relations | None = None
    ) -> None:
        self.source, self.limits, self.faithful = source, limits, faithful
        self._folded = fold(source)
        self._words = Counter(_WORD.findall(self._folded))
        self.stems = Counter(stem(word) for word in self._words.elements())
        self._pairs = set(pairwise(stem(word) for word in _WORD.findall(self._folded)))
        self._may_only_copy = len(source.split()) <= _MAX_WORDS_TO_COPY or not is_english(source)
        self._needs_verb = not (self._may_only_copy or limits.max_words == 1)
        self._relations = relations or Relations(source, [])
        self._negations = Negations(source)
        self._compound_names = _compound_names(source)
        self._names = {
            fold(word) for word in word_parts(source) if word[0].isupper() and not is_ordinary(word)
        }

    def faults(self, headline: str, own_words: bool = True) -> list[str]:
        """Without `own_words`, the headline must keep to the source's words."""
        folded = fold(headline)
        words = _WORD.findall(folded)
        found = {"length": not self.limits.allow(headline)}
        if self.faithful or self.limits:
            found["empty"] = len(words) < min(2, self._words.total(), self.limits.max_words or 2)
            found["dangling word"] = self._dangles(headline)
            found["made-up compound"] = self._makes_up_a_compound(headline)
            found["cut phrase"] = self._relations.cuts_a_phrase(headline)
        if self.faithful:
            found |= {
                "number": bool(unsupported_numbers(self.source, headline)),
                "mask": any(mask not in self._folded for mask in _MASK.findall(folded)),
                "stray symbol": any(not self._has_word(word) for word in _WITH_SYMBOL.findall(folded)),
                "name": bool(unsupported_names(self.source, headline)),
                "half a name": self._has_half_a_name(folded, words),
                "invented word": self._invents(words, own_words),
                "repetition": self._repeats(words),
                "no verb": self._needs_verb and bool(words) and _is_a_label(headline, self.source),
                "wrong subject": self._relations.has_wrong_subject(headline),
                "direction reversed": self._negations.is_reversed(headline),
                "negation dropped": self._negations.is_dropped(headline),
                "negation invented": self._negations.is_invented(headline),
            }
        return [fault for fault, is_found in found.items() if is_found]

    def _invents(self, words: list[str], own_words: bool) -> bool:
        new = {word for word in words if stem(word) not in self.stems}
        return bool(new) if self._may_only_copy else not (own_words or new <= HEADLINE_WORDS)

    def _dangles(self, headline: str) -> bool:
        last = headline.rpartition(" ")[2]
        if last not in _DANGLING and not re.search(r"(?:['’]s|[&$/(])$", last):
            return False
        # "Sworn in" and "buys Macy's" are complete where a clause of the source ends that way too.
        return not re.search(rf"\b{re.escape(fold(last))} ?(?:[,.;!?]|$)", self._folded)

    def _makes_up_a_compound(self, headline: str) -> bool:
        """Such as "six-0" or "storm-schools". "US-China" and "ex-chief" are how headlines are written."""
        return any(
            (stem(fold(first)), stem(fold(second))) not in self._pairs
            for first, second in _HYPHENATED.findall(headline)
            if not (first[0].isupper() and second[0].isupper()) and first.lower() not in _PREFIXES
        )

    def _has_word(self, word: str) -> bool:
        word = re.escape(word.removesuffix("'s").strip(',;:"()'))
        return bool(re.search(rf"(?<![^\s\"'($-]){word}(?![^\s\"'),.;:!?%-])", self._folded))

    def _has_half_a_name(self, folded: str, words: list[str]) -> bool:
        """Half of "Åkesson-Nkemelu", or the start of "Quillfeather", which passes for an ordinary word."""
        new = [
            word
            for word in words
            if len(word) > 2 and word not in FUNCTION_WORDS and stem(word) not in self.stems
        ]
        return any(
            name.startswith(stem(word)) for name in self._names.difference(words) for word in new
        ) or any(
            name not in folded and any(part in words and self._words[part] == 1 for part in parts)
            for name, parts in self._compound_names.items()
        )

    def _repeats(self, words: list[str]) -> bool:
        pairs = list(pairwise(words))
        stems = Counter(stem(word) for word in words if len(word) > 1 and word not in FUNCTION_WORDS)
        return (
            len(set(pairs)) < len(pairs)
            or any(
                first == second and (stem(first), stem(second)) not in self._pairs for first, second in pairs
            )
            or any(count > max(1, self.stems[word]) for word, count in stems.items())
        )


def _is_a_label(text: str, source: str) -> bool:
    """Whether it is a bare noun phrase, such as "Europe's Ryder Cup", with nothing that could be a verb."""
    words = [word for word in text.split() if word.lower() not in ("a", "an", "the", "and", "of")]
    for before, word in pairwise(words):
        if not word.islower() and word in source:
            continue
        follows_subject = before[0].isupper() or before.endswith(("s", "police", "men", "people"))
        could_be_verb = follows_subject or word.endswith(("s", "ed", "ing"))
        if word in _PREDICATES or "n't" in fold(word) or (could_be_verb and not fold(before).endswith("'s")):
            return False
    return True


def _compound_names(source: str) -> dict[str, list[str]]:
    """Names such as "Åkesson-Nkemelu" and "O'Dwyer", folded, with their parts."""
    names = {}
    for compound in _COMPOUND.findall(source):
        compound = re.sub(r"['’][sS]$", "", compound)
        parts = _WORD.findall(compound)
        if len(parts) > 1 and all(part.istitle() for part in parts):
            names[fold(compound)] = [fold(part) for part in parts]
    return names
