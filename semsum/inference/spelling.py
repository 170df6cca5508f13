"""Gives decoded text the source's spelling, by aligning the two and copying through offsets."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from .faithfulness import CURRENCIES
from .words import CJK, FUNCTION_WORDS, INITIALS, has_sentence_case, is_ordinary, lexicon, word_key

Span = tuple[int, int]

# Stands for an unknown token, in decoded text and in the source as the tokenizer sees it.
UNKNOWN = "\ufffd"
_UNIT = re.compile(rf"{INITIALS}|[{CJK}]|(?:(?![{CJK}])[\w{UNKNOWN}])+|\S")
_GIGAWORD_UNKNOWN = "UNK"
_COUNTRY = re.compile(r"\b(?!US$)[A-Z]{1,3}$")


class Unit(NamedTuple):
    """A word or a punctuation mark."""

    start: int
    end: int
    key: str


class Restored(NamedTuple):
    """A unit of the decoded text as it is printed, with its place there and in the source."""

    text: str
    decoded: Span
    source: Span | None


@dataclass
class Speller:
    """Spells what was decoded from one source. `unknown_spans` are the source's unknown tokens."""

    source: str
    unknown_spans: Sequence[Span] = ()
    is_uncased: bool = True

    def __post_init__(self) -> None:
        seen = list(self.source)
        for start, end in self.unknown_spans:
            # A currency sign stays apart from its number, which the model may copy without it.
            seen[start:end] = [
                char if char in (" ", *CURRENCIES) else UNKNOWN for char in self.source[start:end]
            ]
        self._units = _units("".join(seen))
        self._places = defaultdict(list)
        for index, unit in enumerate(self._units):
            self._places[unit.key].append(index)
        self._is_lower_case = self.source.replace(_GIGAWORD_UNKNOWN, "").islower()
        self._has_sentence_case = has_sentence_case(self.source, min_letters=3)

    def restore(self, decoded: str, attended: Sequence[Span] = ()) -> list[Restored]:
        """`attended` is the most attended source token for each character, if that is known."""
        units = _units(decoded)
        places = self._align(units, attended)
        restored: list[Restored] = []
        for index, (unit, place) in enumerate(zip(units, places, strict=True)):
            text, has_space = decoded[unit.start : unit.end], decoded[unit.start - 1 : unit.start].isspace()
            span = None if place is None else self._units[place][:2]
            is_mark = len(text) == 1 and not text.isalnum()  # a curly quote stays curly
            if place is not None and (self.is_uncased or is_mark or UNKNOWN in text):
                text = self._spelling(place) if self.is_uncased else self._source_text(place)
                if index and places[index - 1] == place - 1:
                    has_space = self._units[place - 1].end < self._units[place].start
                elif decoded[: unit.start].endswith("'") and len(text) == 1:
                    text = text.lower()  # the end of "won't", not the source's "T"
                text = self._lost_currency_sign(unit, decoded) + text
            elif UNKNOWN in text:
                continue
            elif self.is_uncased:
                text = _usual_case(text)
            if span and text.startswith("$"):
                text = self._lost_country(span[1], decoded[: unit.start]) + text
            restored.append(Restored(" " * (has_space and bool(restored)) + text, unit[:2], span))
        return restored

    def _align(self, units: list[Unit], attended: Sequence[Span]) -> list[int | None]:
        """Each unit's place in the source: the one attended to, or else that of the longest shared run."""

        def run(index: int, place: int, step: int) -> int:
            length = 0
            while (
                0 <= index < len(units)
                and 0 <= place < len(self._units)
                and units[index].key == self._units[place].key
            ):
                index, place, length = index + step, place + step, length + 1
            return length

        def merit(index: int, place: int) -> tuple[bool, int, bool]:
            start, end = attended[units[index].start] if attended else (0, 0)
            is_attended = start < self._units[place].end and self._units[place].start < end
            follows = place > max((other for other in places if other is not None), default=-1)
            return is_attended, run(index, place, -1) + run(index, place, 1), follows

        places: list[int | None] = []
        for index, unit in enumerate(units):
            options = self._places.get(unit.key, [])
            if len(options) > 1:
                options = [max(options, key=lambda place: merit(index, place))]
            places.append(options[0] if options else None)
        return places

    def _lost_currency_sign(self, unit: Unit, decoded: str) -> str:
        """The "£" that the source always puts before this number, if the headline names no such currency."""
        before = {self.source[: self._units[place].start][-1:] for place in self._places[unit.key]}
        sign = before.pop()
        if before or sign not in CURRENCIES or not unit.key[0].isdigit():
            return ""
        # Part of a longer number, or after a sign or its code.
        is_inside = re.search(r"(?:[^\s(]|[$£€¥] )$", decoded[: unit.start])
        return "" if is_inside or re.search(CURRENCIES[sign], decoded.lower()) else sign

    def _lost_country(self, end: int, before: str) -> str:
        """The "NZ" of the last "NZ$" up to `end`, unless just written. A bare sign means US dollars."""
        country = _COUNTRY.search(self.source[: self.source.rfind("$", 0, end)])
        is_lost = country and before.lower().split()[-1:] != [country[0].lower()]
        return country[0] if country and is_lost else ""

    def _source_text(self, place: int) -> str:
        return self.source[self._units[place].start : self._units[place].end]

    def _spelling(self, place: int) -> str:
        """The source's unit, less any capitals that it owes to its position or to the source's style."""
        text = self._source_text(place)
        if text == _GIGAWORD_UNKNOWN or not (text.islower() or text.isupper() or text.istitle()):
            return text
        if self._is_lower_case:
            return _usual_case(text)
        if not self._has_sentence_case:
            if is_ordinary(text) and "." not in text:
                return text.lower()
            is_acronym = len(text) <= 3 or not text.isalpha() or not self.source.isupper()
            return lexicon().get(text.lower(), text if is_acronym else text.capitalize())
        starts_sentence = place == 0 or self._units[place - 1].key in '".!?:'
        if starts_sentence and text.istitle() and is_ordinary(text):
            following = self.source[self._units[place].end :].lstrip()
            starts_name = following[:1].isupper() and text.lower() not in FUNCTION_WORDS
            return text if starts_name else text.lower()
        return text


def _units(text: str) -> list[Unit]:
    return [Unit(*match.span(), _key(match[0])) for match in _UNIT.finditer(text)]


@lru_cache(maxsize=32768)
def _key(unit: str) -> str:
    key = word_key(unit) or "."
    return re.sub(f"{UNKNOWN}+", UNKNOWN, key) if UNKNOWN in key else key


def _usual_case(word: str) -> str:
    if len(word) == 1:  # the end of "can't" is not the "T" of "T-Mobile"
        return word
    return word.upper() if re.fullmatch(INITIALS, word) else lexicon().get(word, word)
