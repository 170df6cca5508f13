"""Finds a text's words, as the DM treebank draws them, without changing the text."""

import re
from collections.abc import Sequence

Span = tuple[int, int]

# How Penn-Treebank-style corpora, Gigaword among them, write brackets.
BRACKET_ESCAPES = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}

# How corpora write a word outside their vocabulary, and what a model is shown in its place: the printer's
# mark for a missing character, which becomes the unknown token.
UNKNOWN_SPELLINGS = re.compile(r"<unk>|\[UNK\]|\bUNK\b")
UNKNOWN_WORD = "〓"

_ABBREVIATIONS = (
    "mr|mrs|ms|messrs|dr|prof|st|mt|jr|sr|sen|sens|rep|reps|gov|gen|lt|col|sgt|capt|maj|adm|rev|no|vs|etc|"
    "inc|corp|co|cos|ltd|bros|jan|feb|aug|sept|oct|nov|dec|ala|ariz|ark|calif|colo|conn|del|fla|ga|ill|ind|"
    "kan|ky|la|mass|md|mich|minn|miss|mo|neb|nev|okla|ore|pa|tenn|va|vt|wash|wis"
)
_CLITIC = r"(?: n['’]t | ['’] (?:s|re|ve|ll|d|m) ) \b"
_LETTER = rf"(?: (?!{_CLITIC}) [\w\#\u0300-\u036f] )"  # `#` is Gigaword's masked digit
_WORD = re.compile(
    rf"""
      -[lr][rsc]b- | <unk> | `` | '' | --+ | \.\.\.
    | {_CLITIC} | can(?=not\b)
    | (?: [a-z] (?:\.[a-z]){{0,4}} | {_ABBREVIATIONS} ) \. (?= \s+\S | [,;:'’] )  # not the final stop
    | [a-z]{{1,2}} \$
    | {_LETTER}+ (?: (?: [-/&.] | \.- | (?!{_CLITIC})['’] | (?<=[\d\#])[,:](?=[\d\#]) ) {_LETTER}+ )*
    | \S
    """,
    re.IGNORECASE | re.VERBOSE,
)
_DIGITS_TO_MASKS = str.maketrans("0123456789", "#" * 10)


def word_spans(text: str, pretokenized: bool = False) -> list[Span]:
    """Where each word starts and ends. Text that is already split at spaces comes out the same."""
    return [match.span() for match in re.finditer(r"\S+" if pretokenized else _WORD, text)]


def locate_words(words: Sequence[str], text: str) -> list[Span]:
    """Where a ready graph's words are in `text`. Case, digits' values and punctuation may differ."""
    masked = text.translate(_DIGITS_TO_MASKS)
    spans, cursor = [], 0
    for number, word in enumerate(words, start=1):
        start, masked_word = cursor, word.translate(_DIGITS_TO_MASKS)
        while text[start : start + 1].isspace():
            start += 1
        if masked.startswith(masked_word, start):
            span = (start, start + len(word))
        elif match := _loose_pattern(masked_word).match(masked, start):
            span = match.span(1)
        else:
            raise ValueError(
                f'word {number} of the graph is "{word}", but the document goes on "{text[start:][:30]}".'
            )
        spans.append(span)
        cursor = span[1]
    if re.search(r"\w", text[cursor:]):
        raise ValueError(f'the graph ends before the document\'s "{text[cursor:].strip()[:30]}".')
    return spans


def _loose_pattern(word: str) -> re.Pattern[str]:
    letters = re.findall(r"[\w#]", BRACKET_ESCAPES.get(word.lower(), word))
    if not letters:
        return re.compile(r"(-[lr][rsc]b-|[^\w\s#]?)", re.IGNORECASE)
    marks = r"[^\w#]*"
    return re.compile(f"{marks}({marks.join(map(re.escape, letters))})", re.IGNORECASE)
