"""Turns Gigaword's `#` masks into digits, so that a model trained on it copies real numbers."""

import re
from collections.abc import Sequence
from random import Random

_MASKED_NUMBER = re.compile(r"#+(?:[.,:/-]#+)*")


def fill_masks(document: str, summaries: Sequence[str], random: Random) -> tuple[str, list[str]]:
    """
    Each mask in the document gets its own digits, and a summary's mask those of its likeliest original.

    A pair with a mask that matches none in the document stays as it is: any digits would be invented.
    """
    originals = list(_MASKED_NUMBER.finditer(document))
    shapes = {original[0] for original in originals}
    if not all(mask in shapes for summary in summaries for mask in _MASKED_NUMBER.findall(summary)):
        return document, list(summaries)
    digits = {original.start(): _random_number(original[0], random) for original in originals}

    def from_original(mask: re.Match[str]) -> str:
        same_shape = [original for original in originals if original[0] == mask[0]]
        return digits[
            max(same_shape, key=lambda original: len(_neighbours(original) & _neighbours(mask))).start()
        ]

    filled_document = _MASKED_NUMBER.sub(lambda mask: digits[mask.start()], document)
    return filled_document, [_MASKED_NUMBER.sub(from_original, summary) for summary in summaries]


def _random_number(mask: str, random: Random) -> str:
    if mask == "####":
        return str(random.randint(1940, 2049))  # nearly always a year: other numbers have a comma
    leading = random.choices("123456789", weights=[1 / digit for digit in range(1, 10)])[0]  # Benford's law
    number = leading + "".join(random.choice("0123456789") if mark == "#" else mark for mark in mask[1:])
    return re.sub(r",\d{3}", ",000", number) if random.random() < 0.5 else number


def _neighbours(mask: re.Match[str]) -> set[str]:
    before, after = mask.string[: mask.start()].split(), mask.string[mask.end() :].split()
    return {*before[-1:], *after[:2]}
