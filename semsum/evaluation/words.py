"""The ways to cut text into the units that metrics count."""

import unicodedata
from collections.abc import Callable
from string import ascii_letters, digits

import regex

_KEEP_ASCII_WORDS = bytes(byte if chr(byte) in ascii_letters + digits else 32 for byte in range(256)).lower()
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = regex.compile(
    rf"(?V1)[{_UNSPACED}&&[\p{{L}}\p{{N}}]]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]+"
)


def ascii_words(text: str) -> list[str]:
    """Lower-cased runs of ASCII letters and digits: all that the Perl script sees."""
    return text.encode("ascii", "replace").translate(_KEEP_ASCII_WORDS).decode().split()


def unicode_words(text: str) -> list[str]:
    """Lower-cased words of any script. In scripts written without spaces, each character is a word."""
    if text.isascii():
        return ascii_words(text)
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def characters(text: str) -> list[str]:
    """Every character but white space, lower-cased."""
    return list("".join(text.lower().split()))


SPLITTERS: dict[str, Callable[[str], list[str]]] = {
    "ascii": ascii_words,
    "unicode": unicode_words,
    "characters": characters,
}
