"""Finds the numbers and names in a summary that its document lacks.

The pipeline's guards, the metrics and the training reward share these. They take cased text,
Title Case, and Gigaword's lower-cased tokens, where `#` stands for a digit.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .words import fold, has_sentence_case, is_ordinary, word_key, word_parts

_CARDINALS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"""
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_SPELLED = {
    word: str(value)
    for words in (_CARDINALS, _ORDINALS)
    for word, value in zip(words.split(), [*range(1, 20), *range(20, 100, 10)], strict=False)
}
_VAGUE = "dozens?|hundreds?|thousands?|millions?|billions?|trillions?"
_SCALES = {
    "percent": r"%|percent(?:age)?\b|per[ -]cent\b|pct\b|pc\b",
    "thousand": r"thousand\b|k\b",
    "million": r"million\b|mln\b|mil\b|mn\b|m\b",
    "billion": r"billion\b|bln\b|bn\b|b\b",
    "trillion": r"trillion\b|trln\b|tn\b",
}
_SCALE = re.compile(r"[ -]?(?:" + "|".join(f"(?P<{name}>{form})" for name, form in _SCALES.items()) + ")")
CURRENCIES = {"$": r"\$|dollar|dlr|usd", "£": r"£|pound|stg|gbp", "€": r"€|eur", "¥": r"¥|yen|yuan"}
_DIGITS = r"(?:(?<![\w.])\.)?[\d#]+(?:[.,:/][\d#]+)*"
_NUMBER = re.compile(
    rf"(?P<currency>[$£€¥] ?)?(?P<value>{_DIGITS}(?:[-–]{_DIGITS})*|\b(?:{'|'.join(_SPELLED)}|{_VAGUE})\b)"
)
_RANGE_END = re.compile(rf" (?:to|and|or) [$£€¥]?{_DIGITS}")
# More often "one of" and "first time" than a count.
_NOT_A_COUNT = re.compile(r"one\b(?![ -](?:[mb]illion|percent|pct))|first\b(?![ -](?:quarter|qtr|half))")
_MARKUP = re.compile(r"<unk>|\[UNK\]|\bUNK\b|-[lr][rsc]b-|['’](?:s|re|ve|ll|d|m)\b", re.I)
_NUMBER_SUFFIX = re.compile(r"(?<=[\d#])(?:[^\W\d_]{1,3}| (?:m|bn|mn))\b|\b[QH](?=[\d#])", re.I)
_CONTRACTION = re.compile(r"\b(?:ca|wo) ?n['’]t\b|n['’]t\b", re.I)


class _Number(NamedTuple):
    text: str
    value: str
    scale: str | None
    currency: str
    is_count: bool


def unsupported_numbers(document: str, summary: str) -> list[str]:
    """The summary's numbers that the document lacks. "5" supports "five", but not "5 million"."""
    source = fold(document)
    stated = _stated_numbers(source)
    return [
        number.text
        for number in _numbers(fold(summary))
        if number.is_count and not any(_supports(other, number, source) for other in stated)
    ]


def unsupported_names(document: str, summary: str) -> list[str]:
    """The summary's names that the document lacks. "US" supports "U.S.", but "Chinese" not "China".

    A name is a word capitalised in mid-sentence, a word that is usually so, or no known word at all.
    """
    source = _stated_words(document)
    capitals_mark_names = has_sentence_case(summary)
    words = word_parts(_NUMBER_SUFFIX.sub(" ", _MARKUP.sub(" ", _CONTRACTION.sub("", summary))))
    return [
        word
        for index, word in enumerate(words)
        if not {word_key(word), word_key(word) + "s"} & source
        and (not is_ordinary(word) or (capitals_mark_names and index > 0 and word[0].isupper()))
    ]


# A search checks many summaries against each document of a batch.
@lru_cache(maxsize=128)
def _stated_numbers(source: str) -> list[_Number]:
    """A range or a score, such as "6-4", also states its parts."""
    return [
        number._replace(value=value)
        for number in _numbers(source)
        for value in {number.value, *number.value.split("-")}
    ]


@lru_cache(maxsize=128)
def _stated_words(document: str) -> set[str]:
    return {word_key(word) for word in word_parts(document) + word_parts(_CONTRACTION.sub("", document))}


def _numbers(text: str) -> Iterator[_Number]:
    end = 0
    for match in _NUMBER.finditer(text):
        if match.start() < end:  # "million", already read as the scale of "5 million"
            continue
        scale = _SCALE.match(text, match.end())
        end = scale.end() if scale else match.end()
        # In "5 to 6 million", the scale is that of both numbers.
        if not scale and (range_end := _RANGE_END.match(text, end)):
            scale = _SCALE.match(text, range_end.end())
        value = re.sub(r",(?=[\d#]{3})", "", match["value"]).replace("–", "-")
        yield _Number(
            text=text[match.start() : end],
            value=_SPELLED.get(value, value.removesuffix("s")),
            scale=scale.lastgroup if scale else None,
            currency=(match["currency"] or "").strip(),
            is_count=not _NOT_A_COUNT.match(text, match.start("value")),
        )


def _supports(stated: _Number, number: _Number, source: str) -> bool:
    if number.value == stated.scale:  # "millions", for "5 million"
        return True
    if (number.value, number.scale) != (stated.value, stated.scale):
        return False
    if number.currency and stated.currency:
        return number.currency == stated.currency
    return not number.currency or bool(re.search(CURRENCIES[number.currency], source))
