"""What English news words are: how they compare, and which of them are names."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

_QUOTES = str.maketrans("‘’ʼ“”‐‑", "'''\"\"--")
_INITIALS = r"(?:[^\W\d_]\.){2,}|(?:[^\W\d_]\.)+[^\W\d_]\b"
# Hyphens and apostrophes divide these, so that "ex-HSBC" and "China's" hold "HSBC" and "China".
_WORD_PART = re.compile(rf"{_INITIALS}|[^\W\d_]+")


def fold(text: str) -> str:
    """The text without case, accents or curly quotes, as an uncased vocabulary sees it."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.translate(_QUOTES).casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def word_parts(text: str) -> list[str]:
    return _WORD_PART.findall(unicodedata.normalize("NFC", text))


def word_key(word: str) -> str:
    """Equal for "U.S." and "us", and for "Zoë" and "zoe"."""
    return fold(word).replace(".", "")


@cache
def lexicon() -> dict[str, str]:
    """Lower-case words, with their spelling in the middle of a sentence."""
    words = files(__package__).joinpath("lexicon.txt").read_text(encoding="utf-8").split()
    return {word.lower(): word for word in words}


def is_ordinary(word: str) -> bool:
    """False for a name, and for anything that is no known word, such as half of a name."""
    word = fold(word)
    return (lexicon().get(word) or lexicon().get(word.removesuffix("s"), "")).islower()


def has_sentence_case(text: str) -> bool:
    """Whether capitals mark names here, unlike in lower-cased text, ALL CAPS and Title Case."""
    if text.islower() or text.isupper():
        return False
    # Title Case leaves short words such as "with" alone.
    ordinary = [word for word in word_parts(text)[1:] if len(word) > 4 and is_ordinary(word)]
    return 4 * sum(word.islower() for word in ordinary) >= len(ordinary)
