"""Notices a headline that says the opposite of its source."""

import re

from .words import FUNCTION_WORDS, fold, stem

_NOT = r"\b(?:not(?! only| just)|never|cannot|no(?!\.? ?[\d#]|\.|-)|neither|nor)\b|n't\b"
_WILL_NOT = r"\b(?:(?:fail|refus|declin)(?:e|s|es|ed|ing)?|unlikely|unable) to\b|\bden(?:y|ies|ied|ying)\b"
_RULES_OUT = r"\brul(?:e|es|ed|ing) out\b"
_NEGATION = re.compile(f"{_NOT}|{_WILL_NOT}|{_RULES_OUT}")
# Words by which a headline can say "not", and a source can imply it.
_NEGATIVE = re.compile(
    rf"{_NOT}|{_RULES_OUT}|\b(?:without|none|nothing|nobody|yet|against|little|few|unlikely|unable|unchanged"
    r"|unhurt|unaffected|den(?:y|i)|reject|refus|fail|declin|dismiss|oppos|bar(?:s|red)?\b|ban(?:s|ned)?\b"
    r"|block|miss|drop|scrap|halt|lack|downplay|doubt|skip|avoid|veto)"
)
_CLAUSE_END = re.compile(
    r"[,;:(—]|\.(?: |$)| -+ |\b(?:but|after|because|although|though|while|despite|as|when|until|unless|if"
    r"|and|said|says|according)\b"
)
_UP = re.compile(
    r"\b(?:ris(?:e|es|en|ing)|rose|up|higher|gain|jump|climb|surg|soar|gr[eo]w|increas|rais|boost|lift|rall"
    r"|hik|advanc|rebound|doubl|improv|strong|widen|beat|top)"
)
_DOWN = re.compile(
    r"\b(?:fall|fell|down|lower|drop|declin|slip|slid|slump|plung|tumbl|s[aiu]nk|dip|cut|reduc|slash|decreas"
    r"|shr[aiu]nk|los[est]|weak|slow|narrow|eas[ei]|miss)"
)
_RISES = re.compile(r"\b(?:rises?|jumps?|climbs?|surges?|soars?|raises|higher|up(?= [$\d]))\b")
_FALLS = re.compile(r"\b(?:falls?|slips?|slumps?|plunges?|tumbles?|lowers?|down(?= [$\d]))\b")
_SCOPE_WORDS = 4


class Negations:
    def __init__(self, source: str) -> None:
        source = fold(source)
        self._is_negative = bool(_NEGATIVE.search(source))
        self._goes_up, self._goes_down = bool(_UP.search(source)), bool(_DOWN.search(source))
        self._negated: set[str] = set()
        for negation in _NEGATION.finditer(source):
            scope = _CLAUSE_END.split(source[negation.end() :], maxsplit=1)[0]
            # What was named before the negation can be mentioned without it.
            self._negated |= set(_stems(scope)[:_SCOPE_WORDS]) - set(_stems(source[: negation.start()]))

    def is_dropped(self, headline: str) -> bool:
        """Whether the headline tells of something that the source negates, with no negative word."""
        headline = fold(headline)
        return not self._negated.isdisjoint(_stems(headline)) and not _NEGATIVE.search(headline)

    def is_reversed(self, headline: str) -> bool:
        """Whether something rises in the headline and only falls in the source, or the other way round."""
        if self._goes_up == self._goes_down:
            return False
        return bool((_FALLS if self._goes_up else _RISES).search(fold(headline)))

    def is_invented(self, headline: str) -> bool:
        return not self._is_negative and bool(_NEGATION.search(fold(headline)))


def _stems(text: str) -> list[str]:
    return [stem(word) for word in re.findall(r"[^\W\d_]{2,}", text) if word not in FUNCTION_WORDS]
