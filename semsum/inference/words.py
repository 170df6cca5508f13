"""What English news words are: how they compare, and which of them are names."""

import re
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

_QUOTES = str.maketrans("‘’ʼ“”‐‑", "'''\"\"--")
INITIALS = r"\b(?:[A-Za-z]\.)+[A-Za-z]\b\.?"
# Scripts that are written without spaces.
CJK = "\u2e80-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_FUNCTION_WORDS = """a an the this that these those its his her their our my your it them him us you me he she
they we who whom whose which what where when whether why how and or but nor if as than because while although
though of to for with in on at by from into onto over under after before about against amid among between
during despite through toward towards via per since until within without up down out off is are was were be
been being has have had do does did will would can could may might must shall should not no any some more"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
# Hyphens and apostrophes divide these, so that "ex-HSBC" and "China's" hold "HSBC" and "China".
_WORD_PART = re.compile(rf"{INITIALS}|[^\W\d_{CJK}]+")


def fold(text: str) -> str:
    """The text without case, accents or curly quotes, as an uncased vocabulary sees it."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.translate(_QUOTES).casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def word_parts(text: str) -> list[str]:
    return _WORD_PART.findall(unicodedata.normalize("NFC", text))


@lru_cache(maxsize=32768)
def word_key(word: str) -> str:
    """Equal for "U.S." and "us", and for "Zoë" and "zoe"."""
    return fold(word).replace(".", "")


@cache
def lexicon() -> dict[str, str]:
    """Lower-case words, with their spelling in the middle of a sentence."""
    words = files(__package__).joinpath("lexicon.txt").read_text(encoding="utf-8").split()
    return {word.lower(): word for word in words}


@lru_cache(maxsize=32768)
def is_ordinary(word: str) -> bool:
    """False for a name, and for anything that is no known word, such as half of a name."""
    word = fold(word)
    return (lexicon().get(word) or lexicon().get(word.removesuffix("s"), "")).islower()


def has_sentence_case(text: str, min_letters: int = 5) -> bool:
    """Whether capitals mark names here, unlike in lower-cased text, ALL CAPS and Title Case."""
    if text.islower() or text.isupper():
        return False
    # Title Case leaves short function words such as "with" alone.
    words = [word for word in word_parts(text)[1:] if len(word) > 4 or word.lower() not in FUNCTION_WORDS]
    ordinary = [word for word in words if len(word) >= min_letters and is_ordinary(word)]
    return 4 * sum(word.islower() for word in ordinary) >= len(ordinary)


def is_latin(text: str) -> bool:
    """Whether at least half of the letters are."""
    letters = [letter for letter in fold(text) if letter.isalpha()]
    return 2 * sum(map(str.isascii, letters)) >= len(letters)


def is_english(text: str) -> bool:
    """Whether most words are English, names aside."""
    words = [word for word in word_parts(text) if len(word) > 1 and (not word.istitle() or text.istitle())]
    return 2 * sum(word_key(word) in lexicon() for word in words) > len(words)


@lru_cache(maxsize=32768)
def stem(word: str) -> str:
    """Equal for "approve", "approves" and "approved". The word is folded."""
    root = re.sub(r"(?<=...)(?:ing|ie[sd]|e[sd]|(?<!s)s|e|y)$", "", word)
    return re.sub(r"(.)\1$", r"\1", root)
