"""Sets a headline's spacing, punctuation and first capital."""

import re

from .words import CJK, INITIALS

_PAIRS = (("(", ")"), ("[", "]"), ("“", "”"))
_SPACING = [
    (re.compile(r" ?(?:``|'') ?"), ' " '),
    (re.compile(r" (?=[,;:!?%)\]”]|\.(?!\w)|n['’]t\b|['’](?:s|re|ve|ll|d|m)\b)"), ""),
    (re.compile(r"(?<=\w) (['’]) (?=s\b)"), r"\1"),
    (re.compile(r"(?<=s) (['’])(?= |$)"), r"\1"),
    (re.compile(r"(?<=[(\[“]) |(?<=[$£€¥]) (?=[\d#])"), ""),
    (re.compile(r'" ?([^"]*?) ?"'), r'"\1"'),
    (re.compile(rf" (?=[{CJK}，：！？])(?<=[{CJK}，：！？] )"), ""),
    (re.compile(r"(?<=[,;:])[,;:]+"), ""),
]
_FINAL_INITIALS = re.compile(rf"(?:{INITIALS})$")
_SINGLE_QUOTES = re.compile(r"(?<!\S)['‘`](?=\D)")


def tidy(text: str, is_headline: bool = True) -> str:
    """Ordinary spacing. A headline also gets a capital, and loses its full stop and any unpaired mark."""
    if not is_headline:
        return " ".join(text.split())
    for pattern, replacement in _SPACING:
        text = pattern.sub(replacement, text)
    for opening, closing in _PAIRS:
        if text.count(opening) != text.count(closing):
            text = text.replace(opening, "").replace(closing, "")
    if text.count('"') % 2:
        text = text.replace('"', "")
    if not re.search(r"\S['’](?!\w)", text):
        text = _SINGLE_QUOTES.sub("", text)
    text = re.sub(r"^(?:[,;:!?–— ]|[.-]+(?!\w))+", "", " ".join(text.split())).rstrip(",;:–—- ")
    if not _FINAL_INITIALS.search(text):
        text = text.rstrip(".,;:。 ")
    return _capitalised(text)


def _capitalised(text: str) -> str:
    first = re.match(r"[\"'“‘(]*(\w+)", text)
    # "eBay" keeps its spelling.
    if not first or not first[1].islower():
        return text
    return text[: first.start(1)] + first[1][0].upper() + text[first.start(1) + 1 :]
