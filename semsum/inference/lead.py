"""Finds the sentence that a headline is written from: an article's first, without its dateline."""

import re
import unicodedata

import sentencex

from ..tokenization.words import BRACKET_ESCAPES
from .words import is_ordinary, lexicon, word_parts

MAX_LEAD_WORDS = 100
# Only this much of an article is looked at, so that its length costs nothing.
_WINDOW_CHARACTERS = 4000
_MAX_LEAD_CHARACTERS = 1000
_MAX_HEADING_WORDS = 20
# A shorter opening, such as "It was over.", is read together with what follows.
_MIN_LEAD_WORDS = 6

_TREEBANK_TOKEN = re.compile("|".join(BRACKET_ESCAPES), re.I)
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|[\0-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ud800-\udfff\ufeff]"
)
_SENTENCE_END = re.compile(r"[.!?。！？…][\"'”’)\]]*$")
# Not a new sentence, whatever the splitter says: "Yandex.Money", "July 29-Aug. 2", "the U.S. And Japan".
_GOES_ON = re.compile(r"[a-z]|(?<=[A-Za-z]\.)\w|(?<=\b[A-Z][a-z]{2}\. )\d|(?<=\.[A-Z]\. )(?:And|AND|Or)\b")
_BYLINE = re.compile(r"(?:By|BY|Published|Updated|Posted|Photo|FILE PHOTO|FOR IMMEDIATE)\b.{0,80}$")

_PLACE = r"[A-ZÀ-Þ][A-ZÀ-Þ.'’/-]+(?: [A-ZÀ-Þ][A-ZÀ-Þ.'’/-]*){0,3}"
_PROPER = r"[A-ZÀ-Þ][\w.'’/-]*(?: (?:[A-ZÀ-Þ][\w.'’/-]*|de|la|es|of|and)){0,3}"
_DATE = r"(?:[A-Z][a-zA-Z]{2,8}\.? \d{1,2}|\d{1,2} [A-Z][a-z]{2,8})(?:,? \d{4})?"
_DETAILS = rf"(?:,? {_DATE}|, {_PROPER}){{0,3}},?"
_AGENCY = r"(?:\([A-Z][^()]{1,30}\)|/[A-Z][\w -]{1,30}/)"
_KNOWN_AGENCY = r"(?:AP|AFP|Reuters|REUTERS|UPI|CNN|PTI|IANS|ANI|dpa|Xinhua|Bloomberg)"
_DASH = r"(?: ?(?:--+|[–—―]) ?| [-_] ?|(?<=\))- )"
_NEW_SENTENCE = r"(?=[^a-z ]|[a-z]+[A-Z])"
_DATELINE = re.compile(
    rf"(?:{_PROPER}{_DETAILS}{_DASH}? ?)?{_AGENCY}(?:{_DASH}|: ){_NEW_SENTENCE}"  # Lyon, France (Wire) -
    rf"|(?:{_PROPER}{_DETAILS} )?\({_KNOWN_AGENCY}\)(?:{_DASH}|:? ?)"  # London (CNN)
    rf"|(?:{_PROPER}, ){{0,2}}{_DATE}(?:{_DASH}|: ){_NEW_SENTENCE}"  # Pune, Apr 12:
    rf"|(?:{_KNOWN_AGENCY}|{_PLACE}{_DETAILS}){_DASH}{_NEW_SENTENCE}"  # WASHINGTON —
    rf"|(?P<place>{_PLACE}){_DETAILS}: {_NEW_SENTENCE}"  # NEW DELHI:
)


def clean(text: str) -> str:
    """The text on one line, without invisible characters or the Penn Treebank's escapes."""
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(_TREEBANK_TOKEN.sub(lambda token: BRACKET_ESCAPES[token[0].lower()], text).split())


def find_lead(document: str) -> str:
    """The first sentence below any title, byline and dateline, cut at `MAX_LEAD_WORDS` words."""
    lines = [clean(line) for line in document.lstrip()[:_WINDOW_CHARACTERS].splitlines()]
    while lines and (not lines[0] or _is_heading(lines[0], lines[1:])):
        del lines[0]
    # Twice, for a place and then a date: "OSLO (Wire) -- Dec. 10, 2031 --".
    text = _without_dateline(_without_dateline(" ".join(filter(None, lines))))
    words = _first_sentence(text)[:_MAX_LEAD_CHARACTERS].split()
    return " ".join(words[:MAX_LEAD_WORDS])


def _is_heading(line: str, below: list[str]) -> bool:
    body = [other for other in below if len(other.split()) >= _MIN_LEAD_WORDS]
    if not body or len(line.split()) > _MAX_HEADING_WORDS:
        return False
    if _BYLINE.match(line) and not any(len(word) > 3 and word.islower() for word in line.split()):
        return True
    if not below[0] or _DATELINE.match(below[0]) or _BYLINE.match(below[0]):
        return not _SENTENCE_END.search(line)
    # The lines of a wrapped paragraph are of about one length; a title is shorter than the line below.
    return not _SENTENCE_END.search(line) and not below[0][0].islower() and len(below[0]) > 1.5 * len(line)


def _without_dateline(text: str) -> str:
    dateline = _DATELINE.match(text)
    if not dateline or len(text[dateline.end() :].split()) < 3:
        return text
    # Before a colon, "NEW DELHI" is a place, but "NASA" and "BREAKING" alone are not.
    if dateline["place"] and not any(
        lexicon().get(word.lower(), "").istitle() or (len(word) > 4 and not is_ordinary(word))
        for word in word_parts(dateline["place"])
    ):
        return text
    return text[dateline.end() :]


def _first_sentence(text: str) -> str:
    end = 0
    # Gigaword's "#.#" is a number, not the end of a sentence.
    for sentence in sentencex.segment("en", text.replace("#", "0")):
        end += len(sentence)
        if len(text[:end].split()) >= _MIN_LEAD_WORDS and not _GOES_ON.match(text, end):
            break
    return text[:end]
