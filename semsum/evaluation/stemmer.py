"""ROUGE-1.5.5's stemming: WordNet's irregular forms, then its variant of Porter (1980)."""

from functools import cache, lru_cache
from pathlib import Path

_SHAPES = bytes(ord("v" if char in "aeiou" else "y" if char == "y" else "c") for char in map(chr, range(256)))
_STEP_2 = {
    "ational": "ate",
    "ization": "ize",
    "iveness": "ive",
    "fulness": "ful",
    "ousness": "ous",
    "tional": "tion",
    "biliti": "ble",
    "entli": "ent",
    "ousli": "ous",
    "ation": "ate",
    "alism": "al",
    "aliti": "al",
    "iviti": "ive",
    "enci": "ence",
    "anci": "ance",
    "izer": "ize",
    "alli": "al",
    "ator": "ate",
    "logi": "log",
    "bli": "ble",
    "eli": "e",
}
_STEP_3 = {"icate": "ic", "ative": "", "alize": "al", "iciti": "ic", "ical": "ic", "ness": "", "ful": ""}
_STEP_4 = "ement ance ence able ible ant ism ate iti ous ive ize al er ic ou"

# Each step is (suffixes, longest first; their replacements; the measure that the rest must reach).
# Porter tries "ment" and "ent" as part of step 4. ROUGE tries them after it, one by one.
_SUFFIX_STEPS = [
    (tuple(replacements), replacements, measure)
    for replacements, measure in [
        (_STEP_2, 1),
        (_STEP_3, 1),
        (dict.fromkeys(_STEP_4.split(), ""), 2),
        ({"ment": ""}, 2),
    ]
]
_ENDINGS = {suffix[-2:] for suffixes, _, _ in _SUFFIX_STEPS for suffix in suffixes}


@lru_cache(maxsize=2**17)
def stem(word: str) -> str:
    """The stem of a lower-case word. Short words and words that are not ASCII stay as they are."""
    if len(word) <= 3 or not word.isascii():
        return word
    if base := _irregular_forms().get(word):
        return base
    if word[-1] in "sdgy":
        word = _strip_inflection(word)
    if word[-2:] in _ENDINGS:
        word = _strip_suffixes(word)
    return _tidy_ending(word) if word[-1] in "el" else word


@cache
def _irregular_forms() -> dict[str, str]:
    fields = (Path(__file__).parent / "wordnet" / "irregular_forms.txt").read_text("ascii").split()
    return dict(zip(fields[::2], fields[1::2], strict=True))


def _strip_inflection(word: str) -> str:
    """Porter's step 1."""
    if word[-1] == "s" and word[-2] != "s":
        word = word[:-2] if word.endswith(("sses", "ies")) else word[:-1]
    if word.endswith("eed"):
        if _measure(word[:-3]) > 0:
            word = word[:-1]
    elif word.endswith(("ed", "ing")):
        rest = word[:-2] if word[-1] == "d" else word[:-3]
        if "v" in _shape(rest):
            word = rest
            if rest.endswith(("at", "bl", "iz")) or _is_short_syllable(rest):
                word += "e"
            elif rest[-2:] == rest[-1] * 2 and rest[-1] not in "aeiouylsz":
                word = rest[:-1]
    if word[-1] == "y" and "v" in _shape(word[:-1]):
        word = word[:-1] + "i"
    return word


def _strip_suffixes(word: str) -> str:
    """Porter's steps 2 to 4."""
    for suffixes, replacements, measure in _SUFFIX_STEPS:
        if word.endswith(suffixes):
            suffix = next(filter(word.endswith, suffixes))
            if _measure(word[: -len(suffix)]) >= measure:
                word = word[: -len(suffix)] + replacements[suffix]
    if word.endswith(("ent", "sion", "tion")) and _measure(word[:-3]) > 1:
        word = word[:-3]
    return word


def _tidy_ending(word: str) -> str:
    """Porter's step 5."""
    if word[-1] == "e" and _measure(word[:-1]) > 0 and not _is_short_syllable(word[:-1]):
        word = word[:-1]
    if word.endswith("ll") and _measure(word) > 1:
        word = word[:-1]
    return word


def _shape(word: str) -> str:
    """Consonants as "c" and vowels as "v". A "y" is a vowel only after a consonant."""
    shape = word.encode().translate(_SHAPES).decode()
    if "y" in shape:
        shape, *after_each_y = shape.split("y")
        for part in after_each_y:
            shape += ("v" if shape.endswith("c") else "c") + part
    return shape


def _measure(word: str) -> int:
    return _shape(word).count("vc")


def _is_short_syllable(word: str) -> bool:
    shape = _shape(word)
    return shape.startswith("c") and shape.lstrip("c") == "vc" and word[-1] not in "wxy"
