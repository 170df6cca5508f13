"""The last resort, when the model has no faultless headline: the start of the source's main clause."""

import re
from collections.abc import Callable

from .punctuation import tidy
from .words import CJK

_ENOUGH_WORDS = 8
_USUAL_WORDS = 18
_USUAL_CHARACTERS = 130
PIECE = re.compile(rf"[{CJK}]|[^\s{CJK}]+")
_ASIDES = re.compile(
    r"^(?:In|On|At|After|With|As|Amid|Despite|Following) [^,]+ ?, "  # an opening adjunct
    r"| ?\([^()]*\)"
    r"| ?, (?:which|who|an?|the|one of) [^,]+,(?= (?!the |an? )[a-z])"  # a description of the subject
    r"| ?, (?:according to [^,]+|[^,]+ sa(?:id|ys)\b[^,]*)$"
)
_STARTS_CLAUSE = re.compile(r" (?:after|as|because|while|but|when|amid|despite|following|which|who)\b")
_STARTS_PHRASE = re.compile(r" (?:in|on|at|for|with|by|from|over|since|during|before)\b")


def extract(source: str, faults: Callable[[str], list[str]]) -> str:
    """The best faultless opening of the source, preferring one that ends where a clause does."""
    source = _ASIDES.sub("", source) or source
    best, best_merit = "", (False, False, 0, 0)
    for piece in PIECE.finditer(source):
        opening, rest = tidy(source[: piece.end()]), source[piece.end() :]
        words = len(opening.split())
        if best and (words > _USUAL_WORDS or len(opening) > _USUAL_CHARACTERS):
            break
        found = faults(opening)
        if "length" in found:
            break
        ends_clause = not rest or piece[0][-1] in ",;:!?，。；" or bool(_STARTS_CLAUSE.match(rest))
        boundary = 2 if ends_clause else bool(_STARTS_PHRASE.match(rest))
        # An opening of a few words, such as "On Monday,", says nothing.
        merit = (not found, words > 4, boundary, len(opening))
        if merit > best_merit:
            best, best_merit = opening, merit
        if ends_clause and not found and words >= _ENOUGH_WORDS:
            break
    return best
