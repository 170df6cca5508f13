"""Mends a name that plainly stands for one of the source's, which saves the rest of the headline."""

import re

from .faithfulness import unsupported_names
from .words import fold, lexicon, word_key, word_parts

_SHARED_LETTERS = 4
_CAPITALISED_RUN = re.compile(r"[A-Z]\w+(?: (?:(?:of|and) )?[A-Z]\w+)+")
_CREDIT = re.compile(r"(?::| -) ?(\w+)$")


def mend_names(source: str, headline: str) -> str:
    """Completes "Mukher", spells out "GE", and drops a credit such as ": WSJ" that the source lacks."""
    for name in unsupported_names(source, headline):
        credit = _CREDIT.search(headline)
        if credit and credit[1] == name:
            headline = headline[: credit.start()]
        elif len(meant := _spelled_out(source, name) or _completed(source, name)) == 1:
            headline = meant.pop().join(re.split(rf"(?<!\w){re.escape(name)}(?!\w)", headline))
    return headline


def _spelled_out(source: str, name: str) -> set[str]:
    found = set()
    for run in _CAPITALISED_RUN.findall(source) if name.isupper() and len(name) > 1 else ():
        words = [word for word in re.finditer(r"\w+", run) if word[0][0].isupper()]
        start = "".join(word[0][0] for word in words).lower().find(word_key(name))
        if start >= 0:
            found.add(run[words[start].start() : words[start + len(word_key(name)) - 1].end()])
    return found


def _completed(source: str, name: str) -> set[str]:
    # A real name, such as "China" for "Chinese", is another word and not a garbled one.
    if word_key(name) in lexicon() or len(name) < _SHARED_LETTERS:
        return set()
    start = fold(name)[:_SHARED_LETTERS]
    return {word for word in word_parts(source) if not word.islower() and fold(word).startswith(start)}
