"""Notices a headline that drops its source's negation, or adds one."""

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
_SCOPE_WORDS = 4


class Negations:
    def __init__(self, source: str) -> None:
        source = fold(source)
        self._is_negative = bool(_NEGATIVE.search(source))
        self._negated: set[str] = set()
        for negation in _NEGATION.finditer(source):
            scope = _CLAUSE_END.split(source[negation.end() :], maxsplit=1)[0]
            # What was named before the negation can be mentioned without it.
            self._negated |= set(_stems(scope)[:_SCOPE_WORDS]) - set(_stems(source[: negation.start()]))

    def is_dropped(self, headline: str) -> bool:
        """Whether the headline tells of something that the source negates, with no negative word."""
        headline = fold(headline)
        return not self._negated.isdisjoint(_stems(headline)) and not _NEGATIVE.search(headline)

    def is_invented(self, headline: str) -> bool:
        return not self._is_negative and bool(_NEGATION.search(fold(headline)))


def _stems(text: str) -> list[str]:
    return [stem(word) for word in re.findall(r"[^\W\d_]{2,}", text) if word not in FUNCTION_WORDS]
